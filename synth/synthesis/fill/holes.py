"""Cut a mask into pieces that can be filled one by one, at a cost that follows the pieces."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from synth.sampler.canvas import grow

Box = tuple[slice, slice]

THIN = 4
"""A part of a hole that lies within this many pixels of the rim is too thin to hold a histogram."""
_CELL = 16
_THIN_TILE = 64
_LEAST_TILE, _TILE_DEPTHS = 48, 6


class Piece(NamedTuple):
    """The pixels of ``mask``, which covers ``box`` of the image, and how far the deepest is from the rim."""

    box: Box
    mask: np.ndarray
    depth: int

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def within(self, box: Box) -> np.ndarray:
        """The mask over a larger box."""
        pairs = zip(self.box, box, strict=True)
        return np.pad(self.mask, [(own.start - outer.start, outer.stop - own.stop) for own, outer in pairs])


def widen(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    rows, columns = (
        slice(max(span.start - margin, 0), min(span.stop + margin, side))
        for span, side in zip(box, shape, strict=False)
    )
    return rows, columns


def relative(box: Box, outer: Box) -> Box:
    """Where ``box`` lies in the crop that ``outer`` makes."""
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))
    return rows, columns


def bounds(mask: np.ndarray, top: int = 0, left: int = 0) -> Box:
    """The least box around a mask whose corner lies at ``top`` and ``left``."""
    rows, columns = (np.flatnonzero(mask.any(axis)).tolist() for axis in (1, 0))
    return np.s_[top + rows[0] : top + rows[-1] + 1, left + columns[0] : left + columns[-1] + 1]


def _tiles(mask: np.ndarray, box: Box, side: int, depth: int) -> Iterator[Piece]:
    """The parts of ``mask``, which covers ``box``, in equal tiles no larger than ``side``."""
    if not mask.any():
        return
    tight = bounds(mask)
    cuts = [np.linspace(s.start, s.stop, 1 - (s.start - s.stop) // side).astype(int).tolist() for s in tight]
    for (top, bottom), (left, right) in product(*map(pairwise, cuts)):
        if (tile := mask[top:bottom, left:right]).any():
            place = bounds(tile, box[0].start + top, box[1].start + left)
            yield Piece(place, mask[relative(place, box)], depth)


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


def cut_holes(free: np.ndarray, thin: int) -> tuple[list[Piece], list[Piece]]:
    """The thin pieces of a mask, and the thick ones, largest last. Long strokes are cut across."""
    thins: list[Piece] = []
    thicks: list[Piece] = []
    for box, mask in _groups(free):
        cores = ~grow(~mask, thin, wrap=False)
        if cores.any():
            thick = grow(cores, 2 * thin, wrap=False) & mask
            depth = int(ndimage.distance_transform_cdt(mask).max())
            thicks += _tiles(thick, box, max(_LEAST_TILE, _TILE_DEPTHS * depth), depth)
            mask = mask & ~thick
        thins += _tiles(mask, box, _THIN_TILE, thin)
    return thins, sorted(thicks, key=lambda piece: piece.area)
