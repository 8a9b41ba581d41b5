"""Small previews of images."""

import io

import numpy as np
import PIL.Image

from synth.images.arrays import to_display
from synth.images.image import Image

SIDE = 192
LINEAR_GAMMA = 0.6
"""The power that Lindgren and Hyvarinen show linear images with."""


def for_screen(image: Image) -> np.ndarray:
    """Return 8-bit grey or RGB. Linear light is scaled to its bright parts and raised to `LINEAR_GAMMA`."""
    pixels = np.atleast_3d(image.colour)
    pixels = pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    if not image.linear:
        return to_display(pixels)
    # A few highlights are far brighter than the rest, and would leave the picture dark.
    white = np.quantile(pixels[::4, ::4], 0.995)
    return to_display(np.minimum(pixels / np.float32(white or 1), 1), LINEAR_GAMMA)


def preview(image: Image, side: int = SIDE) -> PIL.Image.Image:
    """Return the image for a screen, shrunk to fit a square, with transparent parts grey."""
    picture = PIL.Image.fromarray(for_screen(image))
    if (visible := image.visible) is not None:
        picture.paste("grey", mask=PIL.Image.fromarray(~visible))
    picture.thumbnail((side, side), PIL.Image.Resampling.HAMMING)
    return picture


def jpeg_thumbnail(image: Image) -> bytes:
    """Return the `preview` as a JPEG file."""
    file = io.BytesIO()
    preview(image).save(file, "JPEG")
    return file.getvalue()
