"""From labelled cells to labelled pixels: halve the cells, and decide again those near a boundary."""

from functools import partial

import numpy as np

from synth.recognition.discriminant import ABSENT
from synth.recognition.features.levels import MARGIN
from synth.recognition.segmentation import potts
from synth.recognition.segmentation.grids import (
    Tile,
    by_tiles,
    dilated,
    enlarged,
    near_boundary,
    pooled,
    renumbered,
    restored,
    window_means,
)
from synth.recognition.segmentation.scene import CellGrid, Scene

_TILE = 512
_BAND = 2  # Cells this near a boundary may change their label.
_SMOOTHNESS = {1: 2.0, 2: 0.8}  # The price of boundary length, by the side of the cells.
_COARSE_SMOOTHNESS = 0.6
_BLOCK = 8  # The typical step is measured over three by three blocks of this many cells.


def refine(scene: Scene, labels: np.ndarray, cell: int) -> np.ndarray:
    """Return a label for each pixel, given one for each cell of side `cell`."""
    while cell > 1:
        cell //= 2
        grid = scene.grid(cell)
        labels = grid.constrained(enlarged(labels, 2, grid.usable.shape))
        labels = by_tiles(partial(_refine_tile, grid, labels), labels.shape, _TILE)
    return labels


def _refine_tile(whole: CellGrid, all_labels: np.ndarray, tile: Tile) -> np.ndarray:
    """The discriminant is learned from the tile itself, so it suits the lighting and the neighbours there."""
    grid = whole.crop(tile)
    present, labels = renumbered(all_labels[tile])
    band = near_boundary(labels, _BAND) & grid.usable
    if len(present) < 2 or not band.any():
        return all_labels[tile]
    scores = grid.scores(grid.learn(labels, margin=max(4 // grid.cell, 1)), band)
    for label in range(len(present)):
        scores[~dilated(labels == label, _BAND)[band], label] = ABSENT
    if grid.marks is not None:
        potts.pin(scores, np.where(grid.marks == potts.NO_LABEL, potts.NO_LABEL, labels)[band])
    smoothness = (
        _SMOOTHNESS[grid.cell] * _likeness(grid, band) if grid.cell in _SMOOTHNESS else _COARSE_SMOOTHNESS
    )
    return restored(potts.solve(potts.costs_from(scores), band, smoothness, labels), present)


def _likeness(grid: CellGrid, band: np.ndarray) -> np.ndarray:
    """Scale the price of a boundary between neighbours: lower where they differ more than others nearby."""
    ys, xs = np.nonzero(band)
    cell, (height, width) = grid.cell, band.shape
    top, left = MARGIN + grid.top * cell, MARGIN + grid.left * cell
    steps = np.zeros((len(ys), len(potts.DIRECTIONS)), np.float32)
    for plane in grid.cells.levels[0][:, top : top + height * cell, left : left + width * cell]:
        values = np.mean([plane[y::cell, x::cell] for y in range(cell) for x in range(cell)], 0)
        steps += np.nan_to_num(np.square(potts.around(values, ys, xs, np.nan) - values[band][:, None]))
    occupied = pooled(band, _BLOCK, False)
    blocks = (occupied.cumsum().reshape(occupied.shape) - 1)[ys // _BLOCK, xs // _BLOCK]
    totals = np.column_stack([*(np.bincount(blocks, column) for column in steps.T), np.bincount(blocks)])
    nearby = window_means(totals, occupied)
    typical = nearby[:, :-1] / nearby[:, -1:] + 1e-3
    likeness = 0.05 + np.exp(-steps / typical[blocks])
    return likeness / likeness.mean()
