"""Changes of geometry that move a stack's planes and its usable pixels together."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np
from scipy import ndimage

from synth.jit import kernel
from synth.spectral.pyramid import resize, scaled
from synth.spectral.stack import Stack


def warp(picture: Stack, move: Callable[[np.ndarray], np.ndarray]) -> Stack:
    """Apply `move`, which acts on the last two axes. Some pixel always stays usable."""
    if picture.usable is None:
        return Stack(move(picture.planes))
    cover = move(picture.usable[None].astype(np.float32))[0]
    return Stack(move(picture.planes), cover >= cover.max() / 2)


def resized(picture: Stack, scale: float) -> Stack:
    return warp(picture, lambda planes: resize(planes, scaled(picture.shape, scale)))


def mirrored(picture: Stack) -> Stack:
    return warp(picture, lambda planes: planes[..., ::-1])


def turned(picture: Stack, quarters: int) -> Stack:
    return warp(picture, lambda planes: np.rot90(planes, quarters, (1, 2)))


def rotations(picture: Stack, degrees: Iterable[float]) -> Iterator[Stack]:
    """Rotate by each angle onto a larger canvas, whose corners do not count."""
    splines = picture.planes
    for axis in (1, 2):
        splines = ndimage.spline_filter1d(splines, 2, axis, np.float32, "mirror")
    usable = np.pad(np.ones(picture.shape, bool) if picture.usable is None else picture.usable, 1)
    for angle in np.radians(list(degrees)):
        cos, sin = np.cos(angle), np.sin(angle)
        height, width = (np.abs([[cos, sin], [sin, cos]]) @ picture.shape + 0.5).astype(int)
        planes, cover = (
            np.empty((len(splines), height, width), np.float32),
            np.zeros((height, width), np.float32),
        )
        _rotate(splines, usable, cos, sin, planes, cover)
        yield Stack(planes, cover >= cover.max() / 2)


@kernel
def _reflect(index: int, length: int) -> int:
    while length > 1 and not 0 <= index < length:
        index = -index if index < 0 else 2 * (length - 1) - index
    return index if length > 1 else 0


@kernel
def _rotate(
    splines: np.ndarray, usable: np.ndarray, cos: float, sin: float, planes: np.ndarray, cover: np.ndarray
) -> None:
    """What `scipy.ndimage.rotate` gives, many times as fast: quadratic for planes, linear for the mask.

    `usable` has a margin of one unusable pixel.
    """
    channels, height, width = splines.shape
    for row in range(cover.shape[0]):
        for column in range(cover.shape[1]):
            down, across = row - (cover.shape[0] - 1) / 2, column - (cover.shape[1] - 1) / 2
            y, x = cos * down + sin * across + (height - 1) / 2, cos * across - sin * down + (width - 1) / 2
            if -1 < y < height and -1 < x < width:
                top, left = min(int(y + 1), height), min(int(x + 1), width)
                dy, dx = y + 1 - top, x + 1 - left
                upper = usable[top, left] * (1 - dx) + usable[top, left + 1] * dx
                lower = usable[top + 1, left] * (1 - dx) + usable[top + 1, left + 1] * dx
                cover[row, column] = upper * (1 - dy) + lower * dy
            top, left = int(np.floor(y + 0.5)), int(np.floor(x + 0.5))
            dy, dx = y - top, x - left
            rows = _reflect(top - 1, height), _reflect(top, height), _reflect(top + 1, height)
            a, b, c = _reflect(left - 1, width), _reflect(left, width), _reflect(left + 1, width)
            row_weights = (0.5 - dy) ** 2 / 2, 0.75 - dy * dy, (0.5 + dy) ** 2 / 2
            wa, wb, wc = (0.5 - dx) ** 2 / 2, 0.75 - dx * dx, (0.5 + dx) ** 2 / 2
            for channel in range(channels):
                value = 0.0
                for tap in range(3):
                    y0 = rows[tap]
                    value += row_weights[tap] * (
                        wa * splines[channel, y0, a]
                        + wb * splines[channel, y0, b]
                        + wc * splines[channel, y0, c]
                    )
                planes[channel, row, column] = value


def crop(picture: Stack, y: int, x: int, height: int, width: int) -> Stack:
    box = np.s_[..., y : y + height, x : x + width]
    usable = None if picture.usable is None or picture.usable[box].all() else picture.usable[box]
    return Stack(picture.planes[box], usable)


def centre(picture: Stack, side: int) -> Stack:
    """A copy of the middle, at most `side` by `side`."""
    y, x = (max(0, (length - side) // 2) for length in picture.shape)
    return warp(crop(picture, y, x, side, side), np.copy)


def patch_corners(picture: Stack, side: int) -> list[tuple[int, int]]:
    """The top left corners of disjoint squares, row by row, without those mostly masked out."""
    corners = product(*(range(0, length - side + 1, side) for length in picture.shape))
    mask = picture.usable
    return [(y, x) for y, x in corners if mask is None or mask[y : y + side, x : x + side].mean() >= 0.5]
