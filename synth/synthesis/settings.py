"""A run's options, checked and with their defaults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import make_dataclass, replace
from typing import Any

import numpy as np

from synth.errors import InputError, check_choice, check_number
from synth.filters.learn import read_filters
from synth.model.recipes import OBJECT, Recipe, with_motifs
from synth.sampler.gibbs.tuning import gibbs_recipe
from synth.seeds import as_generator
from synth.synthesis.options import OPTIONS, kind_of

_Fields: Any = make_dataclass("_Fields", [(name, Any, option.default) for name, option in OPTIONS.items()])


class Settings(_Fields):
    """A dataclass with one attribute for each of `Options`. ``sampler`` is never ``None``."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        if unknown := set(options) - set(OPTIONS):
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}; see synth.Options")
        for name, value in options.items():
            option, kind = OPTIONS[name], kind_of(name)
            if value is not option.default and isinstance(kind, tuple):
                check_choice(name, value, kind)
            elif value is not option.default and kind in (int, float):
                check_number(name, value, kind, option.low, option.high)
        settings = cls(**options)
        if not isinstance(settings.rng, np.random.RandomState):  # Checking one would draw from it.
            as_generator(settings.rng)
        needs_gibbs = settings.distance != "wasserstein"
        sampler = settings.sampler or ("gibbs" if needs_gibbs else "transport")
        if sampler != "gibbs" and (needs_gibbs or settings.bins or settings.grey_levels):
            raise InputError("bins, grey levels and the distances l1 and l2 need the sampler gibbs")
        if sampler == "gibbs" and settings.motifs == "whole":
            raise InputError("whole motifs come from nearest windows, which the sampler gibbs never uses")
        return replace(settings, sampler=sampler, filters=read_filters(settings.filters))

    def recipe(self, table: Mapping[str, Recipe]) -> Recipe:
        """The quality's recipe from ``table``, changed as the other options ask."""
        recipe = replace(
            table[self.quality],
            bank=self.filters or "kmeans",
            levels=self.levels,
            grey_levels=self.grey_levels,
        )
        if table is OBJECT and self.motifs != "mixed":
            raise InputError("motifs is for textures: an object has one shape, which is always drawn whole")
        recipe = with_motifs(recipe, self.motifs)
        if self.sampler == "gibbs":
            recipe = gibbs_recipe(recipe, self.quality, self.distance, table is OBJECT)
        asked = {name: getattr(self, name) for name in ("temperature", "cooling", "final_temperature")}
        asked["sweeps"] = self.sweeps and (self.sweeps,)
        changes = {name: value for name, value in asked.items() if value is not None}
        return replace(recipe, schedule=replace(recipe.schedule, **changes))

    def in_turn(self, costs: Sequence[float]) -> Iterator["Settings"]:
        """Settings for several runs, each with its part of the progress bar."""
        ends = np.cumsum([0, *costs]) / sum(costs)
        for index in range(len(costs)):

            def progress(done: float, total: float, span: np.ndarray = ends[index : index + 2]) -> None:
                if self.progress is not None:
                    self.progress(float(np.interp(done, (0, total), span)), 1)

            yield replace(self, progress=progress)
            progress(1, 1)

    def generator(self) -> np.random.Generator:
        """A stream of the run's own, so that resuming it never rewinds the caller's."""
        return np.random.default_rng(as_generator(self.rng).integers(1 << 63, size=2))
