"""How a run's options set up the Gibbs sampler."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from synth.model.grid import Grid
from synth.model.model import Model
from synth.model.recipes import Recipe
from synth.sampler.anneal import MakeSweeper
from synth.sampler.gibbs.heat_bath import BINS, HeatBath, Method, exact_schedule


def gibbs_recipe(recipe: Recipe, quality: str) -> Recipe:
    return replace(recipe, schedule=exact_schedule(recipe.schedule, quality, recipe.levels))


def gibbs_sweeper(
    model: Model, distance: str, bins: int | None, grey_levels: int | None, progress: Callable[[float], None]
) -> MakeSweeper:
    grid = None
    # Grey levels are those of the channels, which with several of them are not the planes.
    if grey_levels is not None and len(model.grid.step) == 1:
        low, high, step = model.grid.thinned(grey_levels)
        mean, gain = model.channels.mean, float(model.channels.axes[0, 0])
        grid = Grid((low - mean) * gain, (high - mean) * gain, step * gain)
    return partial(HeatBath, Method(distance, bins or BINS, grid, progress))
