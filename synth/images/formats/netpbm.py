"""PGM and PPM, which Pillow would cut to 8 bits when in colour."""

import re
from typing import BinaryIO

import numpy as np

from synth.images.arrays import check_size, full_scale
from synth.images.colour import rescale
from synth.images.formats import Decoded
from synth.images.image import Image

_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)" * 3 + rb"\s")
_MAX_HEADER_BYTES = 2**16


def read(file: BinaryIO, name: str) -> Decoded:
    header = _HEADER.match(file.read(_MAX_HEADER_BYTES))
    if header is None or not 0 < int(header[4]) < 2**16:
        raise ValueError("its header is not valid")
    variant, width, height, white = map(int, header.groups())
    channels = 3 if name == "PPM" else 1
    check_size(height, width, channels)
    file.seek(header.end())
    count = height * width * channels
    if variant <= 3:
        values = np.fromstring(re.sub(rb"#.*", b"", file.read()), np.uint32, sep=" ")[:count]
    else:
        values = np.fromfile(file, ">u2" if white > 255 else "u1", count)
    if len(values) < count:
        raise EOFError("the pixels end early")
    if values.max() > white:
        raise ValueError(f"it holds values above its stated maximum of {white}")
    pixels = rescale(values, white, np.uint16 if white > 255 else np.uint8)
    return Decoded(Image(pixels.reshape(height, width, channels)))


def write(file: BinaryIO, image: Image, name: str) -> None:
    pixels = image.pixels
    height, width = pixels.shape[:2]
    file.write(f"P{5 if image.channels == 1 else 6}\n{width} {height}\n{full_scale(pixels.dtype)}\n".encode())
    file.write(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).data)
