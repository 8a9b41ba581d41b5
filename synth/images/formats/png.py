"""PNG. libpng handles the pixels, since Pillow cuts 16-bit colour to 8 bits and skips checksums."""

import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np
import PIL.Image

from synth.errors import InputError
from synth.images.colour import from_palette
from synth.images.formats import Decoded
from synth.images.formats.pillow import describe, exif_of, open_header
from synth.images.image import Image
from synth.images.metadata import Metadata

_HEADER_BYTES = 33  # The signature and the IHDR chunk.
_FIXED_POINT = 100_000
_INCH = 0.0254  # Metres.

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
    chunks = dict(_chunks(data))
    if b"eXIf" in chunks:  # Pillow finds one that follows the pixels only by decoding them again.
        header.info["exif"] = bytes(chunks[b"eXIf"])
    decoded = describe(
        replace(image, icc_profile=profile, text=text), header, PIL.Image.Image.getexif(header)
    )
    white_first = header.info.get("chromaticity", ())
    metadata = replace(
        decoded.image.metadata,
        gamma=header.info.get("gamma"),
        chromaticities=white_first[2:] + white_first[:2] if len(white_first) == 8 else None,
        srgb_intent=header.info.get("srgb"),
        cicp=tuple(chunks[b"cICP"]) if len(chunks.get(b"cICP", b"")) == 4 else None,
    )
    return decoded._replace(image=replace(decoded.image, metadata=metadata))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start = _HEADER_BYTES
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            return
        yield kind, memoryview(data)[start + 8 : start + 8 + length]
        start += length + 12


def write(file: BinaryIO, image: Image, name: str) -> None:
    # Textures have few repeats to find, so a longer search is many times slower for a few percent.
    png = imagecodecs.PNG
    data = imagecodecs.png_encode(
        np.ascontiguousarray(image.pixels), level=1, strategy=png.STRATEGY.RLE, filter=png.FILTER.PAETH
    )
    file.write(data[:_HEADER_BYTES])
    if image.icc_profile:
        file.write(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(image.icc_profile)))
    for kind, body in _metadata_chunks(image.metadata):
        file.write(_chunk(kind, body))
    if exif := exif_of(image):
        file.write(_chunk(b"eXIf", exif.removeprefix(b"Exif\0\0")))
    for key, value in image.text.items():
        file.write(_text_chunk(key, str(value)))
    file.write(memoryview(data)[_HEADER_BYTES:])


def _metadata_chunks(metadata: Metadata) -> Iterator[tuple[bytes, bytes]]:
    def integers(values: tuple[float, ...], scale: float) -> bytes:
        return np.rint(np.multiply(values, scale)).clip(0, 2**31 - 1).astype(">u4").tobytes()

    if metadata.gamma:
        yield b"gAMA", integers((metadata.gamma,), _FIXED_POINT)
    if metadata.chromaticities:
        yield b"cHRM", integers(metadata.chromaticities[6:] + metadata.chromaticities[:6], _FIXED_POINT)
    if metadata.srgb_intent is not None:
        yield b"sRGB", bytes([metadata.srgb_intent])
    if metadata.cicp:
        yield b"cICP", bytes(metadata.cicp)
    if metadata.dpi and max(metadata.dpi) / _INCH < 2**31:
        yield b"pHYs", integers(metadata.dpi, 1 / _INCH) + b"\1"


def _text_chunk(key: str, value: str) -> bytes:
    if not (0 < len(key) < 80 and key.isprintable() and max(key) <= "\xff"):
        raise InputError(f"a PNG text key must be 1 to 79 printable Latin-1 characters, not {key!r}")
    if value.isascii():
        return _chunk(b"tEXt", f"{key}\0{value}".encode("latin-1"))
    return _chunk(b"iTXt", key.encode("latin-1") + bytes(5) + value.encode("utf-8", "backslashreplace"))


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
