"""Learn a bank of several sizes from images, files or folders."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.files import PathLike
from synth.filters.bank import MAX_FILTER_SIZE, Bank
from synth.filters.classic import classic_bank
from synth.filters.ica import independent_components, unconverged_allowed
from synth.filters.kmeans import kmeans_filters
from synth.filters.pca import pca_filters
from synth.filters.windows import WindowSampler
from synth.images import Image, ImageLike, as_image, is_pillow, list_images, read_image, to_grey, to_planes
from synth.seeds import Seed, as_generator

KINDS = ("ica", "pca", "kmeans", "classic")

PAPER_COUNTS = {3: 8, 5: 24, 7: 46} | dict.fromkeys(range(9, 26, 2), 45)
"""Filters by size. Liu and Cheng give the sizes and the total of 483, but not the split."""

KMEANS_COUNTS = {5: 512}
MAX_COUNT = 4096
MAX_WINDOW_VALUES = 2**28
"""The most pixels in the windows of one size: windows times size squared."""

_PASS_VALUES = 50_000_000  # Window pixels gathered in one pass over the images.

Source = ImageLike | PathLike


def learn_filters(
    images: Source | Iterable[Source] = (),
    kind: str = "ica",
    *,
    sizes: Iterable[int] | None = None,
    count: int | None = None,
    windows: int = 40_000,
    orthonormal: bool = False,
    grey: bool = False,
    rng: Seed = None,
    threads: int | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> Bank:
    """Learn a bank of filters from windows drawn at random from images.

    Parameters
    ----------
    images : ndarray, Image, Pillow image, path, or an iterable of them
        Images, files or folders. Files are read one at a time. Transparent pixels are left out.
    kind : {"ica", "pca", "kmeans", "classic"}
        Independent or principal components, k-means centres, or the fixed classic set, for which `images`
        gives only the number of channels.
    sizes : iterable of int, optional
        The sides of the filters. By default 5 for k-means, and otherwise each odd size from 3 to 25 that
        fits in the images.
    count : int, optional
        Filters at each size. By default 512 for k-means, and otherwise the paper's 483 in all. ICA and PCA
        give no more filters than the windows have dimensions of variation.
    windows : int
        Windows drawn at each size.
    orthonormal : bool
        For ICA, return the orthonormalized filters in place of the rows of W.
    grey : bool
        Learn from the images' brightness. By default, filters span the channels of colour images.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    threads : int, optional
        Threads to use; by default every core. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Examples
    --------
    >>> synth.learn_filters(synth.example("gravel"), sizes=[3, 5], rng=0)
    Bank(32 ica filters, channels=1, sizes=(3, 5))
    """
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    if orthonormal and kind != "ica":
        raise InputError(f"only ica filters can be orthonormalized, not {kind}")
    sources = _list_sources(images)
    if kind == "classic":
        if sizes is not None or count is not None:
            raise InputError("the classic filters are fixed; leave out sizes and count")
        return classic_bank(max((len(planes) for planes, _ in _load(sources, grey)), default=1))
    if not sources:
        raise InputError(f"{kind} filters are learned from images; give at least one")
    counts = _plan(kind, sizes, count, windows)
    streams = dict(zip(counts, as_generator(rng).spawn(len(counts)), strict=True))
    learned: dict[int, tuple[np.ndarray, ...]] = {}

    def learn(sampler: WindowSampler) -> None:
        size = sampler.size
        if sampler.seen or sizes is not None or size == min(counts):  # Else a default that does not fit.
            learned[size] = _learn_stack(kind, sampler.windows(), counts[size], orthonormal, streams[size])
        if progress is not None:
            progress(sum(counts[size] for size in list(learned)), sum(counts.values()))

    with parallel.threads(threads), unconverged_allowed():
        for group in _passes(list(counts), windows):
            samplers = [WindowSampler(size, windows, rng=streams[size]) for size in group]
            for planes, visible in _load(sources, grey):
                for sampler in samplers:
                    sampler.add(planes, visible)
            parallel.thread_map(learn, samplers)

    stacks, *basis = zip(*(learned[size] for size in sorted(learned)), strict=True)
    if not any(len(stack) for stack in stacks):
        raise InputError("the images are flat, so there are no filters to learn; the classic kind needs none")
    return Bank(stacks, kind, *basis)


def _plan(kind: str, sizes: Iterable[int] | None, count: int | None, windows: int) -> dict[int, int]:
    """Check the options, and return the number of filters at each size, smallest size first."""
    defaults = KMEANS_COUNTS if kind == "kmeans" else PAPER_COUNTS
    wanted = sorted(set(defaults if sizes is None else sizes))
    if not wanted:
        raise InputError("sizes must hold at least one size")
    for size in wanted:
        _check_range("each size", size, 2, MAX_FILTER_SIZE)
    _check_range("windows", windows, 2, MAX_WINDOW_VALUES // wanted[-1] ** 2)
    if count is not None:
        _check_range("count", count, 1, MAX_COUNT)
    return {size: count or defaults.get(size, defaults[max(defaults)]) for size in wanted}


def _check_range(name: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= value <= high):
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def _passes(sizes: Sequence[int], windows: int) -> list[list[int]]:
    """Group the sizes so that the windows held at once take bounded memory."""
    groups: list[list[int]] = [[]]
    for size in reversed(sizes):
        if groups[-1] and windows * sum(side**2 for side in [*groups[-1], size]) > _PASS_VALUES:
            groups.append([])
        groups[-1].append(size)
    return groups


def _learn_stack(
    kind: str, windows: np.ndarray, count: int, orthonormal: bool, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Return the filters of one size, followed by their basis images where those differ from them."""
    if kind == "pca":
        return (pca_filters(windows, count),)
    if kind == "kmeans":
        return (kmeans_filters(windows, count, rng=rng),)
    components = independent_components(windows, count, rng=rng)
    return (components.orthonormal,) if orthonormal else (components.filters, components.basis)


def _list_sources(images: Source | Iterable[Source]) -> list[Image | Path]:
    sources: list[Image | Path] = []
    is_one = isinstance(images, Image | str | os.PathLike) or is_pillow(images) or hasattr(images, "shape")
    listed: Iterable[Any] = images if isinstance(images, Iterable) and not is_one else [images]
    for source in listed:
        if isinstance(source, str | os.PathLike):
            sources += list_images(source)
        else:
            sources.append(as_image(source))
    return sources


def _load(sources: Iterable[Image | Path], grey: bool) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    for source in sources:
        image = source if isinstance(source, Image) else read_image(source)
        planes = to_planes(image.colour)
        if (visible := image.visible) is not None:
            planes[:, ~visible] = 0  # A code for missing data may be NaN.
        yield to_grey(planes) if grey else planes, visible


def read_filters(filters: str | Bank | PathLike | None) -> str | Bank | None:
    if filters is None or isinstance(filters, Bank) or (isinstance(filters, str) and filters in KINDS):
        return filters
    if isinstance(filters, str | os.PathLike) and os.path.exists(filters):
        return Bank.load(filters)
    raise InputError(f"filters must be one of {', '.join(KINDS)}, or a saved bank, not {str(filters)!r:.200}")
