"""The gallery's pages, and the pictures that they derive from exemplars and samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synth.images import Image
from synth.images.thumbnails import for_screen
from synth.report.page import write_page

LARGEST_SIDE = 512
_BORDER = 3
_MARK = np.array([255, 0, 160], np.uint8)


class Figure(NamedTuple):
    """A picture in the gallery's folder."""

    file: str
    caption: str


class Step(NamedTuple):
    """A command that was run, how long it took, and the histogram error that it printed, if any."""

    command: str
    seconds: float
    error: float | None


class Entry(NamedTuple):
    title: str
    note: str
    figures: Sequence[Figure]
    steps: Sequence[Step]


def shown(image: Image, side: int = LARGEST_SIDE) -> np.ndarray:
    """The middle of an image for a screen. It is not shrunk, so exemplars and samples share one scale."""
    top, left = (max(length - side, 0) // 2 for length in image.pixels.shape[:2])
    middle = replace(image, pixels=image.pixels[top : top + side, left : left + side])
    pixels, visible = for_screen(middle), middle.visible
    return pixels if visible is None else np.where(visible.T, pixels.T, np.uint8(128)).T


def tiled(image: Image) -> np.ndarray:
    pixels = for_screen(image)
    return np.tile(pixels, (2, 2, 1)[: pixels.ndim])


def border_only(image: Image) -> np.ndarray:
    pixels = for_screen(image).copy()
    pixels[_BORDER:-_BORDER, _BORDER:-_BORDER] = 128
    return pixels


def outlined(image: Image, mask: Image) -> np.ndarray:
    """The image with a line just inside the mask's edge."""
    from scipy.ndimage import binary_erosion

    hole, pixels = mask.pixels > 0, np.atleast_3d(for_screen(image))
    return np.where((hole & ~binary_erosion(hole))[..., None], _MARK, pixels)


def side_by_side(*images: Image) -> np.ndarray:
    """Images of one kind in a row, top-aligned on white."""
    row = [for_screen(image) for image in images]
    height = max(len(pixels) for pixels in row)
    pads = [[(0, height - len(pixels)), (8, 0), (0, 0)][: pixels.ndim] for pixels in row]
    return np.hstack([np.pad(*pair, constant_values=255) for pair in zip(row, pads, strict=True)])[:, 8:]


def write_gallery(
    folder: Path, sections: Mapping[str, Sequence[Entry]], credits: Sequence[Sequence[str]] = ()
) -> None:
    """Write ``index.html``, and with ``credits`` also the ``README.md`` that a repository's page shows."""
    context = {"title": "synth gallery", "sections": sections, "credits": credits}
    write_page(folder / "index.html", "gallery.html", **context)
    if credits:
        write_page(folder / "README.md", "gallery.md", **context)
