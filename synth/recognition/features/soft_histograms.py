"""Histograms of contrast-normalized responses with interpolated bins, in one pass that stays in cache.

`spectral.histograms.measure` cannot serve here: its bins are equal and hard, and it counts each filter alone,
whereas a response is divided here by those of all the filters at its window.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synth.jit import kernel
from synth.spectral.responses import BLOCK, as_weights, filter_block, lay_out
from synth.spectral.simd import (
    LANES,
    WIDE,
    aligned_zeros,
    fma,
    load,
    load_wide,
    maximum,
    splat,
    splat_wide,
    sqrt,
    store,
    total,
    where_less,
)

_BELOW_ALL_BINS = -1e30


class Layer(NamedTuple):
    """Filters, and the bins of their responses.

    Attributes
    ----------
    filters : ndarray
        Shaped (filters, channels, size, size).
    normalized : int
        The responses of this many first filters are divided by their RMS, the window's contrast.
    centres : ndarray
        From `bin_centres`, a row for each filter. Further rows are for histograms of the contrast itself.
    """

    filters: np.ndarray
    normalized: int
    centres: np.ndarray


def bin_centres(rows: ArrayLike) -> np.ndarray:
    """Round rising rows of centres to four significant bits, so that float32 adds them up exactly."""
    fractions, exponents = np.frexp(np.asarray(rows, np.float64))
    return np.ldexp(np.round(16 * fractions) / 16, exponents).astype(np.float32)


def soft_histograms(
    planes: np.ndarray,
    layer: Layer,
    softness: np.ndarray,
    *,
    masks: np.ndarray | None = None,
    strips: int = 1,
    dilation: int = 1,
    stride: int = 1,
) -> np.ndarray:
    """Count the responses of whole windows, sharing each between the two nearest bins.

    Parameters
    ----------
    planes : ndarray
        A batch of images of one size, shaped (channels, images, height, width).
    layer : Layer
        What to count.
    softness : ndarray
        For each image, what is added to the contrast before dividing, so that flat parts stay flat.
    masks : ndarray, optional
        The windows that count, shaped (images, rows, columns).
    strips : int
        Count this many horizontal strips of each image apart.
    dilation, stride : int
        The distances between taps and between windows. A batch's height must be a multiple of `stride`.

    Returns
    -------
    ndarray
        Float32 counts shaped (images, strips, histograms, bins).
    """
    channels, images, height, width = planes.shape
    size = layer.filters.shape[-1]
    # The batch is filtered as one tall image, without the windows that straddle two.
    windows = lay_out(planes.reshape(channels, -1, width), size, dilation, stride)
    rows, depth = (height - (size - 1) * dilation - 1) // stride + 1, -(-height // stride)
    counted = np.zeros(images * depth * windows.pitch + BLOCK, np.uint8)
    grid = counted[:-BLOCK].reshape(images, depth, windows.pitch)
    grid[:, :rows, : windows.columns] = 1 if masks is None else masks
    cuts = np.arange(images)[:, None] * depth + (np.arange(strips + 1) * rows + strips // 2) // strips
    histograms, bins = layer.centres.shape
    weights = as_weights(layer.filters)
    counts = np.empty((images, strips, histograms, bins), np.float32)
    _count(
        windows.flat,
        windows.offsets,
        counted,
        cuts * windows.pitch,
        weights,
        layer.normalized,
        len(layer.filters),
        np.array(softness, np.float32),
        layer.centres,
        aligned_zeros((max(len(weights), histograms) + 2, BLOCK)),
        aligned_zeros((histograms, bins - 1, LANES)),
        counts,
    )
    return counts


@kernel
def _sum_above(a: Any, b: Any, c: Any, d: Any, floor: float) -> Any:
    return (maximum(a, floor) + maximum(b, floor)) + (maximum(c, floor) + maximum(d, floor))


@kernel
def _count(
    flat: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    cuts: np.ndarray,
    weights: np.ndarray,
    normalized: int,
    filters: int,
    softness: np.ndarray,
    centres: np.ndarray,
    block: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count by vector sums alone, since adding to the bin of each response in turn cannot be vectorized.

    For neighbouring centres a and b, ``(max(z, b) - max(z, a)) / (b - a)`` falls from 1 at z = a to 0 at
    z = b. That is the share of a response z that belongs to the bins up to a. Its sum over the windows is a
    cumulative count, and differences of those are the histogram. A window that does not count is given a
    response below all bins, which adds exactly 1 to each cumulative count, and is taken off at the end.

    The last two rows of `block` hold what each window's responses are multiplied by, and what is then added.
    """
    images, strips, histograms, bins = counts.shape
    gains, floors = block.size - 2 * BLOCK, block.size - BLOCK
    for image in range(images):
        for strip in range(strips):
            stop, windows, visited = cuts[image, strip + 1], 0.0, 0
            for at in range(0, sums.size, LANES):
                store(sums, at, splat(0.0))
            for start in range(cuts[image, strip], stop, BLOCK):
                for x in range(BLOCK):
                    block[-1, x] = counted[start + x] * (start + x < stop)
                found = 0.0
                for x in range(0, BLOCK, LANES):
                    found += total(load(block, floors + x))
                if found == 0:
                    continue
                windows += found
                visited += BLOCK
                filter_block(flat, offsets, start, weights, block)

                for x in range(0, BLOCK, WIDE):
                    power = splat_wide(0.0)
                    for row in range(normalized):
                        response = load_wide(block, row * BLOCK + x)
                        power = fma(response, response, power)
                    contrast = sqrt(power / normalized)
                    for row in range(filters, histograms):
                        store(block, row * BLOCK + x, contrast)
                    store(block, gains + x, 1.0 / (contrast + softness[image]))
                    store(
                        block, floors + x, where_less(load_wide(block, floors + x), 0.5, _BELOW_ALL_BINS, 0.0)
                    )

                for row in range(histograms):
                    if row == normalized:
                        for x in range(0, BLOCK, LANES):
                            store(block, gains + x, splat(1.0))
                    at = row * BLOCK
                    a = fma(load(block, at), load(block, gains), load(block, floors))
                    b = fma(load(block, at + 16), load(block, gains + 16), load(block, floors + 16))
                    c = fma(load(block, at + 32), load(block, gains + 32), load(block, floors + 32))
                    d = fma(load(block, at + 48), load(block, gains + 48), load(block, floors + 48))
                    lower = _sum_above(a, b, c, d, centres[row, 0])
                    for k in range(bins - 1):
                        upper = _sum_above(a, b, c, d, centres[row, k + 1])
                        at = (row * (bins - 1) + k) * LANES
                        store(sums, at, load(sums, at) + (upper - lower))
                        lower = upper

            for row in range(histograms):
                below = 0.0
                for k in range(bins - 1):
                    ramp = total(load(sums, (row * (bins - 1) + k) * LANES))
                    up_to = ramp / (centres[row, k + 1] - centres[row, k]) - (visited - windows)
                    counts[image, strip, row, k] = max(up_to - below, 0.0)
                    below = up_to
                counts[image, strip, row, bins - 1] = max(windows - below, 0.0)
