"""Images as recognition takes them: files or arrays, with optional masks, read only when needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, ImageLike, as_image, as_mask, read_image, to_planes
from synth.recognition import geometry
from synth.recognition.units import MAX_MAGNITUDE, Units, agreed_white
from synth.spectral.stack import Stack

ImageOrPath = ImageLike | PathLike
Views = Callable[[Stack], Iterable[Stack]]

MIN_SIDE = 4

_UNIT_SAMPLE = 15  # Images that a collection's units are judged by.


@dataclass(frozen=True, eq=False)
class Source:
    """An image that has not been read yet, its mask, and what to call it in messages.

    If `patch` is ``(y, x, side)``, `read_pictures` gives that square alone. `views` makes the
    pictures that are described in its place.
    """

    image: ImageOrPath
    mask: ImageOrPath | None = None
    name: str = "the image"
    patch: tuple[int, int, int] | None = None
    views: Views | None = None
    units: Units = Units()  # noqa: RUF009 (it is frozen)

    @property
    def is_file(self) -> bool:
        return isinstance(self.image, str | os.PathLike)

    def load(self, crop: bool = True) -> Stack:
        """Return planes in which white is 1, cropped to the usable pixels unless `crop` is false."""
        return self._planes(*self.read(), crop)

    def _planes(self, image: Image, mask: np.ndarray | None, crop: bool) -> Stack:
        planes = to_planes(image.colour)
        if agreed_white(image) is None:
            planes /= self.units.white_for(_peak(image), image.pixels.dtype)
        if len(planes) > 1 and (planes[1:] == planes[0]).all():
            planes = planes[:1]
        return Stack(planes) if mask is None else _hide_masked(planes, mask, crop)

    def load_placed(self) -> tuple[Stack, tuple[slice, slice], tuple[int, ...]]:
        """Return what `load` does, the box that it was cropped to, and the whole image's height and width."""
        image, mask = self.read()
        shape = image.pixels.shape[:2]
        box = np.s_[0 : shape[0], 0 : shape[1]] if mask is None else _bounding_box(mask)
        return self._planes(image, mask, True), box, shape

    def read(self) -> tuple[Image, np.ndarray | None]:
        """Return the checked image without alpha, and its pixels that are opaque and white in the mask."""
        image = as_image(_opened(self.image), self.name, MIN_SIDE, allow_nan=True)
        pixels, mask = image.colour, image.visible
        if self.mask is not None:
            chosen = as_mask(_opened(self.mask), pixels.shape, f"the mask of {self.name}", allow_full=True)
            mask = chosen if mask is None else mask & chosen
        if mask is not None:
            if not mask.any():
                raise InputError(f"{self.name} has no visible pixel")
            pixels = np.where(mask[..., None], np.atleast_3d(pixels), np.zeros((), pixels.dtype))
        image = Image(pixels, linear=image.linear)
        if pixels.dtype.char not in "?BH" and not _peak(image) <= MAX_MAGNITUDE:
            raise InputError(f"{self.name} holds NaN, infinity or a value beyond {MAX_MAGNITUDE:g}")
        return image, mask


def learn_units(sources: Sequence[Source]) -> Units:
    """The units of a typical one of these images."""
    found = []
    for source in sources[:: len(sources) // _UNIT_SAMPLE + 1]:
        with suppress(InputError):  # The pass that describes the images says what is wrong.
            image, _ = source.read()
            if (white := agreed_white(image)) is not None:
                return Units.around(_peak(image), white)
            found.append((peak := _peak(image), Units().white_for(peak, image.pixels.dtype)))
    return Units.around(*sorted(found)[len(found) // 2]) if found else Units()


def in_units(sources: Iterable[Source], units: Units) -> list[Source]:
    return [replace(source, units=units) for source in sources]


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
            yield geometry.crop(whole, y, x, side, side)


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


def _opened(image: ImageOrPath) -> ImageLike:
    return read_image(image, allow_nan=True) if isinstance(image, str | os.PathLike) else image


def _peak(image: Image) -> float:
    return max(float(image.pixels.max()), -float(image.pixels.min()))


def _bounding_box(mask: np.ndarray) -> tuple[slice, slice]:
    return ndimage.find_objects(mask.astype(np.uint8))[0]


def _hide_masked(planes: np.ndarray, mask: np.ndarray, crop: bool) -> Stack:
    """Repeat the mask's edge outward, so that no filter sees a masked pixel."""
    if crop:
        box = _bounding_box(mask)
        planes, mask = planes[:, *box], mask[box]
    if mask.all():
        return Stack(planes)
    y, x = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return Stack(planes[:, y, x], mask)
