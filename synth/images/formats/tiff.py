"""TIFF of any depth and number of channels, as cameras, microscopes and map makers write it."""

import logging
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from synth.errors import InputError
from synth.images.arrays import check_layout, check_size
from synth.images.colour import cmyk_to_rgb, from_palette, profile_of, to_full_range, with_alpha
from synth.images.formats import Decoded, pillow, tiff_tags
from synth.images.image import Image
from synth.images.metadata import Metadata

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_KEPT = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
_DIRECT = (*_KEPT, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)

# tifffile remarks on odd tags, which would reach standard error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(file: BinaryIO, name: str) -> Decoded:
    with tifffile.TiffFile(file) as tiff:
        page, more_frames = _main_page(tiff)
        check_layout((page.imagelength, page.imagewidth, page.samplesperpixel), np.dtype(page.dtype))
        if page.imagedepth > 1:
            raise InputError("it holds a volume; save one slice of it")
        if page.is_tiled:
            check_size(page.tilelength, page.tilewidth, page.samplesperpixel)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise EOFError("the pixels end early")
        is_jpeg = (page.photometric, page.compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)
        if page.photometric in _DIRECT or is_jpeg:
            image, more_frames = _channels_on_pages(tiff, page) or (_decode(page), more_frames)
            return Decoded(tiff_tags.describe(image, page), page.tags.valueof("Orientation", 1), more_frames)
        if page.photometric not in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB) or page.bitspersample != 8:
            raise InputError("its colour model is not supported; save it as grey or RGB")
    file.seek(0)
    return pillow.read(file, name)


def _main_page(tiff: Any) -> tuple[Any, bool]:
    """Return the first page that is no thumbnail or mask, and whether there is another."""
    first = tiff.pages.first
    pages = [first, *(first.pages or ())[:3], *(page.aspage() for page in tiff.pages[1:4])]
    largest = max(pages, key=lambda page: page.imagelength * page.imagewidth)

    def is_thumbnail(page: Any) -> bool:
        scale = page.imagewidth / largest.imagewidth  # Not every writer marks its thumbnails.
        is_copy = scale <= 0.5 and abs(largest.imagelength * scale - page.imagelength) <= 1
        is_icon = max(scale, page.imagelength / largest.imagelength) <= 0.5 and page.imagewidth <= 256
        return page.is_reduced or is_copy or is_icon

    full = [page for page in pages if not is_thumbnail(page) and not page.is_mask] or [largest]
    return full[0], len(full) > 1


def _channels_on_pages(tiff: Any, page: Any) -> tuple[Image, bool] | None:
    """Return the image if the file's description spreads it over pages, and whether it has more frames."""
    if not (tiff.is_imagej or tiff.is_ome or tiff.is_shaped) or page.samplesperpixel > 1:
        return None
    series = tiff.series[0]
    shape, axes = series.shape, series.axes
    if axes == "YXC" or (axes == "QYX" and min(shape[:2]) >= (16 if shape[2] < 16 else 2 * shape[2])):
        check_layout(shape, series.dtype)  # tifffile saves an array with its bands last as a page a row.
        return Image(series.asarray(maxworkers=1)), False
    if "C" not in axes[:-2] or series.keyframe.offset != page.offset:
        return None
    numbers = np.arange(np.prod(shape[:-2])).reshape(shape[:-2])
    chosen = numbers[tuple(slice(None) if axis == "C" else 0 for axis in axes[:-2])].tolist()
    check_size(shape[-2], shape[-1], len(chosen))
    planes = tiff.asarray(key=chosen, series=0, maxworkers=1).reshape(-1, *shape[-2:])
    return Image(np.moveaxis(planes, 0, 2)), len(chosen) < numbers.size


