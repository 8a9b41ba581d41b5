"""Transport sweeps: Gibbs sampling under the squared Wasserstein distance between histograms.

Each response is given a target, the exemplar's response at the same quantile. With the targets held, the
energy is quadratic in the pixels. So a sweep needs only its gradient, one number a pixel, and the stencil
by which a pixel's change moves the gradient of the pixels that share a window with it. Responses are
never kept for more than a bounded sample of the windows.
"""

from collections.abc import Callable
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from synth.model.level import Level
from synth.parallel import stop_if_abandoned, thread_map
from synth.sampler.transport.kernels import (
    add_gradient,
    advance,
    draw_rows,
    tabulate_residuals,
    wrap_margins,
)
from synth.spectral.fine_bins import BINS, SAMPLED_BLOCKS, bin_edges, count_blocks, occupied_blocks, workspace
from synth.spectral.responses import BLOCK, FILTER_STEP, lay_out
from synth.spectral.simd import aligned_zeros

_BAND_PIXELS = 2**14
_COUNTING_PARTS = 8


class _Band(NamedTuple):
    """Rows that one thread works on, with their blocks of windows and room to work in."""

    rows: np.ndarray
    blocks: slice
    block: np.ndarray
    tally: np.ndarray
    sums: np.ndarray
    field: np.ndarray


def coupling(level: Level) -> np.ndarray:
    """The energy's second derivatives, (channels, channels, dy, dx), averaged over the filter groups."""
    channels, size = level.channels, level.support.shape[1]
    side = 2 * size - 1
    channel, y, x = np.nonzero(level.support[:channels])
    weights = level.weights[..., : len(channel)].reshape(-1, len(channel))
    here = channel * channels * side * side + (size - 1 - y) * side + size - 1 - x
    there = channel * side * side + y * side + x
    stencil = np.zeros(channels * channels * side * side)
    for first in range(0, len(channel), 256):
        taps = slice(first, first + 256)
        products = weights[:, taps].T @ weights
        stencil += np.bincount((here[taps, None] + there).ravel(), products.ravel(), len(stencil))
    return (stencil / len(level.weights)).astype(np.float32).reshape(channels, channels, side, side)


