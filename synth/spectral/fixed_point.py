"""Filtering in 16-bit whole numbers, which processors multiply two at a time.

A *word* is an int32 that holds two of them. A word of pixels times a word of weights gives two taps at once.
"""

from typing import Any

import numpy as np

from synth.jit import inlined
from synth.spectral.responses import FILTER_STEP
from synth.spectral.simd import add_pair_products, load_wide, splat_wide

LARGEST = 2**15 - 1
_WEIGHT_SUM = 60_000
"""With weights whose sizes add up to no more than this, no response can overflow 32 bits."""


def as_words(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Round two arrays to 16 bits, and join them."""
    halves = np.empty((*low.shape, 2), np.int16)
    halves[..., 0], halves[..., 1] = (np.rint(half).clip(-LARGEST, LARGEST) for half in (low, high))
    return halves.view(np.int32)[..., 0]


def pixel_unit(weights: np.ndarray, spans: np.ndarray) -> float:
    """The value of a pixel's last bit. It leaves room for pixels far beyond any that the bins expect."""
    ranges = (np.abs(spans[..., 0]) + spans[..., 1]) / np.abs(weights).sum(-1).clip(1e-9)
    return 3 * float(ranges.max()) / LARGEST


def in_steps(words: np.ndarray) -> np.ndarray:
    """Reorder (..., rows, words) for `four_sums`, as (..., steps, words, `FILTER_STEP`)."""
    padding = [(0, 0)] * (words.ndim - 2) + [(0, -words.shape[-2] % FILTER_STEP), (0, 0)]
    steps = np.pad(words, padding).reshape(*words.shape[:-2], -1, FILTER_STEP, words.shape[-1])
    return np.ascontiguousarray(steps.swapaxes(-1, -2))


def fixed_filters(
    weights: np.ndarray, spans: np.ndarray, pairs: np.ndarray, unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """Filters as words, and their ``spans`` in the units of the whole-number responses.

    ``weights`` are (groups, filters, taps). ``pairs``, (words, 2), are the taps of each word; -1 for none.
    """
    sizes = np.abs(weights)
    scales = 1 / np.maximum(sizes.sum(-1) / _WEIGHT_SUM, sizes.max(-1) / (LARGEST - 1)).clip(1e-20)[..., None]
    # Rounding the running sum makes the errors of neighbouring taps cancel on a smooth image.
    whole = np.diff(np.rint(np.cumsum(weights * scales, -1)), prepend=np.float32(0))
    whole = np.pad(whole, ((0, 0), (0, 0), (0, 1)))
    words = as_words(whole[..., pairs[:, 0]], whole[..., pairs[:, 1]])
    return in_steps(words), (spans * scales / unit).astype(np.float32)


@inlined
def four_sums(words: np.ndarray, offsets: np.ndarray, start: int, weights: np.ndarray, step: int) -> Any:
    """The responses of one step's four filters to the `WIDE` windows from position ``start``."""
    a = b = c = d = splat_wide(0)
    for word in range(offsets.size):
        pixels = load_wide(words, start + offsets[word])
        a = add_pair_products(pixels, weights[step, word, 0], a)
        b = add_pair_products(pixels, weights[step, word, 1], b)
        c = add_pair_products(pixels, weights[step, word, 2], c)
        d = add_pair_products(pixels, weights[step, word, 3], d)
    return a, b, c, d
