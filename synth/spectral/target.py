"""What the exact sampler aims at: filters, bins and frequencies, and the values that pixels may take."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from synth.parallel import thread_map
from synth.spectral.distances import l1
from synth.spectral.histograms import count_responses, frequencies, response_ranges

T = TypeVar("T")

REPORTED_BINS = 16
BINS = 2 * REPORTED_BINS
"""Matching half bins matches the reported histograms, and also those shifted by half a width."""
BAND = 64
"""Rows of windows counted in one kernel call."""


class Target(NamedTuple):
    """Histograms to match.

    Attributes
    ----------
    stacks
        Filters, as (filters, channels, size, size) arrays whose sizes may differ. The other fields
        list the filters of all stacks in order.
    low, high
        The ends of each filter's equal bins; the end bins take what lies beyond.
    frequencies
        (filters, bins) shares that sum to 1 for each filter.
    """

    stacks: tuple[np.ndarray, ...]
    low: np.ndarray
    high: np.ndarray
    frequencies: np.ndarray

    @property
    def bins(self) -> int:
        return self.frequencies.shape[1]

    def spans(self) -> Iterator[tuple[np.ndarray, slice]]:
        """Each stack, with its rows in the other fields."""
        first = 0
        for stack in self.stacks:
            yield stack, slice(first, first + len(stack))
            first += len(stack)


def _wrapped(array: np.ndarray, rows: range, columns: range) -> np.ndarray:
    """Rows and columns of a torus; a view unless they cross its edges."""
    height, width = array.shape[-2:]
    down = rows.start >= 0 and rows.stop <= height
    across = columns.start >= 0 and columns.stop <= width
    array = array[..., slice(rows.start, rows.stop) if down else slice(None), :]
    array = array[..., columns.start : columns.stop] if across else array
    array = array if down else array[..., np.arange(rows.start, rows.stop) % height, :]
    return array if across else array[..., np.arange(columns.start, columns.stop) % width]


def crop(
    planes: np.ndarray, usable: np.ndarray | None, rows: range, columns: range, wrap: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """A rectangle that may reach past the edges, and its usable pixels (None for all of them)."""
    mask = None if usable is None else _wrapped(usable, rows, columns)
    height, width = planes.shape[1:]
    if not wrap and (min(rows.start, columns.start) < 0 or rows.stop > height or columns.stop > width):
        within = np.zeros((len(rows), len(columns)), bool)
        within[max(0, -rows.start) : height - rows.start, max(0, -columns.start) : width - columns.start] = (
            True
        )
        mask = within if mask is None else mask & within
    return _wrapped(planes, rows, columns), mask


def _over_bands(
    function: Callable[[np.ndarray, np.ndarray | None], T],
    planes: np.ndarray,
    usable: np.ndarray | None,
    size: int,
    wrap: bool,
) -> list[T]:
    """Apply a function to bands of rows, and their masks, that hold each of the image's windows once."""
    rows, columns = (side if wrap else side - size + 1 for side in planes.shape[1:])

    def visit(top: int) -> T:
        band = range(top, min(top + BAND, rows) + size - 1)
        return function(*crop(planes, usable, band, range(columns + size - 1), wrap))

    return thread_map(visit, range(0, rows if columns > 0 else 0, BAND))


def count(
    planes: np.ndarray, target: Target, usable: np.ndarray | None = None, wrap: bool = False
) -> np.ndarray:
    """(filters, bins) counts of the windows that hold only ``usable`` pixels, in the target's bins."""

    def count_stack(stack: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
        return _over_bands(
            lambda band, mask: count_responses(band, stack, low, high, target.bins, mask),
            planes,
            usable,
            stack.shape[-1],
            wrap,
        )

    counts = np.zeros(target.frequencies.shape, np.int64)
    for stack, rows in target.spans():
        counts[rows] = sum(count_stack(stack, target.low[rows], target.high[rows]))
    return counts


def _extremes(planes: np.ndarray, stack: np.ndarray, usable: np.ndarray | None, wrap: bool) -> np.ndarray:
    """The least and greatest response of each filter, infinite if the image has no window for it."""
    ends = _over_bands(
        lambda band, mask: response_ranges(band, stack, mask), planes, usable, stack.shape[-1], wrap
    )
    lows, highs = np.reshape(ends, (len(ends), 2, len(stack))).swapaxes(0, 1)
    return np.array([lows.min(0, initial=np.inf), highs.max(0, initial=-np.inf)])


def merged(histograms: np.ndarray, bins: int) -> np.ndarray:
    """(filters, bins) histograms from finer ones, by summing neighbours."""
    return histograms.reshape(len(histograms), bins, histograms.shape[1] // bins).sum(2)


def l1_errors(counts: np.ndarray, target: Target, bins: int | None = None) -> np.ndarray:
    """Each filter's L1 error, from 0 to 2, with neighbours merged into ``bins`` bins if that is given.

    A filter with no window in the image has no error.
    """
    ours, theirs = (
        merged(shares, bins or target.bins) for shares in (frequencies(counts), target.frequencies)
    )
    return l1(ours, theirs) * counts.any(1)


def measure(
    planes: np.ndarray,
    stacks: Sequence[np.ndarray],
    bins: int,
    usable: np.ndarray | None = None,
    wrap: bool = False,
) -> Target:
    """Measure an exemplar's histograms, in bins that span each filter's responses.

    Parameters
    ----------
    planes
        The exemplar, float32 (channels, height, width).
    stacks
        Filters, as (filters, channels, size, size) arrays. Those too large for the exemplar are left out.
    bins
        Bins in each histogram.
    usable
        Boolean (height, width); only windows that hold usable pixels alone are counted.
    wrap
        Whether windows wrap around the edges.
    """
    kept, lows, highs = [], [np.empty(0)], [np.empty(0)]
    magnitude = float(np.abs(planes if usable is None else planes[:, usable]).max(initial=0)) or 1.0
    for stack in stacks:
        low, high = _extremes(planes, stack, usable, wrap)
        if len(stack) and np.isfinite(low).all():
            # Bins stay wider than float32's rounding, and sit off centre so that the many equal
            # responses of a flat area in a symmetric picture do not fall on an edge.
            margin = 0.001 * (high - low) + 1e-5 * magnitude * np.abs(stack).sum((1, 2, 3))
            kept.append(stack)
            lows.append(low - margin * np.e)
            highs.append(high + margin)
    low, high = (np.concatenate(ends).astype(np.float32) for ends in (lows, highs))
    target = Target(tuple(kept), low, high, np.zeros((len(low), bins)))
    return target._replace(frequencies=frequencies(count(planes, target, usable, wrap)))
