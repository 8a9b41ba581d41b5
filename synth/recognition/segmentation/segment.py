"""The one call that segments an image."""

import math
import os
from bisect import bisect_left
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.files import PathLike
from synth.filters.windows import Seed
from synth.images import Image, ImageLike, as_image, as_mask
from synth.recognition.discriminant import Discriminant
from synth.recognition.features.cells import (
    Cells,
    build_levels,
    learn_cell_filters,
    level_count,
    opponent_planes,
    value_scales,
)
from synth.recognition.pictures import Source
from synth.recognition.segmentation import potts
from synth.recognition.segmentation.boundaries import refine
from synth.recognition.segmentation.grids import (
    Tile,
    bounding_box,
    by_tiles,
    enlarged,
    largest_first,
    renumbered,
    restored,
    window_means,
)
from synth.recognition.segmentation.regions import from_count, from_marks
from synth.recognition.segmentation.scene import CellGrid, Scene
from synth.recognition.segmentation.scribbles import read_scribbles
from synth.recognition.segmentation.windows import CELL, LEVELS, WindowClassifier

if TYPE_CHECKING:
    from synth.recognition.classify.model import Recognizer

MIN_SIDE = 16
MIN_WINDOW, MAX_WINDOW = 8, 1024
MAX_REGIONS = 64

_CELLS_A_WINDOW = 4
_LEARNING_CELLS = 192 * 192  # The most whose histograms are held at once.
_DOUBLING_SIDES = (160, 768, 1536)  # Past each, the default window of 16 doubles.
_TILE = 128


def segment(
    image: ImageLike,
    *,
    model: "Recognizer | WindowClassifier | PathLike | None" = None,
    scribbles: ImageLike | PathLike | None = None,
    regions: int | None = None,
    window: int | None = None,
    mask: ImageLike | None = None,
    rng: Seed = 0,
    threads: int | None = None,
) -> np.ndarray:
    """Label each pixel by its texture. Give exactly one of `model`, `scribbles` and `regions`.

    Parameters
    ----------
    image : array_like or Image
        Grey or colour, at least 16x16. In a bare array, the last of 2 or 4 channels is alpha.
    model : Recognizer or path, optional
        A texture model. The labels are positions in its ``classes``.
    scribbles : array_like, optional
        Whole numbers shaped (height, width): 0 where unmarked, and elsewhere the label to spread.
    regions : int, optional
        The number of textures to find. Label 0 is the one that covers most.
    window : int, optional
        The side, in pixels, of about the smallest region to find. By default 32 with a model; otherwise
        it follows the image's size, from 16 at 128x128 through 32 at 512x512 to 128 at 2048x2048.
    mask : array_like, optional
        Only its white pixels are labelled.
    rng : int or numpy.random.Generator, optional
        The source of randomness. A model needs none.
    threads : int, optional
        The number of threads, by default every core. The result does not depend on it.

    Returns
    -------
    ndarray
        Int16 labels shaped (height, width), with -1 for transparent and masked pixels.
    """
    if sum(way is not None for way in (model, scribbles, regions)) != 1:
        raise InputError("give exactly one of model, scribbles and regions")
    if regions is not None:
        check_number("regions", regions, int, 1, MAX_REGIONS)
    if window is not None:
        check_number("window", window, int, MIN_WINDOW, MAX_WINDOW)
    image = as_image(image, min_side=MIN_SIDE, allow_nan=True)
    shape = image.pixels.shape[:2]
    visible = np.ones(shape, bool) if mask is None else as_mask(mask, shape, allow_full=True)
    if (opaque := image.visible) is not None:
        visible &= opaque
    if not visible.any():
        raise InputError("the image has no visible pixel to label")
    # Loading crops to the visible pixels, and hides the rest from the filters.
    planes = opponent_planes(Source(image, None if visible.all() else visible).load().planes)
    box = bounding_box(visible)
    labels = np.full(shape, potts.NO_LABEL, np.int16)
    with parallel.threads(threads):
        if model is not None:
            labels[box] = _with_model(planes, visible[box], _classifier_of(model), window)
        elif scribbles is not None:
            values, marks = _marks_of(scribbles, image, visible)
            labels[box] = restored(_without_model(planes, visible[box], marks[box], window, rng), values)
        else:
            assert regions is not None
            labels[box] = largest_first(_without_model(planes, visible[box], int(regions), window, rng))
    return labels


def _classifier_of(model: "Recognizer | WindowClassifier | PathLike") -> WindowClassifier:
    if isinstance(model, WindowClassifier):
        return model
    from synth.recognition.classify.model import Recognizer

    windows = (Recognizer.load(model) if isinstance(model, str | os.PathLike) else model).windows
    if windows is None:
        raise InputError("this model cannot segment; train one with the preset texture")
    return windows


def _marks_of(
    scribbles: ImageLike | PathLike, image: Image, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scribbles' values, and each pixel's position among them."""
    labels = read_scribbles(scribbles, image).labels
    values, marks = renumbered(np.where(visible & (labels > 0), labels, potts.NO_LABEL))
    if len(values) < 2:
        raise InputError(f"the scribbles must mark at least 2 labels on visible pixels, not {len(values)}")
    return values, marks


def _cell_for(window: int) -> int:
    return 2 ** round(math.log2(window / _CELLS_A_WINDOW))


def _with_model(
    planes: np.ndarray, visible: np.ndarray, classifier: WindowClassifier, window: int | None
) -> np.ndarray:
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
    return refine(scene, _classify(scene.grid(cell), discriminant, window), cell)


def _without_model(
    planes: np.ndarray, visible: np.ndarray, goal: np.ndarray | int, window: int | None, rng: Seed
) -> np.ndarray:
    """Label from `goal`, which is the pixels' marks or the number of regions."""
    rng = np.random.default_rng(rng)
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
    return refine(scene, labels, cell)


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
