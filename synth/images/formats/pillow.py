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
    picture = open_header(file, name)
    picture.load()
    profile = picture.info.get("icc_profile")
    if picture.mode in ("P", "PA") or "transparency" in picture.info:
        image = from_palette(np.array(picture.convert("RGBA")), profile)
    elif picture.mode == "CMYK":
        image = Image(cmyk_to_rgb(np.array(picture), profile))
    elif picture.mode in ("L", "LA", "RGB", "RGBA"):
        image = Image(np.array(picture), picture.mode.endswith("A"), profile)
    else:
        image = Image(np.array(picture.convert("L" if picture.mode == "1" else "RGB")), icc_profile=profile)
    return Decoded(image, picture.getexif().get(ORIENTATION_TAG, 1), getattr(picture, "is_animated", False))


def write(file: BinaryIO, image: Image, name: str) -> None:
    picture = PIL.Image.fromarray(image.pixels)
    picture.save(file, name, icc_profile=image.icc_profile, **_SAVE_OPTIONS.get(name, {}))
