"""Small operations on grids of cells. None costs more for a wider window."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from synth.parallel import thread_map
from synth.recognition.segmentation.potts import NO_LABEL

Tile = tuple[slice, slice]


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


def tiles(shape: tuple[int, ...], side: int, margin: int) -> list[tuple[Tile, Tile, Tile]]:
    """Cut a grid evenly. Return each core, the core with its margin, and the core's place within that."""
    cuts = [np.linspace(0, length, -(-length // side) + 1).astype(int).tolist() for length in shape]
    spans = [[_with_margin(start, stop, margin) for start, stop in pairwise(edges)] for edges in cuts]
    return [((y[0], x[0]), (y[1], x[1]), (y[2], x[2])) for y in spans[0] for x in spans[1]]


def _with_margin(start: int, stop: int, margin: int) -> tuple[slice, slice, slice]:
    first = max(start - margin, 0)
    return slice(start, stop), slice(first, stop + margin), slice(start - first, stop - first)


def by_tiles(label: Callable[[Tile], np.ndarray], shape: tuple[int, ...], side: int) -> np.ndarray:
    """Label a grid in overlapping tiles, on threads. Memory then depends on the tile alone."""
    labels = np.empty(shape, np.int16)

    def fill(parts: tuple[Tile, Tile, Tile]) -> None:
        core, tile, inner = parts
        labels[core] = label(tile)[inner]

    thread_map(fill, tiles(shape, side, margin=12))
    return labels
