"""The formats of at most 8 bits, which Pillow reads faithfully, and Pillow's own images."""

import os
import struct
from dataclasses import replace
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from PIL.ExifTags import IFD, Base

from synth.errors import InputError
from synth.images.arrays import MAX_PIXELS, check_size
from synth.images.colour import ADOBE_RGB, cmyk_to_rgb, from_palette, profile_of
from synth.images.formats import Decoded
from synth.images.image import Image
from synth.images.metadata import Metadata, Place

_PLUGINS = {"WebP": "WebP", "PBM": "Ppm"}
_PLAIN_MODES = {"1": "L", "L": "L", "LA": "LA", "La": "LA", "RGBA": "RGBA", "RGBa": "RGBA"}
_LOSSLESS_WEBP = {"lossless": True, "exact": True, "method": 1, "quality": 25}
_MAX_EXIF_BYTES = 65533  # What a JPEG can hold.
_JPEG_FRAMES = (0xC0, 0xC1, 0xC2)  # The markers of baseline, extended and progressive pictures.
_TGA_ALPHA_BITS = 0x0F  # In the header's last byte.
_UNCALIBRATED, _ADOBE_RGB_RULE = 0xFFFF, "R03"  # How cameras mark Adobe RGB without a profile.


def open_header(file: BinaryIO, name: str) -> PIL.Image.Image:
    """Parse the header and check the size, ahead of the limit and the warning in `PIL.Image.open`."""
    plugin = _PLUGINS.get(name, name.capitalize())
    if name == "JPEG":
        _check_jpeg_size(file)
    try:
        picture = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(file)
    except PIL.Image.DecompressionBombError:
        raise InputError(f"it is past the limit of {MAX_PIXELS:,} pixels") from None
    check_size(picture.height, picture.width)
    return picture


def _check_jpeg_size(file: BinaryIO) -> None:
    """Pillow would call a photograph of 100 megapixels an attack, while it parses the header."""
    file.seek(2)
    while len(segment := file.read(9)) == 9 and segment[0] == 0xFF:
        marker, length, height, width = struct.unpack(">xBHxHH", segment)
        if marker in _JPEG_FRAMES:
            check_size(height, width)
            break
        file.seek(length - 7, os.SEEK_CUR)
    file.seek(0)


def read(file: BinaryIO, name: str) -> Decoded:
    picture = open_header(file, name)
    decoded = decode(picture)
    if name == "TGA" and picture.mode in ("RGBA", "LA"):
        file.seek(17)
        if not file.read(1)[0] & _TGA_ALPHA_BITS:  # The last byte of each pixel is only padding.
            return decoded._replace(image=Image(decoded.image.colour))
    return decoded


def decode(picture: PIL.Image.Image) -> Decoded:
    """Return the current frame of a Pillow image of any mode, as grey or RGB with or without alpha."""
    picture.load()
    profile, mode = picture.info.get("icc_profile"), picture.mode
    if mode in ("I", "F") or mode.startswith("I;16"):
        # Pillow widens the 16 bits of a PGM to 32.
        is_widened = (picture.format, mode) == ("PPM", "I")
        image = Image(np.array(picture, np.uint16 if is_widened else None), icc_profile=profile)
    elif mode in ("P", "PA"):
        image = from_palette(np.array(picture.convert("RGBA")), profile)
    elif mode == "CMYK":
        image = Image(cmyk_to_rgb(np.array(picture), profile))
    else:
        plain = _PLAIN_MODES.get(mode, "RGB")
        plain += "A" * ("transparency" in picture.info and "A" not in plain)
        image = Image(np.array(picture if mode == plain else picture.convert(plain)), "A" in plain, profile)
    return describe(image, picture, picture.getexif())


def describe(image: Image, picture: PIL.Image.Image, exif: PIL.Image.Exif) -> Decoded:
    """Give `image` what Pillow found in the header of its file."""
    dpi = tuple(map(float, picture.info.get("dpi", ())))
    if picture.format in ("JPEG", "MPO") and not (picture.info.get("jfif_unit") or Base.XResolution in exif):
        dpi = ()  # Pillow makes up 72.
    metadata = Metadata(dpi=dpi if dpi and min(dpi) > 1 else None)
    if picture.format in ("JPEG", "MPO") and picture.mode != "CMYK":
        metadata = _with_jpeg_encoding(metadata, picture)
    camera = exif.get_ifd(IFD.Exif)
    if camera.get(Base.ColorSpace) == _UNCALIBRATED and IFD.Interop in camera and not image.icc_profile:
        is_adobe = exif.get_ifd(IFD.Interop).get(Base.InteropIndex) == _ADOBE_RGB_RULE
        metadata = replace(metadata, chromaticities=ADOBE_RGB if is_adobe else None)
    place = Place(image.pixels.shape[:2], exif=picture.info["exif"]) if "exif" in picture.info else None
    image = replace(image, metadata=metadata, place=place)
    return Decoded(image, exif.get(Base.Orientation, 1), getattr(picture, "is_animated", False))


def _with_jpeg_encoding(metadata: Metadata, picture: Any) -> Metadata:
    from PIL.JpegImagePlugin import get_sampling

    # Pillow gives each component the table of its own number, or else the last one.
    numbers = [number for *_, number in picture.layer]
    numbers = numbers[:2] if numbers[1:2] == numbers[2:] else numbers
    tables = tuple(tuple(picture.quantization.get(number, ())) for number in numbers)
    if not all(tables):
        return metadata
    return replace(metadata, jpeg_tables=tables, jpeg_subsampling=max(get_sampling(picture), 0))


def exif_of(image: Image) -> bytes:
    """Return the camera's record without what an edit makes false: orientation, size and previews."""
    if not (image.place and image.place.exif):
        return b""
    exif = PIL.Image.Exif()
    try:
        exif.load(image.place.exif)
        for tag in Base.Orientation, Base.ImageWidth, Base.ImageLength:
            exif.pop(tag, None)
        for tag in Base.MakerNote, Base.ExifImageWidth, Base.ExifImageHeight:
            exif.get_ifd(IFD.Exif).pop(tag, None)
        record = exif.tobytes()
    except Exception:  # A damaged record must not cost the picture.
        return b""
    return record if len(record) <= _MAX_EXIF_BYTES else b""


def write(file: BinaryIO, image: Image, name: str) -> None:
    metadata = image.metadata
    options: dict[str, Any] = {"icc_profile": profile_of(image), "exif": exif_of(image)}
    if metadata.dpi and max(metadata.dpi) < 2**16:  # A micrograph's may not fit.
        options["dpi"] = metadata.dpi
    if name == "JPEG":
        options["subsampling"] = metadata.jpeg_subsampling or 0
        options |= {"qtables": metadata.jpeg_tables} if metadata.jpeg_tables else {"quality": 95}
    elif name == "WebP":
        options |= _LOSSLESS_WEBP
    PIL.Image.fromarray(image.pixels).save(file, name, **options)
