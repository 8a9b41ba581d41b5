"""The one exception that reports a user's mistake, and the checks of options that raise it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """A file, array or option cannot be used. The message says which, why, and what would work."""


def check_number(name: str, value: Any, kind: type, low: float, high: float = math.inf) -> None:
    """Refuse a value that is not a finite number from `low` to `high`.

    With ``int`` as its `kind` it must be whole, and with ``float`` it need not. NumPy's scalars count.
    """
    whole = issubclass(kind, Integral)
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and abs(value) != math.inf):
        noun = "a whole number" if whole else "a number"
        span = f"of at least {low:,.10g}" if high == math.inf else f"from {low:,.10g} to {high:,.10g}"
        raise InputError(f"{name} must be {noun} {span}, not {value!r:.60}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r:.60}")