def _decode(page: Any) -> Image:
    planes, _, height, width, _ = page.shaped
    pixels = np.moveaxis(page.asarray(maxworkers=1).reshape(planes, height, width, -1), 0, 2)
    pixels = pixels.reshape(height, width, -1)
    bits, no_data = np.min(page.bitspersample).item(), tiff_tags.no_data(page)
    if page.photometric == PHOTOMETRIC.PALETTE:
        # Entries are 16-bit by the standard, but hold 8-bit colours, which some writers do not scale.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        colours = palette.astype(np.uint8)[pixels[..., 0].astype(np.uint16)]
        alpha = to_full_range(pixels[..., 1], bits) if pixels.shape[2] > 1 else pixels[..., 0] != no_data
        alpha = alpha * np.uint8(255) if alpha.dtype == bool else alpha
        return from_palette(np.dstack([colours, alpha]), page.iccprofile)
    if isinstance(page.bitspersample, int):  # tifffile itself rescales channels of unequal depth.
        pixels = to_full_range(pixels, bits)
        if no_data is not None and 0 < no_data < 2**bits and pixels.dtype.kind == "u":
            no_data = float(to_full_range(np.array(no_data, pixels.dtype), bits))

    extras = [*page.extrasamples]
    if not extras and page.photometric == PHOTOMETRIC.RGB and pixels.shape[2] == 4:
        extras = [EXTRASAMPLE.UNASSALPHA]  # Some writers leave the tag out.
    alphas = [index - len(extras) for index, extra in enumerate(extras) if extra in _ALPHAS][:1]
    colour, profile = np.delete(pixels, alphas, axis=2) if alphas else pixels, page.iccprofile
    if page.photometric == PHOTOMETRIC.SEPARATED:
        colour, profile = cmyk_to_rgb(colour[..., :4], profile), None
    associated = bool(alphas) and extras[alphas[0]] == EXTRASAMPLE.ASSOCALPHA
    metadata = Metadata(
        premultiplied=associated if alphas else None,
        tiff_associated_alpha=associated,
        tiff_photometric=int(page.photometric) if page.photometric in _KEPT else None,
    )
    pixels = np.dstack([colour, pixels[..., alphas]]) if alphas else colour
    image = Image(pixels, bool(alphas), profile, no_data=no_data, metadata=metadata)
    image = with_alpha(image, premultiplied=False)
    return _negative(image) if page.photometric == PHOTOMETRIC.MINISWHITE else image


def _negative(image: Image) -> Image:
    """Exchange black and white. Doing so twice gives the image back."""

    def inverted(values: np.ndarray) -> np.ndarray:
        return 1 - values if values.dtype.kind == "f" else ~values

    pixels = inverted(image.pixels)
    if image.has_alpha:
        pixels[..., -1] = image.pixels[..., -1]
    code = image.no_data
    return replace(
        image,
        pixels=pixels,
        no_data=code if code is None else float(inverted(np.array(code).astype(pixels.dtype))),
    )


def write(file: BinaryIO, image: Image, name: str) -> None:
    colours, photometric = image.channels - image.has_alpha, image.metadata.tiff_photometric
    if photometric not in _KEPT or (photometric == PHOTOMETRIC.RGB and colours < 3):
        photometric = PHOTOMETRIC.RGB if colours == 3 else PHOTOMETRIC.MINISBLACK
    if photometric == PHOTOMETRIC.MINISWHITE:
        image = _negative(image)
    associated = image.metadata.tiff_associated_alpha
    bands = [EXTRASAMPLE.UNSPECIFIED] * (colours - (3 if photometric == PHOTOMETRIC.RGB else 1))
    alpha = [EXTRASAMPLE.ASSOCALPHA if associated else EXTRASAMPLE.UNASSALPHA] * image.has_alpha
    tifffile.imwrite(
        file,
        with_alpha(image, premultiplied=associated).pixels,
        photometric=photometric,
        planarconfig="contig" if image.channels > 1 else None,
        extrasamples=bands + alpha,
        iccprofile=profile_of(image),
        software="synth",
        metadata=None,
        **tiff_tags.options(image),
    )
