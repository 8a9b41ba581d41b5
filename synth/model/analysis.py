"""From exemplars to a model. No run's seed enters here, so a saved model gives the same samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from synth.errors import InputError
from synth.filters import Bank, classic_bank
from synth.filters.ica import unconverged_allowed
from synth.guides.clusters import some_pixels
from synth.guides.learning import evenly_weighted, learn_lattice
from synth.model.channels import Channels, fit_channels
from synth.model.exemplar import Exemplar
from synth.model.grid import snap, value_grid
from synth.model.held_out import measure_held_out
from synth.model.level import Level
from synth.model.level_analysis import LEAST_WINDOWS, analyze_level
from synth.model.model import Model
from synth.model.palette import find_palette
from synth.model.recipes import Recipe
from synth.model.tones import measure_tones
from synth.parallel import thread_map
from synth.spectral.noise import Noise, measure_noise
from synth.spectral.pyramid import resize, scaled, spread
from synth.spectral.stack import Stack, whole_windows

_LEAST_WINDOW = 5


def _scales(shape: tuple[int, ...], side: float, recipe: Recipe) -> list[tuple[float, float]]:
    """The levels' scales, coarsest first, each of which gives the exemplar a whole number of pixels."""
    coarsest = min(recipe.coarsest, max(12, side / 4))
    octaves = float(np.clip(np.log2(side / coarsest), 0, recipe.octaves))
    if (levels := recipe.levels) is None:
        levels = 1 + round(octaves * recipe.levels_per_octave)
    else:
        octaves = min(octaves, levels - 1)
    shapes = {scaled(shape[:2], 2.0**-octave) for octave in np.linspace(0, octaves, levels)}
    return [(height / shape[0], width / shape[1]) for height, width in sorted(shapes)]


def _detail(fine: Stack, coarse: Stack | None) -> Noise:
    """The noise of what a level adds to the one before, beyond what its guides lead one to expect."""
    known = 0 if coarse is None else resize(coarse.surprise, fine.shape, fine.wraps)
    return measure_noise(fine.surprise - known, fine.usable)


def _bank_on_planes(filters: str | Bank, channels: Channels, has_alpha: bool) -> str | Bank:
    if filters == "classic":
        filters = classic_bank(1)
    if not isinstance(filters, Bank):
        return filters
    if filters.channels == 1:
        # Along the colour axes alone, grey filters would leave the channels independent of each other.
        planes = len(channels.axes)
        mixtures = np.random.default_rng(0).standard_normal((3 * (planes - 1), planes))
        directions = np.vstack([np.eye(planes), mixtures])[:, :, None, None]
        stacks = [
            (stack[:, None] * directions).reshape(-1, planes, *stack.shape[2:]) for stack in filters.stacks
        ]
        return Bank(tuple(stacks), filters.kind)
    stacks = []
    for stack in filters.for_channels(len(channels.source) - has_alpha).stacks:
        stack = channels.on_planes(np.pad(stack, ((0, 0), (0, int(has_alpha)), (0, 0), (0, 0))))
        stacks.append(stack[stack.any(axis=(1, 2, 3))] / np.abs(stack).max())
    return Bank(tuple(stacks), filters.kind)


def can_teach(usable: np.ndarray) -> bool:
    """Whether a mask holds enough whole windows to learn from."""
    return bool(np.count_nonzero(whole_windows(usable, _LEAST_WINDOW)) >= LEAST_WINDOWS)


def _check_alike(exemplars: Sequence[Exemplar]) -> None:
    first = exemplars[0].image
    for exemplar in exemplars:
        image, usable = exemplar.image, exemplar.usable
        if (image.pixels.dtype, image.channels) != (first.pixels.dtype, first.channels):
            raise InputError(
                f"exemplars of {first.channels} {first.pixels.dtype} channels and of "
                f"{image.channels} {image.pixels.dtype} channels cannot be combined"
            )
        usable = np.ones(image.pixels.shape[:2], bool)[:64, :64] if usable is None else usable
        if not can_teach(usable):
            raise InputError(
                "too little of the exemplar is opaque and in its mask; it needs a solid 8x8 patch"
            )


