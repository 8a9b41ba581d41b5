"""The classifier for local windows that a texture model holds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synth.archive import Archive
from synth.errors import InputError
from synth.images import check_image, to_planes
from synth.parallel import threads
from synth.recognition.discriminant import Discriminant, fit_discriminant
from synth.recognition.features.cells import (
    FILTERS,
    TAPS,
    Cells,
    build_levels,
    learn_cell_filters,
    level_count,
    level_width,
    opponent_planes,
    value_scales,
)
from synth.seeds import Seed

CELL = 8
LEVELS = level_count(CELL)

_CROP = 32  # Only its four central cells are used, since their filters hardly reach outside it.
_CROPS = 2000
_FEWEST_CROPS = 24
_LIGHTING = 0.3  # The spread of a crop's random gain, and of its offset in standard deviations.


@dataclass(frozen=True, eq=False)
class WindowClassifier:
    """Scores the cells of an image for each class.

    Attributes
    ----------
    scales : ndarray
        The centre and spread of the training images' opponent channels.
    filters : ndarray
        A stack for each level.
    grey, colour : Discriminant
        For images without and with the training images' channels; the same if those were grey.
    """

    scales: np.ndarray
    filters: np.ndarray
    grey: Discriminant
    colour: Discriminant

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return plain arrays to save, whose names start with ``window_``."""
        arrays = {"window_scales": self.scales, "window_filters": self.filters}
        for name, discriminant in (("grey", self.grey), ("colour", self.colour)):
            arrays |= {
                f"window_{name}_weights": discriminant.weights,
                f"window_{name}_bias": discriminant.bias,
            }
        return arrays

    @classmethod
    def from_archive(cls, archive: Archive, class_count: int | None = None) -> "WindowClassifier":
        """Check and return what `to_arrays` saved."""
        scales = archive.array("window_scales", np.float32, (2, None))
        if not scales.size or scales[1].min() <= 0:
            raise archive.damaged("'window_scales' must hold positive spreads")
        filters = archive.array("window_filters", np.float32, (LEVELS, FILTERS, 1, TAPS, TAPS))
        count = len(archive.array("window_grey_bias", np.float32, (class_count,)))
        grey, colour = (
            Discriminant(
                archive.array(f"window_{name}_weights", np.float32, (LEVELS * level_width(channels), count)),
                archive.array(f"window_{name}_bias", np.float32, (count,)),
            )
            for name, channels in (("grey", 1), ("colour", scales.shape[1]))
        )
        return cls(scales, filters, grey, colour)


def fit_window_classifier(
    examples: Iterable[tuple[np.ndarray, int, np.ndarray | None]],
    class_count: int,
    rng: Seed = 0,
    *,
    rotation_invariant: bool = False,
) -> WindowClassifier:
    """Learn to tell classes apart in local windows, from a bounded sample of crops.

    Parameters
    ----------
    examples : iterable of (image, class index, mask or None)
        Visited once. Images may differ in size, dtype and colour, and have no alpha channel.
    class_count : int
        The number of classes.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    rotation_invariant : bool
        Turn each crop by a random angle.
    """
    rng = np.random.default_rng(rng)
    crops, labels = _sample_crops(examples, class_count, rng)
    if rotation_invariant:
        _rotate(crops, rng)
    with threads():
        scales = value_scales(crops[:, :, ::4, ::4].reshape(len(crops), -1))
        _vary_lighting(crops, scales, rng)
        # Stacked, the crops are one tall image.
        strip = crops.reshape(len(crops), -1, _CROP)
        corners = np.arange(CELL, _CROP - CELL, CELL)
        crop, down, xs = (
            a.ravel() for a in np.meshgrid(np.arange(len(labels)), corners, corners, indexing="ij")
        )
        ys = crop * _CROP + down
        levels = build_levels(strip, scales, LEVELS, CELL)
        filters = learn_cell_filters(levels, ys, xs, rng)
        histograms = Cells(levels, filters).histograms(ys, xs, CELL)
        # Smoothing will average neighbouring cells, so their differences within a crop count only half.
        by_crop = histograms.reshape(len(labels), len(corners) ** 2, -1)
        by_crop[:] = (by_crop + by_crop.mean(1, keepdims=True)) / 2
        grey = colour = fit_discriminant(histograms, labels[crop], class_count)
        if len(crops) > 1:
            without_colour = histograms.reshape(len(ys), LEVELS, -1)[..., : level_width(1)]
            grey = fit_discriminant(without_colour.reshape(len(ys), -1), labels[crop], class_count)
    return WindowClassifier(scales, filters, grey, colour)


