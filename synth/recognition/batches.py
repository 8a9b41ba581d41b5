"""Stream images through a featurizer, on all cores or on a cluster. A damaged file costs only itself."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np

from synth.errors import InputError
from synth.images import Image
from synth.parallel import map_jobs
from synth.recognition.datasets import Dataset
from synth.recognition.geometry import patch_corners
from synth.recognition.pictures import Source, read_pictures
from synth.spectral.stack import Stack

Progress = Callable[[float, float], None] | None
Views = Callable[[Stack], Iterable[Stack]]

MIN_PATCH = 8
_JOB_PIXELS = 250_000
_MAX_PATCHES = 2048  # In one job.


class Featurizer(Protocol):
    def __len__(self) -> int: ...
    def describe(self, pictures: Iterable[Stack]) -> np.ndarray: ...
    def reliability(self, pixels: float) -> np.ndarray: ...
    def to_archive(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]: ...


class Described(NamedTuple):
    """Rows of features, with each row's source and its number of pixels, and why sources have no row."""

    features: np.ndarray
    owners: np.ndarray
    pixels: np.ndarray
    failures: dict[int, str]

    def originals(self) -> np.ndarray:
        """The first row of each source: the image itself, before any other view of it."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))


def stream_features(
    featurizer: Featurizer,
    sources: Sequence[Source],
    views: Sequence[Views] | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Iterator[Described]:
    """Yield the features of successive runs of `sources`, each seen through its `views` if given."""
    runs = _runs(sources)
    sent = sources if scheduler is None else _with_absolute_paths(sources)
    jobs = [(run.start, sent[run], views and views[run]) for run in runs]
    for run, part in zip(
        runs, map_jobs(partial(_describe, featurizer), jobs, scheduler=scheduler), strict=True
    ):
        yield part
        if progress is not None:
            progress(run.stop, len(sources))


def describe_sources(
    featurizer: Featurizer,
    sources: Sequence[Source],
    views: Sequence[Views] | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Described:
    """Gather `stream_features` into one array."""
    features, owners, pixels, failures = np.empty((0, len(featurizer)), np.float32), [], [], {}
    for part in stream_features(featurizer, sources, views, scheduler, progress):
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
    if patch is not None and not (isinstance(patch, Integral) and patch >= MIN_PATCH):
        raise InputError(f"patch must be a whole number of pixels, at least {MIN_PATCH}, not {patch!r}")
    sent = dataset.sources if scheduler is None else _with_absolute_paths(dataset.sources)
    jobs = map_jobs(partial(_cut, patch), [sent[run] for run in _runs(sent)], scheduler=scheduler)
    sources, labels, failures = [], [], []
    for source, label, cuts in zip(sent, dataset.labels, (cuts for job in jobs for cuts in job), strict=True):
        if isinstance(cuts, str):
            failures.append(cuts)
        else:
            sources += [replace(source, patch=cut) for cut in cuts]
            labels += [label] * len(cuts)
    report_skipped(failures)
    readable = Dataset(sources, np.array(labels, np.intp), dataset.classes)
    readable.check_classes("readable image" if patch is None else f"readable {patch}x{patch} patch")
    return readable, failures


def load_sample(dataset: Dataset, prepare: Callable[[Stack], Any]) -> tuple[list[Any], np.ndarray]:
    """Return what `prepare` keeps of each image, and the labels. The main pass reports damaged files."""
    kept, labels = [], []
    for picture, label in zip(read_pictures(dataset.sources), dataset.labels, strict=True):
        if isinstance(picture, Stack):
            kept.append(prepare(picture))
            labels.append(label)
        else:
            failure = picture
    if not kept:
        raise InputError(f"no image could be read; for one: {failure}")
    return kept, np.array(labels)


def report_skipped(failures: Iterable[str]) -> None:
    for failure in failures:
        logging.getLogger("synth").warning("Skipped: %s", failure)


def _describe(featurizer: Featurizer, job: tuple[int, Sequence[Source], Sequence[Views] | None]) -> Described:
    start, sources, views = job
    owners, pixels, failures = [], [], {}

    def pictures() -> Iterator[Stack]:
        for index, picture in enumerate(read_pictures(sources)):
            if isinstance(picture, InputError):
                failures[start + index] = str(picture)
                continue
            for view in views[index](picture) if views else [picture]:
                owners.append(start + index)
                pixels.append(view.planes[0].size)
                yield view

    features = featurizer.describe(pictures())
    return Described(features, np.array(owners, np.intp), np.array(pixels, np.intp), failures)


def _cut(patch: int | None, sources: Sequence[Source]) -> list[Any]:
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
    return int(np.size(source.image.pixels if isinstance(source.image, Image) else source.image))


def _with_absolute_paths(sources: Iterable[Source]) -> list[Source]:
    """Workers have other working folders."""
    absolute: dict[Any, str] = {}  # One object for each file, since `read_pictures` goes by identity.

    def locate(image: Any) -> Any:
        if isinstance(image, str | os.PathLike) and os.path.lexists(image):
            return absolute.setdefault(image, os.path.abspath(image))
        return image

    return [replace(source, image=locate(source.image), mask=locate(source.mask)) for source in sources]
