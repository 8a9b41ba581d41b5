"""Finish a sample with cold exact sweeps on the values that get saved."""

import numpy as np

from synth.filters.windows import Seed
from synth.sampler.exact import snap, sweep
from synth.sampler.exact_layout import Rule
from synth.sampler.exact_target import Grid, Target, l1_errors

REPORTED_BINS = 16
BINS = 2 * REPORTED_BINS
"""Matching half bins matches the reported histograms, and also those shifted by half a width."""
TOLERANCE = 0.009
"""The mean L1 error, in the reported bins, that ends a finish."""
_ENOUGH = 0.3
"""A tile stops when its L2 distance between cumulative shares is this much of the tolerance."""

# The L2 distance leans on the worst bins, and leaves less L1 error than the L1 distance itself does.
# Small moves that keep the hue come first; larger ones only where those were not enough.
_GENTLE = Rule(distance="l2", cumulative=True, reach=0.25, together=True)
_GREY = (_GENTLE, *[_GENTLE._replace(reach=0.4)] * 5)
_EACH_CHANNEL = _GENTLE._replace(candidates=2, together=False)
_COLOUR = (_GENTLE, _EACH_CHANNEL, *[_GREY[-1], _EACH_CHANNEL] * 2)


def _uneven(planes: np.ndarray) -> np.ndarray:
    """The pixels that differ from one of their four neighbours."""
    uneven = np.zeros(planes.shape[1:], bool)
    for plane in planes:
        for axis in (0, 1):
            edges = plane != np.roll(plane, 1, axis)
            uneven |= edges | np.roll(edges, -1, axis)
    return uneven


def finish(
    planes: np.ndarray,
    target: Target,
    grid: Grid,
    *,
    free: np.ndarray | None = None,
    usable: np.ndarray | None = None,
    wrap: bool = True,
    tolerance: float = TOLERANCE,
    rng: Seed = None,
) -> np.ndarray:
    """Bring the mean L1 error under ``tolerance`` by small moves, in place, and return each filter's error.

    The target has `BINS` bins and errors are in `REPORTED_BINS`. Flat areas stay flat. The work is bounded,
    so call it again, with a lower tolerance, to go further. The other arguments are those of `sweep`.
    """
    rng = np.random.default_rng(rng)
    free = np.ones(planes.shape[1:], bool) if free is None else free
    snap(planes, grid, free)
    movable = free & _uneven(planes)
    previous = np.inf
    enough = _ENOUGH * tolerance
    for rule in _GREY if len(planes) == 1 else _COLOUR:
        counts = sweep(planes, target, grid, rule, free=movable, usable=usable, wrap=wrap, enough=enough, rng=rng)
        errors = l1_errors(counts, target, REPORTED_BINS)
        if errors.sum() <= tolerance * len(errors) or errors.sum() > 0.9 * previous:
            break
        previous = errors.sum()
    return errors
