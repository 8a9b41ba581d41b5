"""The formats of at most 8 bits, which Pillow reads faithfully."""

from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
import PIL.Image

from synth.images.arrays import check_size
from synth.images.colour import cmyk_to_rgb, from_palette
from synth.images.formats import Decoded
from synth.images.image import Image

ORIENTATION_TAG = 274

_PLUGINS = {"WebP": "WebP", "PBM": "Ppm"}
_PLAIN_MODES = {"1": "L", "L": "L", "LA": "LA", "La": "LA", "RGBA": "RGBA", "RGBa": "RGBA"}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WebP": {"lossless": True, "exact": True, "method": 1, "quality": 25},
}


def open_header(file: BinaryIO, name: str) -> PIL.Image.Image:
    """Parse the header and check the size, ahead of the limit and the warning in `PIL.Image.open`."""
    plugin = _PLUGINS.get(name, name.capitalize())
    picture = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(file)
    check_size(picture.height, picture.width)
    return picture


def read(file: BinaryIO, name: str) -> Decoded:
    return decode(open_header(file, name))


def decode(picture: PIL.Image.Image) -> Decoded:
    """Return the current frame of a Pillow image of any mode, as grey or RGB with or without alpha."""
    picture.load()
    profile, mode = picture.info.get("icc_profile"), picture.mode
    if mode in ("I", "F") or mode.startswith("I;16"):
        # Pillow widens the 16 bits of a PGM to 32.
        image = Image(np.array(picture, np.uint16 if picture.format == "PPM" else None), icc_profile=profile)
    elif mode in ("P", "PA") or "transparency" in picture.info:
        image = from_palette(np.array(picture.convert("RGBA")), profile)
    elif mode == "CMYK":
        image = Image(cmyk_to_rgb(np.array(picture), profile))
    else:
        plain = _PLAIN_MODES.get(mode, "RGB")
        image = Image(np.array(picture if mode == plain else picture.convert(plain)), "A" in plain, profile)
    return Decoded(image, picture.getexif().get(ORIENTATION_TAG, 1), getattr(picture, "is_animated", False))


def write(file: BinaryIO, image: Image, name: str) -> None:
    picture = PIL.Image.fromarray(image.pixels)
    picture.save(file, name, icc_profile=image.icc_profile, **_SAVE_OPTIONS.get(name, {}))
