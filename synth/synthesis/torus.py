"""Sample a texture that tiles, along its lattice if it has one."""

import logging
from dataclasses import replace

import numpy as np

from synth.guides.lattice import Lattice
from synth.guides.learning import tiled
from synth.model.model import Model
from synth.model.recipes import Recipe
from synth.sampler.canvas import Canvas
from synth.synthesis.run import sample_canvas
from synth.synthesis.settings import Settings

_VISIBLE_STRAIN = 0.06

_log = logging.getLogger("synth")


def _announce(lattice: Lattice, shape: tuple[int, int]) -> None:
    _log.info(f"Keeping the exemplar's lattice: {lattice}.")
    if (strain := lattice.strain(shape)) > _VISIBLE_STRAIN:
        height, width = lattice.nearest_size(shape)
        _log.warning(
            f"To tile at {shape[1]}x{shape[0]}, the lattice is stretched by {strain:.0%}. "
            f"The nearest size without a stretch is {width}x{height}."
        )


def _with_sampled_cell(model: Model, period: tuple[int, int], recipe: Recipe, settings: Settings) -> Model:
    """A model of format 1 holds the histograms of an exact pattern, and its cell must be drawn from them."""
    # Those histograms have one solution, which small steps reach from the best of several starts.
    schedule = replace(recipe.schedule, gain=0.6, detail=0, drift=0, restarts=12, trial_levels=10)
    recipe = replace(recipe, schedule=schedule) if max(period) <= 128 else recipe
    cell = sample_canvas(model, Canvas(period), recipe, replace(settings, checkpoint=None, progress=None))
    return replace(model, levels=(), lattice=tiled(model.channels.to_planes(model.channels.to_units(cell))))


def sample_torus(model: Model, shape: tuple[int, int], recipe: Recipe, settings: Settings) -> np.ndarray:
    """Return a new image that tiles."""
    if model.period is not None:
        model = _with_sampled_cell(model, model.period, recipe, settings)
    if (lattice := model.lattice) is None:
        return sample_canvas(model, Canvas(shape), recipe, settings)
    _announce(lattice, shape)
    expected, guides = lattice.guides(lattice.phases_on(shape, settings.generator()))
    return sample_canvas(model, Canvas(shape, planes=expected, guides=guides), recipe, settings)
