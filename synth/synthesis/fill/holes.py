"""Cut a mask into pieces that can be filled one by one, at a cost that follows the pieces."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from synth.sampler.canvas import grow

Box = tuple[slice, slice]
"""Rows and columns. Along an axis that wraps, they may lie past the image's edges."""
Wraps = tuple[bool, bool]
"""Whether an image goes on from its bottom to its top, and from its right to its left."""

THIN = 4
"""A part of a hole that lies within this many pixels of the rim is too thin to hold a histogram."""
_CELL = 16
_THIN_TILE = 64
_LEAST_TILE, _MOST_TILE, _TILE_DEPTHS = 128, 1536, 12
"""A thick hole is cut into tiles of so many times its depth, within these limits."""


class Piece(NamedTuple):
    """The pixels of ``mask``, which covers ``box`` of the image, and how far the deepest is from the rim."""

    box: Box
    mask: np.ndarray
    depth: int

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def places(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of its pixels in an image of this shape."""
        rows, columns = np.nonzero(self.mask)
        return (rows + self.box[0].start) % shape[0], (columns + self.box[1].start) % shape[1]

    def within(self, box: Box) -> np.ndarray:
        """The mask over a larger box."""
        pairs = zip(self.box, box, strict=True)
        return np.pad(self.mask, [(own.start - outer.start, outer.stop - own.stop) for own, outer in pairs])


def widen(box: Box, margin: int, shape: tuple[int, ...], wraps: Wraps = (False, False)) -> Box:
    rows, columns = (
        slice(span.start - min(margin, side // 2), span.stop + min(margin, side // 2))
        if wrap
        else slice(max(span.start - margin, 0), min(span.stop + margin, side))
        for span, side, wrap in zip(box, shape, wraps, strict=False)
    )
    return rows, columns


def crop(array: np.ndarray, box: Box) -> np.ndarray:
    """A copy of the rows and columns of ``box``."""
    for axis, span in enumerate(box):
        inside = span.start >= 0 and span.stop <= array.shape[axis]
        indices = span if inside else np.arange(span.start, span.stop) % array.shape[axis]
        array = array[:, indices] if axis else array[indices]
    return array.copy()


def relative(box: Box, outer: Box) -> Box:
    """Where ``box`` lies in the crop that ``outer`` makes."""
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))
    return rows, columns


def bounds(mask: np.ndarray, top: int = 0, left: int = 0) -> Box:
    """The least box around a mask whose corner lies at ``top`` and ``left``."""
    rows, columns = (np.flatnonzero(mask.any(axis)).tolist() for axis in (1, 0))
    return np.s_[top + rows[0] : top + rows[-1] + 1, left + columns[0] : left + columns[-1] + 1]


def _tiles(mask: np.ndarray, sides: tuple[int, ...]) -> Iterator[Box]:
    """The bounds of the parts of ``mask`` in equal tiles no larger than these ``sides``."""
    if not mask.any():
        return
    cuts = [
        np.linspace(span.start, span.stop, 1 - (span.start - span.stop) // side).astype(int).tolist()
        for span, side in zip(bounds(mask), sides, strict=True)
    ]
    for (top, bottom), (left, right) in product(*map(pairwise, cuts)):
        if (tile := mask[top:bottom, left:right]).any():
            yield bounds(tile, top, left)


def _groups(free: np.ndarray) -> Iterator[tuple[Box, np.ndarray]]:
    """Holes that lie close together, each group with a pixel of rim. Only this looks at the whole mask."""
    height, width = free.shape
    padded = np.pad(free, ((0, -height % _CELL), (0, -width % _CELL)))
    cells = (
        padded.reshape(-1, _CELL, padded.shape[1]).any(1).reshape(-1, padded.shape[1] // _CELL, _CELL).any(2)
    )
    labels, _ = ndimage.label(cells, np.ones((3, 3)))
    for label, spans in enumerate(ndimage.find_objects(labels), 1):
        rows, columns = (slice(span.start * _CELL, span.stop * _CELL) for span in spans)
        box = widen((rows, columns), 1, free.shape)
        own = np.pad((labels[spans] == label).repeat(_CELL, 0).repeat(_CELL, 1), 1)
        top, left = int(rows.start == 0), int(columns.start == 0)
        yield box, free[box] & own[top:, left:][: box[0].stop - box[0].start, : box[1].stop - box[1].start]


def cut_holes(free: np.ndarray, thin: int, wraps: Wraps = (False, False)) -> tuple[list[Piece], list[Piece]]:
    """The thin pieces of a mask, and the thick ones from the rim inward. Long strokes are cut across."""
    # A torus is opened where that cuts the fewest holes. No piece goes all the way round it.
    shift = [int(free.sum(1 - axis).argmin()) + 1 if wrap else 0 for axis, wrap in enumerate(wraps)]
    longest = [
        -(-2 * side // 3) if wrap else _MOST_TILE for side, wrap in zip(free.shape, wraps, strict=True)
    ]
    thins: list[Piece] = []
    thicks: list[tuple[int, Piece]] = []
    for box, mask in _groups(np.roll(free, np.negative(shift), (0, 1)) if any(wraps) else free):
        top, left = (span.start + by for span, by in zip(box, shift, strict=True))
        origin = np.s_[-top:0, -left:0]
        if (cores := ~grow(~mask, thin, wrap=False)).any():
            thick, depths = grow(cores, 2 * thin, wrap=False) & mask, ndimage.distance_transform_cdt(mask)
            side = int(np.clip(_TILE_DEPTHS * depths.max(), _LEAST_TILE, _MOST_TILE))
            for tile in _tiles(thick, tuple(min(side, most) for most in longest)):
                own = depths[tile][thick[tile]]
                thicks.append((own.min(), Piece(relative(tile, origin), thick[tile], int(own.max()))))
            mask = mask & ~thick
        thins += [Piece(relative(tile, origin), mask[tile], thin) for tile in _tiles(mask, (_THIN_TILE,) * 2)]
    return thins, [piece for _, piece in sorted(thicks, key=lambda pair: pair[0])]
