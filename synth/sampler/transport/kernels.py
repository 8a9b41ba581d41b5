"""The loops of a transport sweep. Planes here are padded by the windows' radius and laid out flat."""

import numpy as np

from synth.jit import kernel
from synth.spectral.fine_bins import BINS, FRACTION_BITS, MIDDLE, encode_block
from synth.spectral.responses import BLOCK, filter_block
from synth.spectral.simd import LANES, WIDE, fma, load, load_wide, lookup, store, to_floats, where_less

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
def add_gradient(
    flat: np.ndarray,
    offsets: np.ndarray,
    moving: np.ndarray,
    counted: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    transposed: np.ndarray,
    spans: np.ndarray,
    table: np.ndarray,
    codes: np.ndarray,
    spare: int,
    block: np.ndarray,
    block_rows: np.ndarray,
    sums: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add ``weight * residual`` to every pixel of the counted windows in the blocks at ``starts``.

    ``moving`` are the ``offsets`` of the taps that are not on guides.
    ``slots`` gives each block's row in ``codes``, or -1 to have its codes computed now, in row ``spare``.
    """
    filters = weights.shape[0]
    for index in range(starts.size):
        start, at = starts[index], slots[index] * filters * BLOCK
        if at < 0:
            at = spare * filters * BLOCK
            filter_block(flat, offsets, start, weights, block)
            encode_block(block, spans, codes, at)
        for f in range(filters):
            row = f * 2 * BINS
            low_middles, high_middles = load(table, row), load(table, row + LANES)
            low_rises, high_rises = load(table, row + BINS), load(table, row + BINS + LANES)
            for x in range(f * BLOCK, (f + 1) * BLOCK, LANES):
                code = load(codes, at + x)
                b, place = code >> FRACTION_BITS, to_floats(code)
                middle = where_less(place, MIDDLE, lookup(low_middles, b), lookup(high_middles, b))
                rise = where_less(place, MIDDLE, lookup(low_rises, b), lookup(high_rises, b))
                store(
                    block, x, fma(rise, fma(to_floats(code & (_FRACTION - 1)), 1 / _FRACTION, -0.5), middle)
                )
        filter_block(block, block_rows, block_rows[0], transposed, sums)
        for tap in range(moving.size):
            for x in range(0, BLOCK, LANES):
                pixel, flags = start + moving[tap] + x, to_floats(load(counted, start + x))
                store(gradient, pixel, fma(load(sums, tap * BLOCK + x), flags, load(gradient, pixel)))


@kernel
def wrap_margins(flat: np.ndarray, margins: np.ndarray, originals: np.ndarray, fold: bool) -> None:
    """Copy pixels to their images in the padding, or with ``fold`` move what lies there back onto them."""
    for index in range(margins.size):
        if fold:
            flat[originals[index]] += flat[margins[index]]
            flat[margins[index]] = 0
        else:
            flat[margins[index]] = flat[originals[index]]


@kernel
def draw_rows(
    gradient: np.ndarray,
    free: np.ndarray,
    stencil: np.ndarray,
    extents: np.ndarray,
    line: np.ndarray,
    noise: np.ndarray,
    deviation: float,
    rows: np.ndarray,
    columns: np.ndarray,
    drawn: np.ndarray,
    field: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Draw a step for each free pixel of ``rows`` from its Gaussian conditional, one pixel after another.

    The gradient at a pixel is what it was before the sweep, plus ``stencil`` times the ``steps`` of the
    pixels that share a window with it. ``extents`` bounds each stencil row's non-zero part, and ``drawn``
    marks the rows that have steps. ``line`` is the coupling within a row, by distance around the torus.
    ``field`` holds a row's gradient, then zeros, then the row's changes in the order of ``columns``.
    """
    channels, height, width = steps.shape[0], free.shape[0], free.shape[1]
    reach, pitch = stencil.shape[2] // 2, steps.shape[2]
    pad, changes = reach // 2, field.size - width
    for y in rows:
        for c in range(channels):
            origin = (c * gradient.shape[1] + y + pad) * gradient.shape[2] + pad
            for x in range(0, width, WIDE):
                store(field, x, load_wide(gradient, origin + x))
            for other in range(channels):
                for dy in range(2 * reach + 1):
                    row, extent = (y + dy - reach) % height, extents[c, other, dy]
                    if extent < 0 or not drawn[other, row]:
                        continue
                    first = (other * height + row) * pitch
                    for x in range(0, width, WIDE):
                        pull = load_wide(field, x)
                        for dx in range(reach - extent, reach + extent + 1):
                            pull = fma(load_wide(steps, first + x + dx), stencil[c, other, dy, dx], pull)
                        store(field, x, pull)
            variance, near = np.float32(1) / line[c, 0], line.shape[1] - 1
            while near > 0 and line[c, near] == 0:
                near -= 1
            # With a row wide enough not to fold, only its last few visits meet its first.
            meeting = width - near if line.shape[1] < width else width
            spread, nearest = (
                np.float32(deviation) * np.sqrt(variance),
                line[c, 1] * variance if near else np.float32(0),
            )
            change = np.float32(0)
            for visit in range(width):
                # Unsigned indices skip the test for negative ones.
                column, at = np.uint64(columns[visit]), np.uint64(changes + visit)
                slope = field[column]
                for k in range(np.uint64(2), np.uint64(near + 1)):
                    slope += line[c, k] * field[at - k]
                if visit >= meeting:
                    for k in range(width - visit, near + 1):
                        slope += line[c, k] * field[changes + visit + k - width]
                mean = -slope * variance
                if deviation > 0:
                    mean += spread * noise[c, y, column]
                # The last change comes in last, from a register, since each visit must wait for it.
                change = mean - nearest * change if free[y, column] else np.float32(0)
                steps[c, y, np.uint64(reach) + column] += change
                field[at] = change
            for x in range(reach):
                steps[c, y, x] = steps[c, y, reach + (x - reach) % width]
                steps[c, y, reach + width + x] = steps[c, y, reach + x % width]
            drawn[c, y] = True


@kernel
def advance(
    planes: np.ndarray,
    velocity: np.ndarray,
    steps: np.ndarray,
    gradient: np.ndarray,
    top: int,
    bottom: int,
    gain: float,
    momentum: float,
) -> None:
    """Move rows ``top`` to ``bottom`` by their steps, with Nesterov's momentum, and clear the steps."""
    pad = (planes.shape[1] - velocity.shape[1]) // 2
    for c in range(planes.shape[0]):
        for y in range(top, bottom):
            pixels, speeds, moves = planes[c, y + pad, pad:], velocity[c, y], steps[c, y, 2 * pad :]
            slopes = gradient[c, y + pad, pad:]
            for x in range(speeds.size):
                move = np.float32(gain) * moves[x]
                speeds[x] = np.float32(momentum) * (speeds[x] + move)
                pixels[x] += speeds[x] + move
                moves[x] = slopes[x] = 0
