"""Small operations on grids of cells. None costs more for a wider window."""

from collections.abc import Callable

import numpy as np

from synth.parallel import thread_map
from synth.recognition.segmentation.potts import NO_LABEL

Tile = tuple[slice, slice]


def bounding_box(chosen: np.ndarray) -> Tile:
    rows, columns = np.flatnonzero(chosen.any(1)), np.flatnonzero(chosen.any(0))
    return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def pooled(grid: np.ndarray, cell: int, fill: int, combine: np.ufunc = np.maximum) -> np.ndarray:
    """Combine the values in each cell, where `fill` completes the last row and column of cells."""
    grid = np.pad(grid, [(0, -side % cell) for side in grid.shape], constant_values=fill)
    grid = combine.reduce(grid.reshape(-1, cell, grid.shape[1]), 1)
    return combine.reduce([grid[:, x::cell] for x in range(cell)])


def enlarged(grid: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """Split each cell into `factor` by `factor`, and crop to `shape`."""
    return grid.repeat(factor, 1)[:, : shape[1]].repeat(factor, 0)[: shape[0]]


def dilated(grid: np.ndarray, radius: int) -> np.ndarray:
    """The greatest value within `radius` steps."""
    grid = grid.copy()
    for view in [grid, grid.T] * radius:
        pairs = np.maximum(view[1:], view[:-1])
        view[1:] = pairs
        np.maximum(view[:-1], pairs, out=view[:-1])
    return grid


def near_boundary(labels: np.ndarray, radius: int) -> np.ndarray:
    """Where another label, or none, lies within `radius` steps."""
    return dilated(labels, radius) != -dilated(-labels, radius)


def window_means(values: np.ndarray, usable: np.ndarray, side: int = 3) -> np.ndarray:
    """Average rows of `values`, one for each `usable` cell, over windows `side` cells wide."""
    grid = np.zeros((*usable.shape, values.shape[1]), np.float32)
    grid[usable] = values
    return _box_sums(grid, side)[usable] / _box_sums(usable.astype(np.float32), side)[usable][:, None]


def _box_sums(grid: np.ndarray, side: int) -> np.ndarray:
    for axis in (0, 1):
        source, grid = grid.swapaxes(0, axis), grid.copy()
        view = grid.swapaxes(0, axis)
        for shift in range(1, side // 2 + 1):
            view[shift:] += source[:-shift]
            view[:-shift] += source[shift:]
    return grid


def renumbered(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels that occur, and the grid in terms of their positions in that list."""
    present = np.flatnonzero(np.bincount(labels[labels != NO_LABEL])).astype(np.int16)
    positions = np.full(labels.max() + 2, NO_LABEL, np.int16)
    positions[present] = np.arange(len(present))
    return present, positions[labels]


def restored(labels: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Undo `renumbered`."""
    return np.append(present, NO_LABEL).astype(np.int16)[labels]


def largest_first(labels: np.ndarray) -> np.ndarray:
    """Renumber labels from 0 by falling area."""
    order = np.argsort(-np.bincount(labels[labels != NO_LABEL]), kind="stable")
    return restored(labels, np.argsort(order))


def by_tiles(label: Callable[[Tile], np.ndarray], shape: tuple[int, ...], side: int) -> np.ndarray:
    """Label a grid in overlapping tiles, on threads. Memory then depends on the tile alone."""
    margin = 12
    labels = np.empty(shape, np.int16)

    def fill(core: Tile) -> None:
        down, across = (slice(max(span.start - margin, 0), span.stop + margin) for span in core)
        top, left = core[0].start - down.start, core[1].start - across.start
        height, width = labels[core].shape
        labels[core] = label((down, across))[top : top + height, left : left + width]

    cuts = [np.linspace(0, length, -(-length // side) + 1).astype(int).tolist() for length in shape]
    rows, columns = (list(map(slice, edges, edges[1:])) for edges in cuts)
    thread_map(fill, [(down, across) for down in rows for across in columns])
    return labels
