"""The exact sweep of Liu and Cheng: a Gibbs sampler on the distance between histograms.

One shared histogram would make a sweep serial. So a large image is cut into fixed tiles, visited in four
rounds in which no two tiles share a window, and each tile is given its share of the counts to mend. An
image of one tile has all of them, and its sweep is an exact Gibbs chain.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from synth.filters.windows import Seed
from synth.model.grid import Grid, snap
from synth.parallel import thread_map
from synth.sampler.gibbs.kernel import DIGITS, Layout, Workspace, add_surplus, load_share, place, visit_pixels
from synth.sampler.gibbs.layout import Rule, arrange, bin_scales
from synth.spectral.histograms import whole_windows
from synth.spectral.responses import respond
from synth.spectral.simd import LANES, aligned_zeros
from synth.spectral.target import Target, count, crop

TILE = 64
"""The longest side of a tile; its responses stay in the second cache."""
_TILES_PER_REPORT = 128
_WORK_PER_CALL = 10**8
"""Vectors of responses binned in one kernel call: a fifth of a second, so that Ctrl-C is heard."""


class _Tile(NamedTuple):
    rows: slice
    columns: slice
    free: int
    before: int
    """Free pixels in this tile, and in the earlier ones of its round."""
    seed: int


def _cuts(length: int) -> list[slice]:
    """One part, or an even number so that the rounds alternate around a torus too."""
    parts = 1 if length <= TILE else 2 * -(-length // (2 * TILE))
    return [slice(*ends) for ends in pairwise(length * part // parts for part in range(parts + 1))]


def _rounds(free: np.ndarray, radius: int, rng: np.random.Generator) -> Iterator[list[_Tile]]:
    """The tiles that have free pixels, in rounds whose members lie at least a window apart."""
    down, across = (_cuts(side) for side in free.shape)
    groups = [list(product(down[corner // 2 :: 2], across[corner % 2 :: 2])) for corner in rng.permutation(4)]
    if 2 * radius > TILE // 2:  # A window could reach across the narrowest tile.
        groups = [[box] for boxes in groups for box in boxes]
    for boxes in groups:
        tiles, before = [], 0
        for box, seed in zip(boxes, rng.integers(1 << 63, size=len(boxes)).tolist(), strict=True):
            if pixels := int(np.count_nonzero(free[box])):
                tiles.append(_Tile(*box, pixels, before, seed))
                before += pixels
        yield tiles


def _orders(shape: tuple[int, ...], layout: Layout, rng: np.random.Generator) -> list[np.ndarray]:
    places = np.argwhere(np.ones(np.minimum(TILE, shape), bool))
    work = len(places) * len(layout.directions) * layout.candidates * len(layout.masks) * layout.taps.sum()
    return np.array_split(places[rng.permutation(len(places))], min(len(places), 1 + work // _WORK_PER_CALL))


@dataclass(frozen=True)
class _Sweep:
    """What the tiles of one sweep have in common."""

    planes: np.ndarray
    target: Target
    free: np.ndarray
    usable: np.ndarray | None
    wrap: bool
    layout: Layout
    radius: int
    scales: np.ndarray
    stopped: threading.Event
    orders: list[np.ndarray]
    """The (y, x) of every place in a tile, shuffled, so that a tile that stops early is changed evenly;
    in one part for each kernel call."""

    def _positions(self, tile: _Tile) -> np.ndarray:
        """The responses of the windows centred within ``radius`` of a tile, each window once."""
        sides = (tile.rows, tile.columns)
        extents = [side.stop - side.start + 2 * self.radius for side in sides]
        if self.wrap:
            extents = list(map(min, extents, self.free.shape))
        positions = aligned_zeros((len(self.layout.taps), *extents, LANES))
        for stack, filters in self.target.spans():
            size = stack.shape[-1]
            starts = (side.start - self.radius - size // 2 for side in sides)
            rows, columns = (
                range(at, at + extent + size - 1) for at, extent in zip(starts, extents, strict=True)
            )
            pixels, usable = crop(self.planes, self.usable, rows, columns, self.wrap)
            counted = np.ones(extents, bool) if usable is None else whole_windows(usable, size).copy()
            place(respond(pixels, stack), counted, self.target.low, self.scales, filters.start, positions)
        return positions

    def mend(self, tile: _Tile, surplus: np.ndarray, left: int, allowed: float) -> np.ndarray:
        """Redraw a tile's pixels, and return the change in the (filters, bins) cumulative counts.

        The tile takes its share of a cumulative surplus, and of the energy that may remain, among the
        ``left`` free pixels of this round and the later ones.
        """
        layout, positions = self.layout, self._positions(tile)
        groups, rows, columns, _ = positions.shape
        height, width = tile.rows.stop - tile.rows.start, tile.columns.stop - tile.columns.start
        work = Workspace(
            planes=self.planes,
            free=self.free,
            box=(tile.rows.start, tile.columns.start, height, width),
            positions=positions,
            slab=positions[0].size,
            row_starts=np.arange(height + 2 * self.radius) % rows * (columns * LANES),
            column_starts=np.arange(width + 2 * self.radius) % columns * LANES,
            counters=aligned_zeros(
                (layout.candidates + 2, groups, len(layout.masks), DIGITS, LANES), np.int32
            ),
            scratch=aligned_zeros((DIGITS, LANES), np.int32),
            offsets=np.empty(len(layout.tap_rows), np.int64),
            energies=np.empty(2 * layout.candidates),
        )
        change = np.zeros(surplus.shape, np.int32)
        load_share(layout, surplus, tile.before / left, (tile.before + tile.free) / left, work.counters)
        add_surplus(layout, work.counters, -1, change)
        try:
            for seed, order in enumerate(self.orders, tile.seed):
                enough = allowed * tile.free / left
                if self.stopped.is_set() or visit_pixels(layout, work, order, enough, np.uint64(seed)):
                    break
        except KeyboardInterrupt:
            self.stopped.set()
            raise
        add_surplus(layout, work.counters, 1, change)
        return change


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
    progress: Callable[[float], None] | None = None,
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
    progress
        Called now and then, in a large image, with the share of the sweep that is done.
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
    orders = _orders(free.shape, layout, rng)
    job = _Sweep(
        planes, target, free, usable, wrap, layout, radius, bin_scales(target), threading.Event(), orders
    )

    running = counts.cumsum(1)
    wanted = np.rint(target.frequencies.cumsum(1) * running[:, -1:]).astype(np.int64)
    allowed = -1.0 if enough is None else enough * float(counts.sum())
    left = everything = int(np.count_nonzero(free))
    for tiles in _rounds(free, radius, rng):
        mend = partial(job.mend, surplus=running - wanted, left=left, allowed=allowed)
        for first in range(0, len(tiles), _TILES_PER_REPORT):
            batch = tiles[first : first + _TILES_PER_REPORT]
            running += sum(thread_map(mend, batch))
            left -= sum(tile.free for tile in batch)
            if progress is not None and len(tiles) > 1:
                progress(1 - left / everything)
    return np.diff(running, prepend=0)
