"""Images as recognition takes them: files or arrays, with optional masks, read only when needed."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, as_mask, check_image, read_image, to_planes

ImageLike = np.ndarray | Image | PathLike

MIN_SIDE = 4
MAX_MAGNITUDE = 1e12
"""Larger pixels would overflow float32 when squared."""


class Picture(NamedTuple):
    """Float32 planes shaped (channels, height, width), and the pixels that count, or None for all."""

    planes: np.ndarray
    mask: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[1], self.planes.shape[2]

    def warp(self, move: Callable[[np.ndarray], np.ndarray]) -> "Picture":
        """Apply a change of geometry to the last two axes of the planes and of the mask."""
        if self.mask is None:
            return Picture(move(self.planes))
        cover = move(self.mask[None].astype(np.float32))[0]
        return Picture(move(self.planes), cover >= cover.max() / 2)

    def resized(self, scale: float) -> "Picture":
        from synth.spectral.pyramid import resize, scaled

        return self.warp(lambda planes: resize(planes, scaled(self.shape, scale)))

    def mirrored(self) -> "Picture":
        return self.warp(lambda planes: planes[..., ::-1])

    def turned(self, quarters: int) -> "Picture":
        return self.warp(lambda planes: np.rot90(planes, quarters, (1, 2)))

    def rotated(self, degrees: float) -> "Picture":
        """Rotate onto a larger canvas, whose corners do not count."""
        from scipy import ndimage

        mask = np.ones(self.shape, np.float32) if self.mask is None else self.mask.astype(np.float32)
        cover = ndimage.rotate(mask, degrees, order=1, mode="grid-constant")
        planes = [ndimage.rotate(plane, degrees, order=2, mode="mirror") for plane in self.planes]
        return Picture(np.stack(planes), cover >= cover.max() / 2)

    def patches(self, side: int) -> list["Picture"]:
        """Cut into disjoint squares, row by row, without those that are mostly masked out."""
        found = []
        for y in range(0, self.shape[0] - side + 1, side):
            for x in range(0, self.shape[1] - side + 1, side):
                planes = self.planes[:, y : y + side, x : x + side]
                mask = None if self.mask is None else self.mask[y : y + side, x : x + side]
                if mask is None or mask.all():
                    found.append(Picture(planes))
                elif mask.mean() >= 0.5:
                    found.append(Picture(planes, mask))
        return found


@dataclass(frozen=True, eq=False)
class Source:
    """An image that has not been read yet, its mask, and what to call it in messages."""

    image: ImageLike
    mask: ImageLike | None = None
    name: str = "the image"

    def load(self) -> Picture:
        """Read and check the image. Transparent pixels and those that the mask leaves black do not count."""
        image = _read(self.image)
        pixels = check_image(image.colour, self.name, min_side=MIN_SIDE, allow_nan=True)
        mask = image.visible
        if self.mask is not None:
            chosen = as_mask(_read(self.mask), pixels.shape, f"the mask of {self.name}", allow_full=True)
            mask = chosen if mask is None else mask & chosen
        if mask is not None and not mask.any():
            raise InputError(f"{self.name} has no visible pixel")
        if pixels.dtype.itemsize > 2 or pixels.dtype.kind == "f":
            pixels = pixels if mask is None else np.where(mask[..., None], np.atleast_3d(pixels), 0)
            if not float(np.abs(pixels).max()) <= MAX_MAGNITUDE:
                raise InputError(f"{self.name} holds NaN, infinity or a value beyond {MAX_MAGNITUDE:g}")
        planes = to_planes(pixels)
        if len(planes) > 1 and (planes[1:] == planes[0]).all():
            planes = planes[:1]
        return Picture(planes) if mask is None else _hide_masked(planes, mask)


def _read(image: ImageLike) -> Image:
    return read_image(image, allow_nan=True) if isinstance(image, str | os.PathLike) else Image.of(image)


def _hide_masked(planes: np.ndarray, mask: np.ndarray) -> Picture:
    """Crop to the mask and mirror the inside over the rest, so that no filter sees a masked pixel."""
    from scipy import ndimage

    box = ndimage.find_objects(mask.astype(np.uint8))[0]
    planes, mask = planes[:, *box], mask[box]
    if mask.all():
        return Picture(planes)
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    last = np.array(mask.shape, np.int32)[:, None, None] - 1
    mirrored = np.clip(2 * nearest - np.indices(mask.shape, np.int32), 0, last)
    y, x = np.where(mask[*mirrored], mirrored, nearest)
    return Picture(planes[:, y, x], mask)
