"""JPEG XL. imagecodecs gives the pixels alone, so their size and depth come from the header (ISO 18181-1)."""

import io
import logging
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import imagecodecs
import numpy as np

from synth.images.arrays import check_size, full_scale
from synth.images.colour import to_full_range, with_alpha
from synth.images.formats import Decoded, pillow
from synth.images.image import Image
from synth.images.metadata import Metadata

_RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


class _Header(NamedTuple):
    depth: int
    more_frames: bool = False
    lossy: bool = False
    has_profile: bool = False
    premultiplied: bool = False


def _boxes(data: bytes) -> Iterator[tuple[bytes, int]]:
    """The kind of each box in the container, and where its contents start. A bare codestream is one box."""
    if data.startswith(b"\xff\x0a"):
        yield b"jxlc", 0
        return
    start = 0
    while start < len(data):
        length, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        yield kind, start + (16 if length == 1 else 8) + 4 * (kind == b"jxlp")
        start += length if length >= 8 else len(data)


class _HeaderBits:
    """The bits that follow the signature of the codestream, least significant first."""

    def __init__(self, data: bytes) -> None:
        start = next((start for kind, start in _boxes(data) if kind in (b"jxlc", b"jxlp")), None)
        if start is None:
            raise EOFError("it holds no picture")
        self.rest = int.from_bytes(data[start + 2 : start + 4096], "little")

    def take(self, count: int) -> int:
        value, self.rest = self.rest & ((1 << count) - 1), self.rest >> count
        return value

    def number(self, *choices: tuple[int, int]) -> int:
        """Two bits choose among four pairs of an offset and a count of further bits."""
        offset, count = choices[self.take(2)]
        return offset + self.take(count)

    def size(self) -> tuple[int, int]:
        small = self.take(1)

        def side() -> int:
            return 8 * (self.take(5) + 1) if small else self.number((1, 9), (1, 13), (1, 18), (1, 30))

        height, ratio = side(), _RATIOS[self.take(3)]
        return height, height * ratio[0] // ratio[1] if ratio else side()

    def depth(self) -> int:
        if not self.take(1):
            return self.number((8, 0), (10, 0), (12, 0), (1, 6))
        bits = self.number((32, 0), (16, 0), (24, 0), (1, 6))
        self.take(4)  # The exponent's bits.
        return bits


def _read_header(data: bytes) -> _Header:
    """Check the size, and return what the decoder does not tell."""
    bits = _HeaderBits(data)
    check_size(*bits.size())
    if bits.take(1):  # Everything has its default.
        return _Header(8)
    if bits.take(1):
        bits.take(3)  # The orientation, which the decoder applies.
        if bits.take(1):
            bits.size()  # The size to show it at.
        if bits.take(1) or bits.take(1):  # A preview or an animation. Their depth is taken to be full.
            return _Header(16, more_frames=True)
    depth, premultiplied = bits.depth(), False
    bits.take(1)
    for _ in range(bits.number((0, 0), (1, 0), (2, 4), (1, 12))):
        if not bits.take(1):  # Other than 8-bit alpha: its type, depth, scale, name and premultiplication.
            bits.number((0, 0), (1, 0), (2, 4), (18, 6))
            bits.depth()
            bits.number((0, 0), (3, 0), (4, 0), (1, 3))
            bits.take(8 * bits.number((0, 0), (0, 4), (16, 5), (48, 10)))
            premultiplied |= bool(bits.take(1))
    lossy, is_srgb, has_profile = (bits.take(1) for _ in range(3))
    return _Header(depth, False, bool(lossy), bool(has_profile and not is_srgb), premultiplied)


def read(file: BinaryIO, name: str) -> Decoded:
    data = file.read()
    header = _read_header(data)
    if any(kind == b"jbrd" for kind, _ in _boxes(data)):  # A repacked JPEG, with its profile and its EXIF.
        return pillow.read(io.BytesIO(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1)), "JPEG")
    pixels = to_full_range(imagecodecs.jpegxl_decode(data, index=0, numthreads=1), header.depth)
    has_alpha = pixels.shape[2:] in ((2,), (4,))
    image = Image(
        pixels, has_alpha, metadata=Metadata(premultiplied=header.premultiplied if has_alpha else None)
    )
    image = with_alpha(image, premultiplied=False)
    if header.has_profile and header.lossy:
        # The decoder cannot turn such pixels back into the profile's colours, and gives linear sRGB.
        white = full_scale(pixels.dtype)
        light = np.maximum(image.colour / np.float32(white), 0)
        encoded = white * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        image.colour[...] = np.rint(encoded) if white > 1 else encoded
    elif header.has_profile:
        logging.getLogger("synth").warning(
            "The colour profile of %s cannot be read; taking it as sRGB", file.name
        )
    return Decoded(image, more_frames=header.more_frames)


def write(file: BinaryIO, image: Image, name: str) -> None:
    pixels = np.ascontiguousarray(with_alpha(image, premultiplied=False).pixels)
    file.write(imagecodecs.jpegxl_encode(pixels, lossless=True, effort=2, numthreads=1))
