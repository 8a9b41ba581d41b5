"""What each place of a part looks like, as far as the good images agree. Endless material has no places."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

MAX_SIDE = 128

_BORDER = 2
_CHANCE = 3  # A place stands out if it is this many times as far as chance would put it, in variance,
_SLIGHT = 0.3  # and by this share of one image's noise more.


def stretched(grid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample the first two axes to `shape` by nearest neighbours."""
    if grid.shape[:2] in (shape[:2], (1, 1)):
        return np.broadcast_to(grid, shape[:2] + grid.shape[2:])
    return grid[_nearest(len(grid), shape[0])[:, None], _nearest(grid.shape[1], shape[1])]


@lru_cache(maxsize=256)
def _nearest(old: int, new: int) -> np.ndarray:
    """Only the middle stretches. The outer cells keep their distance from the border, which shapes them."""
    kept = min(_BORDER, (old - 1) // 2, (new - 1) // 2)
    targets, sources = ([0, kept, length - 1 - kept, length - 1] for length in (new, old))
    return np.interp(np.arange(new), targets, sources).round().astype(np.intp)


class PlaceSums:
    """Adds up grids shaped (rows, columns, features), each stretched to one shape."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sums = np.zeros(shape, np.float32)
        self.counts = np.zeros((*shape[:2], 1), np.float32)
        self.squares = 0.0

    def add(self, grid: np.ndarray, shown: np.ndarray) -> None:
        own, counts = _placed(grid, shown, self.sums.shape)
        self.sums += own
        self.counts += counts
        self.squares += np.vecdot(own, own).sum(dtype=float)

    def template(self) -> "Template":
        total, places = float(self.counts.sum()), int(np.count_nonzero(self.counts))
        mean = self.sums.sum((0, 1), dtype=float) / max(total, 1)
        explained = (np.square(self.sums, dtype=float) / np.maximum(self.counts, 1)).sum()
        noise = max(self.squares - explained, 1e-9) / (total - places) if total > places else np.inf
        return Template(self.sums, self.counts, mean.astype(np.float32), float(noise))


@dataclass(frozen=True, eq=False)
class Template:
    """The mean at each place that stands out from the overall `mean`. `noise` is the variance at a place."""

    sums: np.ndarray
    counts: np.ndarray
    mean: np.ndarray
    noise: float

    def expected(self, without: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """The grid of expected values, as it would be `without` one of the grids that were added."""
        own, left_out = (0, 0) if without is None else _placed(*without, self.sums.shape)
        counts = self.counts - left_out
        offsets = (self.sums - own - counts * self.mean) / np.maximum(counts, 1)
        chance = self.noise / np.maximum(counts, 1)
        real = np.maximum(np.vecdot(offsets, offsets)[..., None] - _CHANCE * chance - _SLIGHT * self.noise, 0)
        return self.mean + offsets * (real / (real + chance)) if real.any() else self.mean[None, None]

    def surprise(self, grid: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """How one of the grids that were added differs from what the others lead one to expect."""
        return grid - stretched(self.expected((grid, shown)), grid.shape)


def _placed(grid: np.ndarray, shown: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    counts = stretched(shown, shape)[..., None]
    return stretched(grid, shape) * counts, counts
