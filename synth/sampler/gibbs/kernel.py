"""The inner loops of the exact sweep.

A pixel lies in one window per tap of each filter. Every candidate value puts those responses in other
bins, and a scalar loop spends its time incrementing counters. Here the counters are bit-sliced instead.
A lane holds a filter, a bit of the lane holds a bin, and vector ``d`` holds binary digit ``d`` of all
512 counters. A response's bin is ``1 << bin``, counting is a tree of full adders, and a distance is a
few population counts, so 32 bins cost no more than two.

The counters hold each bin's *surplus*, its count less its target, in two's complement. A *word* is the
counters of 16 filters and up to 32 bins; finer histograms take several words, which overlap by two bins
so that responses outside a word can be clamped into a bit that the distance ignores.
"""

from typing import Any, NamedTuple

import numpy as np

from synth.jit import inlined, kernel
from synth.spectral.simd import (
    LANES,
    add_bits,
    count_bits,
    count_nonzero,
    fma,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    to_floats,
    to_ints,
    total,
)

BITS = 32
DIGITS = 16
WORD = DIGITS * LANES
WORD_STEP = BITS - 2
"""Bins from the start of one word to the start of the next."""
MAX_SURPLUS = 12_000
"""What a counter may start with, leaving room for all the windows of a tile."""
IGNORED = -1e30
"""The position of a window that does not count: no move takes it out of its bin, so it cancels."""


class Layout(NamedTuple):
    """Filters, bins and grid as the kernel reads them; the same for all tiles of a sweep."""

    weights: np.ndarray
    """(directions, groups, taps, LANES): the bins that a response moves for one step along a direction."""
    taps: np.ndarray
    """(groups,): the taps in use, one more than a multiple of eight."""
    tap_rows: np.ndarray
    tap_columns: np.ndarray
    """(taps,): where each window lies around the pixel, from 0 to twice the radius."""
    words: np.ndarray
    """(bins,): the word that holds each bin."""
    masks: np.ndarray
    """(words,): the bits of each word that the distance reads."""
    directions: np.ndarray
    """(directions, channels): the steps that each channel takes in a move of one."""
    strides: np.ndarray
    """(directions,): the most steps between neighbouring candidates."""
    low: np.ndarray
    step: np.ndarray
    tops: np.ndarray
    """(channels,): the grid's least value, its step, and how many steps it has."""
    bins: int
    mark: int
    """What a response in bin 0 adds to a word: 1, or all ones in a cumulative histogram."""
    squared: bool
    candidates: int
    temperature: float


class Workspace(NamedTuple):
    """One tile's state."""

    planes: np.ndarray
    free: np.ndarray
    """The whole image, and which of its pixels may change."""
    box: tuple[int, int, int, int]
    """The tile's top, left, height and width."""
    positions: np.ndarray
    """(groups, rows, columns, LANES): each response, in bins from the low end of its histogram."""
    slab: int
    """The size of one group's positions."""
    row_starts: np.ndarray
    column_starts: np.ndarray
    """Flat offsets into a group's positions; they repeat where the tile wraps onto itself."""
    counters: np.ndarray
    """(candidates + 2, groups, words, DIGITS, LANES): the surplus as it is, without the pixel,
    and with each candidate."""
    scratch: np.ndarray
    offsets: np.ndarray
    energies: np.ndarray


@kernel
def place(
    responses: np.ndarray,
    counted: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    first: int,
    positions: np.ndarray,
) -> None:
    """Copy (filters, rows, columns) responses into the lanes of ``positions`` from lane ``first`` on."""
    filters, rows, columns = responses.shape
    for y in range(rows):
        for f in range(filters):
            group, lane = (first + f) // LANES, (first + f) % LANES
            least, factor = low[first + f], scale[first + f]
            for x in range(columns):
                position = (responses[f, y, x] - least) * factor
                positions[group, y, x, lane] = position if counted[y, x] else np.float32(IGNORED)


@kernel
def load_share(layout: Layout, running: np.ndarray, start: float, stop: float, counters: np.ndarray) -> None:
    """Fill the counters with the part from ``start`` to ``stop`` of a (filters, bins) cumulative surplus."""
    for f in range(running.shape[0]):
        below = 0
        for b in range(layout.bins):
            # Rounding running sums makes the shares add up, over the tiles and over the bins.
            share = int(np.rint(running[f, b] * stop) - np.rint(running[f, b] * start))
            value = min(max(share - below, -MAX_SURPLUS), MAX_SURPLUS)
            below = share if layout.mark == 1 else 0
            word = layout.words[b]
            for digit in range(DIGITS):
                counters[0, f // LANES, word, digit, f % LANES] |= ((value >> digit) & 1) << (
                    b - word * WORD_STEP
                )


