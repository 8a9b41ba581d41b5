"""Describe each 8x8 cell of an image by several aspects of its histograms, and sort the cells into zones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synth.archive import Archive
from synth.errors import InputError
from synth.recognition.blur import blurred
from synth.recognition.defects.aspects import ASPECTS
from synth.recognition.features.cells import (
    BINS,
    TAPS,
    Cells,
    build_levels,
    level_width,
    opponent_planes,
    value_scales,
)
from synth.recognition.features.pyramid import generic_filters
from synth.recognition.segmentation.grids import dilated, pooled
from synth.spectral.stack import Stack

CELL = 8
LEVELS = 4
FILTERS = 16
MIN_SIDE = 2 * CELL

HIDDEN = -1
_BANDS = (1, 2, 5)  # Distances from the image's border, in cells, at which the zone changes.
_CLIPPED = (2 * len(_BANDS) + 1) ** 2
_RIM = _CLIPPED + 1
ZONES = _RIM + 1

_WINDOWS = 3000  # From each image and level.
_DARK = 0.2  # Below this share of the mean brightness, values are mostly noise, and stay linear.


class Description(NamedTuple):
    """For each aspect, features shaped (rows, columns, features); and each cell's zone, or `HIDDEN`."""

    aspects: list[np.ndarray]
    zones: np.ndarray


@dataclass(frozen=True, eq=False)
class Describer:
    """Attributes
    ----------
    scales : ndarray
        The centre and spread of the good images' brightness and colours, after `_exposure_free`.
    filters : ndarray
        The generic filters, tuned to the good images.
    """

    scales: np.ndarray
    filters: np.ndarray

    @property
    def width(self) -> int:
        return level_width(self.scales.shape[1], FILTERS)

    @classmethod
    def fit(cls, pictures: Sequence[Stack]) -> "Describer":
        channels = max(len(picture.planes) for picture in pictures)
        planes = [_exposure_free(picture, channels) for picture in pictures]
        samples = [Stack(own, picture.usable).values for own, picture in zip(planes, pictures, strict=True)]
        scales = value_scales(np.hstack(samples))
        pyramids = [build_levels(own[:1], scales[:, :1], LEVELS, CELL) for own in planes]
        filters = []
        for level, stack in enumerate(generic_filters((FILTERS,) * LEVELS).stacks):
            windows = np.vstack([_windows(own[level][0], level) for own in pyramids])
            filters.append(_tuned(stack.reshape(FILTERS, -1), windows, level > 0).reshape(stack.shape))
        return cls(scales, np.array(filters, np.float32))

    @classmethod
    def from_archive(cls, archive: Archive) -> "Describer":
        scales = archive.array("scales", np.float32, (2, None))
        if not scales.size or scales[1].min() <= 0:
            raise archive.damaged("'scales' must hold positive spreads")
        return cls(scales, archive.array("filters", np.float32, (LEVELS, FILTERS, 1, TAPS, TAPS)))

    def describe(self, picture: Stack) -> Description:
        levels = build_levels(_exposure_free(picture, self.scales.shape[1]), self.scales, LEVELS, CELL)
        zones = _zones(picture)
        ys, xs = (axis.ravel() for axis in np.meshgrid(*map(cell_starts, picture.shape), indexing="ij"))
        histograms = {}
        for strong, cells in (
            (True, Cells(levels, self.filters / 3, faint=4.0)),
            (False, Cells(levels, self.filters, faint=0.3)),
        ):
            count = 1 + max(aspect.level for aspect in ASPECTS if aspect.strong == strong)
            histograms[strong] = cells.histograms(ys, xs, CELL, count).reshape(*zones.shape, count, -1)
        aspects = []
        for aspect in ASPECTS:
            aspects.append(np.sqrt(blurred(histograms[aspect.strong][:, :, aspect.level], aspect.pooling)))
            if not aspect.local:  # Over wide areas, these two tell mostly of the lighting.
                aspects[-1][..., FILTERS * BINS : (FILTERS + 2) * BINS] = 0
        return Description(aspects, zones)


