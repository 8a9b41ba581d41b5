"""Label wide regions by their textures: cells first, and then the pixels near the boundaries."""

import math
from bisect import bisect_left
from functools import partial
from typing import NamedTuple

import numpy as np

from synth.errors import InputError
from synth.recognition.blur import blurred
from synth.recognition.discriminant import Discriminant
from synth.recognition.features.cells import (
    Cells,
    build_levels,
    learn_cell_filters,
    level_count,
    opponent_planes,
    value_scales,
)
from synth.recognition.segmentation import potts
from synth.recognition.segmentation.boundaries import refine
from synth.recognition.segmentation.grids import (
    Tile,
    by_tiles,
    enlarged,
    largest_first,
    pooled,
    renumbered,
    restored,
    window_means,
)
from synth.recognition.segmentation.regions import from_count, from_marks
from synth.recognition.segmentation.scene import CellGrid, Scene
from synth.recognition.segmentation.windows import CELL, LEVELS, WindowClassifier
from synth.spectral.pyramid import resize
from synth.spectral.stack import Stack

_CELLS_A_WINDOW = 4
_LEARNING_CELLS = 192 * 192  # The most whose histograms are held at once.
_DOUBLING_SIDES = (160, 768, 1536)  # Past each, the default window of 16 doubles.
_TILE = 128
_OWN_SAY = 0.51  # Just enough that the chosen label is always the likeliest.


class Regions(NamedTuple):
    """Each pixel's label, and the cells of side `cell` that they were found from."""

    labels: np.ndarray
    scene: Scene
    cell: int

    def weigh(self, probabilities: np.ndarray) -> None:
        """Fill in, for each label, about the mean of its having won and its share of the votes nearby.

        A cell votes for the region that its own histograms are most like, whatever its neighbours say.
        """
        grid = self.scene.grid(self.cell)
        present, labels = renumbered(pooled(self.labels, self.cell, potts.NO_LABEL))
        votes = np.full(labels.shape, potts.NO_LABEL)
        votes[grid.usable] = present[grid.scores(grid.learn(labels, margin=1), grid.usable).argmax(1)]
        for label in range(probabilities.shape[2]):
            share = resize(blurred(votes == label, 1)[None], self.labels.shape)[0]
            probabilities[..., label] = share.clip(0, 1)
        probabilities *= (1 - _OWN_SAY) / (probabilities.sum(2, keepdims=True) + 1e-6)
        for label in range(probabilities.shape[2]):
            probabilities[..., label] += np.float32(_OWN_SAY) * (self.labels == label)


def _visible(picture: Stack) -> np.ndarray:
    return np.ones(picture.shape, bool) if picture.usable is None else picture.usable


def _cell_for(window: int) -> int:
    return 2 ** round(math.log2(window / _CELLS_A_WINDOW))


def with_model(picture: Stack, classifier: WindowClassifier, window: int | None) -> Regions:
    """Label a picture by the classes of a model."""
    planes, visible = opponent_planes(picture.planes), _visible(picture)
    scales, discriminant = classifier.scales, classifier.colour
    if len(planes) != scales.shape[1]:
        planes, scales, discriminant = planes[:1], scales[:, :1], classifier.grey
    ratio = np.abs(planes[0, ::4, ::4]).mean() / np.abs(scales[:, 0]).sum()
    if ratio > 20:
        raise InputError(
            f"the image's values are about {ratio:.0f} times those that the model was trained on; "
            "give it the type and range of the training images"
        )
    window = window or _CELLS_A_WINDOW * CELL
    cell = max(_cell_for(window), CELL)
    scene = Scene(Cells(build_levels(planes, scales, LEVELS, cell), classifier.filters), visible)
    return Regions(refine(scene, _classify(scene.grid(cell), discriminant, window), cell), scene, cell)


def without_model(
    picture: Stack, goal: np.ndarray | int, window: int | None, rng: np.random.Generator
) -> Regions:
    """Label from `goal`, which is the pixels' marks or the number of regions."""
    planes, visible = opponent_planes(picture.planes), _visible(picture)
    finest = 2 ** max(math.ceil(math.log2(visible.size / _LEARNING_CELLS) / 2), 1)
    window = window or _CELLS_A_WINDOW * max(finest, 4 << bisect_left(_DOUBLING_SIDES, visible.size**0.5))
    cell = _cell_for(window)
    coarse = max(cell, finest)
    ys, xs = np.divmod(rng.choice(np.flatnonzero(visible), 20_000), visible.shape[1])
    levels = build_levels(planes, value_scales(planes[:, ys, xs]), level_count(coarse), coarse)
    cells = Cells(levels, learn_cell_filters(levels, ys, xs, rng))
    scene = Scene(cells, visible, None if isinstance(goal, int) else goal)
    grid, smoothness = scene.grid(coarse), max(window / (_CELLS_A_WINDOW * coarse), 0.7)
    labels = (
        from_count(grid, goal, smoothness, rng) if isinstance(goal, int) else from_marks(grid, smoothness)
    )
    if cell < coarse:
        grid = scene.grid(cell)
        labels = grid.constrained(enlarged(labels, coarse // cell, grid.usable.shape))
        labels = _classify(grid, grid.learn(labels, margin=coarse // cell), window)
    labels = refine(scene, labels, cell)
    return Regions(largest_first(labels) if isinstance(goal, int) else labels, scene, cell)


def _classify(grid: CellGrid, discriminant: Discriminant, window: int) -> np.ndarray:
    smoothness = window / (_CELLS_A_WINDOW * grid.cell)
    return by_tiles(partial(_classify_tile, grid, discriminant, smoothness), grid.usable.shape, _TILE)


def _classify_tile(whole: CellGrid, discriminant: Discriminant, smoothness: float, tile: Tile) -> np.ndarray:
    grid = whole.crop(tile)
    if not grid.usable.any():
        return np.full(grid.usable.shape, potts.NO_LABEL)
    scores = grid.scores(discriminant, grid.usable)
    # Only labels that win a window stay in the running, so a model's unused classes cost little.
    present = np.unique(window_means(scores, grid.usable).argmax(1))
    if grid.marks is not None:
        potts.pin(scores, grid.marks[grid.usable])
        present = np.union1d(present, grid.marks[grid.marks != potts.NO_LABEL])
    labels = restored(potts.solve(potts.costs_from(scores[:, present]), grid.usable, smoothness), present)
    present, own = renumbered(labels)
    if grid.marks is not None or len(present) < 2:
        return labels
    # Learn the textures again from this tile's own labels, and so under its own lighting.
    scores = grid.scores(grid.learn(own, margin=1), grid.usable)
    return restored(potts.solve(potts.costs_from(scores), grid.usable, smoothness), present)
