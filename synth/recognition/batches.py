"""Stream images through a featurizer, on all cores or on a cluster. A damaged file costs only itself."""

import logging
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from synth.errors import InputError, check_number
from synth.images import as_image
from synth.parallel import map_jobs
from synth.recognition.datasets import Dataset
from synth.recognition.geometry import patch_corners
from synth.recognition.pictures import Source, read_pictures, readable
from synth.spectral.stack import Stack

Progress = Callable[[float, float], None] | None
T = TypeVar("T")

MIN_PATCH = 8
_JOB_PIXELS = 250_000
_MAX_PATCHES = 2048  # In one job.


class Featurizer(Protocol):
    def __len__(self) -> int: ...
    def describe(self, pictures: Iterable[Stack]) -> np.ndarray: ...


class Described(NamedTuple):
    """Rows of features. For each, `owners` has the index of its source and `pixels` its size.

    `failures` says, by the index of a source, why it has no row.
    """

    features: np.ndarray
    owners: np.ndarray
    pixels: np.ndarray
    failures: dict[int, str]

    def originals(self) -> np.ndarray:
        """The first row of each source: the image itself, before any other view of it."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))


def map_runs(
    job: Callable[[Sequence[Source], int], T],
    sources: Sequence[Source],
    scheduler: str | None = None,
    progress: Progress = None,
) -> Iterator[T]:
    """Yield ``job(run, index of its first source)`` for successive runs of `sources`."""
    runs = _runs(sources)
    sent = sources if scheduler is None else _with_absolute_paths(sources)
    jobs = [partial(job, sent[run], run.start) for run in runs]
    for run, result in zip(runs, map_jobs(operator.call, jobs, scheduler=scheduler), strict=True):
        yield result
        if progress is not None:
            progress(run.stop, len(sources))


def describe_run(featurizer: Featurizer, sources: Sequence[Source], start: int) -> Described:
    """The job for `map_runs` that describes each source, or each of its views."""
    owners, pixels, failures = [], [], {}

    def pictures() -> Iterator[Stack]:
        for index, (source, picture) in enumerate(zip(sources, read_pictures(sources), strict=True), start):
            if isinstance(picture, InputError):
                failures[index] = str(picture)
                continue
            for view in source.views(picture) if source.views else [picture]:
                owners.append(index)
                pixels.append(view.planes[0].size)
                yield view

    features = featurizer.describe(pictures())
    return Described(features, np.array(owners, np.intp), np.array(pixels, np.intp), failures)


def describe_sources(
    featurizer: Featurizer, sources: Sequence[Source], scheduler: str | None = None, progress: Progress = None
) -> Described:
    """Describe all the sources, in one array."""
    features, owners, pixels, failures = np.empty((0, len(featurizer)), np.float32), [], [], {}
    for part in map_runs(partial(describe_run, featurizer), sources, scheduler, progress):
        start = len(features)
        # Growing in place needs half the memory that joining the parts would.
        features.resize((start + len(part.features), features.shape[1]), refcheck=False)
        features[start:] = part.features
        owners.append(part.owners)
        pixels.append(part.pixels)
        failures.update(part.failures)
    return Described(features, np.concatenate(owners), np.concatenate(pixels), failures)


def survey(dataset: Dataset, patch: int | None, scheduler: str | None = None) -> tuple[Dataset, list[str]]:
    """Read every image. Return the readable ones, or their patches, and what was wrong with the others."""
    if patch is not None:
        check_number("patch", patch, int, MIN_PATCH)
    sent = dataset.sources if scheduler is None else _with_absolute_paths(dataset.sources)
    found = chain.from_iterable(map_runs(partial(_cut, patch), sent, scheduler))
    sources, labels, failures = [], [], []
    for source, label, cuts in zip(sent, dataset.labels, found, strict=True):
        if isinstance(cuts, str):
            failures.append(cuts)
        else:
            sources += [replace(source, patch=cut) for cut in cuts]
            labels += [label] * len(cuts)
    report_skipped(failures)
    usable = Dataset(sources, np.array(labels, np.intp), dataset.classes)
    usable.check_classes("readable image" if patch is None else f"readable {patch}x{patch} patch")
    return usable, failures


def load_sample(dataset: Dataset, prepare: Callable[[Stack], Any]) -> tuple[list[Any], np.ndarray]:
    """Return what `prepare` keeps of each readable image, and the labels."""
    kept = {index: prepare(picture) for index, picture in readable(dataset.sources)}
    return list(kept.values()), dataset.labels[list(kept)]


def report_skipped(failures: Iterable[str]) -> None:
    for failure in failures:
        logging.getLogger("synth").warning("Skipped: %s", failure)


def _cut(patch: int | None, sources: Sequence[Source], start: int) -> list[Any]:
    """For each source, a message or a list of values for `Source.patch`."""
    found: list[Any] = []
    for source, picture in zip(sources, read_pictures(sources), strict=True):
        if isinstance(picture, InputError):
            found.append(str(picture))
        elif patch is None:
            found.append([None])
        else:
            cuts = [(y, x, patch) for y, x in patch_corners(picture, patch)]
            found.append(cuts or f"{source.name} has no room for a {patch}x{patch} patch")
    return found


def _runs(sources: Sequence[Source]) -> list[slice]:
    """Split into jobs of about equal work, keeping an image's patches together. Threads play no part."""
    starts, work = [0], 0
    for index, source in enumerate(sources):
        same_image = source.patch is not None and source.image is sources[index - 1].image
        if work >= _JOB_PIXELS and (not same_image or index - starts[-1] >= _MAX_PATCHES):
            starts.append(index)
            work = 0
        work += max(_estimate_pixels(source), 1024)
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(sources)], strict=True)]


def _estimate_pixels(source: Source) -> int:
    if source.patch is not None:
        return source.patch[2] ** 2
    if isinstance(source.image, str | os.PathLike):
        return 2 * os.path.getsize(source.image) if os.path.isfile(source.image) else 0
    return as_image(source.image, allow_nan=True).pixels.size


def _with_absolute_paths(sources: Iterable[Source]) -> list[Source]:
    """Workers have other working folders."""
    absolute: dict[Any, str] = {}  # One object for each file, since `read_pictures` goes by identity.

    def locate(image: Any) -> Any:
        if isinstance(image, str | os.PathLike) and os.path.lexists(image):
            return absolute.setdefault(image, os.path.abspath(image))
        return image

    return [replace(source, image=locate(source.image), mask=locate(source.mask)) for source in sources]
