"""AVIF. Pillow reads the header, and libavif the pixels, since Pillow cuts them to 8 bits."""

import re
import struct
from dataclasses import replace
from typing import BinaryIO

import imagecodecs

from synth.images.colour import to_full_range
from synth.images.formats import Decoded, pillow
from synth.images.image import Image

_HEADER_BYTES = 2**16
_TWELVE_BIT = 0x20  # In the third byte of an av1C box.


def read(file: BinaryIO, name: str) -> Decoded:
    header = pillow.open_header(file, name)
    if getattr(header, "is_animated", False):
        return pillow.decode(header)
    file.seek(0)
    data = file.read()
    pixels = imagecodecs.avif_decode(data, numthreads=1)
    if pixels.dtype.itemsize > 1:
        pixels = to_full_range(pixels, 12 if data[data.index(b"av1C") + 6] & _TWELVE_BIT else 10)
    image = replace(Image.of(pixels), icc_profile=header.info.get("icc_profile"))
    decoded = pillow.describe(image, header, header.getexif())
    if (codes := re.search(rb"(?s)colrnclx(....)", data[:_HEADER_BYTES])) and not image.icc_profile:
        primaries, transfer = struct.unpack(">xBxB", codes[1])
        if 2 not in (primaries, transfer):  # 2 means unspecified.
            metadata = replace(decoded.image.metadata, cicp=(primaries, transfer, 0, 1))  # RGB, full range.
            return decoded._replace(image=replace(decoded.image, metadata=metadata))
    return decoded
