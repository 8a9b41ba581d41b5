"""One level's image on a torus, with its responses and histograms, and the sweeps that redraw it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from synth.model.grid import Grid
from synth.model.level import Level
from synth.sampler.gibbs.energy import LARGEST, evaluate, make_energy
from synth.sampler.gibbs.kernel import recount, visit
from synth.spectral.simd import LANES, aligned_zeros

WHOLE_GRID = 8
"""A pixel with at most this many values is drawn from them all, and any other from two at a time."""
_STRETCH = 16
"""A sweep takes stretches of this many pixels in a random order. Neighbours share most of their windows."""
_STRIDE_SPREAD = 0.3
_WORK_PER_CALL = 2**29
"""Ctrl-C waits for a kernel, so each call touches only about this many responses."""


class Distance(NamedTuple):
    """How histograms are compared; see `make_energy`."""

    name: str
    bins: int
    crowding: float = 0.0


class Chain:
    """A Markov chain whose stationary distribution is ``exp(-energy / temperature)``.

    That is Eq. 6 of Liu and Cheng (2003). Call `recount` before the first sweep.

    Parameters
    ----------
    level, distance
        The histograms to match, and how to measure the mismatch.
    grid
        The values that free pixels may take. If they are too many for 16 bits, every second or so is used.
    planes
        The starting image and then the guides, (planes, height, width).
    free, counted
        The pixels that may change, and those whose windows enter the histograms.
    """

    def __init__(
        self,
        level: Level,
        distance: Distance,
        grid: Grid,
        planes: np.ndarray,
        free: np.ndarray,
        counted: np.ndarray,
    ) -> None:
        self.counted, self.values = np.ascontiguousarray(counted), int(grid.tops.max()) + 1
        self.sites = np.flatnonzero(np.broadcast_to(free, (level.channels, *free.shape)))
        self.origins, self.units = np.zeros((2, len(planes)))
        self.pixels = np.empty(planes.shape, np.int16)
        self.steps, self.bounds = np.empty(level.channels, int), np.empty((level.channels, 2), int)
        for index, plane in enumerate(planes[: level.channels]):
            self._quantize(index, plane, free, *(float(part[index]) for part in grid))
        for index, guide in enumerate(planes[level.channels :], level.channels):
            self.units[index] = max(np.abs(guide).max(), 1e-9) / LARGEST
            self.pixels[index] = np.rint(guide / self.units[index])
        self.energy = make_energy(level, *distance, counted, self.origins, self.units)
        self.responses = aligned_zeros((*counted.shape, len(self.energy.edges), LANES), np.int16)
        self.errors = aligned_zeros(self.energy.edges.shape, np.int32)
        """What each bin holds, less its target."""

    def _quantize(
        self, index: int, plane: np.ndarray, free: np.ndarray, low: float, high: float, step: float
    ) -> None:
        """Spread a plane over 16 bits, with a whole number of them in each step of its grid."""
        least, most = plane.min(initial=low, where=~free), plane.max(initial=high, where=~free)
        # A move across a whole grid must fit too.
        finest = max(float(most - least), step) / (LARGEST if self.values <= WHOLE_GRID else 2 * LARGEST)
        step *= np.ceil(finest / step)
        self.steps[index] = max(step // finest, 1)
        unit, top = step / self.steps[index], int((high - low) / step + 0.05)
        bottom = np.rint((low - (least + most) / 2) / unit)
        self.units[index], self.origins[index] = unit, low - bottom * unit
        self.bounds[index] = bottom, bottom + top * self.steps[index]
        on_grid = np.rint((plane - low) / step).clip(0, top) * self.steps[index]
        self.pixels[index] = bottom + np.where(free, on_grid, np.rint((plane - low) / unit))

    @property
    def planes(self) -> np.ndarray:
        """The image as it stands, without the guides."""
        origins, units = (part[: len(self.steps), None, None] for part in (self.origins, self.units))
        return (origins + units * self.pixels[: len(self.steps)]).astype(np.float32)

    def recount(self) -> None:
        """Filter and count the whole image. From then on, sweeps keep the responses and errors up to date."""
        tallies = np.zeros(self.errors.shape, np.int64)
        for y in range(len(self.counted)):
            recount(self.energy, self.pixels, self.counted, self.responses, tallies, y)
        self.errors[:] = -np.diff(tallies, axis=1, append=0) - self.energy.targets

    def current_energy(self) -> float:
        return evaluate(self.energy, self.errors)

    def sweep(
        self,
        temperature: float,
        strides: np.ndarray,
        rng: np.random.Generator,
        progress: Callable[[float], None] = lambda _: None,
    ) -> np.ndarray:
        """Redraw each free pixel once, and return the share of them that changed in each plane.

        A pixel's two candidates lie about its plane's stride apart. ``progress`` is told the share done.
        """
        stretches = rng.permutation(-(-len(self.sites) // _STRETCH))
        order = (stretches[:, None] * _STRETCH + np.arange(_STRETCH)[:: rng.choice([1, -1])]).ravel()
        order = self.sites[order[order < len(self.sites)]]
        before, run = self.pixels.copy(), self.values if self.values <= WHOLE_GRID else 2
        batch = max(1, _WORK_PER_CALL // (self.energy.weights.size * run))
        for first in range(0, len(order), batch):
            sites = order[first : first + batch]
            lattices = self._lattices(sites // self.counted.size, strides, rng)
            chances = temperature * rng.gumbel(size=(len(sites), run))
            state = self.pixels, self.counted, self.responses, self.errors
            visit(self.energy, *state, sites, lattices, self.bounds, chances)
            progress((first + len(sites)) / len(order))
        changed = np.count_nonzero(self.pixels != before, axis=(1, 2))[: len(self.steps)]
        return changed * len(self.steps) / max(len(order), 1)

    def _lattices(self, planes: np.ndarray, strides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A stride and a phase for each visit. They never depend on the image, which keeps the draw exact."""
        steps = self.steps[planes]
        if self.values <= WHOLE_GRID:
            return np.column_stack([steps, np.zeros_like(steps)])
        wanted = strides[planes] / self.units[planes] * rng.lognormal(0, _STRIDE_SPREAD, len(planes))
        whole_steps = np.rint(wanted / steps).clip(1, np.maximum(LARGEST // steps, 1)).astype(int)
        return np.column_stack([steps * whole_steps, rng.integers(2, size=len(planes))])
