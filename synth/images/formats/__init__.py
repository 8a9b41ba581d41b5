"""The table of file formats. Each module here has a `read` and most a `write`, imported on first use."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from synth.images.image import Image
from synth.images.metadata import Place

_8_BIT = ("uint8",)
_8_OR_16_BIT = ("uint8", "uint16")
_FLOATS = ("float16", "float32")

# Layouts are (colour channels, alpha).
_GREY, _RGB, _GREY_ALPHA, _RGB_ALPHA = (1, False), (3, False), (1, True), (3, True)
_ALL_FOUR = (_GREY, _RGB, _GREY_ALPHA, _RGB_ALPHA)

# For each EXIF orientation: whether to transpose, then the steps along rows and along columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class Decoded(NamedTuple):
    """What a format's `read` returns: the first frame as stored, its EXIF orientation, and if more follow."""

    image: Image
    orientation: int = 1
    more_frames: bool = False

    def upright(self) -> Image:
        """Return the image as it is meant to be seen, with two axes if it has one channel."""
        pixels, metadata, place = self.image.pixels, self.image.metadata, self.image.place
        pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
        if self.orientation in _UPRIGHT:
            transpose, down, across = _UPRIGHT[self.orientation]
            if transpose:
                pixels, metadata = pixels.swapaxes(0, 1), metadata.transposed()
            pixels = pixels[::down, ::across]
            place = place and Place(pixels.shape[:2], exif=place.exif)
        return replace(self.image, pixels=np.ascontiguousarray(pixels), metadata=metadata, place=place)


@dataclass(frozen=True)
class Format:
    """How to recognize a format, and what can be written in it. ``None`` allows any dtype or layout."""

    name: str
    module: str
    suffixes: tuple[str, ...]
    signature: bytes | None  # A regular expression for the first bytes.
    dtypes: tuple[str, ...] | None = None
    layouts: tuple[tuple[int, bool], ...] | None = None
    max_side: int = 2**31 - 1
    lossy: bool = False

    @property
    def codec(self) -> Any:
        """The module that reads and writes the format."""
        return import_module(f"{__name__}.{self.module}")


FORMATS = (
    Format("PNG", "png", (".png",), rb"\x89PNG", _8_OR_16_BIT, _ALL_FOUR, 1_000_000),
    Format("TIFF", "tiff", (".tif", ".tiff"), rb"II[*+]\x00|MM\x00[*+]"),
    Format("OpenEXR", "exr", (".exr",), rb"v/1\x01", (*_FLOATS, "uint32"), (*_ALL_FOUR, (2, False))),
    Format("NumPy", "npy", (".npy",), rb"\x93NUMPY"),
    Format(
        "JPEG",
        "pillow",
        (".jpg", ".jpeg", ".jpe", ".jfif"),
        rb"\xff\xd8\xff",
        _8_BIT,
        (_GREY, _RGB),
        65500,
        lossy=True,
    ),
    Format("WebP", "pillow", (".webp",), rb"(?s)RIFF....WEBP", _8_BIT, _ALL_FOUR, 16383),
    Format("JPEG XL", "jpeg_xl", (".jxl",), rb"\xff\x0a|\0\0\0\x0cJXL ", _8_OR_16_BIT + _FLOATS, _ALL_FOUR),
    Format("AVIF", "avif", (".avif",), rb"(?s)....ftyp(....)*avi[fs]", dtypes=()),
    Format("Radiance", "radiance", (".hdr",), rb"#\?", ("float32",), (_RGB,), lossy=True),
    Format("GIF", "pillow", (".gif",), rb"GIF8[79]a", _8_BIT, (_GREY, _RGB), 65535, lossy=True),
    Format("BMP", "pillow", (".bmp",), rb"BM", _8_BIT, (_GREY, _RGB)),
    Format("TGA", "pillow", (".tga",), None, _8_BIT, _ALL_FOUR, 65535),
    Format("PGM", "netpbm", (".pgm",), rb"P[25][\s#]", _8_OR_16_BIT, (_GREY,)),
    Format("PPM", "netpbm", (".ppm", ".pnm"), rb"P[36][\s#]", _8_OR_16_BIT, (_GREY, _RGB)),
    Format("PBM", "pillow", (".pbm",), rb"P[14][\s#]", dtypes=()),
    Format("van Hateren", "van_hateren", (".iml", ".imc"), None, dtypes=()),
)
BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