def _sample_crops(
    examples: Iterable[tuple[np.ndarray, int, np.ndarray | None]], class_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return (channels, crops, side, side) planes and their labels, drawn evenly from each class's area."""
    quota = max(_CROPS // class_count, _FEWEST_CROPS)
    kept: list[dict[int, np.ndarray]] = [{} for _ in range(class_count)]
    areas = np.zeros(class_count)
    for image, label, mask in examples:
        image = check_image(image, allow_nan=True)
        area = image.shape[0] * image.shape[1] if mask is None else np.count_nonzero(mask)
        areas[label] += area
        # Reservoir sampling: each slot passes to this image with its share of the area seen so far.
        slots = np.flatnonzero(rng.random(quota) * areas[label] < area).tolist()
        if slots:
            kept[label].update(zip(slots, _crops(image, mask, len(slots), rng), strict=True))
    crops = [crop for slots in kept for crop in slots.values()]
    channels = {len(crop) for crop in crops}
    if not crops or len(channels - {1}) > 1:
        raise InputError("the training images must have some usable pixels, and be grey or alike in channels")
    planes = np.zeros((max(channels), len(crops), _CROP, _CROP), np.float32)
    for index, crop in enumerate(crops):
        planes[: len(crop), index] = crop
    return np.nan_to_num(planes, copy=False, posinf=0, neginf=0), np.repeat(
        np.arange(class_count), list(map(len, kept))
    )


def _crops(
    image: np.ndarray, mask: np.ndarray | None, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Cut random crops, mirroring an image that is too small, and preferring those wholly inside `mask`."""
    short = [(0, max(_CROP - side, 0)) for side in image.shape[:2]]
    image = np.pad(np.atleast_3d(image), [*short, (0, 0)], "symmetric")
    last = np.array(image.shape[:2]) - _CROP
    shape = (_CROP, _CROP)
    if mask is None:
        ys, xs = rng.integers(last + 1, size=(count, 2)).T
    else:
        mask = np.pad(mask, short, "symmetric")
        centres = np.divmod(rng.choice(np.flatnonzero(mask), 8 * count), mask.shape[1])
        ys, xs = np.clip(np.array(centres) - _CROP // 2, 0, last[:, None])
        covered = sliding_window_view(mask, shape)[ys, xs].sum((1, 2))
        best = np.argsort(-covered, kind="stable")[:count]
        ys, xs = ys[best], xs[best]
    cut = np.moveaxis(sliding_window_view(image, shape, (0, 1))[ys, xs], 1, 3)
    planes = opponent_planes(to_planes(cut.reshape(count * _CROP, _CROP, -1))).reshape(-1, count, *shape)
    return [planes[:, index].copy() for index in range(count)]


def _rotate(crops: np.ndarray, rng: np.random.Generator) -> None:
    from scipy import ndimage

    for index in range(crops.shape[1]):
        degrees = rng.uniform(0, 360)
        crops[:, index] = ndimage.rotate(crops[:, index], degrees, (1, 2), reshape=False, mode="mirror")


def _vary_lighting(crops: np.ndarray, scales: np.ndarray, rng: np.random.Generator) -> None:
    """Change each crop's contrast, brightness and tint, so that the classifier leans less on them."""
    gain, *offsets = rng.standard_normal((1 + len(crops), crops.shape[1], 1, 1), np.float32)
    means = crops[0].mean((1, 2), keepdims=True)
    crops[0] -= means
    crops *= np.exp(_LIGHTING * gain)
    crops[0] += means
    crops += _LIGHTING * scales[1, :, None, None, None] * offsets
