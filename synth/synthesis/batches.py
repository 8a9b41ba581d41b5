"""Many textures at once, on local cores or a cluster."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TypeVar, Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.images import Image, read_image
from synth.model.exemplar import Masks, Picture
from synth.model.model import Model
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size, sample_texture, texture_model
from synth.synthesis.trace import Trace

T = TypeVar("T")
R = TypeVar("R")

MAX_COUNT = 100_000

Sample = tuple[Image, Trace]


@takes_options
def textures(
    exemplar: Picture | Sequence[Picture] | Model,
    count: int,
    size: Size | None = None,
    *,
    mask: Masks = None,
    even_lighting: bool = False,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> list[np.ndarray]:
    """Make several textures from one analysis of an exemplar.

    With ``rng=seed`` they are those that `synth.texture` makes with ``seed``, ``seed + 1`` and so on.

    Parameters
    ----------
    exemplar, size, mask, even_lighting, **options
        As in `synth.texture`, but for ``checkpoint`` and ``trace``, which belong to a single run.
    count : int
        The number of textures.
    scheduler : str, optional
        The address of a Dask scheduler to run them on.
    """
    settings = Settings.of(options)
    check_number("count", count, Integral, 1, MAX_COUNT)
    as_size(size, (1, 1))
    if settings.checkpoint is not None or settings.trace is not None:
        raise InputError("a checkpoint or a trace belongs to a single run; use synth.texture")
    first = int(
        settings.rng if isinstance(settings.rng, Integral) else settings.generator().integers(1 << 62)
    )
    with parallel.threads(settings.threads):
        model = texture_model(exemplar, settings, mask, even_lighting)
        samples = map_runs(partial(draw, model, size), range(first, first + count), settings, scheduler)
        return [image.pixels for image, _ in samples]


def draw(model: Model, size: Size | None, seed: int, settings: Settings) -> Sample:
    """One sample, with a trace of its own."""
    trace = Trace(settings.trace.frame_count if settings.trace else 0)
    pixels = sample_texture(model, size, replace(settings, rng=seed, trace=trace))
    return replace(model.blank, pixels=pixels), trace


def draw_from_file(
    path: Path, settings: Settings, *, size: Size | None, seeds: range, mask: Masks, even_lighting: bool
) -> list[Sample] | str:
    """A file's samples, or else what is wrong with it."""
    try:
        model = texture_model(read_image(path, allow_nan=mask is not None), settings, mask, even_lighting)
        return [draw(model, size, seed, _part_of(settings, seeds.index(seed), len(seeds))) for seed in seeds]
    except InputError as error:
        return str(error) if str(path) in str(error) else f"{path}: {error}"


def _part_of(settings: Settings, index: int, count: int) -> Settings:
    if (progress := settings.progress) is None:
        return settings
    return replace(settings, progress=lambda done, total: progress(index + done / total, count))


def map_runs(
    job: Callable[[T, Settings], R], items: Sequence[T], settings: Settings, scheduler: str | None
) -> Iterator[R]:
    """Yield ``job(item, settings)`` in order, with one progress for all. Local jobs stop with the caller."""
    running: dict[int, float] = {}
    finished, stopped = 0, False

    def watch(index: int, done: float, total: float) -> None:
        if stopped:
            raise CancelledError
        running[index] = done / total
        if settings.progress is not None:
            settings.progress(finished + sum(running.copy().values()), len(items))

    jobs = [
        partial(job, item, replace(settings, progress=None if scheduler else partial(watch, index)))
        for index, item in enumerate(items)
    ]
    try:
        for index, result in enumerate(parallel.map_jobs(operator.call, jobs, scheduler=scheduler)):
            watch(index, 1, 1)
            del running[index]
            finished += 1
            yield result
    finally:
        stopped = True
