"""Radiance's ``.hdr``: linear RGB, as three 8-bit mantissas that share an exponent."""

import re
from typing import BinaryIO

import imagecodecs
import numpy as np

from synth.errors import InputError
from synth.images.arrays import check_size
from synth.images.formats import Decoded
from synth.images.image import Image

_SIZE = re.compile(rb"\n([-+])Y (\d+) ([-+])X (\d+)\r?\n")
_MAX_HEADER_BYTES = 2**16
_ORIENTATIONS = {b"-+": 1, b"--": 2, b"+-": 3, b"++": 4}  # EXIF's codes, by the signs of Y and X.


def read(file: BinaryIO, name: str) -> Decoded:
    start = file.read(_MAX_HEADER_BYTES)
    size = _SIZE.search(start)
    if size is None or b"FORMAT=32-bit_rle_xyze" in start[: size.start()]:
        raise InputError("it must hold rows of RGB pixels")
    height, width = int(size[2]), int(size[4])
    check_size(height, width, 3)
    file.seek(size.end())
    # The decoder knows only the plainest header.
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (height, width)
    pixels = imagecodecs.rgbe_decode(header + file.read())
    return Decoded(Image(pixels, linear=True), _ORIENTATIONS[size[1] + size[3]])


def write(file: BinaryIO, image: Image, name: str) -> None:
    if not 0 <= image.pixels.min() <= image.pixels.max() < np.inf:
        raise InputError("Radiance files cannot hold negative values, NaN or infinity; use .exr or .tif")
    file.write(imagecodecs.rgbe_encode(np.ascontiguousarray(image.pixels), header=True))
