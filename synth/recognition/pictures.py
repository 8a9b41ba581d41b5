"""Images as recognition takes them: files or arrays, with optional masks, read only when needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, as_mask, check_image, read_image, to_planes
from synth.recognition.geometry import crop
from synth.spectral.stack import Stack

ImageLike = np.ndarray | Image | PathLike
Views = Callable[[Stack], Iterable[Stack]]

MIN_SIDE = 4
MAX_MAGNITUDE = 1e12
"""Larger pixels would overflow float32 when squared."""


@dataclass(frozen=True, eq=False)
class Source:
    """An image that has not been read yet, its mask, and what to call it in messages.

    If `patch` is ``(y, x, side)``, `read_pictures` gives that square alone. `views` makes the
    pictures that are described in its place.
    """

    image: ImageLike
    mask: ImageLike | None = None
    name: str = "the image"
    patch: tuple[int, int, int] | None = None
    views: Views | None = None

    @property
    def is_file(self) -> bool:
        return isinstance(self.image, str | os.PathLike)

    def load(self) -> Stack:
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
        return Stack(planes) if mask is None else _hide_masked(planes, mask)


def read_pictures(sources: Iterable[Source]) -> Iterator[Stack | InputError]:
    """Yield each picture, or what is wrong with its file. Successive patches of an image share one read."""
    last: Source | None = None
    whole: Stack | InputError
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
            yield crop(whole, y, x, side, side)


def readable(sources: Sequence[Source]) -> Iterator[tuple[int, Stack]]:
    """Yield each readable source's index and picture, leaving it to a later pass to name the rest."""
    failures = []
    for index, picture in enumerate(read_pictures(sources)):
        if isinstance(picture, Stack):
            yield index, picture
        else:
            failures.append(picture)
    if failures and len(failures) == len(sources):
        raise InputError(f"no image could be read; for one: {failures[0]}")


def _read(image: ImageLike) -> Image:
    return read_image(image, allow_nan=True) if isinstance(image, str | os.PathLike) else Image.of(image)


def _hide_masked(planes: np.ndarray, mask: np.ndarray) -> Stack:
    """Crop to the mask and repeat its edge outward, so that no filter sees a masked pixel."""
    box = ndimage.find_objects(mask.astype(np.uint8))[0]
    planes, mask = planes[:, *box], mask[box]
    if mask.all():
        return Stack(planes)
    y, x = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return Stack(planes[:, y, x], mask)
