"""The last step of a run, on the values that get saved."""

from collections.abc import Callable

import numpy as np

from synth.model.grid import snap
from synth.model.model import Model
from synth.sampler.canvas import Canvas, grow
from synth.sampler.gibbs.finish import Finisher
from synth.sampler.gibbs.heat_bath import level_target
from synth.sampler.gibbs.match import match
from synth.spectral.target import BINS, Target
from synth.synthesis.settings import Settings


def _on_units(model: Model) -> Target:
    """The first group of the full-size level, as filters of the units."""
    target = level_target(model.levels[-1], slice(1), BINS)
    stack = np.einsum("fpyx,pu->fuyx", target.stacks[0][:, : len(model.channels.axes)], model.channels.axes)
    shift = stack.sum((2, 3)) @ model.channels.mean
    return Target((stack.copy(),), target.low + shift, target.high + shift, target.frequencies)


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
        usable = None if canvas.edges == "frame" else grow(free, 2 * model.levels[-1].radius, canvas.wraps)
        finisher = Finisher(
            units, _on_units(model), grid, free=free, usable=usable, wrap=canvas.wraps, rng=rng
        )
        match(finisher, settings.match, tick)
    if settings.grey_levels is not None:
        snap(units, model.grid, free)
