"""The loops of a transport sweep. Words of pixels, and the gradient, are padded by the windows' radius."""

from typing import Any

import numpy as np

from synth.jit import inlined, kernel
from synth.spectral.fine_bins import BINS, FRACTION_BITS, MIDDLE, encode_block
from synth.spectral.fixed_point import LARGEST, four_sums
from synth.spectral.responses import BLOCK, FILTER_STEP
from synth.spectral.simd import (
    LANES,
    WIDE,
    add_pair_products,
    fma,
    load,
    load_wide,
    lookup,
    splat,
    store,
    to_floats,
    where_less,
)

_FRACTION = 1 << FRACTION_BITS


@kernel
def tabulate_residuals(counts: np.ndarray, shares: np.ndarray, edges: np.ndarray, table: np.ndarray) -> float:
    """Fit a line in each bin to a response less its target, the exemplar's response at the same quantile.

    ``table`` is (filters, 2, BINS): the residual in the middle of each bin, and its rise across the bin.
    Returns the mean squared residual, which is the squared Wasserstein distance between the histograms.
    """
    energy = 0.0
    for f in range(counts.shape[0]):
        windows = 0
        for b in range(BINS):
            windows += counts[f, b]
        last = BINS - 1
        while last > 0 and shares[f, last] <= 0:
            last -= 1
        source, used = 0, 0.0
        for b in range(BINS):
            # Responses that were not counted can land in an empty bin, so treat it as nearly empty.
            mass = max(counts[f, b] / windows, 1e-12)
            done = mean = moment = 0.0
            while done < 1 - 1e-9:
                while source < last and shares[f, source] <= used:
                    source, used = source + 1, 0.0
                share, width = shares[f, source], edges[f, source + 1] - edges[f, source]
                taken = (1 - done) * mass
                if source < last and share - used < taken:
                    taken = share - used
                low, high = min(used / share, 1.0), min((used + taken) / share, 1.0)
                part, target = taken / mass, edges[f, source] + width * (low + high) / 2
                mean += part * target
                moment += part * (target * (done + part / 2 - 0.5) + width * (high - low) * part / 12)
                done += part
                used = share if source < last and high > 1 - 1e-12 else used + taken
            middle = (edges[f, b] + edges[f, b + 1]) / 2 - mean
            rise = edges[f, b + 1] - edges[f, b] - 12 * moment
            table[f, 0, b], table[f, 1, b] = middle, rise
            energy += mass * (middle * middle + rise * rise / 12)
    return energy / counts.shape[0]


@kernel
def fix_residuals(table: np.ndarray, scales: np.ndarray, words: np.ndarray) -> float:
    """Write each filter's ``table``, times its scale, as words. Returns the value of their last bit."""
    largest = 1e-20
    for f, b in np.ndindex(words.shape):
        largest = max(largest, scales[f] * (abs(table[f, 0, b]) + abs(table[f, 1, b])))
    unit = largest / (LARGEST - 2)
    for f, b in np.ndindex(words.shape):
        middle, rise = round(scales[f] * table[f, 0, b] / unit), round(scales[f] * table[f, 1, b] / unit)
        words[f, b] = rise << 16 | middle & 0xFFFF
    return unit


