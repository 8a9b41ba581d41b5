"""TIFF of any depth and number of channels."""

import logging
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from synth.errors import InputError
from synth.images.arrays import check_layout, check_size, full_scale
from synth.images.colour import cmyk_to_rgb, from_palette, rescale
from synth.images.formats import Decoded, pillow
from synth.images.image import Image

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_DIRECT = (
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
)

# tifffile remarks on odd tags, which would reach standard error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(file: BinaryIO, name: str) -> Decoded:
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        check_layout((page.imagelength, page.imagewidth, page.samplesperpixel), np.dtype(page.dtype))
        if page.imagedepth > 1:
            raise InputError("it holds a volume; save one slice of it")
        if page.is_tiled:
            check_size(page.tilelength, page.tilewidth, page.samplesperpixel)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise EOFError("the pixels end early")
        if page.photometric in _DIRECT or (page.photometric, page.compression) == (
            PHOTOMETRIC.YCBCR,
            COMPRESSION.JPEG,
        ):
            more_frames = tiff.pages.is_multipage and not tiff.pages[1].aspage().is_reduced
            return Decoded(_decode(page), page.tags.valueof(pillow.ORIENTATION_TAG, 1), more_frames)
        if page.photometric not in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB) or page.bitspersample != 8:
            raise InputError("its colour model is not supported; save it as grey or RGB")
    file.seek(0)
    return pillow.read(file, name)


def _decode(page: Any) -> Image:
    planes, _, height, width, _ = page.shaped
    pixels = np.moveaxis(page.asarray(maxworkers=1).reshape(planes, height, width, -1), 0, 2)
    pixels = pixels.reshape(height, width, -1)
    bits = page.bitspersample
    if page.photometric == PHOTOMETRIC.PALETTE:
        # Entries are 16-bit by the standard, but hold 8-bit colours, which some writers do not scale.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        colours = palette.astype(np.uint8)[pixels[..., 0].astype(np.uint16)]
        alpha = rescale(pixels[..., 1:2], 2**bits - 1, np.uint8)
        return from_palette(np.dstack([colours, alpha]), page.iccprofile)
    if isinstance(bits, int) and bits < 16 and pixels.dtype.kind in "bu":
        pixels = rescale(pixels, 2**bits - 1, np.uint16 if bits > 8 else np.uint8)

    extras = [*page.extrasamples]
    if not extras and page.photometric == PHOTOMETRIC.RGB and pixels.shape[2] == 4:
        extras = [EXTRASAMPLE.UNASSALPHA]  # Some writers leave the tag out.
    alphas = [index - len(extras) for index, extra in enumerate(extras) if extra in _ALPHAS][:1]
    colour = np.delete(pixels, alphas, axis=2) if alphas else pixels
    if alphas and extras[alphas[0]] == EXTRASAMPLE.ASSOCALPHA:
        colour = _unpremultiply(colour, pixels[..., alphas])
    profile = page.iccprofile
    if page.photometric == PHOTOMETRIC.SEPARATED:
        colour, profile = cmyk_to_rgb(colour[..., :4], profile), None
    elif page.photometric == PHOTOMETRIC.MINISWHITE and colour.dtype.kind == "u":
        colour = np.iinfo(colour.dtype).max - colour
    pixels = np.dstack([colour, pixels[..., alphas]]) if alphas else colour
    code = page.tags.valueof(42113)
    return Image(pixels, bool(alphas), profile, no_data=None if code is None else float(code))


def _unpremultiply(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    white = full_scale(colour.dtype)
    straight = colour / np.where(alpha > 0, alpha / np.float32(white), 1)
    return (np.rint(straight).clip(0, white) if white > 1 else straight).astype(colour.dtype)


def write(file: BinaryIO, image: Image, name: str) -> None:
    colours = image.channels - image.has_alpha
    extras = [EXTRASAMPLE.UNSPECIFIED] * (0 if colours == 3 else colours - 1)
    tifffile.imwrite(
        file,
        image.pixels,
        photometric="rgb" if colours == 3 else "minisblack",
        planarconfig="contig" if image.channels > 1 else None,
        extrasamples=extras + [EXTRASAMPLE.UNASSALPHA] * image.has_alpha,
        iccprofile=image.icc_profile,
        extratags=[] if image.no_data is None else [(42113, "s", 0, f"{image.no_data:.17g}", True)],
        software="synth",
        metadata=None,
    )
