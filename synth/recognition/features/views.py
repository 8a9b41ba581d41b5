"""Other views of each training image, which show the classifier what to ignore. The image itself is first."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from scipy import ndimage

from synth.recognition.geometry import centre, crop, mirrored, patch_corners, resized, turned
from synth.recognition.pictures import Views
from synth.spectral.stack import Stack

_PLENTY = 10_000  # Images, past which more views cost much and add little.
_FEW = 4  # Images in a class, at or below which they are cut into patches.
_CLASS_VIEWS, _ALL_VIEWS = 160, 30_000  # The fewer images there are, the more views each gets.
_ZOOM_SIDE, _LARGEST_SIDE = 64, 512
_SMALLEST_PATCH = 32
_PATCHES = 12  # Of each size, from each image.


def training_views(preset: str, count: int, total: int, costly: bool = False) -> Views | None:
    """Choose the views for a class that has `count` of the `total` training images.

    If images are `costly` to describe, only the smallest classes get more than three views.
    """
    if preset == "texture" and (count <= _FEW or total <= _PLENTY):
        wanted = max(min(_CLASS_VIEWS // (3 * count if costly else count), _ALL_VIEWS // total), 3)
        return partial(_texture_views, wanted, count <= _FEW)
    if preset in ("face", "scene") and count == 1:
        return _framings
    return _mirrors if preset == "face" and total <= _PLENTY else None


def _mirrors(picture: Stack) -> Iterator[Stack]:
    yield picture
    yield mirrored(picture)


def _framings(picture: Stack) -> Iterator[Stack]:
    yield from _mirrors(picture)
    height, width = picture.shape
    down, across = height // 16, width // 16
    for y, x in ((0, 0), (0, across), (down, 0), (down, across)):
        yield crop(picture, y, x, height - down, width - across)


def _texture_views(wanted: int, patches: bool, picture: Stack) -> Iterator[Stack]:
    yield from islice(_changes(picture), wanted)
    if patches:
        yield from _patches(picture)


def _changes(picture: Stack) -> Iterator[Stack]:
    """What another photograph of the same surface might look like, the most useful first."""
    yield picture
    if min(picture.shape) < _ZOOM_SIDE:
        yield turned(picture, 2)
        return
    yield turned(resized(picture, 0.7), 2)
    yield resized(centre(picture, 2 * _LARGEST_SIDE), 1.3)
    picture = centre(picture, _LARGEST_SIDE)
    planes, side = picture.planes, min(picture.shape) // 2
    yield Stack(0.6 * planes, picture.usable)
    yield Stack(np.minimum(1.5 * planes, max(planes.max(), 1)), picture.usable)
    yield Stack(ndimage.gaussian_filter(planes, 1.1, axes=(1, 2)), picture.usable)
    yield turned(resized(centre(picture, round(1.3 * side)), 1.7), 2)
    yield resized(picture, 0.5)
    yield turned(picture, 1)
    grain = np.random.default_rng(0).standard_normal(picture.shape, np.float32)
    yield Stack(planes + 0.15 * planes.std() * grain, picture.usable)
    yield mirrored(picture)
    yield from _squares(picture, side, 2)


def _squares(picture: Stack, side: int, count: int) -> Iterator[Stack]:
    """At most `count` disjoint squares from all over the picture, every other one upside down."""
    corners = patch_corners(picture, side)
    for turn, index in enumerate(np.linspace(0, len(corners) - 1, min(count, len(corners)))):
        y, x = corners[round(index)]
        yield turned(crop(picture, y, x, side, side), 2 * turn)


def _patches(picture: Stack) -> Iterator[Stack]:
    """Patches of every size from half the image down, so that images of any size are recognized."""
    side = min(picture.shape) // 2
    while side >= _SMALLEST_PATCH:
        yield from _squares(picture, side, _PATCHES)
        side //= 2
