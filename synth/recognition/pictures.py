"""Images as recognition takes them: files or arrays, with optional masks, read only when needed."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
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
        from synth.spectral.pyramid import resize

        height, width = (max(1, round(side * scale)) for side in self.shape)
        return self.warp(lambda planes: resize(planes, (height, width)))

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

    def crop(self, y: int, x: int, height: int, width: int) -> "Picture":
        mask = None if self.mask is None else self.mask[y : y + height, x : x + width]
        planes = self.planes[:, y : y + height, x : x + width]
        return Picture(planes, None if mask is None or mask.all() else mask)

    def centre(self, side: int) -> "Picture":
        """A copy of the middle, at most `side` by `side`."""
        y, x = (max(0, (length - side) // 2) for length in self.shape)
        return self.crop(y, x, side, side).warp(np.copy)

    def patch_corners(self, side: int) -> list[tuple[int, int]]:
        """The top left corners of disjoint squares, row by row, without those mostly masked out."""
        corners = product(*(range(0, length - side + 1, side) for length in self.shape))
        mask = self.mask
        return [(y, x) for y, x in corners if mask is None or mask[y : y + side, x : x + side].mean() >= 0.5]


@dataclass(frozen=True, eq=False)
class Source:
    """An image that has not been read yet, its mask, and what to call it in messages.

    If `patch` is ``(y, x, side)``, `read_pictures` gives that square alone.
    """

    image: ImageLike
    mask: ImageLike | None = None
    name: str = "the image"
    patch: tuple[int, int, int] | None = None

    @property
    def is_file(self) -> bool:
        return isinstance(self.image, str | os.PathLike)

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


def read_pictures(sources: Iterable[Source]) -> Iterator[Picture | InputError]:
    """Yield each picture, or what is wrong with its file. Successive patches of an image share one read."""
    last: Source | None = None
    whole: Picture | InputError
    for source in sources:
        if last is None or source.image is not last.image or source.mask is not last.mask:
            try:
                whole = source.load()
            except InputError as error:
                if not source.is_file:
                    raise
                whole = error
        last = source
        if source.patch is None or isinstance(whole, InputError):
            yield whole
        else:
            y, x, side = source.patch
            yield whole.crop(y, x, side, side)


def _read(image: ImageLike) -> Image:
    return read_image(image, allow_nan=True) if isinstance(image, str | os.PathLike) else Image.of(image)


def _hide_masked(planes: np.ndarray, mask: np.ndarray) -> Picture:
    """Crop to the mask and repeat its edge outward, so that no filter sees a masked pixel."""
    from scipy import ndimage

    box = ndimage.find_objects(mask.astype(np.uint8))[0]
    planes, mask = planes[:, *box], mask[box]
    if mask.all():
        return Picture(planes)
    y, x = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return Picture(planes[:, y, x], mask)
