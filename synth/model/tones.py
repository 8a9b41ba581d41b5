"""Give a sample the pixel histogram of its whole exemplar.

Filters see only whole windows, so an exemplar's edges count less in their histograms than its middle.
"""

import numpy as np

from synth.model.grid import Grid
from synth.parallel import thread_map

_RANKING_BINS = 2**17


def measure_tones(values: np.ndarray, grid: Grid) -> np.ndarray:
    """The share of (channels, pixels) ``values`` at each step of the grid, as (channels, steps)."""
    steps = int(grid.tops.max()) + 1
    counts = [
        np.bincount(np.rint((channel - low) / step).astype(np.intp).clip(0, top), minlength=steps)
        for channel, low, step, top in zip(values, grid.low, grid.step, grid.tops, strict=True)
    ]
    return np.divide(counts, values.shape[1])


def match_tones(units: np.ndarray, tones: np.ndarray, grid: Grid) -> None:
    """Replace each value, in place, by the exemplar's value of the same rank in its channel."""

    def match(channel: int) -> None:
        plane, shares, low, step = units[channel], tones[channel], grid.low[channel], grid.step[channel]
        plane -= plane.min()
        plane *= (_RANKING_BINS - 1) / max(float(plane.max()), 1e-9)
        bins = plane.astype(np.int32)
        counts = np.bincount(bins.ravel())
        ranks = (np.cumsum(counts) - counts / 2) / plane.size
        steps = np.searchsorted(np.cumsum(shares), ranks.clip(1e-12, shares.sum() - 1e-12))
        plane[:] = (low + step * steps).astype(np.float32)[bins]

    thread_map(match, range(len(units)))
