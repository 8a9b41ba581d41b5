"""An image being segmented: its histograms, and its visible and marked cells at every size."""

from dataclasses import dataclass

import numpy as np

from synth.recognition.discriminant import Discriminant, fit_discriminant
from synth.recognition.features.cells import Cells
from synth.recognition.segmentation.grids import Tile, near_boundary, pooled
from synth.recognition.segmentation.potts import NO_LABEL

_SAMPLES = 3000


@dataclass(frozen=True, eq=False)
class Scene:
    """`visible` and `marks` have a value for each pixel."""

    cells: Cells
    visible: np.ndarray
    marks: np.ndarray | None = None

    def grid(self, cell: int) -> "CellGrid":
        """View the image as cells of this side."""
        marks = None if self.marks is None else pooled(self.marks, cell, NO_LABEL)
        return CellGrid(self.cells, cell, pooled(self.visible, cell, False), marks)


@dataclass(frozen=True, eq=False)
class CellGrid:
    """A rectangle of cells, whose first is row `top` and column `left` of the whole grid."""

    cells: Cells
    cell: int
    usable: np.ndarray
    marks: np.ndarray | None
    top: int = 0
    left: int = 0

    def crop(self, tile: Tile) -> "CellGrid":
        marks = None if self.marks is None else self.marks[tile]
        return CellGrid(self.cells, self.cell, self.usable[tile], marks, tile[0].start, tile[1].start)

    def constrained(self, labels: np.ndarray) -> np.ndarray:
        """Return `labels` with the marks put in and the hidden cells taken out."""
        if self.marks is not None:
            labels = np.where(self.marks == NO_LABEL, labels, self.marks)
        return np.where(self.usable, labels, NO_LABEL)

    def histograms(self, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
        return self.cells.histograms((ys + self.top) * self.cell, (xs + self.left) * self.cell, self.cell)

    def scores(self, discriminant: Discriminant, chosen: np.ndarray) -> np.ndarray:
        """Score the `chosen` cells, without holding all their histograms at once."""
        ys, xs = np.nonzero(chosen)
        chunks = (slice(start, start + 4096) for start in range(0, len(ys), 4096))
        return np.concatenate([discriminant.scores(self.histograms(ys[at], xs[at])) for at in chunks])

    def learn(self, labels: np.ndarray, margin: int) -> Discriminant:
        """Fit a discriminant to evenly spread cells of each label, `margin` cells from others if possible."""
        count = labels.max() + 1
        inner = ~near_boundary(labels, margin)
        picked = []
        for label in range(count):
            own = labels == label
            places = np.flatnonzero(own & inner)
            places = places if len(places) >= 16 else np.flatnonzero(own)
            wanted = min(len(places), max(_SAMPLES // count, 200))
            picked.append(places[np.arange(wanted) * len(places) // max(wanted, 1)])
        ys, xs = np.divmod(np.concatenate(picked), labels.shape[1])
        return fit_discriminant(self.histograms(ys, xs), labels[ys, xs], count)