def build_model(
    exemplars: Sequence[Exemplar],
    recipe: Recipe,
    *,
    shares: Sequence[float] | None = None,
    fixed: np.ndarray | None = None,
    balance: bool = False,
    guide: Callable[[list[Stack]], list[Stack]] | None = None,
    weigh: Callable[[list[Stack], tuple[float, float]], list[Stack]] | None = None,
    lattice: bool | np.ndarray = False,
) -> Model:
    """Learn filters and measure their histograms at every level.

    Parameters
    ----------
    exemplars
        Images of one dtype and number of channels. Their windows are pooled, unless ``shares`` are given.
    recipe
        Which levels and filters to make.
    shares
        Numbers that sum to 1, by which to interpolate the quantiles of the exemplars' histograms.
    fixed
        For an object, its fixed pixels.
    balance
        Let every channel count alike, whatever its range.
    guide
        Given the exemplars on their principal axes, returns them with guide planes.
    weigh
        Given those at one level, and its scale, returns them with weights on their windows.
    lattice
        Whether to look for a single exemplar's lattice, or else its (periods, height, width) phases.
        The lattice's guides come before those of ``guide``.
    """
    _check_alike(exemplars)
    first = exemplars[0].image
    palette = find_palette(exemplars, shares)
    phases = None if palette is None else palette.phases
    channels = fit_channels([exemplar.values for exemplar in exemplars], first.pixels.ndim, balance, phases)
    units = [Stack(channels.to_units(exemplar.image.pixels), exemplar.usable) for exemplar in exemplars]
    if weigh is not None and len(channels.axes) > 1:
        channels = _along_detail(channels, units[0])
    values = np.concatenate([one.values for one in units], axis=1)
    grid = value_grid(values[:, None])
    tones = measure_tones(values, grid) if shares is None and palette is None else None
    del values
    held_out = measure_held_out(exemplars, channels, shares)
    if recipe.grey_levels is not None:
        for one in units:
            snap(one.planes, grid.thinned(recipe.grey_levels), np.ones(one.shape, bool))
    full = [_on_planes(one, channels) for one in units if len(channels.axes)]
    found = None
    if len(full) == 1 and lattice is not False:
        found, full = learn_lattice(full[0], None if lattice is True else lattice, guide is None)
    if full and guide is not None:
        full = guide(full)

    described: list[Level | None] = []
    if full:
        side = (max if shares is None else min)(one.area for one in full) ** 0.5
        scales = _scales(first.pixels.shape, side, recipe)
        recipe = replace(recipe, bank=_bank_on_planes(recipe.bank, channels, first.has_alpha))
        pyramid = thread_map(lambda scale: [one.shrunk(scale) for one in full], scales)
        main = int(np.argmax([one.planes.size for one in full] if shares is None else shares))

        def describe(index: int) -> Level | None:
            noise = _detail(pyramid[index][main], pyramid[index - 1][main] if index else None)
            rng = np.random.default_rng([index, 1])
            stacks = pyramid[index]
            stacks = stacks if found is None else [evenly_weighted(stacks[0], found, scales[index])]
            stacks = stacks if weigh is None else weigh(stacks, scales[index])
            return analyze_level(stacks, shares, scales[index], noise, recipe, fixed is not None, rng)

        with unconverged_allowed():
            described = thread_map(describe, range(len(scales))[::-1])
    levels = tuple(level for level in reversed(described) if level is not None)
    shape = first.pixels.shape[:2]
    return Model(
        shape,
        channels,
        levels,
        grid,
        fixed,
        first.has_alpha,
        first.icc_profile,
        tones=tones,
        palette=palette,
        held_out=held_out,
        linear=first.linear,
        metadata=first.metadata,
        lattice=found,
    )


def _along_detail(channels: Channels, units: Stack) -> Channels:
    """Turn the planes so that the first, which filters see most of, holds the most detail.

    In an exemplar of two materials it would otherwise hold the difference between their colours.
    """
    steps = some_pixels(
        units.planes[:, 1:, 1:] - units.planes[:, :-1, :-1], units.counted[1:, 1:] & units.counted[:-1, :-1]
    )
    steps = steps @ channels.axes.T
    turn = np.linalg.eigh(steps.T @ steps)[1][:, ::-1]
    return replace(channels, axes=turn.T @ channels.axes, inverse=channels.inverse @ turn)


def _on_planes(units: Stack, channels: Channels) -> Stack:
    """An exemplar on its principal axes. Masked pixels are painted over, or shrinking would spread them."""
    planes = channels.to_planes(units.planes)
    return replace(units, planes=planes if units.usable is None else spread(planes, units.usable))
