"""A model of good images, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth.archive import Archive, load_archive, save_archive
from synth.errors import InputError
from synth.files import PathLike
from synth.recognition.defects.alarms import Alarms
from synth.recognition.defects.describing import ASPECTS, HIDDEN, MIN_SIDE, ZONES, Describer
from synth.recognition.defects.templates import stretched
from synth.recognition.defects.zones import ZoneGaussians, members
from synth.recognition.pictures import Source
from synth.recognition.saving import to_archive
from synth.recognition.segmentation.grids import Tile
from synth.recognition.units import Units
from synth.spectral.stack import Stack

_KIND = "model of good images"
_VERSION = 1
_SHARPNESS = 1.0  # At 0 the aspects would be averaged, and at infinity the most alarmed would decide.


class Norm(NamedTuple):
    """What one aspect of good images is like: at each place, in each zone, and how far it strays."""

    template: np.ndarray
    gaussians: ZoneGaussians
    limits: np.ndarray
    spread: float


def strangeness(distances: Sequence[np.ndarray], zones: np.ndarray, norms: Sequence[Norm]) -> np.ndarray:
    """Combine the aspects' distances: near 0 at a usual cell, and 1 at the strangest of a hundred."""
    total = np.zeros(zones.shape)
    for aspect, norm, own in zip(ASPECTS, norms, distances, strict=True):
        total += aspect.weight * np.exp(
            _SHARPNESS * ((own - norm.limits[zones]) / norm.spread + 1), dtype=float
        )
    return (np.log(total) / _SHARPNESS).astype(np.float32)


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
        distances = [
            norm.gaussians.log_distances(features - stretched(norm.template, zones.shape), groups)
            for norm, features in zip(self.norms, aspects, strict=True)
        ]
        grid = strangeness(distances, zones, self.norms) - stretched(self.baseline, zones.shape)
        if not np.isfinite(grid).all():
            raise InputError("the model is damaged: its weights overflow")
        return np.where(shown, grid, grid[shown].min()) - self.alarms.allowance(int(shown.sum()))

    def save(self, path: PathLike) -> None:
        """Save as a versioned ``.npz`` file of plain arrays."""
        metadata, arrays = to_archive(self.describer, self.alarms, self.units)
        arrays["baseline"], metadata["images"] = self.baseline, self.images
        for index, norm in enumerate(self.norms):
            own = {"template": norm.template, "limits": norm.limits, **norm.gaussians._asdict()}
            arrays |= {f"{name}_{index}": array for name, array in own.items()}
            metadata[f"spread_{index}"] = norm.spread
        save_archive(path, _KIND, _VERSION, metadata, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Inspector":
        """Load and check a file written by `save` or ``synth train --good-only``."""
        archive = load_archive(path, _KIND, _VERSION)
        describer = Describer.from_archive(archive)
        return cls(
            describer,
            [_read_norm(archive, index, describer.width) for index in range(len(ASPECTS))],
            _read_grid(archive, "baseline"),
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


def _read_grid(archive: Archive, name: str, *more: int) -> np.ndarray:
    grid = archive.array(name, np.float32, (None, None, *more))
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
        archive.array(f"limits_{index}", np.float32, (ZONES,)),
        archive.value(f"spread_{index}", float, low=0.01),
    )
