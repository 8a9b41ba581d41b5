"""The histograms that transport sweeps match: 32 bins, narrow in the middle and wide in the tails.

A response is coded in 16 bits: the top 5 are its bin and the rest its place inside. With one bit of a
word for each bin, counting is binary addition on whole vectors, with no scattered writes.
"""

from typing import Any

import numpy as np

from synth.jit import kernel
from synth.spectral.responses import BLOCK, filter_block
from synth.spectral.simd import (
    LANES,
    absolute,
    aligned_zeros,
    count_nonzero,
    fma,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_ints,
)

BINS = 32
FRACTION_BITS = 11
MIDDLE = BINS // 2 << FRACTION_BITS
COMPANDING = 1.5
"""The outermost bins are about ``(1 + COMPANDING) ** 2`` times as wide as the middle ones."""
SAMPLED_BLOCKS = 4096
"""The histograms of a larger image come from this many blocks of windows, spread evenly over it."""

_SOFTNESS = COMPANDING / (1 + COMPANDING)
_DIGITS = 8
_BLOCKS_PER_FLUSH = (2**_DIGITS - 1) * LANES // BLOCK


def bin_edges(spans: np.ndarray) -> np.ndarray:
    """The ``BINS + 1`` edges for each (centre, reach) pair along the last axis of ``spans``."""
    even = np.linspace(-1, 1, BINS + 1)
    return spans[..., :1] + spans[..., 1:] * ((1 - _SOFTNESS) * even / (1 - _SOFTNESS * np.abs(even)))


def workspace(filters: int) -> tuple[np.ndarray, np.ndarray]:
    """The ``block`` and ``tally`` that one thread's calls of `count_blocks` work in."""
    return aligned_zeros((filters, BLOCK)), aligned_zeros((filters, _DIGITS, LANES), np.int32)


@kernel
def encode_block(block: np.ndarray, spans: np.ndarray, codes: np.ndarray, at: int) -> None:
    """Write the codes of a (filters, BLOCK) block of responses from flat index ``at``."""
    for f in range(spans.shape[0]):
        centre, knee = spans[f, 0], spans[f, 1] * np.float32((1 - _SOFTNESS) / MIDDLE)
        for x in range(f * BLOCK, (f + 1) * BLOCK, LANES):
            deviation = load(block, x) - centre
            code = deviation / fma(absolute(deviation), _SOFTNESS / MIDDLE, knee) + MIDDLE
            store(codes, at + x, to_ints(minimum(maximum(code, 0.0), 2 * MIDDLE - 1)))


@kernel
def _add(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The sum bits and carry bits of three vectors."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@kernel
def count_blocks(
    flat: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    block: np.ndarray,
    tally: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the responses of the blocks of windows at ``starts`` to (filters, BINS) ``counts``.

    ``codes``, shaped (blocks, filters, BLOCK), keeps each block's codes; with one row it keeps the last.
    """
    filters = weights.shape[0]
    for index in range(starts.size):
        start, at = starts[index], index % codes.shape[0] * filters * BLOCK
        filter_block(flat, offsets, start, weights, block)
        encode_block(block, spans, codes, at)
        for f in range(filters):
            code, digit = at + f * BLOCK, f * _DIGITS * LANES
            ones, first = _add(
                load(tally, digit),
                load(counted, start) << (load(codes, code) >> FRACTION_BITS),
                load(counted, start + LANES) << (load(codes, code + LANES) >> FRACTION_BITS),
            )
            ones, second = _add(
                ones,
                load(counted, start + 2 * LANES) << (load(codes, code + 2 * LANES) >> FRACTION_BITS),
                load(counted, start + 3 * LANES) << (load(codes, code + 3 * LANES) >> FRACTION_BITS),
            )
            twos, carry = _add(load(tally, digit + LANES), first, second)
            store(tally, digit, ones)
            store(tally, digit + LANES, twos)
            for higher in range(digit + 2 * LANES, digit + _DIGITS * LANES, LANES):
                bits = load(tally, higher)
                store(tally, higher, bits ^ carry)
                carry = carry & bits
        if (index + 1) % _BLOCKS_PER_FLUSH and index + 1 < starts.size:
            continue
        for row in range(filters * _DIGITS):
            bits = load(tally, row * LANES)
            if count_nonzero(bits):
                store(tally, row * LANES, splat(0))
                for b in range(BINS):
                    counts[row // _DIGITS, b] += count_nonzero(bits & (1 << b)) << row % _DIGITS


def occupied_blocks(counted: np.ndarray) -> np.ndarray:
    """The starts of the blocks that hold a counted window."""
    return np.flatnonzero(counted.reshape(-1, BLOCK).any(1)) * BLOCK
