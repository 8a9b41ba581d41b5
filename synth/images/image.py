"""Pixels, with what their file said about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from synth.errors import InputError

_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB "}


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
    """

    pixels: np.ndarray
    has_alpha: bool = False
    icc_profile: bytes | None = None
    text: Mapping[str, str] = field(default_factory=dict)
    linear: bool = False

    def __post_init__(self) -> None:
        if self.has_alpha and self.channels < 2:
            raise InputError("an image with alpha needs at least two channels")
        if (self.icc_profile or b"")[16:20] != _PROFILE_SPACES.get(self.channels - self.has_alpha):
            object.__setattr__(self, "icc_profile", None)

    @classmethod
    def of(cls, image: "Image | np.ndarray") -> "Image":
        """Return an `Image` as it is, and wrap an array, taking the last of 2 or 4 channels for alpha."""
        if isinstance(image, Image):
            return image
        pixels = np.asarray(image)
        return cls(pixels, has_alpha=pixels.ndim == 3 and pixels.shape[2] in (2, 4))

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
    def visible(self) -> np.ndarray | None:
        """Where pixels are more than half as opaque as the most opaque one, or None if all are."""
        if not self.has_alpha:
            return None
        alpha = self.pixels[..., -1]
        visible = alpha > alpha.max() / 2
        return None if visible.all() else visible