def _line(stencil: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each channel's coupling along its own row, by distance; a small torus folds the stencil onto itself."""
    reach = stencil.shape[-1] // 2
    lags = np.arange(-reach, reach + 1)
    rows = np.einsum("ccyx->cyx", stencil)[:, lags % height == 0].sum(1)
    if width > 2 * reach:
        return np.ascontiguousarray(rows[:, reach:])
    return np.array([np.bincount(lags % width, row, width) for row in rows], np.float32)


def _margins(channels: int, height: int, width: int, pad: int) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the padding, and of the pixels that it repeats."""
    outside = np.pad(np.zeros((height, width), bool), pad, constant_values=True)
    y, x = np.nonzero(outside)
    planes, pitch = np.arange(channels)[:, None] * outside.size, outside.shape[1]
    originals = ((y - pad) % height + pad) * pitch + (x - pad) % width + pad
    return (planes + y * pitch + x).ravel(), (planes + originals).ravel()


def _zeros_with_slack(shape: tuple[int, ...]) -> np.ndarray:
    """Zeros with a spare last plane, for vectors that run past the end of a row."""
    spare = -(-2 * BLOCK // int(np.prod(shape[1:])))
    return np.zeros((shape[0] + spare, *shape[1:]), np.float32)


def _alternately(work: Callable[[int], None], count: int, parity: int = 0) -> None:
    """Work on every other band of a ring, and on each of the rest once both its neighbours are done.

    Only neighbours share windows, so the result is the same on any number of threads.
    """
    if count == 1:
        return work(0)
    done = [Event() for _ in range(count)]

    def visit(index: int) -> None:
        try:
            if index % 2 != parity:
                for neighbour in (done[index - 1], done[(index + 1) % count]):
                    # After Ctrl-C a neighbour may never start.
                    while not neighbour.wait(0.05):
                        stop_if_abandoned()
            work(index)
        finally:
            done[index].set()

    thread_map(
        visit, [index % count for first in (parity, parity + 1) for index in range(first, first + count, 2)]
    )


class Transport:
    """One level's image on a torus, and the sweeps that move it.

    Parameters
    ----------
    level
        The filters and the histograms to match.
    planes
        The starting image and then the guides, (planes, height, width). It is copied.
    free
        The pixels that may change.
    counted
        The pixels whose windows enter the histograms.
    """

    def __init__(self, level: Level, planes: np.ndarray, free: np.ndarray, counted: np.ndarray) -> None:
        self.level, self.free = level, np.ascontiguousarray(free)
        channels, (height, width) = level.channels, free.shape
        filters, taps = level.weights.shape[1], np.count_nonzero(level.support[:channels])
        pad = level.radius
        shape = (channels, height + 2 * pad, width + 2 * pad)
        windows = lay_out(np.pad(planes, ((0, 0), (pad, pad), (pad, pad)), "wrap"), 2 * pad + 1)
        # Taps go column by column, so that a write to the gradient does not wait for one that overlaps it.
        order = np.lexsort((np.nonzero(level.support)[2], np.arange(level.weights.shape[2]) >= taps))
        self.flat, self.offsets = windows.flat, windows.offsets[level.support.ravel()][order]
        self.moving = self.offsets[:taps]
        self.weights = np.ascontiguousarray(level.weights[..., order])
        self.padded = self.flat[: np.prod(shape)].reshape(shape)
        self.planes = self.padded[:, pad : pad + height, pad : pad + width]
        self.counted = windows.counted(counted)
        self.starts = occupied_blocks(self.counted)
        self.margins = _margins(channels, height, width, pad)

        self.velocity = np.zeros(self.planes.shape, np.float32)
        self.gradient = _zeros_with_slack(shape)
        self.steps = np.zeros((channels, height, width + 4 * pad + BLOCK), np.float32)
        self.drawn = np.zeros((channels, height), bool)
        self.stencil = coupling(level)
        lags = np.abs(np.arange(-2 * pad, 2 * pad + 1))
        self.extents = np.where(self.stencil != 0, lags, -1).max(-1)
        self.line = _line(self.stencil, height, width)

        self.transposed = np.pad(
            self.weights[..., :taps].swapaxes(1, 2), ((0, 0), (0, -taps % FILTER_STEP), (0, 0))
        ).copy()
        self.edges = bin_edges(level.spans)
        self.table = aligned_zeros((filters, 2, BINS))
        self.block_rows = np.arange(filters) * BLOCK
        self.bands = self._cut_bands(windows.pitch)
        self.stride = max(1, -(-len(self.starts) // SAMPLED_BLOCKS))
        sampled = -(-len(self.starts) // self.stride)
        self.codes = aligned_zeros((sampled + len(self.bands), filters, BLOCK), np.uint16)
        self.slots = np.arange(len(self.starts))

    def _cut_bands(self, pitch: int) -> list[_Band]:
        height, width = self.free.shape
        filters, taps = len(self.table), self.transposed.shape[1]
        # A band outreaches a window and a block; bands come in fours, so each half suits two threads.
        most = height // (2 * self.level.radius + 2 + 2 * BLOCK // pitch)
        wanted = max(4, height * width // _BAND_PIXELS) if height * width >= _BAND_PIXELS else 1
        count = max(1, min(wanted, most) // 4 * 4)
        cuts = np.arange(count + 1) * height // count
        blocks = np.searchsorted(self.starts, cuts * pitch)
        return [
            _Band(
                np.arange(*rows),
                slice(*ends),
                *workspace(filters),
                aligned_zeros((taps, BLOCK)),
                aligned_zeros(2 * width + BLOCK + self.line.shape[1]),
            )
            for rows, ends in zip(pairwise(cuts), pairwise(blocks), strict=True)
        ]

    @property
    def memory(self) -> dict[str, np.ndarray]:
        """All that later sweeps depend on; writing saved values into these arrays resumes a run."""
        return {"planes": self.planes, "velocity": self.velocity}

    def count(self, group: int, phase: int = 0) -> np.ndarray:
        """Count one group's responses in every `stride`-th block, keeping their codes for the gradient."""
        wrap_margins(self.flat, *self.margins, False)
        starts = self.starts
        if self.stride > 1:
            starts = starts[phase :: self.stride].copy()
            self.slots[:] = -1
            self.slots[phase :: self.stride] = np.arange(len(starts))
        parts = min(_COUNTING_PARTS, len(self.bands))
        cuts = [len(starts) * part // parts for part in range(parts + 1)]
        counts = np.zeros((parts, *self.level.shares.shape[1:]), np.int64)

        def count_part(part: int) -> None:
            band, rows = self.bands[part], slice(cuts[part], cuts[part + 1])
            count_blocks(
                self.flat,
                self.offsets,
                self.counted,
                starts[rows],
                self.weights[group],
                self.level.spans[group],
                band.block,
                band.tally,
                self.codes[rows],
                counts[part],
            )

        thread_map(count_part, range(parts))
        return counts.sum(0)

    def energy(self, group: int, phase: int = 0) -> float:
        """Refresh one group's targets, and return its mean squared Wasserstein distance."""
        return tabulate_residuals(
            self.count(group, phase), self.level.shares[group], self.edges[group], self.table
        )

    def differentiate(self, group: int) -> None:
        """Fill `gradient` from the targets that `energy` last set."""

        def add(index: int) -> None:
            band = self.bands[index]
            add_gradient(
                self.flat,
                self.offsets,
                self.moving,
                self.counted,
                self.starts[band.blocks],
                self.slots[band.blocks],
                self.weights[group],
                self.transposed[group],
                self.level.spans[group],
                self.table,
                self.codes,
                len(self.codes) - 1 - index,
                band.block,
                self.block_rows,
                band.sums,
                self.gradient,
            )

        _alternately(add, len(self.bands))
        wrap_margins(self.gradient.reshape(-1), *self.margins, True)

    def draw(self, deviation: float, scan: int, rng: np.random.Generator) -> None:
        """Redraw each free pixel's step, at the temperature that gives the first channel this ``deviation``.

        The two low bits of ``scan`` choose the directions, and the rest the pixel to start from.
        """
        height, width = self.free.shape
        noise = rng.standard_normal(self.velocity.shape, np.float32) if deviation else self.velocity
        deviation *= float(self.line[0, 0]) ** 0.5
        columns = ((-1 if scan & 2 else 1) * np.arange(width) + (scan >> 2)) % width

        def draw_band(index: int) -> None:
            band = self.bands[index]
            rows = (band.rows[:: -1 if scan & 1 else 1] + (scan >> 2) // width) % height
            draw_rows(
                self.gradient,
                self.free,
                self.stencil,
                self.extents,
                self.line,
                noise,
                deviation,
                rows,
                columns,
                self.drawn,
                band.field,
                self.steps,
            )

        _alternately(draw_band, len(self.bands), scan & 1)

    def sweep(
        self, number: int, deviation: float, gain: float, momentum: float, rng: np.random.Generator
    ) -> float:
        """Sweep with the next group of filters, and return that group's energy before the sweep.

        With a ``gain`` of 1 and no ``momentum`` this is a Gibbs sweep; other values speed the descent.
        """
        group, chance = number % len(self.level.weights), int(rng.integers(1 << 40))
        energy = self.energy(group, chance % self.stride)
        self.differentiate(group)
        # Scanning one way every time would drag the picture along, and leave ripples and a seam.
        self.draw(deviation, chance << 2 | (0, 3, 1, 2)[number % 4], rng)

        def move(band: _Band) -> None:
            top = int(band.rows[0])
            advance(
                self.padded,
                self.velocity,
                self.steps,
                self.gradient,
                top,
                top + len(band.rows),
                gain,
                momentum,
            )

        thread_map(move, self.bands)
        self.drawn[:] = False
        return energy
