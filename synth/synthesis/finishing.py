"""The last step of a run, on the values that get saved."""

from collections.abc import Callable

import numpy as np

from synth.model.grid import snap
from synth.model.model import Model
from synth.sampler.canvas import Canvas
from synth.sampler.gibbs.match import match
from synth.synthesis.settings import Settings


def finish(
    model: Model,
    canvas: Canvas,
    units: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> None:
    """Move ``units`` onto the values that get saved, and meet ``settings.match`` there."""
    free = np.ones(canvas.shape, bool) if canvas.free is None else canvas.free
    grid = model.grid if settings.grey_levels is None else model.grid.thinned(settings.grey_levels)
    snap(units, grid, free)
    if settings.match is not None and model.levels:
        match(model, canvas, units, grid, settings.match, rng, tick)
    if settings.match is not None or settings.grey_levels is not None:
        snap(units, model.grid, free)
