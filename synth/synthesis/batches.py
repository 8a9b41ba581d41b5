"""Many samples at once, on local cores or a cluster."""

import inspect
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.images import ImageLike
from synth.model.model import Model
from synth.synthesis.options import OPTIONS
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, texture, texture_sampler

T = TypeVar("T")
R = TypeVar("R")

MAX_COUNT = 100_000


def textures(
    exemplar: ImageLike | Sequence[ImageLike] | Model,
    count: int,
    size: Size | None = None,
    *,
    scheduler: str | None = None,
    **options: Any,
) -> list[np.ndarray]:
    """Make several textures from one analysis of an exemplar.

    With ``rng=seed`` they are those that `synth.texture` makes with ``seed``, ``seed + 1`` and so on.

    Parameters
    ----------
    exemplar, size, **options
        As in `synth.texture`, with all its keywords but the ``checkpoint`` and ``trace`` of one run.
    count : int
        The number of textures.
    scheduler : str, optional
        The address of a Dask scheduler to run them on.
    """
    check_number("count", count, int, 1, MAX_COUNT)
    _refuse_single_run_options(options)
    keywords = {name: options.pop(name) for name in options.keys() - OPTIONS.keys()}
    return repeat(analysed_texture(exemplar, size, keywords, **options), count, options, scheduler)


# So that `help` shows every keyword of `texture`, which are declared there alone.
textures.__signature__ = inspect.signature(textures).replace(  # type: ignore[attr-defined]
    parameters=[
        *(one for one in inspect.signature(textures).parameters.values() if one.kind is not one.VAR_KEYWORD),
        *(one for one in inspect.signature(texture).parameters.values() if one.kind is one.KEYWORD_ONLY),
    ]
)


def analysed_texture(
    exemplar: Any, size: Size | None, keywords: Mapping[str, Any], **options: Any
) -> Callable[..., np.ndarray]:
    """`synth.texture` with its own `keywords` bound and its analysis done, to be called with the options."""
    settings = Settings.of(options)
    with parallel.threads(settings.threads):
        return partial(_with_settings, texture_sampler(exemplar, size, settings, **keywords))


def _with_settings(sampler: Callable[[Settings], np.ndarray], /, **options: Any) -> np.ndarray:
    settings = Settings.of(options)
    with parallel.threads(settings.threads):
        return sampler(settings)


def repeat(
    sample: Callable[..., R], count: int, options: Mapping[str, Any], scheduler: str | None = None
) -> list[R]:
    """Call ``sample(**options)`` `count` times, with the seed, the seed plus 1 and so on."""
    check_number("count", count, int, 1, MAX_COUNT)
    _refuse_single_run_options(options)
    settings = Settings.of(options)
    seed = int(settings.rng if isinstance(settings.rng, Integral) else settings.generator().integers(1 << 62))
    with parallel.threads(settings.threads):
        return list(map_runs(partial(_with_seed, sample), range(seed, seed + count), options, scheduler))


def _with_seed(sample: Callable[..., R], seed: int, options: dict[str, Any]) -> R:
    return sample(**options | {"rng": seed})


def _refuse_single_run_options(options: Mapping[str, Any]) -> None:
    if options.get("checkpoint") is not None or options.get("trace") is not None:
        raise InputError("a checkpoint or a trace belongs to a single run; make one sample at a time")


def map_runs(
    job: Callable[[T, dict[str, Any]], R],
    items: Sequence[T],
    options: Mapping[str, Any],
    scheduler: str | None,
) -> Iterator[R]:
    """Yield ``job(item, options)`` in order, with one progress for all. Local jobs stop with the caller.

    The jobs share the threads of the enclosing `parallel.threads` block.
    """
    progress, shared = options.get("progress"), {**options, "threads": None}
    running: dict[int, float] = {}
    finished, stopped = 0, False

    def watch(index: int, done: float, total: float) -> None:
        if stopped:
            raise CancelledError
        running[index] = done / total
        if progress is not None:
            progress(finished + sum(running.copy().values()), len(items))

    jobs = [
        partial(job, item, shared | {"progress": None if scheduler else partial(watch, index)})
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
