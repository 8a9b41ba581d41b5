"""Go on with exact sweeps until every finishing histogram is within a tolerance."""

from collections.abc import Callable
from itertools import cycle

import numpy as np

from synth.errors import InputError
from synth.sampler.gibbs.finish import Finisher, gentle_rules
from synth.spectral.target import Target

_PATIENCE = 3
"""Reheatings in a row that may fail to help."""
_PROGRESS = 0.97
"""The worst error must shrink by this factor for a sweep or a reheating to have helped."""
_REHEATING = np.linspace(0.5, 0, 6).tolist() + [0.0] * 2
_REPEATS = 24


def _stressing(target: Target, errors: np.ndarray, tolerance: float) -> Target:
    """The target followed by repeats of its worst filters, which then count several times."""
    weights = np.cumsum((errors / errors.max()) ** 4 * (errors > tolerance / 2))
    repeats = np.searchsorted(weights / weights[-1], (np.arange(_REPEATS) + 0.5) / _REPEATS)
    rows = np.concatenate([np.arange(len(errors)), repeats])
    stack = np.concatenate(target.stacks)
    return Target((stack[rows],), target.low[rows], target.high[rows], target.frequencies[rows])


def match(finisher: Finisher, tolerance: float, tick: Callable[[], None] = lambda: None) -> None:
    """Sweep until the worst filter's error is at most ``tolerance``, or raise; ``tick`` follows each sweep.

    Cold sweeps stall, above all on smooth 8-bit images, and a little heat sets them going again.
    """
    errors = finisher.errors()
    if (best := errors.max(initial=0)) <= tolerance:
        return
    rules = gentle_rules(finisher.planes, finisher.grid)
    turns, failures, stalled = cycle(rules), 0, False
    while rules and failures < _PATIENCE:
        before = best
        for temperature in _REHEATING if stalled else [0.0] * len(rules):
            rule = next(turns)._replace(temperature=temperature)
            errors = finisher.sweep(rule, _stressing(finisher.target, errors, tolerance))[: len(errors)]
            if (best := min(best, errors.max())) <= tolerance:
                return
            tick()
        helped = best < _PROGRESS * before
        failures = 0 if helped else failures + stalled
        stalled = not helped
    raise InputError(
        f"could not match every histogram within {tolerance:g}: the worst came within {best:.4f}; "
        "allow that much, or use a better quality or a larger size"
    )
