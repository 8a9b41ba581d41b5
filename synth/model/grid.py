"""The evenly spaced values that saved pixels may take."""

from typing import NamedTuple

import numpy as np

from synth.parallel import thread_map

FINEST_GRID = 65535
"""Steps from the least value to the greatest, for pixels that are not whole numbers."""
_SNAPPED_PIXELS = 2**15


class Grid(NamedTuple):
    """Each channel's values: ``low``, ``low + step`` and so on up to ``high``."""

    low: np.ndarray
    high: np.ndarray
    step: np.ndarray

    @property
    def tops(self) -> np.ndarray:
        """The number of steps from ``low`` to ``high``, forgiving the rounding of float32."""
        return ((self.high - self.low) / self.step + 0.05).astype(np.int64)

    def clip(self, units: np.ndarray) -> np.ndarray:
        """Clip (channels, height, width) units to the range, in place."""
        low, high = (ends.astype(np.float32)[:, None, None] for ends in (self.low, self.high))
        return np.clip(units, low, high, out=units)

    def thinned(self, levels: int) -> "Grid":
        """The same range in at most ``levels`` values."""
        return self._replace(step=np.maximum(self.step, (self.high - self.low) / (levels - 1)))


def value_grid(planes: np.ndarray, usable: np.ndarray | None = None) -> Grid:
    """The coarsest grid that holds the ``usable`` pixels of (channels, height, width) planes.

    Whole numbers keep their common step, such as 16 for 12-bit data at the top of a 16-bit word.
    """
    values = planes.reshape(len(planes), -1) if usable is None else planes[:, usable]
    low, high = values.min(1).astype(float), values.max(1).astype(float)
    step = (high - low) / FINEST_GRID
    for channel, pixels in enumerate(values):
        if high[channel] - low[channel] <= FINEST_GRID and (pixels == np.rint(pixels)).all():
            step[channel] = np.gcd.reduce(
                np.flatnonzero(np.bincount((pixels - low[channel]).astype(np.intp)))
            )
    return Grid(low, high, np.where(step > 0, step, 1.0))


def snap(planes: np.ndarray, grid: Grid, free: np.ndarray) -> None:
    """Move each free pixel to the nearest value of the grid, in place."""
    low, step, tops = (values[:, None, None] for values in (grid.low, grid.step, grid.tops))
    rows = max(1, _SNAPPED_PIXELS // free.shape[1])

    def snap_band(top: int) -> None:
        band = planes[:, top : top + rows]
        steps = np.rint((band - low) / step).clip(0, tops.astype(float))
        np.copyto(band, low + steps * step, "same_kind", where=free[top : top + rows])

    thread_map(snap_band, range(0, len(free), rows))
