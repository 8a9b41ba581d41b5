"""Set up the Gibbs sampler as a run's options ask."""

from collections.abc import Callable

import numpy as np

from synth.errors import InputError
from synth.model.grid import Grid
from synth.model.level import Level
from synth.model.model import Model
from synth.model.schedule import by_octave
from synth.sampler.anneal import MakeSweeper
from synth.sampler.canvas import Canvas
from synth.sampler.gibbs.heat_bath import HeatBath
from synth.sampler.gibbs.tuning import tuning
from synth.synthesis.settings import Settings

MOST_RESPONSES = 2**31
"""The chain keeps every response of every window, in two bytes each."""


def _grey_grid(model: Model, grey_levels: int | None) -> Grid | None:
    """The values that get saved, on the scale of the plane. With several channels they are not on planes."""
    if model.channels.axes.shape != (1, 1):
        return None
    low, high, step = model.grid if grey_levels is None else model.grid.thinned(grey_levels)
    mean, gain = model.channels.mean, float(model.channels.axes[0, 0])
    return Grid((low - mean) * gain, (high - mean) * gain, step * gain)


def _thinned(level: Level, filters: tuple[int, ...]) -> Level:
    return level.thinned(by_octave(filters, level.octave) / level.weights.shape[1])


def gibbs_sweeper(
    model: Model, canvas: Canvas, settings: Settings, progress: Callable[[float], None]
) -> MakeSweeper:
    tuned = tuning(settings.quality, settings.distance, canvas.edges == "frame")
    tuned = tuned._replace(bins=settings.bins or tuned.bins)
    for level in model.levels[-1:]:
        most = MOST_RESPONSES // _thinned(level, tuned.filters).weights[..., 0].size
        if np.prod(canvas.shape) > most:
            raise InputError(
                f"the Gibbs sampler takes at most {most:,} pixels at this quality, not "
                f"{canvas.shape[1]}x{canvas.shape[0]}; use a smaller size or the sampler transport"
            )
    grid = _grey_grid(model, settings.grey_levels)
    return lambda level, canvas, planes, _: HeatBath(
        _thinned(level, tuned.filters), canvas, planes, settings.distance, tuned, grid, progress
    )
