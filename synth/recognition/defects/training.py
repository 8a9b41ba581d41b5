"""Train on good images. Each is also scored by a model that did not see it, which sets the threshold."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.recognition import geometry
from synth.recognition.batches import Progress, report_skipped
from synth.recognition.datasets import Images, Masks, as_sources
from synth.recognition.defects.alarms import Alarms
from synth.recognition.defects.describing import ASPECTS, CELL, HIDDEN, ZONES, Describer, Description
from synth.recognition.defects.model import Inspector, Norm, load_picture, strangeness
from synth.recognition.defects.templates import MAX_SIDE, PlaceSums, Template
from synth.recognition.defects.zones import ZoneGaussians, members, moments, usual_limits
from synth.recognition.pictures import Source, in_units, learn_units

_FOLDS = 4
_FEWEST_PEAKS = 8  # Fewer images are cut into strips, each with a peak of its own.
_FEWEST_CELLS = 64
_MOST_CELLS, _ENOUGH_IMAGES = 4_000_000, 60  # Past both, images are passed over evenly.
_KEPT_BYTES = 400 * 2**20
_SCALE_IMAGES, _SCALE_SIDE = 12, 512
_PASSES = 3


def train_inspector(
    images: Images, masks: Masks = None, threads: int | None = None, progress: Progress = None
) -> Inspector:
    """Learn from good images, reading a few at a time."""
    sources = as_sources(images, masks)
    units = learn_units(sources)
    with parallel.threads(threads):
        good = _GoodImages(in_units(sources, units), progress)
        templates = _templates(good)
        sums = _moments(good, templates)
        distances, zones = _held_out_distances(good, templates, sums)
        every_zone, norms = np.concatenate(zones, None), []
        for index, (template, own) in enumerate(zip(templates, sums, strict=True)):
            limits = usual_limits(np.concatenate([image[index] for image in distances], None), every_zone)
            norms.append(Norm(template.expected(), ZoneGaussians.from_moments(own.sum(0)), *limits))
    grids = [strangeness(*image, norms)[..., None] for image in zip(distances, zones, strict=True)]
    baseline, alarms = _alarms(good, grids, zones)
    return Inspector(good.describer, norms, baseline, alarms, units, len(grids), tuple(good.skipped))


class _GoodImages:
    """The usable images, described again at each pass unless their descriptions fit in memory."""

    def __init__(self, sources: Sequence[Source], progress: Progress) -> None:
        found = list(parallel.map_jobs(_measure, sources))
        self.skipped = [one for one in found if isinstance(one, str)]
        usable = [(source, one) for source, one in zip(sources, found, strict=True) if isinstance(one, tuple)]
        if not usable:
            raise InputError(f"no image could be used; for one: {self.skipped[0]}")
        report_skipped(self.skipped)
        channels, rows, columns, cells = np.array([measures for _, measures in usable]).T
        if len(kinds := np.setdiff1d(channels, [1])) > 1:
            raise InputError(
                f"some good images have {kinds[0]} channels and some {kinds[1]}; they must agree"
            )
        if cells.sum() < _FEWEST_CELLS:
            raise InputError(f"the good images must show at least {_FEWEST_CELLS * CELL**2:,} pixels in all")
        step = max(min(cells.sum() // _MOST_CELLS, len(usable) // _ENOUGH_IMAGES), 1)
        self.sources = [source for source, _ in usable[::step]]
        self.shape = tuple(min(int(np.median(sides)), MAX_SIDE) for sides in (rows, columns))
        self.strips = -(-_FEWEST_PEAKS // len(self.sources))
        sample = [*self.sources[:: len(self.sources) // _SCALE_IMAGES + 1], usable[channels.argmax()][0]]
        self.describer = Describer.fit([geometry.centre(one.load(), _SCALE_SIDE) for one in sample])
        size = 4 * len(ASPECTS) * self.describer.width * (rows * columns)[::step]
        self._room = np.count_nonzero(size.cumsum() < _KEPT_BYTES)
        self._kept: list[Description] = []
        self._progress, self._done = progress, count(1)

    def __iter__(self) -> Iterator[Description]:
        kept = len(self._kept)
        fresh = parallel.map_jobs(lambda one: self.describer.describe(one.load()), self.sources[kept:])
        for index in range(len(self.sources)):
            description = self._kept[index] if index < kept else next(fresh)
            if len(self._kept) == index < self._room:
                self._kept.append(description)
            yield description
            if self._progress is not None:
                self._progress(next(self._done), _PASSES * len(self.sources))

    def strip_numbers(self, index: int, zones: np.ndarray) -> np.ndarray:
        """Number the strips of all the images, and return the number of each cell of one."""
        shown = zones != HIDDEN
        before = shown.cumsum().reshape(shown.shape) - shown
        return index * self.strips + np.minimum(before * self.strips // shown.sum(), self.strips - 1)

    def folds(self, index: int, zones: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each fold that holds part of an image, and the zones with all other parts hidden."""
        if len(self.sources) > 1:  # Strips of one image are more alike than images are.
            yield index % _FOLDS, zones
            return
        folds = self.strip_numbers(index, zones) % _FOLDS
        for fold in np.unique(folds):
            yield fold, np.where(folds == fold, zones, HIDDEN)


