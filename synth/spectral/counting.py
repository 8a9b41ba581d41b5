"""Count filter responses in equal bins, block by block, without ever storing them."""

from collections.abc import Callable

import numpy as np

from synth.jit import kernel
from synth.parallel import thread_map
from synth.spectral.responses import BLOCK, as_weights, filter_block, lay_out
from synth.spectral.simd import LANES, aligned_zeros, load, maximum, minimum, store, to_ints, where_less
from synth.spectral.stack import Stack, whole_windows

_BAND = 256
"""Rows of windows in one kernel call. Threads share the bands, and Ctrl-C is seen between them."""

_Band = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The first five arguments of the kernels below."""


def response_ranges(stack: Stack, filters: np.ndarray, stride: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest response of (filters, channels, size, size); infinite if no window counts."""

    nothing = np.full((2, len(filters), LANES), np.inf, np.float32)
    nothing[1] = -np.inf

    def extremes(band: _Band) -> np.ndarray:
        ends = nothing.copy()
        _extremes(*band, ends[0], ends[1])
        return ends

    bands = np.array([nothing, *_over_bands(extremes, stack, filters, stride)])
    return bands[:, 0].min((0, 2)), bands[:, 1].max((0, 2))


def count_responses(
    stack: Stack, filters: np.ndarray, low: np.ndarray, high: np.ndarray, bins: int, stride: int = 1
) -> np.ndarray:
    """(filters, bins) weights of the windows in equal bins; the end bins take what lies beyond."""
    low = np.array(low, np.float32)
    scale = (bins / np.maximum(high - low, 1e-33)).astype(np.float32)

    def count(band: _Band) -> np.ndarray:
        counts = np.zeros((len(filters), bins))
        _count(*band, low, scale, np.empty((len(filters), BLOCK), np.uint32), counts)
        return counts

    return sum(_over_bands(count, stack, filters, stride), np.zeros((len(filters), bins)))


def _weighted_windows(stack: Stack, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Planes whose whole windows include all that count, and how much each of those windows counts."""
    planes, usable, weights = stack.planes, stack.usable, stack.weights
    before, after = (size - 1) // 2, size // 2
    if stack.wraps:
        planes = np.pad(planes, ((0, 0), (before, after), (before, after)), "wrap")
        usable = None if usable is None else np.pad(usable, (before, after), "wrap")
    rows, columns = (max(side - size + 1, 0) for side in planes.shape[1:])
    if weights is None:
        weights = np.ones((rows, columns), bool)
    elif not stack.wraps:
        weights = weights[before : before + rows, before : before + columns]
    if usable is not None:
        weights = weights * whole_windows(usable, size)
    (down,), (across,) = np.nonzero(weights.any(1)), np.nonzero(weights.any(0))
    if not len(down):
        return planes, weights[:0]
    top, bottom, left, right = down[0], down[-1], across[0], across[-1]
    return planes[:, top : bottom + size, left : right + size], weights[top : bottom + 1, left : right + 1]


def _over_bands(
    function: Callable[[_Band], np.ndarray], stack: Stack, filters: np.ndarray, stride: int
) -> list[np.ndarray]:
    """Call ``function`` on each band of windows."""
    size, taps = filters.shape[-1], as_weights(filters)
    planes, weights = _weighted_windows(stack, size)
    depth = _BAND * stride

    def visit(top: int) -> np.ndarray:
        windows = lay_out(planes[:, top : top + depth + size - 1], size, stride=stride)
        counted = np.zeros(windows.length, np.float32)
        grid = counted[: windows.rows * windows.pitch].reshape(windows.rows, windows.pitch)
        grid[:, : windows.columns] = weights[top : top + depth : stride, ::stride]
        return function((windows.flat, windows.offsets, counted, taps, aligned_zeros((len(taps), BLOCK))))

    return thread_map(visit, range(0, len(weights), depth))


@kernel
def _extremes(
    flat: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    taps: np.ndarray,
    block: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    for start in range(0, counted.size, BLOCK):
        filter_block(flat, offsets, start, taps, block)
        for x in range(0, BLOCK, LANES):
            weights = load(counted, start + x)
            for f in range(low.shape[0]):
                response = load(block, f * BLOCK + x)
                least, most = load(low, f * LANES), load(high, f * LANES)
                store(low, f * LANES, where_less(weights, 1e-30, least, minimum(response, least)))
                store(high, f * LANES, where_less(weights, 1e-30, most, maximum(response, most)))


@kernel
def _count(
    flat: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    taps: np.ndarray,
    block: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
) -> None:
    filters, bins = counts.shape
    for start in range(0, counted.size, BLOCK):
        filter_block(flat, offsets, start, taps, block)
        for f in range(filters):
            for x in range(0, BLOCK, LANES):
                position = (load(block, f * BLOCK + x) - low[f]) * scale[f]
                store(slots, f * BLOCK + x, to_ints(minimum(maximum(position, 0.0), bins - 1)))
        # Filters innermost, so that successive additions never wait on one counter.
        for x in range(BLOCK):
            weight = counted[start + x]
            if weight > 0:
                for f in range(filters):
                    counts[f, slots[f, x]] += weight
