"""Go on with exact sweeps until every finishing histogram is within a tolerance."""

from collections.abc import Callable

import numpy as np

from synth.errors import InputError
from synth.sampler.exact_layout import Rule

_PATIENCE = 4
"""Reheatings in a row that may fail to help."""


def match(sweep: Callable[[Rule], np.ndarray], errors: np.ndarray, tolerance: float) -> None:
    """Call ``sweep``, which returns each filter's error, until the worst is at most ``tolerance``."""
    best, failures = errors.max(initial=0), 0
    temperatures: list[float] = []
    while (worst := errors.max(initial=0)) > tolerance:
        errors = sweep(Rule(temperatures.pop() if temperatures else 0.0, "l2", True, 3, 0.3))
        if not temperatures and errors.max() > 0.97 * worst:
            failures = failures + 1 if errors.max() > 0.97 * best else 0
            best = min(best, errors.max())
            if failures > _PATIENCE and errors.max() > tolerance:
                raise InputError(
                    f"could not match every histogram within {tolerance:g}: the worst came within {best:.4f}; "
                    "allow that much, or use a better quality or a larger size"
                )
            temperatures = np.linspace(0, 0.5, 8).tolist()
