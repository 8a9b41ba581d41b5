"""Other views of each training image, which show the classifier what to ignore. The image itself is first."""

from collections.abc import Iterator

import numpy as np

from synth.recognition.geometry import centre, crop, mirrored, patch_corners, resized, turned
from synth.recognition.pictures import Views
from synth.spectral.stack import Stack

_PLENTY = 10_000  # Images, past which more views cost much and add little.
_FEW = 4  # Images in a class, at or below which they are cut into patches.
_ZOOM_SIDE = 64
_SMALLEST_PATCH = 32
_PATCHES = 12  # Of each size, from each image.


def training_views(preset: str, count: int, total: int) -> Views | None:
    """Choose the views for a class that has `count` of the `total` training images."""
    if preset == "texture" and count <= _FEW:
        return _patches
    if preset in ("face", "scene") and count == 1:
        return _framings
    if preset in ("scene", "paper") or total > _PLENTY:
        return None
    return _zooms if preset == "texture" else _mirrors


def _mirrors(picture: Stack) -> Iterator[Stack]:
    yield picture
    yield mirrored(picture)


def _framings(picture: Stack) -> Iterator[Stack]:
    yield from _mirrors(picture)
    height, width = picture.shape
    down, across = height // 16, width // 16
    for y, x in ((0, 0), (0, across), (down, 0), (down, across)):
        yield crop(picture, y, x, height - down, width - across)


def _zooms(picture: Stack) -> Iterator[Stack]:
    yield picture
    if min(picture.shape) < _ZOOM_SIDE:
        yield turned(picture, 2)
    else:
        yield turned(resized(picture, 0.7), 2)
        yield resized(centre(picture, 1024), 1.3)


def _patches(picture: Stack) -> Iterator[Stack]:
    """Patches of every size from half the image down, so that images of any size are recognized."""
    yield from _zooms(picture)
    side = min(picture.shape) // 2
    while side >= _SMALLEST_PATCH:
        corners = patch_corners(picture, side)
        for turn, index in enumerate(np.linspace(0, len(corners) - 1, min(_PATCHES, len(corners)))):
            y, x = corners[round(index)]
            yield turned(crop(picture, y, x, side, side), 2 * turn)
        side //= 2