@inlined
def _residuals(table: np.ndarray, f: int, codes: Any) -> Any:
    """The residuals of some codes of filter ``f``, times `_FRACTION`."""
    bins = codes >> FRACTION_BITS
    low, high = lookup(load(table, f * BINS), bins), lookup(load(table, f * BINS + LANES), bins)
    # One half of each word multiplies the bin's middle, and the other its rise.
    factors = ((codes & (_FRACTION - 1)) << 16) + (_FRACTION - (_FRACTION // 2 << 16))
    return add_pair_products(where_less(codes, MIDDLE, low, high), factors, splat(_FRACTION // 2))


@inlined
def _accumulate(gradient: np.ndarray, at: int, sums: Any, flags: Any) -> None:
    store(gradient, at, fma(to_floats(sums), flags, load_wide(gradient, at)))


@kernel
def add_gradient(
    words: np.ndarray,
    offsets: np.ndarray,
    counted: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    table: np.ndarray,
    codes: np.ndarray,
    spare: int,
    residuals: np.ndarray,
    transposed: np.ndarray,
    places: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add ``weight * residual`` to every pixel of the counted windows in the blocks at ``starts``.

    ``slots`` gives each block's row in ``codes``, or -1 to have its codes computed now, in row ``spare``.
    ``residuals`` is room for a block's words, each of two filters. ``transposed`` are the words of weights
    that carry them back to the taps, and ``places`` the offsets of those taps in the ``gradient``.
    """
    filters = len(spans)
    rows = np.arange(filters // 2) * BLOCK
    for index in range(starts.size):
        start, at = starts[index], slots[index] * filters * BLOCK
        if at < 0:
            at = spare * filters * BLOCK
            encode_block(words, offsets, start, weights, spans, codes, at)
        for pair in range(filters // 2):
            for x in range(0, BLOCK, LANES):
                first = _residuals(table, 2 * pair, load(codes, at + 2 * pair * BLOCK + x))
                second = _residuals(table, 2 * pair + 1, load(codes, at + (2 * pair + 1) * BLOCK + x))
                both = (first >> FRACTION_BITS) & 0xFFFF | (second >> FRACTION_BITS) << 16
                store(residuals, pair * BLOCK + x, both)
        for step in range(len(transposed)):
            tap = step * FILTER_STEP
            for x in range(0, BLOCK, WIDE):
                a, b, c, d = four_sums(residuals, rows, x, transposed, step)
                flags = to_floats(load_wide(counted, start + x))
                _accumulate(gradient, start + x + places[tap], a, flags)
                _accumulate(gradient, start + x + places[tap + 1], b, flags)
                _accumulate(gradient, start + x + places[tap + 2], c, flags)
                _accumulate(gradient, start + x + places[tap + 3], d, flags)


@kernel
def advance(
    planes: np.ndarray,
    velocity: np.ndarray,
    free: np.ndarray,
    gradient: np.ndarray,
    parts: np.ndarray,
    gains: np.ndarray,
    momentum: float,
    top: int,
    bottom: int,
) -> None:
    """Move rows ``top`` to ``bottom`` down the gradient, with Nesterov's momentum, and clear the gradient.

    ``parts[y]`` lists the rows of ``gradient`` that add up to that of the picture's row ``y``, then -1.
    """
    width, pitch = planes.shape[2], gradient.shape[2]
    pad, keep = (pitch - width) // 2, np.float32(momentum)
    for c in range(len(velocity)):
        for y in range(top, bottom):
            padded = gradient[c, parts[y, 0]]
            for part in parts[y, 1:]:
                if part >= 0:
                    other = gradient[c, part]
                    for x in range(pitch):
                        padded[x] += other[x]
                        other[x] = 0
            slopes, pixels, speeds, movable = padded[pad:], planes[c, y], velocity[c, y], free[y]
            for x in range(pad):
                slopes[(x - pad) % width] += padded[x]
                slopes[x % width] += slopes[width + x]
            gain = gains[c]
            for x in range(width):
                move = -gain * slopes[x] * np.float32(movable[x])
                speeds[x] = keep * (speeds[x] + move)
                pixels[x] += speeds[x] + move
            padded[:] = 0


@kernel
def pack_rows(planes: np.ndarray, unit: float, words: np.ndarray, top: int, bottom: int) -> None:
    """Write each pixel of some rows, with the next, as a word: in its place and in the torus's padding."""
    height, width = planes.shape[1:]
    pad, scale, limit = (words.shape[1] - height) // 2, np.float32(1 / unit), np.float32(LARGEST)
    whole = np.zeros(words.shape[2] + 1, np.int32)
    middle, following = whole[pad:], whole[1:]
    for c in range(len(planes)):
        for y in range(top, bottom):
            pixels = planes[c, y]
            for x in range(width):
                middle[x] = np.int32(np.rint(min(max(pixels[x] * scale, -limit), limit)))
            for x in range(pad):
                whole[x], middle[width + x] = middle[(x - pad) % width], middle[x % width]
            for row in range((y + pad) % height, words.shape[1], height):
                packed = words[c, row]
                for x in range(len(packed)):
                    packed[x] = following[x] << 16 | whole[x] & 0xFFFF
