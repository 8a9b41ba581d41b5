"""Anneal a canvas from noise, coarse to fine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from synth.errors import InputError
from synth.model.level import Level
from synth.model.schedule import Schedule, by_octave
from synth.sampler.canvas import Canvas
from synth.spectral.pyramid import scaled

_FIRST_LEVELS = 4
_MOST_STRETCH = 0.5
_LEAST_PIXELS = 16
"""A coarse level with fewer free pixels than this is skipped: so few cannot hold a histogram."""


class Sweeper(Protocol):
    """One level's image, and a way to sweep it."""

    memory: dict[str, np.ndarray]
    """All that later sweeps depend on; writing saved values into these arrays resumes a run."""

    @property
    def planes(self) -> np.ndarray: ...

    def sweep(self, number: int, count: int, temperature: float, rng: np.random.Generator) -> float: ...

    def energy(self) -> float: ...


MakeSweeper = Callable[[Level, Canvas, np.ndarray, Schedule], Sweeper]


@dataclass
class State:
    """Where a run stands: after ``sweep`` sweeps of its ``stage``-th level."""

    rng: np.random.Generator
    stage: int = 0
    sweep: int = 0
    memory: dict[str, np.ndarray] = field(default_factory=dict)
    energies: list[tuple[int, float]] = field(default_factory=list)
    """The stage and the energy of every sweep so far."""
    picture: np.ndarray | None = None
    """In place of all that but ``rng``: some level's planes, with their margins, to go on from."""


class Progress(NamedTuple):
    """The shares of a run's work and of its sweeps that are done, and the next sweep's share of the work."""

    work: float
    sweeps: float
    next_sweep: float


Watcher = Callable[[State | None, np.ndarray, Progress], None]
"""Called before each level and after each sweep with the state, the planes and the progress.
The state is ``None`` during restarts, which may come to nothing and cannot be resumed."""


