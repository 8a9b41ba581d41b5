"""What each place of a part looks like, as far as the good images agree. Endless material has no places."""

from dataclasses import dataclass

import numpy as np

MAX_SIDE = 128

_LEAST_TRUST = 0.1


def stretched(grid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample the first two axes to `shape` by nearest neighbours."""
    if grid.shape[:2] in (shape[:2], (1, 1)):
        return np.broadcast_to(grid, shape[:2] + grid.shape[2:])
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(grid.shape[:2], shape[:2], strict=True)
    )
    return grid[rows[:, None], columns]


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
        """Analyse the variance, to find how much the places differ beyond what chance explains."""
        total, places = float(self.counts.sum()), int(np.count_nonzero(self.counts))
        mean = self.sums.sum((0, 1), dtype=float) / max(total, 1)
        explained = (np.square(self.sums, dtype=float) / np.maximum(self.counts, 1)).sum()
        within = max(self.squares - explained, 0) / max(total - places, 1)
        between = explained - total * mean @ mean - places * within
        # With n images a place's mean deserves the trust n / (n + doubt).
        doubt = total * within / between + 1e-3 if between > 0 and total > places else np.inf
        if total / max(places, 1) < _LEAST_TRUST * doubt:
            doubt = np.inf
        return Template(self.sums, self.counts, mean.astype(np.float32), float(doubt))


@dataclass(frozen=True, eq=False)
class Template:
    """The mean at each place, drawn toward the overall `mean` as if `doubt` more images had shown that."""

    sums: np.ndarray
    counts: np.ndarray
    mean: np.ndarray
    doubt: float

    def expected(self, without: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """The grid of expected values, as it would be `without` one of the grids that were added."""
        if self.doubt == np.inf:
            return self.mean[None, None]
        own, counts = (0, 0) if without is None else _placed(*without, self.sums.shape)
        return (self.sums - own + self.doubt * self.mean) / (self.counts - counts + self.doubt)

    def surprise(self, grid: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """How one of the grids that were added differs from what the others lead one to expect."""
        return grid - stretched(self.expected((grid, shown)), grid.shape)


def _placed(grid: np.ndarray, shown: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    counts = stretched(shown, shape)[..., None]
    return stretched(grid, shape) * counts, counts
