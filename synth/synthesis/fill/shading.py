"""Uneven light: the slow drift of an image's level and contrast, which no small window sees."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from synth.spectral.pyramid import resize

_MOST_CELLS = 96
_CELL_SAMPLES = 16
_STIFFNESS, _TENSION, _PULL = 0.1, 0.02, 0.002
"""Against the fit to a full cell: the cost of bending, of sloping, and of straying from the mean."""
_PRICE, _FINER_PRICE = 0.05, 0.15
"""The entropy, in nats a pixel, that each surface must take out of the histogram, and each finer grid."""


class Shading(NamedTuple):
    """An image is ``level + exp(gain) * texture``. Both are (channels or 1, rows, columns) of cells."""

    level: np.ndarray
    gain: np.ndarray

    def over(self, shape: tuple[int, ...]) -> "Shading":
        """With one cell for each pixel of this height and width."""
        return Shading(*(resize(field, (shape[0], shape[1])) for field in self))

    def remove(self, planes: np.ndarray) -> np.ndarray:
        level, gain = self.over(planes.shape[1:])
        return (planes - level) * np.exp(-gain)

    def apply(self, planes: np.ndarray) -> np.ndarray:
        level, gain = self.over(planes.shape[1:])
        return planes * np.exp(gain) + level


class _Cells:
    """A grid over an image, with a regular sample of each cell's pixels."""

    def __init__(self, known: np.ndarray, side: float) -> None:
        side = max(side, max(known.shape) / _MOST_CELLS)
        self.shape = rows, columns = tuple(max(1, round(length / side)) for length in known.shape)
        down, across = (
            ((np.arange(count * _CELL_SAMPLES) + 0.5) * length / (count * _CELL_SAMPLES)).astype(int)
            for count, length in zip(self.shape, known.shape, strict=True)
        )
        self.places = down[:, None], across
        self.known = known[self.places]
        self.shares = self.split(self.known[None]).mean(2)[0]
        slopes = [_slope(rows), _slope(columns)]
        tension = sparse.kronsum(*(slope.T @ slope for slope in slopes[::-1]))
        curves = [_slope(slope.shape[0]) @ slope for slope in slopes]
        twist = sparse.kron(*slopes)
        stiffness = sparse.kronsum(*(curve.T @ curve for curve in curves[::-1])) + 2 * twist.T @ twist
        fit = sparse.diags_array(self.shares + _PULL)
        self.solver = splu(sparse.csc_array(fit + _TENSION * tension + _STIFFNESS * stiffness))

    def split(self, samples: np.ndarray) -> np.ndarray:
        """(channels, cells, samples of a cell)."""
        rows, columns = self.shape
        blocks = samples.reshape(len(samples), rows, _CELL_SAMPLES, columns, _CELL_SAMPLES)
        return blocks.swapaxes(2, 3).reshape(len(samples), rows * columns, -1)

    def means(self, samples: np.ndarray) -> np.ndarray:
        return self.split(samples * self.known).mean(2) / np.maximum(self.shares, 1e-9)

    def medians(self, samples: np.ndarray) -> np.ndarray:
        ordered = np.sort(self.split(np.where(self.known, samples, samples.max())))
        return ordered[:, np.arange(len(self.shares)), (self.shares * _CELL_SAMPLES**2 / 2).astype(int)]

    def smooth(self, values: np.ndarray) -> np.ndarray:
        """The stiff surface through the cells' values, which goes on over cells that have none."""
        mean = (values @ self.shares / self.shares.sum())[:, None]
        surface = self.solver.solve(((values - mean) * self.shares).T).T + mean
        return surface.reshape(-1, *self.shape).astype(np.float32)


def _slope(count: int) -> sparse.csr_array:
    return sparse.csr_array(np.diff(np.eye(count), axis=0))


def _best_at(planes: np.ndarray, known: np.ndarray, cell: float, step: float) -> tuple[float, Shading | None]:
    """The best shading with knots ``cell`` pixels apart, and the entropy that it saves beyond its price."""
    cells = _Cells(known, cell)
    samples = planes[:, *cells.places]
    if np.count_nonzero(cells.known) < _CELL_SAMPLES**2 or not (
        deviation := samples.mean(0)[cells.known].std()
    ):
        return 0, None

    def entropy(shading: Shading) -> float:
        flat = shading.remove(samples).mean(0)[cells.known] / max(deviation / 16, step)
        shares = np.bincount((flat - flat.min() + 0.5).clip(0, 1e5).astype(int)) / len(flat)
        stretch = shading.over(cells.known.shape).gain[0, cells.known].mean()
        return float(stretch - shares @ np.log(shares + 1e-12))

    even = Shading(np.zeros((len(planes), 1, 1), np.float32), np.zeros((1, 1, 1), np.float32))
    before, scored = entropy(even), []
    for level in (cells.smooth(cells.means(samples)), cells.smooth(cells.medians(samples))):
        lit = even._replace(level=level)
        spreads = cells.means(np.abs(lit.remove(samples)).mean(0, keepdims=True))
        typical = spreads @ cells.shares / cells.shares.sum() + 1e-9
        both = Shading(level, cells.smooth(np.log(spreads / typical + 0.05)).clip(-2, 2))
        scored += [(before - entropy(lit) - _PRICE, lit), (before - entropy(both) - 2 * _PRICE, both)]
    return max(scored, key=itemgetter(0))


def fit_shading(planes: np.ndarray, known: np.ndarray, cells: Sequence[float], step: float) -> Shading | None:
    """Fit surfaces to the ``known`` pixels, or return None if the light is even.

    ``cells`` are the distances between knots to try, widest first. A correction is kept only if it narrows
    the histogram, so that dense print is not taken for shade. Bins are no finer than the values' ``step``.
    """
    scored: list[tuple[float, Shading | None]] = [(0, None)]
    for index, cell in enumerate(cells):
        saved, shading = _best_at(planes, known, cell, step)
        scored.append((saved - index * _FINER_PRICE, shading))
    return max(scored, key=itemgetter(0))[1]
