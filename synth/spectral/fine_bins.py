"""The histograms that transport sweeps match: 32 bins, narrow in the middle and wide in the tails.

A response is coded in 16 bits: the top 5 are its bin and the rest its place inside. With one bit of a
word for each bin, counting is binary addition on whole vectors, with no scattered writes.
"""

from typing import Any

import numpy as np

from synth.jit import inlined, kernel
from synth.spectral.fixed_point import as_words, fixed_filters, four_sums, pixel_unit
from synth.spectral.responses import BLOCK, FILTER_STEP
from synth.spectral.simd import (
    LANES,
    WIDE,
    absolute,
    aligned_zeros,
    count_nonzero,
    fma,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_floats,
    to_ints,
)

BINS = 32
FRACTION_BITS = 11
MIDDLE = BINS // 2 << FRACTION_BITS
COMPANDING = 1.5
"""The outermost bins are about ``(1 + COMPANDING) ** 2`` times as wide as the middle ones."""

_SOFTNESS = COMPANDING / (1 + COMPANDING)
FARTHEST = BINS / 2 / _SOFTNESS
"""No response lies this many bins from the centre, even if the bins went on."""
_DIGITS = 8
_BLOCKS_PER_FLUSH = (2**_DIGITS - 1) * LANES // BLOCK


def bin_edges(spans: np.ndarray) -> np.ndarray:
    """The ``BINS + 1`` edges for each (centre, reach) pair along the last axis of ``spans``."""
    return responses_at(spans, np.arange(BINS + 1))


def responses_at(spans: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The responses at ``places`` counted in bins, so that 2.5 is about the middle of the third bin."""
    even = places / (BINS / 2) - 1
    return spans[..., :1] + spans[..., 1:] * ((1 - _SOFTNESS) * even / (1 - _SOFTNESS * np.abs(even)))


@inlined
def _code(responses: Any, spans: np.ndarray, f: int) -> Any:
    deviation = to_floats(responses) - spans[f, 0]
    knee = spans[f, 1] * np.float32((1 - _SOFTNESS) / MIDDLE)
    code = deviation / fma(absolute(deviation), _SOFTNESS / MIDDLE, knee) + MIDDLE
    return to_ints(minimum(maximum(code, 0.0), 2 * MIDDLE - 1))


@inlined
def encode_block(
    words: np.ndarray,
    offsets: np.ndarray,
    start: int,
    weights: np.ndarray,
    spans: np.ndarray,
    codes: np.ndarray,
    at: int,
) -> None:
    """Filter the `BLOCK` windows from ``start``, and write (filters, BLOCK) codes from index ``at``."""
    for step in range(len(weights)):
        f = step * FILTER_STEP
        for x in range(0, BLOCK, WIDE):
            a, b, c, d = four_sums(words, offsets, start + x, weights, step)
            store(codes, at + f * BLOCK + x, _code(a, spans, f))
            store(codes, at + (f + 1) * BLOCK + x, _code(b, spans, f + 1))
            store(codes, at + (f + 2) * BLOCK + x, _code(c, spans, f + 2))
            store(codes, at + (f + 3) * BLOCK + x, _code(d, spans, f + 3))


def new_tally(filters: int) -> np.ndarray:
    """The binary digits in which one thread's calls of `count_blocks` add up."""
    return aligned_zeros((filters, _DIGITS, LANES), np.int32)


@inlined
def _add(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The sum bits and carry bits of three vectors."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@kernel
def count_blocks(
    words: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    tally: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the responses of the blocks of windows at ``starts`` to (filters, BINS) ``counts``.

    ``codes``, shaped (blocks, filters, BLOCK), keeps each block's codes; with one row it keeps the last.
    """
    filters = len(spans)
    for index in range(starts.size):
        start, at = starts[index], index % codes.shape[0] * filters * BLOCK
        encode_block(words, offsets, start, weights, spans, codes, at)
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


@kernel
def _add_places(codes: np.ndarray, count: int, sums: np.ndarray) -> None:
    """Add the places of the first ``count`` windows' responses inside their bins to (filters, BINS) sums."""
    for window in range(count):
        for f, code in enumerate(codes[window // BLOCK, :, window % BLOCK]):
            sums[f, np.uint64(code >> FRACTION_BITS)] += code & 2**FRACTION_BITS - 1


def _place_outliers(
    windows: np.ndarray, weights: np.ndarray, spans: np.ndarray, counts: np.ndarray, places: np.ndarray
) -> None:
    """Work out the places in the end bins again, since codes stop at the reach and responses do not."""
    for end, sign in ((0, -1), (BINS - 1, 1)):
        held = counts[..., end] > 0
        deviations = sign * (weights[held] @ windows - spans[held][:, :1]) / spans[held][:, 1:]
        rows = zip(deviations, counts[held, end], strict=True)
        means = np.array([np.partition(row, -count)[-count:].mean() for row, count in rows])
        places[held, end] = BINS / 2 * (1 + sign * means / (1 - _SOFTNESS + _SOFTNESS * means)) - end


def count_windows(
    windows: np.ndarray, weights: np.ndarray, spans: np.ndarray, places: np.ndarray | None = None
) -> np.ndarray:
    """The (groups, filters, BINS) counts of (groups, filters, taps) ``weights`` on (taps, count) windows.

    ``places``, of that shape too, gets the mean place of the responses inside each bin, from 0 to 1.
    The end bins take all that lies beyond them, so their places may too.
    """
    (taps, count), (groups, filters, _) = windows.shape, weights.shape
    pairs = np.append(np.arange(taps), [-1] * (taps % 2)).astype(int).reshape(-1, 2)
    unit = pixel_unit(weights, spans)
    whole_weights, whole_spans = fixed_filters(weights, spans, pairs, unit)
    # A block's words lie together, so that they stay in the cache while every filter passes over them.
    blocks = np.pad(windows / np.float32(unit), ((0, 0), (0, -count % BLOCK))).reshape(taps, -1, BLOCK)
    words = np.ascontiguousarray(as_words(blocks[pairs[:, 0]], blocks[pairs[:, 1]]).swapaxes(0, 1))
    counted = np.zeros(words.shape, np.uint8)
    counted[:, 0] = np.arange(len(words) * BLOCK).reshape(-1, BLOCK) < count
    layout = (
        words.ravel(),
        np.arange(len(pairs)) * BLOCK,
        counted.ravel(),
        np.arange(len(words)) * words[0].size,
    )
    counts, sums = np.zeros((2, groups, filters, BINS), np.int64)
    codes = np.empty((1 if places is None else len(words), filters, BLOCK), np.uint16)
    tally = new_tally(filters)
    for group in range(groups):
        count_blocks(*layout, whole_weights[group], whole_spans[group], tally, codes, counts[group])
        if places is not None:
            _add_places(codes, count, sums[group])
    if places is not None:
        places[:] = (sums / np.maximum(counts, 1) + 0.5) / 2**FRACTION_BITS
        _place_outliers(windows, weights, spans, counts, places)
    return counts
