"""Histograms of filter responses, in equal bins, counted without storing the responses."""

import numpy as np
from scipy import ndimage

from synth.jit import kernel
from synth.spectral.responses import BLOCK, as_weights, filter_block, lay_out
from synth.spectral.simd import (
    LANES,
    aligned_zeros,
    load,
    maximum,
    minimum,
    store,
    to_floats,
    to_ints,
    where_less,
)


def whole_windows(usable: np.ndarray, size: int, dilation: int = 1, stride: int = 1) -> np.ndarray:
    """Which windows hold only ``usable`` pixels, shaped like the responses."""
    span = (size - 1) * dilation + 1
    inside = ndimage.minimum_filter(usable, span, mode="constant", origin=-(span // 2))
    return inside[
        : max(0, inside.shape[0] - span + 1) : stride, : max(0, inside.shape[1] - span + 1) : stride
    ]


@kernel
def _extremes(
    flat: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    for start in range(0, counted.size, BLOCK):
        filter_block(flat, offsets, start, weights, block)
        for x in range(0, BLOCK, LANES):
            flags = to_floats(load(counted, start + x))
            for f in range(low.shape[0]):
                response, least, most = (
                    load(block, f * BLOCK + x),
                    load(low, f * LANES),
                    load(high, f * LANES),
                )
                store(low, f * LANES, where_less(flags, 0.5, least, minimum(response, least)))
                store(high, f * LANES, where_less(flags, 0.5, most, maximum(response, most)))


@kernel
def _count(
    flat: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
) -> None:
    filters, bins = counts.shape
    for start in range(0, counted.size, BLOCK):
        filter_block(flat, offsets, start, weights, block)
        for f in range(filters):
            for x in range(0, BLOCK, LANES):
                position = (load(block, f * BLOCK + x) - low[f]) * scale[f]
                store(slots, f * BLOCK + x, to_ints(minimum(maximum(position, 0.0), bins - 1)))
        # Filters innermost, so that successive increments never wait on one counter.
        for x in range(BLOCK):
            if counted[start + x]:
                for f in range(filters):
                    counts[f, slots[f, x]] += 1


def _operands(
    planes: np.ndarray, filters: np.ndarray, usable: np.ndarray | None, dilation: int, stride: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size = filters.shape[-1]
    windows, weights = lay_out(planes, size, dilation, stride), as_weights(filters)
    counted = windows.counted(None if usable is None else whole_windows(usable, size, dilation, stride))
    return windows.flat, windows.offsets, counted, weights, aligned_zeros((len(weights), BLOCK))


def response_ranges(
    planes: np.ndarray,
    filters: np.ndarray,
    usable: np.ndarray | None = None,
    dilation: int = 1,
    stride: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Each filter's least and greatest response over the whole windows of ``usable`` pixels."""
    low, high = (np.full((len(filters), LANES), limit, np.float32) for limit in (np.inf, -np.inf))
    _extremes(*_operands(planes, filters, usable, dilation, stride), low, high)
    return low.min(1), high.max(1)


def count_responses(
    planes: np.ndarray,
    filters: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    bins: int,
    usable: np.ndarray | None = None,
    dilation: int = 1,
    stride: int = 1,
) -> np.ndarray:
    """(filters, bins) counts in equal bins from ``low`` to ``high``; the end bins take what lies beyond."""
    low = np.array(low, np.float32)
    scale = (bins / np.maximum(high - low, 1e-20)).astype(np.float32)
    counts = np.zeros((len(filters), bins), np.int64)
    slots = aligned_zeros((len(filters), BLOCK), np.uint32)
    _count(*_operands(planes, filters, usable, dilation, stride), low, scale, slots, counts)
    return counts


def frequencies(counts: np.ndarray) -> np.ndarray:
    """Counts as shares that sum to 1 along the last axis."""
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1)


def blend(shares: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The histograms whose quantiles are the weighted means of several images' quantiles.

    ``shares`` is (images, filters, bins), ``edges`` (filters, bins + 1), and the ``weights`` sum to 1.
    """
    below = np.pad(np.cumsum(shares, -1), ((0, 0), (0, 0), (1, 0)))
    blended = np.empty(shares.shape[1:])
    for f, row in enumerate(edges):
        # Quantiles jump across empty bins, so take them on both sides of every knot.
        ranks = np.sort((below[:, f].reshape(-1, 1) + np.array([-1e-9, 1e-9])).clip(1e-9, 1 - 1e-9), None)
        quantiles = weights @ [np.interp(ranks, cumulative, row) for cumulative in below[:, f]]
        blended[f] = np.diff(np.interp(row, quantiles, ranks, left=0, right=1))
    return blended
