"""Describe each 8x8 cell of an image by several aspects of its histograms, and sort the cells into zones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth.archive import Archive
from synth.errors import InputError
from synth.recognition.blur import blurred
from synth.recognition.features.cells import (
    TAPS,
    Cells,
    build_levels,
    level_width,
    opponent_planes,
    value_scales,
)
from synth.recognition.features.pyramid import generic_filters
from synth.recognition.segmentation.grids import dilated, pooled
from synth.spectral.responses import respond
from synth.spectral.stack import Stack

CELL = 8
LEVELS = 4
FILTERS = 16
MIN_SIDE = 2 * CELL

HIDDEN = -1
_BANDS = (2, 5)  # Distances from the image's border, in cells, at which the zone changes.
_CLIPPED = (2 * len(_BANDS) + 1) ** 2
_RIM = _CLIPPED + 1
ZONES = _RIM + 1

_DARK = 0.2  # Below this share of the mean brightness, values are mostly noise, and stay linear.


class Aspect(NamedTuple):
    """One level's histograms, pooled over `pooling` cells, and their say in the verdict.

    A `strong` aspect keeps its outer bins for rare, strong responses, which find spots and cracks. The others
    divide each response by the local contrast, and so find faint changes of structure.
    """

    level: int
    strong: bool
    pooling: float
    weight: float


ASPECTS = (
    Aspect(0, True, 0.5, 0.2),
    Aspect(1, True, 0.5, 0.1),
    Aspect(2, True, 0.5, 0.3),
    Aspect(3, True, 0.5, 0.1),
    Aspect(0, False, 0.7, 0.3),
)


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
        The generic filters, each scaled so that its typical response to the good images is 1.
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
        filters = np.array(generic_filters((FILTERS,) * LEVELS).stacks, np.float32)
        pyramids = [build_levels(own[:1], scales[:, :1], LEVELS, CELL) for own in planes]
        for level, stack in enumerate(filters):
            found = [
                respond(own[level], stack, 2 if level else 1, 3).reshape(FILTERS, -1) for own in pyramids
            ]
            sizes = np.abs(np.hstack(found))
            # The median ignores a part's few strong edges, but is zero for a drawing that has nothing else.
            typical = np.maximum(1.48 * np.median(sizes, 1), 0.3 * sizes.mean(1) + 1e-3)
            stack /= typical[:, None, None, None]
        return cls(scales, filters)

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
            (False, Cells(levels, self.filters)),
        ):
            count = 1 + max(aspect.level for aspect in ASPECTS if aspect.strong == strong)
            histograms[strong] = cells.histograms(ys, xs, CELL, count).reshape(*zones.shape, count, -1)
        pools = (blurred(histograms[one.strong][:, :, one.level], one.pooling) for one in ASPECTS)
        return Description([np.sqrt(pool) for pool in pools], zones)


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
