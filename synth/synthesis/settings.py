"""The options that every sampling function takes, checked once."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, TypedDict

import numpy as np

from synth.errors import InputError
from synth.files import PathLike
from synth.filters import Bank
from synth.filters.learn import KINDS
from synth.filters.windows import Seed
from synth.model.recipes import Recipe
from synth.sampler.gibbs.heat_bath import exact_schedule
from synth.synthesis.trace import Trace

QUALITIES = ("draft", "normal", "best")
DISTANCES = ("wasserstein", "l1", "l2")


class Options(TypedDict, total=False):
    """The keyword arguments of every sampling function.

    Attributes
    ----------
    quality : {"draft", "normal", "best"}
        How many filters and sweeps to spend. The default is "normal".
    rng : int or numpy.random.Generator
        The source of randomness. The same seed gives the same bytes on one machine.
    threads : int
        Threads to use; by default every core. The result does not depend on it.
    filters : {"kmeans", "ica", "pca", "classic"}, Bank or path
        The kind of filter to learn at each level, or a bank to use at all of them.
    distance : {"wasserstein", "l1", "l2"}
        The distance between histograms. "l1" and "l2" run the exact sampler alone.
    levels, sweeps : int
        The number of scales, and of sweeps at each, in place of the quality's own.
    temperature, cooling, final_temperature : float
        The first level starts at `temperature`, each later one at `cooling` times the start of the one
        before, and each cools to `final_temperature`. For "l1" and "l2" temperatures are in counts.
    bins, grey_levels : int
        For "l1" and "l2": the bins of a histogram, and the values that a pixel may take.
    match : float
        Go on with exact sweeps until every finishing histogram's L1 error is at most this, or raise.
    checkpoint : path
        A file to save the run in, and to resume it from. It is removed when the run ends.
    keep_checkpoint : bool
        Leave that file, to remove it yourself once the result is safely saved.
    progress : callable
        Called with the work done and the total.
    trace : Trace
        Filled in with the errors reached, the energy curve and pictures of the run.
    """

    quality: str
    rng: Seed
    threads: int | None
    filters: str | Bank | PathLike | None
    distance: str
    levels: int | None
    sweeps: int | None
    temperature: float | None
    cooling: float | None
    final_temperature: float | None
    bins: int | None
    grey_levels: int | None
    match: float | None
    checkpoint: PathLike | None
    keep_checkpoint: bool
    progress: Callable[[float, float], None] | None
    trace: Trace | None


_RANGES = {
    "levels": (Integral, 1, 32),
    "sweeps": (Integral, 1, 1_000_000),
    "bins": (Integral, 2, 256),
    "grey_levels": (Integral, 2, 65536),
    "temperature": (Real, 0, 1e6),
    "cooling": (Real, 0, 1),
    "final_temperature": (Real, 0, 1e6),
    "match": (Real, 0, 2),
}


def check_number(name: str, value: Any, kind: type, low: float, high: float = math.inf) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        noun = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{name} must be {noun} from {low:,.10g} to {high:,.10g}, not {value!r}")


@dataclass(frozen=True)
class Settings:
    """`Options`, checked and with their defaults."""

    quality: str = "normal"
    rng: Seed = None
    threads: int | None = None
    filters: str | Bank | None = None
    distance: str = "wasserstein"
    levels: int | None = None
    sweeps: int | None = None
    temperature: float | None = None
    cooling: float | None = None
    final_temperature: float | None = None
    bins: int | None = None
    grey_levels: int | None = None
    match: float | None = None
    checkpoint: PathLike | None = None
    keep_checkpoint: bool = False
    progress: Callable[[float, float], None] | None = None
    trace: Trace | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        if unknown := set(options) - {field.name for field in fields(cls)}:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}; see synth.Options")
        settings = cls(**{**options, "filters": read_filters(options.get("filters"))})
        for name, choices in (("quality", QUALITIES), ("distance", DISTANCES)):
            if getattr(settings, name) not in choices:
                raise InputError(
                    f"{name} must be one of {', '.join(choices)}, not {getattr(settings, name)!r}"
                )
        for name, limits in _RANGES.items():
            if getattr(settings, name) is not None:
                check_number(name, getattr(settings, name), *limits)
        if isinstance(settings.rng, Real | str):
            check_number("rng", settings.rng, Integral, 0)
        if settings.distance == "wasserstein" and (settings.bins or settings.grey_levels):
            raise InputError(
                "bins and grey levels belong to the exact sampler; use them with distance l1 or l2"
            )
        return settings

    def recipe(self, table: Mapping[str, Recipe]) -> Recipe:
        """The quality's recipe from ``table``, with the schedule that the user asked for."""
        recipe = table[self.quality]
        if self.distance != "wasserstein":
            schedule = exact_schedule(recipe.schedule, self.quality, self.levels)
            recipe = replace(recipe, schedule=schedule, finish=True)
        changes: dict[str, Any] = {
            name: getattr(self, name)
            for name in ("temperature", "cooling", "final_temperature")
            if getattr(self, name) is not None
        }
        if self.sweeps is not None:
            changes["sweeps"] = (self.sweeps,)
        return replace(recipe, schedule=replace(recipe.schedule, **changes))

    def generator(self) -> np.random.Generator:
        """A stream of the run's own, so that resuming it never rewinds the caller's."""
        return np.random.default_rng(np.random.default_rng(self.rng).integers(1 << 63, size=2))


def read_filters(filters: str | Bank | PathLike | None) -> str | Bank | None:
    if filters is None or isinstance(filters, Bank) or (isinstance(filters, str) and filters in KINDS):
        return filters
    if isinstance(filters, str | os.PathLike) and os.path.exists(filters):
        return Bank.load(filters)
    raise InputError(f"filters must be one of {', '.join(KINDS)}, or a saved bank, not {str(filters)!r:.200}")
