"""Images as a screen should show them, whole or small."""

import io
from dataclasses import replace

import imagecodecs
import numpy as np
import PIL.Image

from synth.images.arrays import display_range, to_display
from synth.images.colour import profile_of, to_srgb
from synth.images.image import Image

SIDE = 192
LINEAR_GAMMA = 0.6
"""The power that Lindgren and Hyvarinen show linear images with."""

_HIDDEN = 128


def on_screen(image: Image, like: Image | None = None) -> Image:
    """Return 8-bit grey or RGB with its colour profile, and grey where the image is not visible.

    Linear light is scaled to its bright parts and raised to `LINEAR_GAMMA`. A sample takes the exposure and
    the colour space of its exemplar, `like`, so that the two can be compared.
    """
    like = like or image
    pixels = to_display(_colours(image), LINEAR_GAMMA if like.linear else 1, _black_and_white(like))
    if (visible := image.visible) is not None:
        pixels = np.where(visible.T, pixels.T, np.uint8(_HIDDEN)).T
    shown = Image(pixels, icc_profile=like.icc_profile, metadata=like.metadata)
    return Image(pixels, icc_profile=profile_of(shown))


def for_screen(image: Image, like: Image | None = None) -> np.ndarray:
    """Return the pixels of `on_screen` in sRGB, for drawing where no profile can go along."""
    shown = on_screen(image, like)
    if not shown.icc_profile:
        return shown.pixels
    try:
        pixels = to_srgb(shown.pixels, shown.icc_profile)
    except imagecodecs.CmsError:  # Viewers pass over a damaged profile too.
        return shown.pixels
    return pixels[..., 0] if shown.channels == 1 else pixels


def preview(image: Image, side: int = SIDE, like: Image | None = None) -> PIL.Image.Image:
    """Return the image in sRGB, shrunk to fit a square."""
    return PIL.Image.fromarray(for_screen(_shrunk(image, side, like)))


def jpeg_thumbnail(image: Image) -> bytes:
    """Return a small JPEG file with the image's colour profile."""
    small, file = _shrunk(image, SIDE), io.BytesIO()
    PIL.Image.fromarray(small.pixels).save(file, "JPEG", icc_profile=small.icc_profile)
    return file.getvalue()


def _colours(image: Image) -> np.ndarray:
    pixels = np.atleast_3d(image.colour)
    return pixels[..., : 3 if pixels.shape[2] > 2 else 1]


def _black_and_white(image: Image) -> tuple[float, float]:
    step = 4 if image.linear else 1
    colours, visible = _colours(image)[::step, ::step], image.visible
    colours = colours if visible is None else colours[visible[::step, ::step]]
    if not image.linear or not (finite := colours[np.isfinite(colours)]).size:
        return display_range(colours)
    # A few highlights are far brighter than the rest, and would leave the picture dark.
    white = float(np.quantile(finite.astype(float), 0.995))
    return 0, white if white > 0 else 1


def _shrunk(image: Image, side: int, like: Image | None = None) -> Image:
    shown = on_screen(image, like)
    picture = PIL.Image.fromarray(shown.pixels)
    picture.thumbnail((side, side), PIL.Image.Resampling.HAMMING)
    return replace(shown, pixels=np.asarray(picture))