def _windows(level: np.ndarray, number: int) -> np.ndarray:
    """Some of a level's windows, a row each, without their means."""
    gap = 2 if number else 1
    step = 2 * int((level.size / _WINDOWS) ** 0.5 / 2) + 1
    view = sliding_window_view(level, ((TAPS - 1) * gap + 1,) * 2)[::step, ::step, ::gap, ::gap]
    rows = view.reshape(-1, TAPS * TAPS).astype(float)
    return rows - rows.mean(1, keepdims=True)


def _tuned(filters: np.ndarray, windows: np.ndarray, whiten: bool) -> np.ndarray:
    """Scale each filter to a typical response of 1. Whitening first makes it deaf to the usual grain."""
    if whiten:
        powers = np.square(windows).mean(1, keepdims=True)
        equalized = windows / np.sqrt(powers + powers.mean() + 1e-12)
        variances, axes = np.linalg.eigh(equalized.T @ equalized / len(windows))
        filters = filters @ (axes / np.sqrt(variances + 0.01 * variances.mean() + 1e-9)) @ axes.T
        filters -= filters.mean(1, keepdims=True)
        filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    sizes = np.abs(filters @ windows.T)
    # The median ignores a part's few strong edges, but is zero for a drawing that has nothing else.
    return filters / np.maximum(1.48 * np.median(sizes, 1), 0.3 * sizes.mean(1) + 1e-3)[:, None]


def cell_starts(length: int) -> np.ndarray:
    """Cells overlap a little, so that the last ends at the border and is alike in images of any size."""
    return np.linspace(0, length - CELL, -(-length // CELL)).round().astype(np.intp)


def _exposure_free(picture: Stack, channels: int) -> np.ndarray:
    """Log brightness less its median, and colours as shares of brightness: a dimmer lamp changes neither."""
    planes = opponent_planes(picture.planes)
    if channels == 1:
        planes = planes[:1]
    elif len(planes) == 1:
        planes = np.pad(planes, [(0, channels - 1), (0, 0), (0, 0)])
    elif len(planes) != channels:
        raise InputError(f"it has {len(planes)} channels, but the good images have {channels}")
    sample = planes[0, ::3, ::3] if picture.usable is None else planes[0][picture.usable][::7]
    dark = _DARK * np.abs(sample).mean() or np.float32(1)
    sizes = np.abs(planes[:1]) + dark
    brightness = np.copysign(np.log(sizes / dark), planes[:1])
    middle = np.median(sample)
    brightness -= np.copysign(np.log1p(abs(middle) / dark), middle)
    return np.concatenate([brightness, planes[1:] / sizes])


def _zones(picture: Stack) -> np.ndarray:
    """Borders, the rim of a mask and burnt-out highlights each have their own idea of what is normal."""

    def bands(length: int) -> np.ndarray:
        first = np.searchsorted(_BANDS, np.arange(-(-length // CELL)), "right")
        return np.where(first <= first[::-1], first, 2 * len(_BANDS) - first[::-1])

    def shares(chosen: np.ndarray) -> np.ndarray:
        rows, columns = (np.add.outer(cell_starts(side), np.arange(CELL)).ravel() for side in picture.shape)
        return pooled(chosen[rows][:, columns], CELL, False, np.add) / CELL**2

    zones = np.add.outer(bands(picture.shape[0]) * (2 * len(_BANDS) + 1), bands(picture.shape[1]))
    if (clipped := (picture.planes == 1).all(0)).any():
        zones[shares(clipped) > 0.1] = _CLIPPED
    if picture.usable is not None:
        shown = shares(picture.usable)
        zones[dilated(shown < 1, 1)] = _RIM
        zones[shown < min(0.5, shown.max())] = HIDDEN
    return zones
