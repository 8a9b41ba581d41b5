"""The pictures that pages and figures make of exemplars and samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from synth.images import Image, ImageLike, as_mask
from synth.images.thumbnails import for_screen, on_screen

_BORDER = 3
_MARK = np.array([255, 0, 160], np.uint8)
_PANEL, _GAP, _LABEL = 192, 8, 30


def middle(image: Image, side: int = 256) -> Image:
    """A crop. It is not shrunk, so exemplars and samples share one scale."""
    top, left = (max(length - side, 0) // 2 for length in image.pixels.shape[:2])
    return replace(image, pixels=image.pixels[top : top + side, left : left + side])


def tiled(image: Image) -> Image:
    return image.sample(np.tile(image.pixels, (2, 2, 1)[: image.pixels.ndim]))


def border_only(image: Image) -> Image:
    pixels = for_screen(image).copy()
    pixels[_BORDER:-_BORDER, _BORDER:-_BORDER] = 128
    return Image(pixels)


def outlined(image: Image, mask: Image) -> Image:
    """The image with a line just inside the mask's edge."""
    from scipy.ndimage import binary_erosion

    hole, pixels = as_mask(mask, image.pixels.shape), np.atleast_3d(for_screen(image))
    return Image(np.where((hole & ~binary_erosion(hole))[..., None], _MARK, pixels))


def without(image: Image, mask: Image) -> Image:
    """The image with its hole painted out."""
    hole = as_mask(mask, image.pixels.shape)
    return Image(np.where(hole[..., None], _MARK, np.atleast_3d(for_screen(image))))


def painted(image: Image, strokes: Image) -> Image:
    """The image under strokes on a transparent layer."""
    return Image(np.where(strokes.pixels[..., -1:], strokes.colour, np.atleast_3d(for_screen(image))))


def frames_like(frames: Sequence[np.ndarray], exemplar: ImageLike | None) -> tuple[list[Image], Image]:
    """A run's frames in the exemplar's colour space, and the image whose exposure they are to be shown at."""
    like, last = (Image.of(one) for one in (frames[-1] if exemplar is None else exemplar, frames[-1]))
    if (like.pixels.dtype, like.channels) != (last.pixels.dtype, last.channels):
        like = last
    return list(map(like.sample, frames)), like


def save_small(path: Path, image: Image) -> None:
    """Write a view in few bytes, for a gallery that is kept in a repository."""
    PIL.Image.fromarray(image.pixels).save(path, optimize=True, quality=88)


def before_and_after(columns: list[tuple[str, Image, Image]]) -> Image:
    """Labelled columns, each with what was given above what synth made of it."""
    step = _PANEL + _GAP
    sheet = PIL.Image.new("RGB", (len(columns) * step + _GAP, _LABEL + 2 * step), "white")
    for column, (label, *images) in enumerate(columns):
        centre = _GAP + column * step + _PANEL // 2
        ImageDraw.Draw(sheet).text((centre, _LABEL // 2), label, "black", ImageFont.load_default(15), "mm")
        for row, image in enumerate(images):
            picture = PIL.Image.fromarray(on_screen(middle(image, _PANEL)).pixels)
            zoom = _PANEL // max(picture.size)
            picture = picture.resize((picture.width * zoom, picture.height * zoom))
            top = _LABEL + row * step + (_PANEL - picture.height) // 2
            sheet.paste(picture, (centre - picture.width // 2, top))
    return Image(np.array(sheet))


VIEWS: dict[str, Callable[..., Image]] = {
    view.__name__: view for view in (on_screen, tiled, border_only, outlined, without, painted)
}
