"""The loops of the Gibbs chain, on 16-bit whole numbers and `LANES` filters at a time.

A response is the sum over its window of ``weight * pixel / 32768``, rounded. Nothing else is rounded, so
what the visits add up is exactly what a recount gives.

Histograms are kept as a *tally* at each bin's lower edge, so a bin holds its own tally less the next one's.
A hard tally counts the responses at or above the edge. A soft one adds up how far above it they are.
"""

from typing import Any, NamedTuple

import numpy as np

from synth.jit import inlined, kernel
from synth.spectral.simd import (
    LANES,
    ROWS,
    absolute,
    fma,
    in_rows,
    load,
    load_short_rows,
    load_shorts,
    maximum,
    multiply_fraction,
    splat,
    sqrt,
    store,
    store_shorts,
    to_floats,
    total,
    where_less,
)

CUMULATIVE, L1, L2 = range(3)


class Energy(NamedTuple):
    """A level's energy as the kernels take it. Filters come in blocks of `LANES`, and bins in `ROWS`.

    Attributes
    ----------
    distance
        `CUMULATIVE`, which has soft tallies, or `L1` or `L2`, which have hard ones.
    taps
        (taps, 3): each one's plane, and how far down and across from the window's centre it lies.
    weights, lengths
        Int16 (blocks, taps, LANES), and how many of the first taps each block uses, which never falls.
    edges
        Int16 (blocks, bins, LANES): each bin's lower edge. The first lies below every response.
    targets, prices
        Like ``edges``: what each bin should hold, and by how much its error is multiplied.
    """

    distance: int
    taps: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray
    edges: np.ndarray
    targets: np.ndarray
    prices: np.ndarray


@inlined
def _wrapped(index: int, size: int) -> int:
    return index + size if index < 0 else index - size if index >= size else index


@kernel
def recount(
    energy: Energy,
    pixels: np.ndarray,
    counted: np.ndarray,
    responses: np.ndarray,
    tallies: np.ndarray,
    y: int,
) -> None:
    """Filter the counted windows of row ``y`` into ``responses``, and add them to ``tallies``."""
    taps, weights, edges = energy.taps, energy.weights, energy.edges
    (blocks, bins, _), (height, width) = edges.shape, counted.shape
    window, row = np.empty(len(taps), np.int16), np.zeros(edges.shape, np.int32)
    for number, x in enumerate(np.flatnonzero(counted[y])):
        for tap in range(len(taps)):
            down, across = _wrapped(y + taps[tap, 1], height), _wrapped(x + taps[tap, 2], width)
            window[tap] = pixels[taps[tap, 0], down, across]
        for block in range(blocks):
            at = ((y * width + x) * blocks + block) * LANES
            sums = load_shorts(responses, at) * 0
            for tap in range(energy.lengths[block]):
                weight = load_shorts(weights, (block * len(taps) + tap) * LANES)
                sums += multiply_fraction(weight, window[tap])
            store_shorts(responses, at, sums)
            response = load(responses, at)
            for edge in range(block * bins * LANES, (block + 1) * bins * LANES, LANES):
                above = response - load(edges, edge)
                tally = maximum(above, 0) if energy.distance == CUMULATIVE else where_less(above, 0, 0, 1)
                store(row, edge, load(row, edge) + tally)
        if number % 2**14 == 0:  # Before 32 bits can overflow.
            tallies += row
            row[:] = 0
    tallies += row


@inlined
def _response_after(response: Any, weight: Any, old: int, new: int) -> Any:
    return response + multiply_fraction(weight, new) - multiply_fraction(weight, old)


@inlined
def _tally_move(
    energy: Energy, responses: np.ndarray, touched: np.ndarray, old: int, new: int, changes: np.ndarray
) -> None:
    """Write how each tally would change if a pixel went from ``old`` to ``new``.

    ``touched`` has a row for each window that holds the pixel: where its responses and the pixel's weights
    begin. ``changes`` is (blocks, bins + 1, LANES), and its last tally stays 0.
    """
    weights, edges = energy.weights, energy.edges
    (blocks, bins, _), count = edges.shape, 0
    for block in range(blocks):
        own = block * weights.shape[1] * LANES
        # The outer taps, which this block's filters do not use, come last.
        while count < len(touched) and touched[count, 1] < energy.lengths[block] * LANES:
            count += 1
        for first in range(0, bins, ROWS):
            lows = load_short_rows(edges, (block * bins + first) * LANES)
            change = lows * 0
            for index in range(count):
                before = load_shorts(responses, touched[index, 0] + block * LANES)
                after = _response_after(before, load_shorts(weights, own + touched[index, 1]), old, new)
                # One row for each edge, so that a response meets `ROWS` of them at once.
                was, now = in_rows(before), in_rows(after)
                if energy.distance == CUMULATIVE:
                    change += maximum(now, lows) - maximum(was, lows)
                else:
                    change += where_less(now, lows, -1, 0) - where_less(was, lows, -1, 0)
            store_shorts(changes, (block * (bins + 1) + first) * LANES, change)


