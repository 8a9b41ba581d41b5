"""Go on with exact sweeps until every finishing histogram is within a tolerance."""

from collections.abc import Callable
from itertools import cycle

import numpy as np

from synth.errors import InputError
from synth.sampler.exact_finish import Finisher, gentle_rules

_PATIENCE = 3
"""Reheatings in a row that may fail to help."""
_PROGRESS = 0.97
"""The worst error must shrink by this factor for a sweep or a reheating to have helped."""
_REHEATING = np.linspace(0.5, 0, 6).tolist() + [0.0] * 2


def match(finisher: Finisher, tolerance: float, tick: Callable[[], None] = lambda: None) -> None:
    """Sweep until the worst filter's error is at most ``tolerance``, or raise; ``tick`` follows each sweep.

    Cold sweeps stall, above all on smooth 8-bit images, and a little heat sets them going again.
    """
    worst = best = float(finisher.errors().max(initial=0))
    if worst <= tolerance:
        return
    rules = gentle_rules(finisher.planes, finisher.grid)
    turns, failures, stalled = cycle(rules), 0, False
    while rules and failures < _PATIENCE:
        before = best
        for temperature in _REHEATING if stalled else [0.0] * len(rules):
            worst = float(finisher.sweep(next(turns)._replace(temperature=temperature)).max())
            if worst <= tolerance:
                return
            best = min(best, worst)
            tick()
        helped = best < _PROGRESS * before
        failures = 0 if helped else failures + stalled
        stalled = stalled or not helped
    raise InputError(
        f"could not match every histogram within {tolerance:g}: the worst came within {best:.4f}; "
        "allow that much, or use a better quality or a larger size"
    )
