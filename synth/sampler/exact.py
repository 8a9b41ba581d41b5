"""The exact sweep of Liu and Cheng: a Gibbs sampler on the distance between histograms.

One shared histogram would make a sweep serial. So a large image is cut into fixed tiles, visited in four
rounds in which no two tiles share a window, and each tile is given its share of the counts to mend. An
image of one tile has all of them, and its sweep is an exact Gibbs chain.
"""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from synth.filters.windows import Seed
from synth.parallel import thread_map
from synth.sampler.exact_kernel import (
    MAX_SURPLUS,
    WORD,
    Layout,
    Workspace,
    place,
    transpose_bits,
    visit_pixels,
)
from synth.sampler.exact_layout import Rule, arrange, bin_scales, word_bins
from synth.sampler.exact_target import Grid, Target, count, crop
from synth.spectral.histograms import whole_windows
from synth.spectral.responses import respond
from synth.spectral.simd import LANES, aligned_zeros

TILE = 64
"""The longest side of a tile; its responses stay in the second cache."""


class _Tile(NamedTuple):
    rows: slice
    columns: slice
    free: int
    seed: int


def _cuts(length: int) -> list[slice]:
    """One part, or an even number so that the rounds alternate around a torus too."""
    parts = 1 if length <= TILE else 2 * -(-length // (2 * TILE))
    return [slice(*ends) for ends in pairwise(length * part // parts for part in range(parts + 1))]


def _rounds(free: np.ndarray, radius: int, rng: np.random.Generator) -> list[list[_Tile]]:
    """The tiles that have free pixels, in rounds whose members lie at least a window apart."""
    down, across = (_cuts(side) for side in free.shape)
    rounds = []
    for corner in rng.permutation(4):
        boxes = list(product(down[corner // 2 :: 2], across[corner % 2 :: 2]))
        seeds = rng.integers(1 << 63, size=len(boxes)).tolist()
        tiles = (_Tile(*box, int(free[box].sum()), seed) for box, seed in zip(boxes, seeds, strict=True))
        rounds.append([tile for tile in tiles if tile.free])
    if 2 * radius > TILE // 2:  # A window could reach across the narrowest tile.
        return [[tile] for tiles in rounds for tile in tiles]
    return [tiles for tiles in rounds if tiles]


@dataclass(frozen=True)
class _Sweep:
    """What the tiles of one sweep have in common."""

    planes: np.ndarray
    target: Target
    grid: Grid
    free: np.ndarray
    usable: np.ndarray | None
    wrap: bool
    layout: Layout
    radius: int
    shuffled: np.ndarray
    """A permutation long enough for any tile."""

    def _positions(self, tile: _Tile) -> np.ndarray:
        """The responses of the windows centred within ``radius`` of a tile, each window once."""
        sides = (tile.rows, tile.columns)
        extents = [side.stop - side.start + 2 * self.radius for side in sides]
        if self.wrap:
            extents = list(map(min, extents, self.free.shape))
        positions = aligned_zeros((len(self.layout.taps), *extents, LANES))
        scales = bin_scales(self.target)
        for stack, filters in self.target.spans():
            size = stack.shape[-1]
            starts = (side.start - self.radius - size // 2 for side in sides)
            rows, columns = (
                range(at, at + extent + size - 1) for at, extent in zip(starts, extents, strict=True)
            )
            pixels, usable = crop(self.planes, self.usable, rows, columns, self.wrap)
            counted = np.ones(extents, bool) if usable is None else whole_windows(usable, size).copy()
            place(respond(pixels, stack), counted, self.target.low, scales, filters.start, positions)
        return positions

    def mend(self, tile: _Tile, surplus: np.ndarray, enough: float) -> np.ndarray:
        """Redraw a tile's pixels given its (filters, bins) surplus, and return the change in that."""
        layout, (low, _, step) = self.layout, self.grid
        pixels, free = self.planes[:, tile.rows, tile.columns], self.free[tile.rows, tile.columns]
        height, width = free.shape
        positions = self._positions(tile)
        groups, rows, columns, _ = positions.shape
        numbers = word_bins(layout.bins)
        work = Workspace(
            steps=np.rint((pixels.reshape(len(pixels), -1).T - low) / step)
            .clip(0, layout.tops)
            .astype(int, "C"),
            positions=positions,
            slab=positions[0].size,
            row_starts=np.arange(height + 2 * self.radius) % rows * columns * LANES,
            column_starts=np.arange(width + 2 * self.radius) % columns * LANES,
            counters=aligned_zeros((layout.candidates + 2, groups, len(numbers), WORD), np.int32),
            scratch=aligned_zeros(WORD, np.int32),
            offsets=np.empty(len(layout.tap_rows), np.int64),
            energies=np.empty(2 * layout.candidates),
        )

        by_lane = np.zeros((groups * LANES, *numbers.shape), np.int32)
        by_lane[: len(surplus), numbers >= 0] = surplus
        by_bit = np.ascontiguousarray(by_lane.reshape(groups, LANES, -1).swapaxes(1, 2)).reshape(-1)
        transpose_bits(by_bit, work.counters.reshape(-1))
        order = np.roll(self.shuffled[self.shuffled < free.size], tile.seed % free.size)
        visit_pixels(layout, work, order[free.ravel()[order]], width, enough, np.uint64(tile.seed))

        np.copyto(pixels, (low + work.steps * step).T.reshape(pixels.shape), "same_kind", where=free)
        transpose_bits(work.counters[0].reshape(-1), by_bit)
        signed = by_bit.astype(np.int16)
        by_lane = signed.reshape(groups, -1, LANES).swapaxes(1, 2).reshape(by_lane.shape)
        return by_lane[: len(surplus), numbers >= 0] - surplus

    def mend_round(self, tiles: list[_Tile], surplus: np.ndarray, left: int, enough: float) -> np.ndarray:
        """Give the tiles their shares of a cumulative surplus that ``left`` pixels have yet to mend."""
        ends = np.cumsum([0, *(tile.free for tile in tiles)]) / left
        cumulative = self.layout.mark != 1

        def mend_tile(index: int) -> np.ndarray:
            # Rounding running sums makes the shares add up, over the tiles and over the bins.
            share = (np.rint(surplus * ends[index + 1]) - np.rint(surplus * ends[index])).astype(np.int32)
            share = share if cumulative else np.diff(share, prepend=0)
            share = share.clip(-MAX_SURPLUS, MAX_SURPLUS)
            return self.mend(tiles[index], share, enough * tiles[index].free / left)

        change = sum(thread_map(mend_tile, range(len(tiles))), np.zeros_like(surplus))
        return change if cumulative else change.cumsum(1)


def snap(planes: np.ndarray, grid: Grid, free: np.ndarray) -> None:
    """Move each free pixel to the nearest value of the grid, in place."""
    for plane, low, high, step in zip(planes, *grid, strict=True):
        for top in range(0, len(plane), TILE):
            band = plane[top : top + TILE]
            steps = np.rint((band - low) / step).clip(0, np.rint((high - low) / step))
            np.copyto(band, low + steps * step, "same_kind", where=free[top : top + TILE])


def sweep(
    planes: np.ndarray,
    target: Target,
    grid: Grid,
    rule: Rule,
    *,
    free: np.ndarray | None = None,
    usable: np.ndarray | None = None,
    wrap: bool = True,
    enough: float | None = None,
    rng: Seed = None,
) -> np.ndarray:
    """Redraw each free pixel once, in place, and return the (filters, bins) counts that result.

    A sweep keeps no state, and gives the same pixels on any number of threads.

    Parameters
    ----------
    planes
        The image, float32 (channels, height, width). Free pixels are first moved onto the grid.
    target, grid, rule
        The histograms to match, the values that pixels may take, and how one is chosen.
    free
        Boolean (height, width): the pixels that may change. By default all.
    usable
        Boolean (height, width): only windows that hold usable pixels alone are counted.
    wrap
        Whether windows wrap around the edges. Otherwise only whole windows count.
    enough
        The mean distance between shares at which to stop. Each tile stops once it has done its part.
    rng
        The source of randomness.
    """
    rng = np.random.default_rng(rng)
    free = np.ones(planes.shape[1:], bool) if free is None else free
    snap(planes, grid, free)
    counts = count(planes, target, usable, wrap)
    if not counts.any():
        return counts
    layout = arrange(target, grid, rule, free.shape if wrap else None)
    radius = int(layout.tap_rows[0])
    shuffled = rng.permutation(min(TILE, free.shape[0]) * min(TILE, free.shape[1]))
    job = _Sweep(planes, target, grid, free, usable, wrap, layout, radius, shuffled)

    running = counts.cumsum(1)
    wanted = np.rint(target.frequencies.cumsum(1) * running[:, -1:]).astype(np.int64)
    allowed = -1.0 if enough is None else enough * float(counts.sum())
    left = int(np.count_nonzero(free))
    for tiles in _rounds(free, radius, rng):
        running += job.mend_round(tiles, running - wanted, left, allowed)
        left -= sum(tile.free for tile in tiles)
    return np.diff(running, prepend=0)