@inlined
def _bin_change(changes: np.ndarray, block: int, index: int) -> Any:
    at = (block * changes.shape[1] + index) * LANES
    return load(changes, at) - load(changes, at + LANES)


@inlined
def _rise(energy: Energy, errors: np.ndarray, changes: np.ndarray) -> float:
    """By how much the energy would rise, if the tallies changed so."""
    blocks, bins, _ = errors.shape
    rises = splat(0.0)
    for block in range(blocks):
        rise = squares = splat(0.0)
        for index in range(bins):
            at = (block * bins + index) * LANES
            error, price = to_floats(load(errors, at)), load(energy.prices, at)
            change = to_floats(_bin_change(changes, block, index))
            if energy.distance == L1:
                rise = fma(price, absolute(error + change) - absolute(error), rise)
            else:
                rise = fma(price * change, error + error + change, rise)
            if energy.distance == L2:
                squares = fma(price * error, error, squares)
        rises += sqrt(maximum(squares + rise, 0.0)) - sqrt(squares) if energy.distance == L2 else rise
    return total(rises)


@inlined
def _move(
    energy: Energy,
    responses: np.ndarray,
    touched: np.ndarray,
    old: int,
    new: int,
    changes: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Bring the responses and the errors up to date with a move that `_tally_move` has weighed."""
    weights, (blocks, bins, _) = energy.weights, errors.shape
    for index in range(len(touched)):
        window, tap = touched[index, 0], touched[index, 1]
        for block in range(blocks):
            at, weight = window + block * LANES, load_shorts(weights, block * weights.shape[1] * LANES + tap)
            store_shorts(responses, at, _response_after(load_shorts(responses, at), weight, old, new))
    for block in range(blocks):
        for index in range(bins):
            at = (block * bins + index) * LANES
            store(errors, at, load(errors, at) + _bin_change(changes, block, index))


@kernel
def visit(
    energy: Energy,
    pixels: np.ndarray,
    counted: np.ndarray,
    responses: np.ndarray,
    errors: np.ndarray,
    sites: np.ndarray,
    lattices: np.ndarray,
    bounds: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Redraw the pixels at the flat indices ``sites`` in turn.

    ``errors`` are what the bins hold less their targets. A row of ``lattices`` is a stride and a phase. The
    values within the plane's ``bounds`` that the stride reaches are cut into runs at that phase, and the
    pixel is drawn from its conditional within its own run. ``chances``, (sites, run), are Gumbel noise times
    the temperature. Taking the value with the least energy less chance is such a draw.
    """
    taps, (blocks, bins, _), (height, width), run = energy.taps, errors.shape, counted.shape, chances.shape[1]
    changes, windows = np.zeros((run, blocks, bins + 1, LANES), np.int16), np.empty((len(taps), 2), np.int64)
    for number, site in enumerate(sites):
        plane, y, x = site // (height * width), site // width % height, site % width
        count = 0
        for tap in range(len(taps)):
            down, across = _wrapped(y - taps[tap, 1], height), _wrapped(x - taps[tap, 2], width)
            if taps[tap, 0] == plane and counted[down, across]:
                windows[count, 0], windows[count, 1] = (down * width + across) * blocks * LANES, tap * LANES
                count += 1
        touched, old = windows[:count], pixels[plane, y, x]
        (stride, phase), (low, high) = lattices[number], bounds[plane]
        best = own = ((old - low) // stride + phase) % run
        least = -chances[number, own]
        for choice in range(run):
            new = old + (choice - own) * stride
            if choice != own and low <= new <= high:
                _tally_move(energy, responses, touched, old, new, changes[choice])
                cost = _rise(energy, errors, changes[choice]) - chances[number, choice]
                if cost < least:
                    best, least = choice, cost
        if best != own:
            pixels[plane, y, x] = old + (best - own) * stride
            _move(energy, responses, touched, old, pixels[plane, y, x], changes[best], errors)
