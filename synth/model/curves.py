"""Curves for data of high dynamic range: straight where most values lie, logarithmic far from there.

In equal steps, a few highlights would take all the levels and all the variance from the rest of the image.
"""

from typing import NamedTuple

import numpy as np

from synth.model.grid import FINEST_GRID

_QUARTER_WIDTHS, _BULK_WIDTHS = 40, 8
"""A range needs a curve if it spans so many widths of the densest quarter of the values, and of their middle
nine tenths. Gaussian noise spans about 14 and 3."""
_KNEE_WIDTHS = 4
_SAMPLED_VALUES = 2**14


class Curve(NamedTuple):
    """Units from 0 to `FINEST_GRID` are equal steps of ``asinh((value - centre) / knee)``."""

    low: float
    high: float
    centre: float
    knee: float

    def _bent(self, values: np.ndarray | float) -> np.ndarray:
        return np.arcsinh((np.asarray(values, np.float64) - self.centre) / self.knee)

    @property
    def step(self) -> float:
        return float(self._bent(self.high) - self._bent(self.low)) / FINEST_GRID

    def to_units(self, values: np.ndarray) -> np.ndarray:
        return (self._bent(values) - self._bent(self.low)) / self.step

    def to_values(self, units: np.ndarray) -> np.ndarray:
        bent = units.clip(0, FINEST_GRID) * np.float64(self.step) + self._bent(self.low)
        return np.clip(self.centre + self.knee * np.sinh(bent), self.low, self.high)

    def is_sound(self) -> bool:
        ordered = self.low <= self.centre <= self.high and self.knee > 0
        return ordered and 1 < (self.high - self.low) / self.knee < 1e300


def fit_curve(values: np.ndarray, low: float, high: float) -> Curve | None:
    """The curve for one channel's values, or ``None`` if equal steps serve them."""
    levels, counts = np.unique(values[:: len(values) // _SAMPLED_VALUES | 1], return_counts=True)
    # A flat background or a code for missing data is dense, but says nothing about the detail.
    ordered = np.repeat(levels, np.where(counts > counts.sum() / 10, 1, counts)).astype(np.float64)
    quarter = (len(ordered) + 2) // 4
    if not quarter or not np.isfinite(high - low):
        return None
    widths = ordered[quarter:] - ordered[:-quarter]
    first = int(np.argmin(np.where(widths > 0, widths, np.inf)))
    width = float(widths[first])
    curve = Curve(low, high, float(ordered[first]) + width / 2, _KNEE_WIDTHS * width)
    bulk = float(ordered[-1 - len(ordered) // 20] - ordered[len(ordered) // 20])
    is_wide = high - low > max(_QUARTER_WIDTHS * width, _BULK_WIDTHS * bulk)
    return curve if is_wide and curve.is_sound() else None
