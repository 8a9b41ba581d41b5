"""Whole motifs: now and then, pull each window to the nearest one of the exemplar, and sweep on from there.

Histograms of single filters let outlines break and merge. Nearest windows are the limit of one joint
histogram with a window in each bin, and close them. Only coarse levels are pulled, so fine detail is new.
"""

import numpy as np

from synth.model.level import Level
from synth.model.schedule import Schedule
from synth.sampler.canvas import Canvas
from synth.sampler.transport.descent import Descent
from synth.spectral.nearest import WindowSearch

_PULLS = 3
_STEPS = 3
"""A pull matches and pastes this many times over."""
_FAIRNESS = 0.8
_BLUR = 2.5


class PulledDescent(Descent):
    """Anneals one level in several legs, with a pull before each but the first."""

    def __init__(self, level: Level, canvas: Canvas, planes: np.ndarray, schedule: Schedule) -> None:
        super().__init__(level, canvas, planes, schedule)
        self.search, self.canvas = level.search, canvas
        self.matches = self.memory["matches"] = np.full(canvas.shape, -1, np.int32)

    def leg(self, number: int, count: int) -> tuple[int, int]:
        length = count if self.search is None else -(-count // (_PULLS + 1))
        return number % length, min(length, count - number // length * length)

    def sweep(self, number: int, count: int, temperature: float, rng: np.random.Generator) -> float:
        if number and not self.leg(number, count)[0]:
            self._pull(rng)
        return super().sweep(number, count, temperature, rng)

    def _pull(self, rng: np.random.Generator) -> None:
        assert self.search is not None
        canvas, wrap = self.canvas, self.canvas.wraps
        for _ in range(_STEPS):
            seen = self.planes if canvas.guides is None else np.concatenate([self.planes, canvas.guides])
            self.matches[:] = self.search.match(
                seen, rng, self.matches, wanted=canvas.free, wrap=wrap, fairness=_FAIRNESS
            )
            pasted = self.search.paste(self.matches, seen, wrap=wrap, blur=_BLUR)
            self.planes[:] = canvas.impose(pasted[: len(self.planes)])
        self.safe[:], self.transport.velocity[:] = self.transport.planes, 0


class Pulling:
    """Makes each level's `PulledDescent`, and starts its matches from those of the level before."""

    def __init__(self) -> None:
        self.coarser: tuple[np.ndarray, WindowSearch] | None = None

    def __call__(self, level: Level, canvas: Canvas, planes: np.ndarray, schedule: Schedule) -> PulledDescent:
        descent = PulledDescent(level, canvas, planes, schedule)
        if level.search is not None:
            if self.coarser is not None:
                descent.matches[:] = level.search.enlarge(*self.coarser, canvas.shape)
            self.coarser = descent.matches, level.search
        return descent
