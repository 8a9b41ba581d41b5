"""The paper's sampler from noise: exact sweeps alone anneal each level of the pyramid."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from synth.model.grid import Grid
from synth.model.level import Level
from synth.model.schedule import Schedule
from synth.sampler.canvas import Canvas, grow
from synth.sampler.gibbs.layout import Rule
from synth.sampler.gibbs.sweeps import sweep
from synth.spectral.fine_bins import bin_edges
from synth.spectral.target import Target, count, l1_errors

SWEEPS = {"draft": (8, 16, 24), "normal": (24, 40, 60), "best": (64, 100, 150)}
"""For the full size, half of it, and a quarter or less."""
TEMPERATURE = 0.0
BINS = 32
FILTERS_PER_SWEEP = 64
MOST_TARGETS = 32
"""A level with so many filters that it would have more targets than this gets larger ones instead."""
TAIL = 0.004
"""The share of responses in each end bin."""
REACHES = (0.6, 0.3)
"""Moves shrink over a level from the first to the second, in bins of a histogram that has `BINS`."""
CANDIDATES = 3
WHOLE_GRID = 8
"""With at most this many grey levels, every one is a candidate."""
_FINE_STEPS = 4095


def exact_schedule(schedule: Schedule, quality: str, levels: int | None) -> Schedule:
    """A transport schedule with the sweeps and the temperature that suit exact sweeps."""
    sweeps = SWEEPS[quality][-1:] if levels == 1 else SWEEPS[quality]
    return replace(schedule, sweeps=sweeps, temperature=TEMPERATURE, cooling=0.0, final_temperature=0.0)


def _quantiles(below: np.ndarray, edges: np.ndarray, tail: float) -> np.ndarray:
    """(2, filters): the responses that cut ``tail`` from each end of cumulative histograms."""
    return np.array([np.interp([tail, 1 - tail], *row) for row in zip(below, edges, strict=True)]).T


def _cumulative(level: Level, groups: slice) -> tuple[np.ndarray, np.ndarray]:
    """The share of each filter's responses below each edge of its stored bins, and those edges."""
    shares = np.concatenate(level.shares[groups])
    return np.pad(shares.cumsum(1), ((0, 0), (1, 0))), bin_edges(np.concatenate(level.spans[groups]))


def level_target(level: Level, groups: slice, bins: int) -> Target:
    """Some groups of a level's filters, with their histograms interpolated into equal bins."""
    weights = np.concatenate(level.weights[groups])
    # Neighbours share a vector, which runs as long as its largest filter.
    order = np.argsort(np.count_nonzero(weights, axis=1), kind="stable")
    stack = np.zeros((len(weights), *level.support.shape), np.float32)
    stack[:, level.support] = weights[order]
    below, edges = (rows[order] for rows in _cumulative(level, groups))
    low, high = _quantiles(below, edges, TAIL)
    margin = (high - low) / max(bins - 2, 1)
    low, high = (low - margin).astype(np.float32), (high + margin).astype(np.float32)
    even = np.linspace(low, high, bins + 1, axis=1)[:, 1:-1]
    inner = np.array([np.interp(*row) for row in zip(even, edges, below, strict=True)])
    return Target((stack,), low, high, np.diff(inner, prepend=0, append=1))


def level_grid(level: Level) -> Grid:
    """A fine grid over the range of each plane, which the first filters of a group tell."""
    channels = len(level.support)
    ends = _quantiles(*_cumulative(level, slice(1)), 1e-9)[:, :channels] / level.weights[0, :channels].sum(1)
    return Grid(ends[0], ends[1], (ends[1] - ends[0]) / _FINE_STEPS)


@dataclass(frozen=True)
class Method:
    """The choices that all levels of a run share.

    Attributes
    ----------
    distance, bins
        ``"l1"`` or ``"l2"``, between cumulative histograms of this many bins.
    full_grid
        The few values that the full-size level may take. Coarser levels are averages, and take any.
    progress
        Told the share of a long sweep that is done.
    """

    distance: str
    bins: int = BINS
    full_grid: Grid | None = None
    progress: Callable[[float], None] | None = None


class HeatBath:
    """Anneals one level under the L1 or L2 distance; temperatures are in counts."""

    def __init__(self, method: Method, level: Level, canvas: Canvas, planes: np.ndarray, _: Schedule) -> None:
        padded, self.free, counted = canvas.on_torus(planes, level.radius)
        self.padded, self.wrap = np.array(padded, np.float32, order="C"), canvas.wraps
        self.usable = None if counted.all() else grow(counted, level.radius, self.wrap)
        self.planes = canvas.crop(self.padded)
        self.memory = {"planes": self.padded}
        groups, filters, _taps = level.weights.shape
        step = max(1, round(FILTERS_PER_SWEEP / filters), groups // MOST_TARGETS)
        self.targets = [
            level_target(level, slice(at, at + step), method.bins) for at in range(0, groups, step)
        ]
        self.method = method
        self.grid = method.full_grid if method.full_grid and level.octave == 0 else level_grid(level)

    def sweep(self, number: int, count: int, temperature: float, rng: np.random.Generator) -> float:
        """Make sweep ``number`` of ``count``, and return its filters' mean L1 error after it."""
        target, values = self.targets[number % len(self.targets)], int(self.grid.tops.max()) + 1
        reach = REACHES[0] * (REACHES[1] / REACHES[0]) ** (number / count) * target.bins / BINS
        candidates = values if values <= WHOLE_GRID else CANDIDATES
        counts = sweep(
            self.padded,
            target,
            self.grid,
            Rule(temperature, self.method.distance, True, candidates, reach),
            free=self.free,
            usable=self.usable,
            wrap=self.wrap,
            progress=self.method.progress,
            rng=rng,
        )
        return float(l1_errors(counts, target).mean())

    def energy(self) -> float:
        """The mean L1 error over some of the filters, by which restarts are compared."""
        errors = [l1_errors(count(self.padded, t, self.usable, self.wrap), t) for t in self.targets[:4]]
        return float(np.concatenate(errors).mean())