def _measure(source: Source) -> tuple[int, ...] | str:
    try:
        picture = load_picture(source)[0]
    except InputError as error:
        if not source.is_file:
            raise
        return str(error)
    return len(picture.planes), *(-(-side // CELL) for side in picture.shape), picture.area // CELL**2


def _templates(good: _GoodImages) -> list[Template]:
    sums = [PlaceSums((*good.shape, good.describer.width)) for _ in ASPECTS]
    for aspects, zones in good:
        for own, features in zip(sums, aspects, strict=True):
            own.add(features, zones != HIDDEN)
    return [own.template() for own in sums]


def _surprises(templates: Sequence[Template], image: Description) -> list[np.ndarray]:
    pairs = zip(templates, image.aspects, strict=True)
    return [template.surprise(features, image.zones != HIDDEN) for template, features in pairs]


def _moments(good: _GoodImages, templates: Sequence[Template]) -> np.ndarray:
    """The moments of each aspect, fold and zone."""
    sums = np.zeros((len(ASPECTS), _FOLDS, ZONES, *(good.describer.width + 1,) * 2))
    for index, image in enumerate(good):
        surprises = _surprises(templates, image)
        for fold, zones in good.folds(index, image.zones):
            for own, residuals in zip(sums, surprises, strict=True):
                for zone, found in moments(residuals, zones):
                    own[fold, zone] += found
    return sums


def _held_out_distances(
    good: _GoodImages, templates: Sequence[Template], sums: np.ndarray
) -> tuple[list[list[np.ndarray]], list[np.ndarray]]:
    """Each image's distances in each aspect from the Gaussians of the other folds, and its zones."""
    others = [[ZoneGaussians.from_moments(own.sum(0) - fold) for fold in own] for own in sums]
    distances, zones = [], []
    for index, image in enumerate(good):
        folds = [(fold, members(part)) for fold, part in good.folds(index, image.zones)]
        pairs = zip(others, _surprises(templates, image), strict=True)
        distances.append(
            [np.sum([own[fold].log_distances(rest, at) for fold, at in folds], 0) for own, rest in pairs]
        )
        zones.append(image.zones)
    return distances, zones


def _alarms(
    good: _GoodImages, grids: Sequence[np.ndarray], zones: Sequence[np.ndarray]
) -> tuple[np.ndarray, Alarms]:
    """The usual strangeness at each place, which is high on edges that jitter, and the peaks above that."""
    sums, shown = PlaceSums((*good.shape, 1)), [own != HIDDEN for own in zones]
    for grid, own in zip(grids, shown, strict=True):
        sums.add(grid, own)
    baseline, peaks = sums.template(), np.full(len(grids) * good.strips, -np.inf, np.float32)
    for index, (grid, own) in enumerate(zip(grids, shown, strict=True)):
        strips = good.strip_numbers(index, zones[index])
        np.maximum.at(peaks, strips[own], baseline.surprise(grid, own)[own, 0])
    area = max(int(own.sum()) for own in shown)
    return baseline.expected()[..., 0], Alarms(np.sort(peaks[peaks > -np.inf]), good.strips, area)