class Annealing:
    """The levels that a canvas goes through."""

    def __init__(
        self,
        levels: tuple[Level, ...],
        canvas: Canvas,
        schedule: Schedule,
        make_sweeper: MakeSweeper,
        watch: Watcher,
    ) -> None:
        self.canvas, self.schedule, self.make_sweeper, self.watch = canvas, schedule, make_sweeper, watch
        levels = tuple(
            lv.thinned(by_octave(schedule.filter_share, lv.octave) * len(lv.weights)) for lv in levels
        )
        free = np.prod(canvas.shape) if canvas.free is None else canvas.free.sum()
        coarsest = np.inf if canvas.sketch is None else canvas.sketch
        self.levels = [
            level
            for level in levels[:-1]
            if free * np.prod(level.scale) >= _LEAST_PIXELS and level.octave <= coarsest
        ]
        self.levels += levels[-1:]
        self.trials = min(schedule.trial_levels, len(self.levels)) if schedule.restarts > 1 else 0
        # A sweep costs its multiply-adds, and about as much as 500 pixels whatever its size.
        self.costs = [
            (np.prod(scaled(canvas.shape, lv.scale)) + 500) * lv.weights[0].size for lv in self.levels
        ]
        work = [
            cost * schedule.sweeps_at(lv.octave) for cost, lv in zip(self.costs, self.levels, strict=True)
        ]
        self.total = sum(work) + (schedule.restarts - 1) * sum(work[: self.trials])
        self.sweeps = sum(schedule.sweeps_at(level.octave) for level in self.levels)
        self.done = 0.0
        self.before = np.cumsum([0, *work]) + self.total - sum(work)

    def run(self, state: State) -> np.ndarray:
        """Run on from ``state`` to the end, and return the planes."""
        planes = None
        # An old run had no sketch, so its picture is of another layout and not worth keeping.
        if state.picture is not None and self.canvas.sketch is None:
            state.stage, planes = self._place(state.picture)
        elif self.trials and not state.memory:
            # One level can lead every start to the same wrong layout, so trials also begin at different ones.
            streams = enumerate(state.rng.spawn(self.schedule.restarts))
            trials = (
                self._trial(State(rng, index % min(self.trials, _FIRST_LEVELS))) for index, rng in streams
            )
            _, planes, state.energies = min(trials, key=lambda trial: trial[0])
            state.stage = self.trials
            if state.stage == len(self.levels):
                return planes.copy()
        if state.stage >= len(self.levels):
            raise InputError("the checkpoint is damaged: it is past the run's last level")
        self.done = self.before[state.stage] + state.sweep * self.costs[state.stage]
        while True:
            sweeper = self._begin_level(state, planes)
            del planes  # At a large size, each array that is kept costs hundreds of megabytes.
            planes = self._anneal_level(state, sweeper, trial=False)
            del sweeper
            if state.stage == len(self.levels):
                return np.ascontiguousarray(planes)

    def _place(self, picture: np.ndarray) -> tuple[int, np.ndarray]:
        """The stage that a saved picture is nearest to in size, and the picture without its margins."""
        radii = {"wrap": 0, "frame": 1, "open": 2}[self.canvas.edges]
        margins = np.array([radii * level.radius for level in self.levels])
        shapes = np.array([scaled(self.canvas.shape, level.scale) for level in self.levels])
        stretches = np.log((np.subtract(picture.shape[1:], 2 * margins[:, None]) / shapes).clip(1e-3))
        stage = int(np.abs(stretches).sum(1).argmin())
        if np.abs(stretches[stage]).max() > _MOST_STRETCH or len(picture) > self.levels[stage].channels:
            raise InputError("the checkpoint's picture does not fit this run; delete it to start afresh")
        inside = slice(margins[stage], -margins[stage] or None)
        missing = self.levels[stage].channels - len(picture)
        return stage, np.pad(picture[:, inside, inside], ((0, missing), (0, 0), (0, 0)))

    def _trial(self, state: State) -> tuple[float, np.ndarray, list[tuple[int, float]]]:
        planes = None
        while state.stage < self.trials:
            sweeper = self._begin_level(state, planes)
            planes = self._anneal_level(state, sweeper, trial=True)
        return sweeper.energy(), sweeper.planes, state.energies

    def _begin_level(self, state: State, coarser: np.ndarray | None) -> Sweeper:
        level = self.levels[state.stage]
        canvas = self.canvas.at(scaled(self.canvas.shape, level.scale))
        # A resumed level overwrites its start, and must not draw from the run's own stream for it.
        rng = np.random.default_rng(0) if state.memory else state.rng
        detail = self.schedule.detail * self.schedule.detail_decay ** max(level.octave - 1, 0)
        start = canvas.start(level.noise, coarser, detail, self.schedule.drift, rng)
        sweeper = self.make_sweeper(level, canvas, start, self.schedule)
        for name, array in sweeper.memory.items() if state.memory else ():
            if name not in state.memory or state.memory[name].shape != array.shape:
                raise InputError(f"the checkpoint is damaged: {name!r} does not fit the run")
            array[:] = state.memory[name]
        state.memory = sweeper.memory
        self.has_work = canvas.free is None or bool(canvas.free.any())
        return sweeper

    def _anneal_level(self, state: State, sweeper: Sweeper, trial: bool) -> np.ndarray:
        count = self.schedule.sweeps_at(self.levels[state.stage].octave) * self.has_work
        while True:
            swept = 0 if trial else len(state.energies) / self.sweeps
            progress = Progress(self.done / self.total, swept, self.costs[state.stage] / self.total)
            self.watch(None if trial else state, sweeper.planes, progress)
            if state.sweep >= count:
                break
            temperature = self.schedule.temperature_at(state.stage, state.sweep / count)
            state.energies.append((state.stage, sweeper.sweep(state.sweep, count, temperature, state.rng)))
            state.sweep += 1
            self.done += self.costs[state.stage]
        state.stage, state.sweep, state.memory = state.stage + 1, 0, {}
        return sweeper.planes
