"""PNG. libpng handles the pixels, since Pillow cuts 16-bit colour to 8 bits and skips checksums."""

import logging
import struct
import zlib
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np
import PIL.Image

from synth.errors import InputError
from synth.images.colour import from_palette
from synth.images.formats import Decoded
from synth.images.formats.pillow import ORIENTATION_TAG, open_header
from synth.images.image import Image

_HEADER_BYTES = 33  # The signature and the IHDR chunk.

# libpng remarks on harmless things, such as interlacing, which would reach standard error.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read(file: BinaryIO, name: str) -> Decoded:
    header = open_header(file, name)
    file.seek(0)
    data = file.read()
    pixels = imagecodecs.png_decode(data)
    profile = header.info.get("icc_profile")
    image = from_palette(pixels, profile) if header.mode == "P" else Image.of(pixels)
    text = {str(key): str(value) for key, value in header.info.items() if isinstance(value, str)}
    # The plugin's own getexif decodes the pixels again, in case the EXIF chunk comes after them.
    exif = header.getexif() if b"eXIf" in data[-(2**17) :] else PIL.Image.Image.getexif(header)
    image = replace(image, icc_profile=profile, text=text)
    return Decoded(image, exif.get(ORIENTATION_TAG, 1), getattr(header, "is_animated", False))


def write(file: BinaryIO, image: Image, name: str) -> None:
    # Textures have few repeats to find, so a longer search is many times slower for a few percent.
    png = imagecodecs.PNG
    data = imagecodecs.png_encode(
        np.ascontiguousarray(image.pixels), level=1, strategy=png.STRATEGY.RLE, filter=png.FILTER.PAETH
    )
    file.write(data[:_HEADER_BYTES])
    if image.icc_profile:
        file.write(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(image.icc_profile)))
    for key, value in image.text.items():
        file.write(_text_chunk(key, str(value)))
    file.write(memoryview(data)[_HEADER_BYTES:])


def _text_chunk(key: str, value: str) -> bytes:
    if not (0 < len(key) < 80 and key.isprintable() and max(key) <= "\xff"):
        raise InputError(f"a PNG text key must be 1 to 79 printable Latin-1 characters, not {key!r}")
    if value.isascii():
        return _chunk(b"tEXt", f"{key}\0{value}".encode("latin-1"))
    return _chunk(b"iTXt", key.encode("latin-1") + bytes(5) + value.encode("utf-8", "backslashreplace"))


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
