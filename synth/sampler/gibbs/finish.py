"""Finish a sample with cold exact sweeps on the values that get saved."""

from collections.abc import Callable

import numpy as np

from synth.filters.windows import Seed
from synth.model.grid import Grid, snap
from synth.sampler.gibbs.layout import Rule
from synth.sampler.gibbs.sweeps import sweep
from synth.spectral.target import REPORTED_BINS, Target, count, l1_errors

_LATER_REACH = 0.4
_DEVIATIONS = 1.5
"""The longest stride, in deviations of the differences between neighbouring pixels."""
_FOREIGN = 0.05
"""A direction that allows less than this much of a step leads to colours that the image does not have."""
_SAMPLED_PIXELS = 2**14


def _uneven(planes: np.ndarray) -> np.ndarray:
    """The pixels that differ from one of their four neighbours."""
    uneven = np.zeros(planes.shape[1:], bool)
    for plane in planes:
        for axis in (0, 1):
            edges = plane != np.roll(plane, 1, axis)
            uneven |= edges | np.roll(edges, -1, axis)
    return uneven


def _difference_covariance(planes: np.ndarray) -> np.ndarray:
    """How the channels vary together from a pixel to its neighbours; rounding makes it invertible."""
    height, width = planes.shape[1:]
    y, x = np.divmod(np.arange(0, height * width, height * width // _SAMPLED_PIXELS | 1), width)
    here = planes[:, y, x].astype(float)
    differences = np.hstack([planes[:, y - 1, x] - here, planes[:, y, x - 1] - here])
    return differences @ differences.T / differences.shape[1] + np.eye(len(planes)) / 6


def gentle_rules(planes: np.ndarray, grid: Grid) -> list[Rule]:
    """Rules that add no colour of their own: along the main colour axis, then each channel alone.

    The filters are blind to much of what one channel could do, so they would not stop it from adding
    speckle. Strides are therefore held to the differences that neighbouring pixels already show.
    """
    covariance = _difference_covariance(planes) / np.outer(grid.step, grid.step)
    alive = grid.tops > 0
    axis = np.linalg.eigh(covariance)[1][:, -1] * alive
    ways = [(np.rint(axis / (np.abs(axis).max() or 1))[None], 3)]
    if alive.sum() > 1:
        ways.append((np.eye(len(planes))[alive], 2))
    rules = []
    for directions, candidates in ways:
        rarities = np.vecdot(directions @ np.linalg.inv(covariance), directions)
        longest = _DEVIATIONS / np.sqrt(np.where(rarities > 0, rarities, np.inf))
        if (kept := longest > _FOREIGN).any():
            # The L2 distance leans on the worst bins, and leaves less L1 error than the L1 distance does.
            rules.append(Rule(0.0, "l2", True, candidates, _LATER_REACH, directions[kept], longest[kept]))
    return rules


class Finisher:
    """Matches an image, in place, to a target of `BINS` bins. The arguments are those of `sweep`.

    Free pixels are moved onto the grid at once. Those in flat areas then stay as they are.
    """

    def __init__(
        self,
        planes: np.ndarray,
        target: Target,
        grid: Grid,
        *,
        free: np.ndarray | None = None,
        usable: np.ndarray | None = None,
        wrap: bool = True,
        rng: Seed = None,
    ) -> None:
        self.planes, self.target, self.grid, self.usable, self.wrap = planes, target, grid, usable, wrap
        self.rng = np.random.default_rng(rng)
        self.free = np.ones(planes.shape[1:], bool) if free is None else free
        snap(planes, grid, self.free)

    def counts(self) -> np.ndarray:
        return count(self.planes, self.target, self.usable, self.wrap)

    def errors(self) -> np.ndarray:
        """Each filter's L1 error in the reported bins."""
        return l1_errors(self.counts(), self.target, REPORTED_BINS)

    def sweep(
        self,
        rule: Rule,
        target: Target,
        enough: float | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> np.ndarray:
        """Sweep once towards ``target``, and return its filters' errors."""
        counts = sweep(
            self.planes,
            target,
            self.grid,
            rule,
            free=self.free & _uneven(self.planes),
            usable=self.usable,
            wrap=self.wrap,
            enough=enough,
            progress=progress,
            rng=self.rng,
        )
        return l1_errors(counts, target, REPORTED_BINS)
