"""Go on with the Gibbs chain, on the values that get saved, until some histograms are within a tolerance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from synth.errors import InputError
from synth.model.channels import Channels
from synth.model.grid import Grid
from synth.model.level import Level
from synth.model.model import Model
from synth.sampler.canvas import Canvas
from synth.sampler.gibbs.chain import Chain, Distance

DISTANCE = Distance("l2", bins=16, crowding=0.3)
_STRIDE = 0.06
"""In deviations of the pixels: a few grey levels."""
_TEMPERATURE = 1.5
"""As in `HeatBath`. Colder sweeps stall, above all on smooth 8-bit images."""
_MOST_STRAY = 0.04
"""From the colour axes, in deviations of the pixels."""
_PATIENCE, _PROGRESS = 16, 0.97
"""The worst error must shrink by this factor within this many sweeps."""


def on_units(level: Level, channels: Channels) -> Level:
    """A level whose filters read the units in place of the planes. Units that are not saved become guides."""
    dense = np.zeros((*level.weights.shape[:2], *level.support.shape))
    dense[:, :, level.support] = level.weights
    own = np.einsum("gfpyx,pu->gfuyx", dense[:, :, : level.channels], channels.axes)
    dense = np.concatenate([own, dense[:, :, level.channels :]], axis=2)
    support = np.asarray(dense.any((0, 1)))
    spans = level.spans + (own.sum((3, 4)) @ channels.mean)[..., None] * [1, 0]
    guides = len(support) - (int(channels.source.max()) + 1)
    return replace(level, support=support, weights=dense[:, :, support], spans=spans, guides=guides)


def _undo_new_colours(chain: Chain, channels: Channels, before: np.ndarray) -> None:
    """Take back the moves that left the image's colour axes, as in sepia. The filters cannot see that."""
    units = chain.planes
    strays = np.abs(units - channels.from_planes(channels.to_planes(units))).max(0)
    np.copyto(chain.pixels, before, where=strays > _MOST_STRAY * units.std((1, 2)).max())
    chain.recount()


def match(
    model: Model,
    canvas: Canvas,
    units: np.ndarray,
    grid: Grid,
    tolerance: float,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> None:
    """Move free ``units`` until each histogram of the last level's first group has at most this L1 error.

    Raises `InputError` if they stop improving first. ``tick`` is called now and then.
    """
    channels, last = model.channels, model.levels[-1]
    level = on_units(last.thinned(1), channels)
    planes, free, counted = canvas.on_torus(channels.to_planes(units), last.radius)
    planes = np.concatenate([channels.from_planes(planes[: last.channels]), planes[last.channels :]])
    canvas.crop(planes)[: len(units)] = units
    chain = Chain(level, DISTANCE, grid, planes, free, counted)
    chain.recount()
    prices, strides = chain.energy.prices, _STRIDE * units.std((1, 2))
    best, stalled = np.inf, 0
    while (errors := np.abs(chain.errors).sum(1, keepdims=True) / max(counted.sum(), 1)).max() > tolerance:
        best, stalled = (errors.max(), 0) if errors.max() < _PROGRESS * best else (best, stalled + 1)
        if stalled > _PATIENCE:
            raise InputError(
                f"could not match every histogram within {tolerance:g}: the worst came within {best:.4f}; "
                "allow that much, or use a better quality or a larger size"
            )
        # Filters that lag count for more and more, until all are equally near.
        prices *= (errors / errors.max()).clip(0.3) ** 2
        prices[:] = np.maximum(prices / prices.max(), 1e-4)
        temperature = _TEMPERATURE * chain.current_energy() / max(len(chain.sites), 1)
        before = chain.pixels.copy()
        chain.sweep(temperature, strides, rng, lambda _: tick())
        if last.channels < level.channels == len(units):
            _undo_new_colours(chain, channels, before)
    np.copyto(units[: level.channels], canvas.crop(chain.planes), where=canvas.free is None or canvas.free)
