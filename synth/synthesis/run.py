"""One run of the sampler: anneal the planes, finish on the saved values, and put the fixed pixels back."""

import numpy as np

from synth.errors import InputError
from synth.images import check_image
from synth.model.model import Model
from synth.model.recipes import Recipe
from synth.model.tones import match_tones
from synth.sampler.anneal import Annealing, MakeSweeper
from synth.sampler.canvas import Canvas, Edges
from synth.sampler.transport.descent import Descent
from synth.sampler.transport.pulling import Pulling
from synth.spectral.pyramid import resize
from synth.synthesis.finishing import finish
from synth.synthesis.gibbs import gibbs_sweeper
from synth.synthesis.observer import Observer
from synth.synthesis.settings import Settings


def sample_free(
    model: Model, pixels: np.ndarray, free: np.ndarray, edges: Edges, recipe: Recipe, settings: Settings
) -> np.ndarray:
    """Return a copy of ``pixels`` with the ``free`` ones sampled. Their old values influence nothing."""
    channels = model.channels
    if (pixels.dtype, np.atleast_3d(pixels).shape[2]) != (channels.dtype, len(channels.source)):
        raise InputError(
            f"the image has {np.atleast_3d(pixels).shape[2]} channels of {pixels.dtype}, "
            f"but the statistics are of {len(channels.source)} channels of {channels.dtype}; "
            "save the image like the one that was analyzed"
        )
    result = pixels.copy()
    result[free] = 0
    units = channels.to_units(check_image(result, "the image, outside the pixels to sample,"))
    units[:, free] = 0
    canvas = Canvas.around(channels.to_planes(units), free, edges)
    result[free] = sample_canvas(model, canvas, recipe, settings, units).reshape(pixels.shape)[free]
    return result


def sample_canvas(
    model: Model, canvas: Canvas, recipe: Recipe, settings: Settings, fixed: np.ndarray | None = None
) -> np.ndarray:
    """Sample a canvas and return its pixels. ``fixed`` holds the units of those that are not free."""
    observer = Observer(model, canvas, recipe, settings)
    state = observer.first_state()
    sweeper: MakeSweeper = Pulling() if settings.motifs == "whole" else Descent
    if settings.sampler == "gibbs":
        sweeper = gibbs_sweeper(model, canvas, settings, observer.within_sweep)
    if model.levels:
        planes = Annealing(model.levels, canvas, recipe.schedule, sweeper, observer.watch).run(state)
    elif canvas.planes is not None:
        planes = canvas.planes
    else:
        planes = np.zeros((len(model.channels.axes), *canvas.shape), np.float32)
    planes = resize(planes, canvas.shape, canvas.wraps)
    units = model.channels.from_planes(planes if canvas.stencil is None else planes + canvas.stencil)
    del planes
    in_proportion = canvas.free is None and model.keeps_proportions
    chosen = None
    if model.palette is not None and settings.match is None and settings.grey_levels is None:
        chosen = model.palette.choose(units, model.channels, canvas.wraps, in_proportion)
        units = model.channels.to_units(chosen)
    elif model.tones is not None and in_proportion and settings.grey_levels is None:
        match_tones(units, model.tones, model.grid)
    model.grid.clip(units)
    if fixed is not None and canvas.free is not None:
        units = np.where(canvas.free, units, fixed)
    finish(model, canvas, units, settings, state.rng, observer.finishing)
    observer.conclude(state, units)
    if chosen is None:
        return model.channels.to_pixels(units)
    return chosen[..., 0] if model.channels.ndim == 2 else chosen
