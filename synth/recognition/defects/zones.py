"""A Gaussian for each zone's cells, and how far a cell lies from it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from synth.recognition.defects.describing import HIDDEN, ZONES

_RIDGE = 0.05
_PRIOR_CELLS = 100  # A zone's covariance starts from this many cells' worth of the whole image's.
_FORGIVEN = 0.8


def members(zones: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each zone that occurs, with the flat indices of its cells."""
    order = np.argsort(zones.astype(np.int8), axis=None, kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(zones.ravel() - HIDDEN))[:-1])
    return [(zone, cells) for zone, cells in enumerate(parts[1:]) if len(cells)]


def forgiven(residuals: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """Take off most of each zone's mean: what a whole border or face shares is seldom a small defect."""
    belongs = (zones.ravel() == np.arange(ZONES)[:, None]).astype(np.float32)
    sums = belongs @ residuals.reshape(zones.size, -1)
    return residuals - (_FORGIVEN * sums / (belongs.sum(1, keepdims=True) + 10))[zones]


def moments(residuals: np.ndarray, zones: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """For each zone, the sum of ``outer(v, v)``, where v is a cell's residual with a 1 appended."""
    rows = np.ones((zones.size, residuals.shape[-1] + 1), np.float32)
    rows[:, :-1] = residuals.reshape(zones.size, -1)
    for zone, cells in members(zones):
        own = rows[cells]
        yield zone, own.T @ own


class ZoneGaussians(NamedTuple):
    """For each zone, the mean and the matrix that turns differences from it into white noise."""

    means: np.ndarray
    whitenings: np.ndarray

    @classmethod
    def from_moments(cls, sums: np.ndarray) -> "ZoneGaussians":
        sums = sums.astype(float)
        counts, totals, products = sums[:, -1:, -1:], sums[:, -1, :-1], sums[:, :-1, :-1]
        overall, width = products.sum(0) / max(counts.sum(), 1), totals.shape[1]
        means = totals / (counts[:, 0] + _PRIOR_CELLS / 10)
        scatters = products - totals[:, :, None] * means[:, None] + _PRIOR_CELLS * overall
        covariances = scatters / (counts + _PRIOR_CELLS)
        covariances += (_RIDGE * overall.trace() / width + 1e-6) * np.eye(width)
        whitenings = [linalg.lapack.dtrtri(linalg.cholesky(own))[0] for own in covariances]
        return cls(means.astype(np.float32), np.array(whitenings, np.float32))

    def log_distances(self, residuals: np.ndarray, groups: Sequence[tuple[int, np.ndarray]]) -> np.ndarray:
        """The log of the squared Mahalanobis distance of the cells in `groups`, and 0 for the others."""
        rows = residuals.reshape(-1, residuals.shape[-1])
        squares = np.zeros(len(rows), np.float32)
        for zone, cells in groups:
            white = (rows[cells] - self.means[zone]) @ self.whitenings[zone]
            squares[cells] = np.vecdot(white, white)
        return np.log1p(squares).reshape(residuals.shape[:-1])


def usual_distances(distances: np.ndarray, zones: np.ndarray, tail: float) -> np.ndarray:
    """For each zone, the distance at the `tail` quantile of good cells, and its step up from the median."""
    overall = np.quantile(distances[zones != HIDDEN], [0.5, tail])
    found = np.tile(overall, (ZONES, 1))
    for zone, cells in members(zones):
        trust = len(cells) / (len(cells) + 2 * _PRIOR_CELLS)
        found[zone] += trust * (np.quantile(distances[cells], [0.5, tail]) - overall)
    steps = found[:, 1] - found[:, 0] if tail < 0.95 else np.full(ZONES, overall[1] - overall[0])
    return np.array([found[:, 1], np.maximum(steps, 0.1)], np.float32)
