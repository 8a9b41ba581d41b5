"""Finish a sample with cold exact sweeps on the values that get saved."""

import numpy as np

from synth.filters.windows import Seed
from synth.sampler.exact import snap, sweep
from synth.sampler.exact_layout import Rule
from synth.sampler.exact_target import Grid, Target, l1_errors

REPORTED_BINS = 16
BINS = 2 * REPORTED_BINS
"""Matching half bins matches the reported histograms, and also those shifted by half a width."""
TOLERANCE = 0.008
"""The mean L1 error, in the reported bins, that ends a finish."""
# Small moves keep the look, so larger ones come only where those were not enough.
REACHES = (0.2, 0.4, 0.6, 0.6, 0.6, 0.6)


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
    for reach in REACHES:
        rule = Rule(cumulative=True, reach=reach)
        # Cumulative errors in half bins run at about 2.5 times the reported ones.
        counts = sweep(
            planes, target, grid, rule, free=movable, usable=usable, wrap=wrap, enough=2 * tolerance, rng=rng
        )
        errors = l1_errors(counts, target, REPORTED_BINS)
        if errors.sum() <= tolerance * len(errors) or errors.sum() > 0.9 * previous:
            break
        previous = errors.sum()
    return errors
