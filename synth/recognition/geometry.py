"""Changes of geometry that move a stack's planes and its usable pixels together."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import ndimage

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


def rotated(picture: Stack, degrees: float) -> Stack:
    """Rotate onto a larger canvas, whose corners do not count."""
    usable = np.ones(picture.shape) if picture.usable is None else picture.usable
    cover = ndimage.rotate(usable.astype(np.float32), degrees, order=1, mode="grid-constant")
    planes = ndimage.rotate(picture.planes, degrees, (1, 2), order=2, mode="mirror")
    return Stack(planes, cover >= cover.max() / 2)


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
