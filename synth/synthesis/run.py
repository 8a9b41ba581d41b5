"""One run of the sampler: anneal the planes, finish on the saved values, and put the fixed pixels back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from synth.errors import InputError
from synth.images import check_image
from synth.model.analysis import FINISHING_SIZE
from synth.model.file import model_arrays
from synth.model.model import Model
from synth.model.recipes import Recipe, for_period
from synth.sampler.anneal import Annealing, MakeSweeper, State
from synth.sampler.canvas import Canvas, Edges, grow
from synth.sampler.checkpoint import Checkpoint
from synth.sampler.gibbs.finish import REPORTED_BINS, Finisher
from synth.sampler.gibbs.heat_bath import BINS, HeatBath, Method
from synth.sampler.gibbs.match import match
from synth.sampler.gibbs.sweeps import snap
from synth.sampler.transport.descent import Descent
from synth.spectral.histograms import frequencies
from synth.spectral.pyramid import resize, scaled
from synth.spectral.target import Grid, merged
from synth.synthesis.settings import Settings

_FRAME_SIDE = 512
_MOST_STRETCH = 0.2
_ANNEALING_SHARE, _FINISHING_SHARE = 0.93, 0.06
"""Of the progress bar."""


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
    result[free] = _sample(model, canvas, units, recipe, settings).reshape(pixels.shape)[free]
    return result


def sample_torus(model: Model, shape: tuple[int, int], recipe: Recipe, settings: Settings) -> np.ndarray:
    """Return a new image that tiles. Of an exact pattern, one cell is sampled and repeated."""
    period = model.period or shape
    repeats = np.rint(np.divide(shape, period)).astype(int)
    if model.period is None or np.abs(repeats * period / shape - 1).max() > _MOST_STRETCH:
        return _sample(model, Canvas(shape), None, recipe, settings)
    cell = _sample(model, Canvas(period), None, for_period(recipe, period), settings)
    pixels = np.tile(cell, (*repeats, 1)[: cell.ndim])
    if pixels.shape[:2] == shape:
        return pixels
    # Only whole periods can tile, and a slight stretch is a smaller fault than dislocations.
    units = _to_range(model, resize(model.channels.to_planes(model.channels.to_units(pixels)), shape, True))
    _finish(model, Canvas(shape), units, replace(recipe, finish=False), settings, settings.generator())
    return model.channels.to_pixels(units)


def _sample(
    model: Model, canvas: Canvas, fixed: np.ndarray | None, recipe: Recipe, settings: Settings
) -> np.ndarray:
    state = State(settings.generator())
    checkpoint = _open_checkpoint(model, canvas, recipe, settings, state)
    if checkpoint is not None:
        state = checkpoint.resume(state)
    units = _to_range(model, _anneal(model, canvas, recipe, settings, state, checkpoint))
    if fixed is not None and canvas.free is not None:
        units = np.where(canvas.free, units, fixed)
    _finish(model, canvas, units, recipe, settings, state.rng)
    if settings.trace is not None:
        settings.trace.free, settings.trace.energies = canvas.free, np.reshape(state.energies, (-1, 2))
        if settings.trace.frame_count:
            settings.trace.frames.append(_frame(model, canvas, model.channels.to_planes(units)))
    if checkpoint is not None and not settings.keep_checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    if settings.progress is not None:
        settings.progress(1, 1)
    return model.channels.to_pixels(units)


def _open_checkpoint(
    model: Model, canvas: Canvas, recipe: Recipe, settings: Settings, state: State
) -> Checkpoint | None:
    if settings.checkpoint is None:
        return None
    if settings.rng is None:
        raise InputError("a run with a checkpoint needs a seed, or it could not be resumed")
    described = (canvas.shape, canvas.edges, recipe, settings.distance, settings.bins, settings.grey_levels)
    arrays = [*model_arrays(model).values(), *(a for a in (canvas.free, canvas.planes) if a is not None)]
    seed = int(settings.rng) if isinstance(settings.rng, Integral) else None
    return Checkpoint(settings.checkpoint, (described, state.rng.bit_generator.state), arrays, seed)


def _anneal(
    model: Model,
    canvas: Canvas,
    recipe: Recipe,
    settings: Settings,
    state: State,
    checkpoint: Checkpoint | None,
) -> np.ndarray:
    trace, progress = settings.trace, settings.progress
    if trace is not None:
        trace.frames = []
    if not model.levels:
        return np.zeros((len(model.channels.axes), *canvas.shape), np.float32)

    def watch(state: State | None, planes: np.ndarray, done: float) -> None:
        if progress is not None:
            progress(done * _ANNEALING_SHARE, 1)
        if checkpoint is not None and state is not None:
            checkpoint.offer(state)
        if trace is not None and trace.frame_count:
            # The first frame is the noise. The rest are spread evenly over the sweeps, not over the time.
            share = 0 if state is None else len(state.energies) / annealing.sweeps
            if len(trace.frames) <= share * (trace.frame_count - 1) < trace.frame_count - 1:
                trace.frames.append(_frame(model, canvas, planes))

    def within_sweep(share: float) -> None:
        if progress is not None:
            done = annealing.done + share * annealing.costs[state.stage]
            progress(done / annealing.total * _ANNEALING_SHARE, 1)

    annealing = Annealing(
        model.levels, canvas, recipe.schedule, _sweeper(model, settings, within_sweep), watch
    )
    return resize(annealing.run(state), canvas.shape, canvas.wraps)


def _sweeper(model: Model, settings: Settings, progress: Callable[[float], None]) -> MakeSweeper:
    if settings.distance == "wasserstein":
        return Descent
    grid = None
    # Grey levels are those of the channels, which with several of them are not the planes.
    if settings.grey_levels is not None and len(model.grid.step) == 1:
        low, high, step = model.grid.thinned(settings.grey_levels)
        mean, gain = model.channels.mean, float(model.channels.axes[0, 0])
        grid = Grid((low - mean) * gain, (high - mean) * gain, step * gain)
    return partial(HeatBath, Method(settings.distance, settings.bins or BINS, grid, progress))


def _to_range(model: Model, planes: np.ndarray) -> np.ndarray:
    units = model.channels.from_planes(planes)
    low, high = (ends.astype(np.float32)[:, None, None] for ends in model.grid[:2])
    return np.clip(units, low, high, out=units)


def _frame(model: Model, canvas: Canvas, planes: np.ndarray) -> np.ndarray:
    shape = scaled(canvas.shape, min(1, _FRAME_SIDE / max(canvas.shape)))
    return model.channels.to_pixels(
        _to_range(model, canvas.at(shape).impose(resize(planes, shape, canvas.wraps)))
    )


def _finish(
    model: Model,
    canvas: Canvas,
    units: np.ndarray,
    recipe: Recipe,
    settings: Settings,
    rng: np.random.Generator,
) -> None:
    """Move ``units`` onto the values that get saved, and match the finishing histograms there."""
    target, free, wrap = model.finishing, canvas.free, canvas.wraps
    grid = model.grid if settings.grey_levels is None else model.grid.thinned(settings.grey_levels)
    usable = None if free is None or canvas.edges == "frame" else grow(free, FINISHING_SIZE - 1, wrap)
    finisher = Finisher(units, target, grid, free=free, usable=usable, wrap=wrap, rng=rng)

    def report(share: float) -> None:
        if settings.progress is not None:
            settings.progress(_ANNEALING_SHARE + _FINISHING_SHARE * share, 1)

    if recipe.finish:
        finisher.finish(report)
    if settings.match is not None:
        match(finisher, settings.match, partial(report, 1.0))
    if settings.grey_levels is not None:
        snap(units, model.grid, finisher.free)
    if settings.trace is not None:
        settings.trace.target, settings.trace.reached = (
            merged(shares, REPORTED_BINS) for shares in (target.frequencies, frequencies(finisher.counts()))
        )
