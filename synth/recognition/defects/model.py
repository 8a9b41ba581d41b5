"""A model of good images, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth.archive import Archive, load_archive, save_archive
from synth.errors import InputError
from synth.files import PathLike
from synth.recognition.blur import blurred
from synth.recognition.defects.alarms import Alarms
from synth.recognition.defects.aspects import ASPECTS, DETECTORS
from synth.recognition.defects.describing import HIDDEN, MIN_SIDE, ZONES, Describer
from synth.recognition.defects.templates import stretched
from synth.recognition.defects.zones import ZoneGaussians, forgiven, members
from synth.recognition.pictures import Source
from synth.recognition.saving import to_archive
from synth.recognition.segmentation.grids import Tile
from synth.recognition.units import Units
from synth.spectral.stack import Stack

_KIND = "model of good images"
_VERSION = 1
_SHARPNESS = 4  # At 0 the detectors would be averaged, and at infinity the most alarmed would decide alone.
_WIDE, _WIDE_BONUS = 4, 0.3
_AREA_EFFECT = 0.17  # How much higher a good image peaks by chance, for each factor of e in its area.


class Norm(NamedTuple):
    """What one aspect of good images is like: at each place, in each zone, and how far it usually strays."""

    template: np.ndarray
    gaussians: ZoneGaussians
    usual: np.ndarray


def detector_values(
    distances: Sequence[np.ndarray], zones: np.ndarray, usual: Sequence[np.ndarray]
) -> np.ndarray:
    """Turn each aspect's distances into each detector's values, shaped (rows, columns, detectors)."""
    terms = iter(
        aspect.weight * (own - limits[zones]) / steps[zones]
        for aspect, (limits, steps), own in zip(ASPECTS, usual, distances, strict=True)
    )
    return np.dstack([sum(next(terms) for _ in detector.aspects) for detector in DETECTORS])


def strangeness(values: np.ndarray, shown: np.ndarray, least_area: int) -> np.ndarray:
    """A soft maximum over the detectors' scaled values, less what a large image gains by chance."""
    handicaps = np.array([detector.handicap for detector in DETECTORS], np.float32)
    own = np.logaddexp.reduce(np.moveaxis(_SHARPNESS * (values - handicaps), 2, 0))
    # A wide, faint defect shows in the mean over many cells, which chance moves less.
    around = blurred(own * shown, _WIDE) / np.maximum(blurred(shown, _WIDE), 1e-6)
    grid = np.logaddexp(own, around + _SHARPNESS * _WIDE_BONUS) / _SHARPNESS
    return grid - np.float32(_AREA_EFFECT * np.log(max(shown.sum() / least_area, 1)))


@dataclass(frozen=True, eq=False, repr=False)
class Inspector:
    """What ``train(images, good_only=True)`` returns and `inspect` uses.

    Attributes
    ----------
    images : int
        The number of good images that it was trained on.
    skipped : tuple of str
        What was wrong with each training file that was left out.
    """

    describer: Describer
    norms: Sequence[Norm]
    baseline: np.ndarray
    gains: np.ndarray
    least_area: int
    alarms: Alarms
    units: Units
    images: int
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Inspector({self.images} good images)"

    def grid(self, picture: Stack) -> np.ndarray:
        """The strangeness of each 8x8 cell. Hidden cells get the lowest of the others."""
        aspects, zones = self.describer.describe(picture)
        groups, shown = members(zones), zones != HIDDEN
        distances = []
        for aspect, norm, features in zip(ASPECTS, self.norms, aspects, strict=True):
            residuals = features - stretched(norm.template, zones.shape)
            residuals = forgiven(residuals, zones) if aspect.local else residuals
            distances.append(norm.gaussians.log_distances(residuals, groups))
        values = detector_values(distances, zones, [norm.usual for norm in self.norms])
        values -= stretched(self.baseline, zones.shape)
        grid = strangeness(values * self.gains, shown, self.least_area)
        if not np.isfinite(grid).all():
            raise InputError("the model is damaged: its weights overflow")
        return np.where(shown, grid, grid[shown].min())

    def save(self, path: PathLike) -> None:
        """Save as a versioned ``.npz`` file of plain arrays."""
        metadata, arrays = to_archive(self.describer, self.alarms, self.units)
        arrays |= {"baseline": self.baseline, "gains": self.gains}
        for index, norm in enumerate(self.norms):
            own = {"template": norm.template, "usual": norm.usual, **norm.gaussians._asdict()}
            arrays |= {f"{name}_{index}": array for name, array in own.items()}
        save_archive(
            path, _KIND, _VERSION, metadata | {"least_area": self.least_area, "images": self.images}, arrays
        )

    @classmethod
    def load(cls, path: PathLike) -> "Inspector":
        """Load and check a file written by `save` or ``synth train --good-only``."""
        archive = load_archive(path, _KIND, _VERSION)
        describer = Describer.from_archive(archive)
        return cls(
            describer,
            [_read_norm(archive, index, describer.width) for index in range(len(ASPECTS))],
            _read_grid(archive, "baseline", len(DETECTORS)),
            archive.array("gains", np.float32, (len(DETECTORS),)),
            archive.value("least_area", int, low=1, high=2**31),
            Alarms.from_archive(archive),
            Units.from_archive(archive),
            archive.value("images", int, low=1),
        )


def load_picture(source: Source) -> tuple[Stack, Tile, tuple[int, ...]]:
    """Read an image, cropped to its mask. The zones then lie around the part, wherever it lies."""
    picture, box, shape = source.load_placed()
    if min(picture.shape) < MIN_SIDE:
        height, width = picture.shape
        raise InputError(
            f"{source.name} shows {width}x{height} pixels; at least {MIN_SIDE} a side are needed"
        )
    return picture, box, shape


def _read_grid(archive: Archive, name: str, depth: int) -> np.ndarray:
    grid = archive.array(name, np.float32, (None, None, depth))
    if not grid.size:
        raise archive.damaged(f"{name!r} is empty")
    return grid


def _read_norm(archive: Archive, index: int, width: int) -> Norm:
    return Norm(
        _read_grid(archive, f"template_{index}", width),
        ZoneGaussians(
            archive.array(f"means_{index}", np.float32, (ZONES, width)),
            archive.array(f"whitenings_{index}", np.float32, (ZONES, width, width)),
        ),
        archive.array(f"usual_{index}", np.float32, (2, ZONES)),
    )
