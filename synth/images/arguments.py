"""Turn whatever a caller passes for an image into an `Image`, as its file would give."""

import os
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from synth.errors import InputError
from synth.images.arrays import check_image
from synth.images.image import Image

ImageLike: TypeAlias = ArrayLike | Image
"""An array, a Pillow image or an `Image`."""


def as_image(image: ImageLike, name: str = "the image", min_side: int = 1, allow_nan: bool = False) -> Image:
    """Return a checked `Image`, or say what is wrong with the argument.

    Parameters
    ----------
    image : array_like, Pillow image or Image
        A Pillow image of any mode gives its true colours, upright. In an array, the last of 2 or 4 channels
        is alpha if the dtype is one of PNG's, or else if it runs up to exactly 1 or 255.
    name : str
        What to call the image in an error.
    min_side : int
        The least height and width.
    allow_nan : bool
        Let NaN and infinity through. They always pass in an image whose `no_data` is not finite.
    """
    if isinstance(image, str | os.PathLike):
        raise InputError(f"{name} must be an array; read {str(image)!r} with synth.read_image")
    if is_pillow(image):
        image = _from_pillow(image)
    if not isinstance(image, Image):
        pixels = check_image(image, name, min_side=min_side, allow_nan=True)
        image = Image(pixels, _ends_in_alpha(pixels), no_data=_masked_value(image, name))
    allow_nan = allow_nan or (image.no_data is not None and not np.isfinite(image.no_data))
    pixels = check_image(image.pixels, name, min_side=min_side, allow_nan=allow_nan)
    return image if pixels is image.pixels else replace(image, pixels=pixels)


def is_pillow(image: object) -> bool:
    """Whether this is a Pillow image. Unlike ``isinstance``, it does not import Pillow."""
    return any(base.__module__ == "PIL.Image" for base in type(image).__mro__)


def _from_pillow(picture: Any) -> Image:
    from synth.images.formats import pillow
    from synth.images.read import read_image

    # Pillow would cut deep colour to 8 bits. A picture that it has not loaded yet is still just its file.
    is_unloaded = getattr(picture, "tile", None) and picture.tell() == 0
    if is_unloaded and picture.format in ("PNG", "TIFF", "PPM", "TGA") and os.path.isfile(picture.filename):
        return read_image(picture.filename, allow_nan=True)
    return pillow.decode(picture).upright()


def _ends_in_alpha(pixels: np.ndarray) -> bool:
    if pixels.shape[2:] not in ((2,), (4,)):
        return False
    last = pixels[..., -1]
    if pixels.dtype in (bool, np.uint8, np.uint16):
        return True
    return bool(np.fmin.reduce(last, axis=None) >= 0 and np.fmax.reduce(last, axis=None) in (1, 255))


def _masked_value(array: Any, name: str) -> float | None:
    """The no-data code under the mask of a NumPy masked array, as readers of geographic rasters return."""
    hidden = getattr(array, "mask", None)
    if not isinstance(hidden, np.ndarray) or not hidden.any():
        return None
    values = np.asarray(array)
    codes = np.unique(values[hidden])
    if len(codes) > 1 or (values[~hidden] == codes[0]).any():
        raise InputError(f"{name} is a masked array of {values.dtype}; give its data, and the mask apart")
    return float(codes[0])
