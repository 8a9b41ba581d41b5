"""Pixels, with what their file said about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from synth.errors import InputError
from synth.images.metadata import Metadata, Place

_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB "}
_TIFF_RGB = 2


@dataclass(frozen=True, eq=False)
class Image:
    """An image as read from a file, or to be written to one.

    Attributes
    ----------
    pixels : ndarray
        Shaped (height, width) or (height, width, channels), upright, in the file's dtype.
    has_alpha : bool
        Whether the last channel is opacity.
    icc_profile : bytes or None
        The colour profile. One that does not fit the channels is dropped.
    text : mapping of str to str
        Text metadata, which PNG files keep.
    linear : bool
        Whether the format holds linear light, which needs a gamma to be shown.
    no_data : float or None
        The value that marks a pixel without data, as in a GeoTIFF. It may be NaN.
    metadata : Metadata
        Resolution, colour space and encoding, which pass to every image made from this one.
    place : Place or None
        Where the picture lies. It is dropped when `pixels` are replaced by some of another size.
    """

    pixels: np.ndarray
    has_alpha: bool = False
    icc_profile: bytes | None = None
    text: Mapping[str, str] = field(default_factory=dict)
    linear: bool = False
    no_data: float | None = None
    metadata: Metadata = field(default_factory=Metadata)
    place: Place | None = None

    def __post_init__(self) -> None:
        if self.has_alpha and self.channels < 2:
            raise InputError("an image with alpha needs at least two channels")
        colours = self.channels - self.has_alpha
        if self.metadata.tiff_photometric == _TIFF_RGB:  # Any further bands have no colour.
            colours = min(colours, 3)
        if (self.icc_profile or b"")[16:20] != _PROFILE_SPACES.get(colours):
            object.__setattr__(self, "icc_profile", None)
        if self.place and self.place.shape != self.pixels.shape[:2]:
            object.__setattr__(self, "place", None)

    @classmethod
    def of(cls, image: Any) -> "Image":
        """Return an array, a Pillow image or an `Image` as an `Image`. Its pixels may be NaN."""
        from synth.images.arguments import as_image

        return as_image(image, allow_nan=True)

    def sample(self, pixels: np.ndarray) -> "Image":
        """Return a new picture of the same kind: it has this one's colours and resolution, but no place."""
        return replace(self, pixels=pixels, text={}, place=None)

    def expanded(self, pixels: np.ndarray, top: int, left: int) -> "Image":
        """Return a larger picture that holds this one at row `top`, column `left`, correctly placed."""
        return replace(self, pixels=pixels, place=self.place and self.place.within(pixels.shape, top, left))

    @property
    def channels(self) -> int:
        """The number of channels, alpha included."""
        return self.pixels.shape[2] if self.pixels.ndim == 3 else 1

    @property
    def colour(self) -> np.ndarray:
        """The pixels without alpha."""
        if not self.has_alpha:
            return self.pixels
        return self.pixels[..., 0] if self.channels == 2 else self.pixels[..., :-1]

    @property
    def missing(self) -> np.ndarray | None:
        """Where pixels hold the `no_data` value in every colour channel, or None if none does."""
        if self.no_data is None:
            return None
        colour = np.atleast_3d(self.colour)
        with np.errstate(over="ignore"):  # The code may be past the range of the dtype.
            missing = np.isnan(colour).any(2) if np.isnan(self.no_data) else (colour == self.no_data).all(2)
        return missing if missing.any() else None

    @property
    def visible(self) -> np.ndarray | None:
        """Where pixels have data and are more than half as opaque as the most opaque one. None if all are."""
        visible = None if (missing := self.missing) is None else ~missing
        if self.has_alpha:
            alpha = self.pixels[..., -1]
            opaque = alpha > np.fmax.reduce(alpha, axis=None) / 2
            visible = opaque if visible is None else visible & opaque
        return None if visible is None or visible.all() else visible
