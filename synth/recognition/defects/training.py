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
from synth.recognition.defects.aspects import ASPECTS, DETECTORS
from synth.recognition.defects.describing import CELL, HIDDEN, ZONES, Describer, Description
from synth.recognition.defects.model import Inspector, Norm, detector_values, load_picture, strangeness
from synth.recognition.defects.templates import MAX_SIDE, PlaceSums, Template
from synth.recognition.defects.zones import ZoneGaussians, forgiven, members, moments, usual_distances
from synth.recognition.pictures import Source, in_units, learn_units

_FOLDS = 8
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
        usual, values = _held_out_values(good, distances, zones)
        gaussians = [ZoneGaussians.from_moments(own.sum(0)) for own in sums]
    norms = list(map(Norm, [template.expected() for template in templates], gaussians, usual))
    calibration = _calibrate(good, values, zones)
    return Inspector(good.describer, norms, *calibration, units, len(zones), tuple(good.skipped))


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
        self.fold_count = min(len(self.sources), _FOLDS) if len(self.sources) > 1 else _FOLDS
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

    def folds(self, index: int, zones: np.ndarray) -> np.ndarray:
        """The fold of each cell of an image."""
        if len(self.sources) > 1:  # Strips of one image are more alike than images are.
            return np.full(zones.shape, index % _FOLDS, np.int8)
        shown = zones != HIDDEN
        return (shown.cumsum().reshape(shown.shape) - 1) * self.strips // shown.sum() % _FOLDS

    def parts(self, index: int, zones: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Each fold that holds part of an image, and the zones with all other parts hidden."""
        folds = self.folds(index, zones)
        return [(fold, np.where(folds == fold, zones, HIDDEN)) for fold in np.unique(folds)]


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
    surprises = []
    for aspect, template, features in zip(ASPECTS, templates, image.aspects, strict=True):
        residuals = template.surprise(features, image.zones != HIDDEN)
        surprises.append(forgiven(residuals, image.zones) if aspect.local else residuals)
    return surprises


def _moments(good: _GoodImages, templates: Sequence[Template]) -> np.ndarray:
    """The moments of each aspect, fold and zone."""
    sums = np.zeros((len(ASPECTS), good.fold_count, ZONES, *(good.describer.width + 1,) * 2), np.float32)
    for index, image in enumerate(good):
        surprises = _surprises(templates, image)
        for fold, zones in good.parts(index, image.zones):
            for own, residuals in zip(sums, surprises, strict=True):
                for zone, found in moments(residuals, zones):
                    own[fold, zone] += found
    return sums


def _held_out_distances(
    good: _GoodImages, templates: Sequence[Template], sums: np.ndarray
) -> tuple[list[list[np.ndarray]], list[np.ndarray]]:
    """Each image's distances in each aspect from the Gaussians of the other folds, and its zones."""
    others = [
        [ZoneGaussians.from_moments(np.delete(own, fold, 0).sum(0)) for fold in range(good.fold_count)]
        for own in sums
    ]
    distances, zones = [], []
    for index, image in enumerate(good):
        folds = [(fold, members(part)) for fold, part in good.parts(index, image.zones)]
        pairs = zip(others, _surprises(templates, image), strict=True)
        distances.append(
            [np.sum([own[fold].log_distances(rest, at) for fold, at in folds], 0) for own, rest in pairs]
        )
        zones.append(image.zones)
    return distances, zones


def _held_out_values(
    good: _GoodImages, distances: Sequence[Sequence[np.ndarray]], zones: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each aspect's usual distances, and each image's detector values by those of the other folds."""
    by_aspect = [np.concatenate(own, None) for own in zip(*distances, strict=True)]

    def usual(zones: Sequence[np.ndarray]) -> list[np.ndarray]:
        flat = np.concatenate(zones, None)
        return [usual_distances(own, flat, one.tail) for own, one in zip(by_aspect, ASPECTS, strict=True)]

    folds = [good.folds(index, own) for index, own in enumerate(zones)]
    values = [np.zeros((*own.shape, len(DETECTORS)), np.float32) for own in zones]
    for fold in np.unique(np.concatenate(folds, None)):
        others = usual(
            [np.where(own == fold, HIDDEN, image) for own, image in zip(folds, zones, strict=True)]
        )
        for index, own in enumerate(folds):
            if (chosen := own == fold).any():
                values[index][chosen] = detector_values(distances[index], zones[index], others)[chosen]
    return usual(zones), values


def _calibrate(
    good: _GoodImages, values: Sequence[np.ndarray], zones: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, int, Alarms]:
    """Shift and scale the detectors so that their peaks in good images are alike, and note the joint peaks.

    The shift is by place, since edges that jitter are always somewhat strange.
    """
    shown = [own != HIDDEN for own in zones]
    sums = [PlaceSums((*good.shape, 1)) for _ in DETECTORS]
    for grid, own in zip(values, shown, strict=True):
        for index, places in enumerate(sums):
            places.add(grid[..., index, None], own)
    templates = [places.template() for places in sums]
    surprises = [
        np.dstack(
            [template.surprise(grid[..., index, None], own) for index, template in enumerate(templates)]
        )
        for grid, own in zip(values, shown, strict=True)
    ]

    def peaks(grids: Sequence[np.ndarray]) -> np.ndarray:
        found = []
        for grid, own in zip(grids, shown, strict=True):
            found += [strip.max(0) for strip in np.array_split(grid[own], min(good.strips, own.sum()))]
        return np.array(found)

    middle, high = np.quantile(highest := peaks(surprises), [0.5, 0.85], axis=0).astype(np.float32)
    trust = len(highest) / (len(highest) + 10)
    scatters = trust * (high - middle) + (1 - trust) * np.array([one.scatter for one in DETECTORS])
    gains = np.array([one.say for one in DETECTORS], np.float32) / scatters.astype(np.float32)
    area = min(int(own.sum()) for own in shown)
    pairs = zip(surprises, shown, strict=True)
    scores = peaks([strangeness((grid - middle) * gains, own, area) for grid, own in pairs])
    baseline = np.dstack(np.broadcast_arrays(*(template.expected() for template in templates))) + middle
    return baseline, gains, area, Alarms(np.sort(scores), good.strips)
