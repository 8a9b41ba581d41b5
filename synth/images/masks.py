"""Masks, however they were saved: white is chosen."""

import numpy as np
from numpy.typing import ArrayLike

from synth.errors import InputError
from synth.files import PathLike
from synth.images.arguments import as_image
from synth.images.image import Image
from synth.images.read import read_image

_MAX_GREYS = 0.25  # Room for soft edges.


def as_mask(
    mask: ArrayLike | Image,
    shape: tuple[int, ...],
    name: str = "mask",
    *,
    allow_empty: bool = False,
    allow_full: bool = False,
) -> np.ndarray:
    """Return a new boolean array: where `mask` is more than half as bright as its brightest pixel.

    So 0/1, 0/255, 16-bit, float and coloured masks all work. Transparent pixels count as black.

    Parameters
    ----------
    mask : array_like or Image
        The mask.
    shape : tuple of int
        The shape of the image that it belongs to. Channels are ignored.
    name : str
        What to call the mask in an error.
    allow_empty, allow_full : bool
        Accept a mask that chooses no pixel, or every pixel.
    """
    image = as_image(mask, name)
    height, width = image.pixels.shape[:2]
    if (height, width) != tuple(shape[:2]):
        raise InputError(
            f"{name} is {width}x{height} but the image is {shape[1]}x{shape[0]}; they must match"
        )
    brightness = np.maximum.reduce(list(np.moveaxis(np.atleast_3d(image.colour), 2, 0)))
    if (visible := image.visible) is not None:
        brightness = brightness * visible
    white = max(float(brightness.max()), 0)
    chosen = brightness > white / 2
    greys = np.count_nonzero((brightness > white / 4) & (brightness < white * 3 / 4)) / chosen.size
    if greys > _MAX_GREYS:
        raise InputError(f"{name} is {greys:.0%} mid-grey, like a photograph; it must be black and white")
    if not allow_empty and not chosen.any():
        hint = "; transparent pixels count as black" if visible is not None else ""
        raise InputError(f"{name} is empty: it must have some white pixels{hint}")
    if not allow_full and chosen.all():
        raise InputError(f"{name} is full: it must have some black pixels")
    return chosen


def read_mask(
    path: PathLike, shape: tuple[int, ...], *, allow_empty: bool = False, allow_full: bool = False
) -> np.ndarray:
    """Read the mask of an image of this `shape`, by the rules of `as_mask`."""
    return as_mask(
        read_image(path), shape, f"the mask {path}", allow_empty=allow_empty, allow_full=allow_full
    )
