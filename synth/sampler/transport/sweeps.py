"""Transport sweeps: steps down the squared Wasserstein distance between histograms.

Each response is given a target, the exemplar's response at the same quantile. The energy's gradient is then
the responses' residuals, carried back through the filters. Responses are never kept for more than a bounded
sample of the windows, so memory follows the image and not the number of filters.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from synth.model.level import Level
from synth.parallel import thread_map
from synth.sampler.transport.kernels import (
    add_gradient,
    advance,
    fix_residuals,
    pack_rows,
    tabulate_residuals,
)
from synth.spectral.fine_bins import BINS, bin_edges, count_blocks, new_tally
from synth.spectral.fixed_point import LARGEST, as_words, fixed_filters, in_steps, pixel_unit
from synth.spectral.responses import BLOCK, FILTER_STEP
from synth.spectral.simd import aligned_zeros

SAMPLED_BLOCKS = 1024
"""The histograms of a larger image come from this many blocks of windows, spread evenly over it."""
_BAND_PIXELS, _MOST_BANDS = 2**13, 64
_COUNTING_PARTS = 8
_THREADED_MOVES = 2**16


class _Band(NamedTuple):
    """Rows that one thread works on, with their blocks of windows and room to work in."""

    top: int
    bottom: int
    blocks: slice
    tally: np.ndarray
    residuals: np.ndarray


def _pair_taps(support: np.ndarray) -> np.ndarray:
    """The taps of each word, (words, 2): one and the next in its row, or -1 where that is no tap."""
    taps = np.argwhere(support).tolist()
    pairs, tap = [], 0
    while tap < len(taps):
        plane, y, x = taps[tap]
        paired = taps[tap + 1 : tap + 2] == [[plane, y, x + 1]]
        pairs.append((tap, tap + 1 if paired else -1))
        tap += 1 + paired
    return np.array(pairs)


class Transport:
    """One level's image on a torus, and the sweeps that move it.

    Parameters
    ----------
    level
        The filters and the histograms to match.
    planes
        The starting image and then the guides, (planes, height, width). The image is moved in place.
    free
        The pixels that may change.
    counted
        The pixels whose windows enter the histograms.
    """

    def __init__(self, level: Level, planes: np.ndarray, free: np.ndarray, counted: np.ndarray) -> None:
        self.level, self.free = level, np.ascontiguousarray(free)
        planes = np.ascontiguousarray(planes, np.float32)
        self.planes, guides = planes[: level.channels], planes[level.channels :]
        self.velocity = np.zeros_like(self.planes)
        (height, width), margin = free.shape, 2 * level.radius
        pitch, filters = width + margin, level.weights.shape[1]

        # Kernels run straight through the padded rows in blocks. `counted` marks the true windows.
        self.counted = np.pad(np.pad(counted, ((0, 0), (0, margin))).ravel(), (0, -height * pitch % BLOCK))
        self.counted = self.counted.view(np.uint8)
        self.starts = np.flatnonzero(self.counted.reshape(-1, BLOCK).any(1)) * BLOCK
        shape = (len(planes), height + margin, pitch)
        self.flat = np.zeros(np.prod(shape) + margin + BLOCK, np.int32)
        self.words = self.flat[: np.prod(shape)].reshape(shape)
        self.unit = max(
            pixel_unit(level.weights, level.spans), 2 * float(np.abs(guides).max(initial=0)) / LARGEST
        )
        pack_rows(planes, self.unit, self.words, 0, height)
        pairs = _pair_taps(level.support)
        self.offsets = np.ravel_multi_index(np.nonzero(level.support), shape)[pairs[:, 0]]
        self.weights, self.spans = fixed_filters(level.weights, level.spans, pairs, self.unit)

        self._cut_bands(pitch)
        self._transpose_filters()
        self.edges = bin_edges(level.spans)
        self.table, self.fixed_table = np.zeros((filters, 2, BINS)), aligned_zeros((filters, BINS), np.int32)
        self.stride = max(1, -(-len(self.starts) // SAMPLED_BLOCKS))
        sampled = -(-len(self.starts) // self.stride)
        self.codes = aligned_zeros((sampled + len(self.bands), filters, BLOCK), np.uint16)
        self.slots = np.arange(len(self.starts))

    def _cut_bands(self, pitch: int) -> None:
        """Each band adds to rows of the gradient that are its own, so none waits for another.

        The bands depend on the size alone, so the sums do not depend on the number of threads.
        """
        (height, _), radius, filters = self.free.shape, self.level.radius, self.level.weights.shape[1]
        self.overhang = 2 * radius + 1 + (BLOCK + 2 * radius) // pitch
        most = min(max(self.free.size // _BAND_PIXELS, 2), height // (2 * self.overhang), _MOST_BANDS)
        count = max(1, most // 2 * 2)
        cuts = (np.arange(count + 1) * height // count).tolist()
        blocks = np.searchsorted(self.starts, np.multiply(cuts, pitch))
        self.bands = [
            _Band(
                top, bottom, slice(*ends), new_tally(filters), aligned_zeros((filters // 2, BLOCK), np.int32)
            )
            for (top, bottom), ends in zip(pairwise(cuts), pairwise(blocks), strict=True)
        ]
        rows = [(np.arange(top, bottom + self.overhang) - radius) % height for top, bottom in pairwise(cuts)]
        owners = np.concatenate(rows)
        self.gradient = np.zeros((self.level.channels, len(owners), pitch), np.float32)
        order = np.argsort(owners, kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        self.parts = np.full((height, ranks.max() + 1), -1)
        self.parts[owners[order], ranks] = order

    def _transpose_filters(self) -> None:
        """Prepare the way back, from the residuals of pairs of filters to the taps that move."""
        level = self.level
        taps = np.nonzero(level.support[: level.channels])
        weights = level.weights[..., : len(taps[0])]
        powers = np.square(weights).sum(1).mean(0)
        self.curvatures = np.bincount(taps[0], powers)
        # No sum over the filters may overflow 32 bits.
        self.scales = np.abs(weights).max(-1).clip(1e-20) / (2**16 // weights.shape[1] - 1)
        # Taps go column by column, so that a write to the gradient does not wait for one that overlaps it.
        order = np.argsort(taps[2], kind="stable")
        whole = (weights[..., order] / self.scales[..., None]).swapaxes(1, 2)
        self.transposed = in_steps(as_words(whole[..., ::2], whole[..., 1::2]))
        places = np.ravel_multi_index(taps, self.gradient.shape)[order]
        self.places = np.resize(places, len(places) + -len(places) % FILTER_STEP)

    def refresh(self) -> None:
        """Call this after writing to `planes`."""
        pack_rows(self.planes, self.unit, self.words, 0, len(self.free))

    def count(self, group: int, phase: int = 0) -> np.ndarray:
        """Count one group's responses in every `stride`-th block, keeping their codes for the gradient."""
        starts = self.starts
        if self.stride > 1:
            starts = starts[phase :: self.stride].copy()
            self.slots[:] = -1
            self.slots[phase :: self.stride] = np.arange(len(starts))
        parts = min(_COUNTING_PARTS, len(self.bands))
        counts = np.zeros((parts, *self.level.shares.shape[1:]), np.int64)
        filters = self.weights[group], self.spans[group]

        def count_part(part: int) -> None:
            rows = slice(len(starts) * part // parts, len(starts) * (part + 1) // parts)
            room = self.bands[part].tally, self.codes[rows], counts[part]
            count_blocks(self.flat, self.offsets, self.counted, starts[rows], *filters, *room)

        thread_map(count_part, range(parts))
        return counts.sum(0)

    def energy(self, group: int, phase: int = 0) -> float:
        """Refresh one group's targets, and return its mean squared Wasserstein distance."""
        counts = self.count(group, phase)
        return tabulate_residuals(counts, self.level.shares[group], self.edges[group], self.table)

    def step(self, group: int, gain: float, momentum: float) -> None:
        """Move the pixels towards the targets that `energy` last set.

        With a ``gain`` of 1 each goes where the energy would be least if all the others stayed.
        """
        unit = fix_residuals(self.table, self.scales[group], self.fixed_table)
        gains = (gain * unit / self.curvatures).astype(np.float32)

        def differentiate(index: int) -> None:
            band = self.bands[index]
            add_gradient(
                self.flat,
                self.offsets,
                self.counted,
                self.starts[band.blocks],
                self.slots[band.blocks],
                self.weights[group],
                self.spans[group],
                self.fixed_table,
                self.codes,
                len(self.codes) - 1 - index,
                band.residuals,
                self.transposed[group],
                self.places,
                self.gradient.reshape(-1)[index * self.overhang * self.gradient.shape[2] :],
            )

        def move(band: _Band) -> None:
            rows = band.top, band.bottom
            advance(self.planes, self.velocity, self.free, self.gradient, self.parts, gains, momentum, *rows)
            pack_rows(self.planes, self.unit, self.words, *rows)

        thread_map(differentiate, range(len(self.bands)))
        # Moving is so little work that only a large image is worth waking the threads again.
        list((thread_map if self.free.size > _THREADED_MOVES else map)(move, self.bands))

    def sweep(
        self, number: int, deviation: float, gain: float, momentum: float, rng: np.random.Generator
    ) -> float:
        """Sweep with the next group of filters, and return that group's energy before the sweep.

        Heat adds noise to each step, of this ``deviation`` in the first channel.
        """
        group = number % len(self.level.weights)
        energy = self.energy(group, int(rng.integers(self.stride)))
        if deviation:
            spreads = gain * deviation * np.sqrt(self.curvatures[0] / self.curvatures, dtype=np.float32)
            kicks = rng.standard_normal(self.planes.shape, np.float32) * spreads[:, None, None] * self.free
            self.planes += kicks
            self.velocity += kicks
        self.step(group, gain, momentum)
        return energy