@kernel
def add_surplus(layout: Layout, counters: np.ndarray, sign: int, running: np.ndarray) -> None:
    """Add ``sign`` times the counters to a (filters, bins) cumulative surplus."""
    for f in range(running.shape[0]):
        below = 0
        for b in range(layout.bins):
            word, bits = layout.words[b], 0
            for digit in range(DIGITS):
                bits |= (
                    (counters[0, f // LANES, word, digit, f % LANES] >> (b - word * WORD_STEP)) & 1
                ) << digit
            value = below + bits - 2 * (bits & (1 << (DIGITS - 1)))
            below = value if layout.mark == 1 else 0
            running[f, b] += sign * value


@inlined
def _mark(windows: tuple, tap: int) -> Any:
    """The bits that one window adds to a word."""
    positions, slab, offsets, weights, first, move, least, most, mark = windows
    position = fma(load(weights, first + tap * LANES), move, load(positions, slab + offsets[np.uint64(tap)]))
    return mark << to_ints(minimum(maximum(position, least), most) - least)


@inlined
def _add_windows(
    windows: tuple, taps: int, sign: int, counters: np.ndarray, source: int, result: int
) -> None:
    """Add to a word (``sign`` 0) or take from it (-1) the bins of a pixel's windows after a move."""
    tap = min(0, taps)  # Not a literal, for which Numba would compile `_mark` again.
    ones, zero, signs = _mark(windows, tap), splat(0), splat(sign)
    tap += 1
    while True:
        # Up to 25 taps are counted in five registers before they go into the counters.
        twos = fours = eights = sixteens = zero
        stop = min(taps, tap + 24)
        while tap < stop:
            overflow = zero
            for _ in range(2):
                ones, left = add_bits(ones, _mark(windows, tap), _mark(windows, tap + 1))
                ones, right = add_bits(ones, _mark(windows, tap + 2), _mark(windows, tap + 3))
                twos, carry = add_bits(twos, left, right)
                overflow |= fours & carry
                fours ^= carry
                tap += 4
            sixteens |= eights & overflow
            eights ^= overflow
        carry = signs
        for digit in range(DIGITS):
            bits, carry = add_bits(load(counters, source + digit * LANES), ones ^ signs, carry)
            store(counters, result + digit * LANES, bits)
            ones, twos, fours, eights, sixteens = twos, fours, eights, sixteens, zero
        if tap >= taps:
            return
        source = result


@inlined
def _absolute_sums(counters: np.ndarray, at: int, mask: int) -> Any:
    """Each filter's sum of absolute surpluses."""
    negative, sums = load(counters, at + (DIGITS - 1) * LANES), splat(0)
    for digit in range(DIGITS - 1):
        sums += count_bits((load(counters, at + digit * LANES) ^ negative) & mask) << digit
    return to_floats(sums + count_bits(negative & mask))


@inlined
def _square_sums(counters: np.ndarray, at: int, mask: int, scratch: np.ndarray) -> Any:
    """Each filter's sum of squared surpluses, by long multiplication of their magnitudes."""
    carry = negative = load(counters, at + (DIGITS - 1) * LANES)
    sums = splat(0.0)
    for digit in range(DIGITS - 1):
        bits, carry = add_bits(load(counters, at + digit * LANES) ^ negative, carry, splat(0))
        bits &= mask
        store(scratch, digit * LANES, bits)
        if count_nonzero(bits):
            products = count_bits(bits) << digit
            for lower in range(digit):
                products += count_bits(bits & load(scratch, lower * LANES)) << (lower + 1)
            sums = fma(to_floats(products), 1 << digit, sums)
    return sums


@inlined
def _weigh(layout: Layout, work: Workspace, direction: int, candidates: tuple, known: bool) -> None:
    """Work out each candidate's counters and energy, but not the present one's if its energy is ``known``."""
    lowest, highest, present, stride = candidates
    counters, groups, words = work.counters, layout.taps.size, layout.masks.size
    slot, mark = groups * words * WORD, splat(layout.mark)
    for group in range(groups):
        slab, first = (
            group * work.slab,
            (direction * groups + group) * work.offsets.size * LANES,
        )
        # An extra first turn takes the pixel's windows out of the histograms, once for all candidates.
        for turn in range(lowest - 1, highest + 1):
            if known and turn == present:
                continue
            removing = turn < lowest
            source, result = (0, slot) if removing else (slot, (turn + 2) * slot)
            move, sums = splat(np.float32(0 if removing else (turn - present) * stride)), splat(0.0)
            for word in range(words):
                at, least = (group * words + word) * WORD, splat(np.float32(word * WORD_STEP))
                most = minimum(least + (BITS - 1), layout.bins - 1)
                windows = work.positions, slab, work.offsets, layout.weights, first, move, least, most, mark
                _add_windows(windows, layout.taps[group], -removing, counters, source + at, result + at)
                if removing:
                    continue
                if layout.squared:
                    sums += _square_sums(counters, result + at, layout.masks[word], work.scratch)
                else:
                    sums += _absolute_sums(counters, result + at, layout.masks[word])
            if not removing:
                so_far = work.energies[np.uint64(turn)] if group else 0.0
                work.energies[np.uint64(turn)] = so_far + total(sqrt(sums) if layout.squared else sums)


@inlined
def _heat_bath(energies: np.ndarray, candidates: tuple, temperature: float, uniform: float) -> int:
    """Draw a candidate. The second half of ``energies`` is room for the running sum of their weights."""
    lowest, highest, chosen, _ = candidates
    for candidate in range(lowest, highest + 1):
        if energies[candidate] < energies[chosen]:
            chosen = candidate
    if temperature > 0:
        best, mass, half = energies[chosen], 0.0, energies.size // 2
        for candidate in range(lowest, highest + 1):
            mass += np.exp((best - energies[candidate]) / temperature)
            energies[half + candidate] = mass
        chosen = lowest
        while energies[half + chosen] <= uniform * mass:
            chosen += 1
    return chosen


@inlined
def _accept(layout: Layout, work: Workspace, direction: int, candidate: int, move: int) -> None:
    """Move the responses, and make a candidate's counters the present ones."""
    positions, counters, groups = work.positions, work.counters, layout.taps.size
    for group in range(groups):
        slab, first = (
            group * work.slab,
            (direction * groups + group) * work.offsets.size * LANES,
        )
        for tap in range(layout.taps[group]):
            at = slab + work.offsets[tap]
            store(positions, at, fma(load(layout.weights, first + tap * LANES), move, load(positions, at)))
    slot = groups * layout.masks.size * WORD
    for at in range(0, slot, LANES):
        store(counters, at, load(counters, (candidate + 2) * slot + at))


@inlined
def _step_of(layout: Layout, value: float, channel: int) -> int:
    return min(max(int((value - layout.low[channel]) / layout.step[channel] + 0.5), 0), layout.tops[channel])


@kernel
def visit_pixels(layout: Layout, work: Workspace, order: np.ndarray, enough: float, seed: Any) -> bool:
    """Redraw a tile's free pixels until the energy is at most ``enough``, and say whether it is.

    ``order`` lists (y, x) pairs that cover the tile, and is entered at a random place. The seed is a uint64.
    """
    planes, directions, count = work.planes, layout.directions, layout.candidates
    top, left, height, width = work.box
    energy, entry = np.inf, np.int64(seed % np.uint64(len(order)))
    for visit in range(-entry, len(order) - entry):
        y, x = order[visit, 0], order[visit, 1]
        if y >= height or x >= width or not work.free[top + y, left + x]:
            continue
        for tap in range(work.offsets.size):
            row, column = np.uint64(y + layout.tap_rows[tap]), np.uint64(x + layout.tap_columns[tap])
            work.offsets[tap] = work.row_starts[row] + work.column_starts[column]
        for direction in range(len(directions)):
            down = up = 1 << 30
            for channel in range(layout.tops.size):
                if directions[direction, channel]:
                    step = _step_of(layout, planes[channel, top + y, left + x], channel)
                    step = step if directions[direction, channel] > 0 else layout.tops[channel] - step
                    down, up = min(down, step), min(up, layout.tops[channel] - step)

            seed += np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
            mixed = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            random: Any = np.int64(mixed ^ (mixed >> np.uint64(31)))

            # The present value takes a random place among evenly spaced candidates, so each of them
            # would have been offered the same set, as a Gibbs step requires.
            stride = 1 + ((random & 0xFFFF) * layout.strides[direction] >> 16)
            present = ((random >> 16) & 0xFFFF) * count >> 16
            if down + up < count:
                stride, present = 1, down
            lowest, highest = 0, count - 1
            if min(down, up) < count * stride:
                lowest, highest = max(lowest, present - down // stride), min(highest, present + up // stride)
            if lowest == highest:
                continue

            candidates = lowest, highest, present, stride
            work.energies[present] = energy
            _weigh(layout, work, direction, candidates, energy < np.inf)
            uniform = ((random >> 32) & 0xFFFFFFFF) / 2.0**32
            chosen = _heat_bath(work.energies, candidates, layout.temperature, uniform)
            energy = work.energies[chosen]
            if chosen != present:
                move = (chosen - present) * stride
                _accept(layout, work, direction, chosen, move)
                for channel in range(layout.tops.size):
                    if directions[direction, channel]:
                        step = _step_of(layout, planes[channel, top + y, left + x], channel)
                        step += move * directions[direction, channel]
                        planes[channel, top + y, left + x] = layout.low[channel] + step * layout.step[channel]
            if energy <= enough:
                return True
    return False
