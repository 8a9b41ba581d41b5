"""The last step of a run, on the values that get saved."""

from collections.abc import Callable
from functools import partial

import numpy as np

from synth.model.finishing import FINISHING_SIZE
from synth.model.grid import snap
from synth.model.model import Model
from synth.model.recipes import Recipe
from synth.sampler.canvas import Canvas, grow
from synth.sampler.gibbs.finish import Finisher
from synth.sampler.gibbs.match import match
from synth.synthesis.settings import Settings


def finish(
    model: Model,
    canvas: Canvas,
    units: np.ndarray,
    recipe: Recipe,
    settings: Settings,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> None:
    """Move ``units`` onto the values that get saved, and match the finishing histograms there."""
    target, free, wrap = model.finishing, canvas.free, canvas.wraps
    grid = model.grid if settings.grey_levels is None else model.grid.thinned(settings.grey_levels)
    usable = None if free is None or canvas.edges == "frame" else grow(free, FINISHING_SIZE - 1, wrap)
    finisher = Finisher(units, target, grid, free=free, usable=usable, wrap=wrap, rng=rng)

    if recipe.finish:
        finisher.finish(report)
    if settings.match is not None:
        match(finisher, settings.match, partial(report, 1.0))
    if settings.grey_levels is not None:
        snap(units, model.grid, finisher.free)
