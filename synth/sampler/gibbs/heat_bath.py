"""Anneal one level with the Gibbs chain: set each sweep's temperature and stride."""

from collections.abc import Callable

import numpy as np

from synth.model.grid import Grid
from synth.model.level import Level
from synth.sampler.canvas import Canvas
from synth.sampler.gibbs.chain import Chain, Distance
from synth.sampler.gibbs.tuning import Tuning
from synth.spectral.fine_bins import bin_edges

_FINE_STEPS = 2**14
_ADAPTATION = 1.5
_STRIDES = 1e-4, 3.0


def _deviations(level: Level) -> np.ndarray:
    """Of each plane's pixels. A group's first filters are the pixels, scaled to unit variance."""
    return 1 / level.weights[0, : level.channels].sum(1, dtype=float)


def _fine_grid(level: Level) -> Grid:
    """Many values, over the bins in which the exemplar has pixels."""
    edges = bin_edges(level.spans[0, : level.channels]) * _deviations(level)[:, None]
    held = level.shares[0, : level.channels] > 0
    low, high = (
        edges[:, :-1].min(1, where=held, initial=np.inf),
        edges[:, 1:].max(1, where=held, initial=-np.inf),
    )
    return Grid(low, high, (high - low) / _FINE_STEPS)


class HeatBath:
    """A `Sweeper` whose temperatures are multiples of the energy that is left for each free value.

    At equilibrium each value holds about half a temperature of energy. So below about 2 the chain keeps
    cooling as fast as it can follow, and far above that it melts.

    ``grid`` has the values of the full-size level, where those are known. Coarser ones are averages.
    """

    def __init__(
        self,
        level: Level,
        canvas: Canvas,
        planes: np.ndarray,
        distance: str,
        tuning: Tuning,
        grid: Grid | None,
        progress: Callable[[float], None],
    ) -> None:
        self.chain = Chain(
            level,
            Distance(distance, tuning.bins, tuning.crowding),
            grid if grid is not None and level.octave == 0 else _fine_grid(level),
            *canvas.on_torus(planes, level.radius),
        )
        self.canvas, self.acceptance, self.progress = canvas, tuning.acceptance, progress
        self.deviations, self.strides = _deviations(level), np.full(level.channels, tuning.stride)
        self.memory = {"pixels": self.chain.pixels, "strides": self.strides}
        self.is_counted = False

    @property
    def planes(self) -> np.ndarray:
        return self.canvas.crop(self.chain.planes)

    def sweep(self, number: int, count: int, temperature: float, rng: np.random.Generator) -> float:
        """Make one sweep, and return the energy before it."""
        energy = self.energy()
        temperature *= energy / len(self.chain.sites)
        moved = self.chain.sweep(temperature, self.strides * self.deviations, rng, self.progress)
        self.strides[:] = np.clip(self.strides * np.exp(_ADAPTATION * (moved - self.acceptance)), *_STRIDES)
        return energy

    def energy(self) -> float:
        if not self.is_counted:  # Not sooner, since a resumed run first overwrites the pixels.
            self.chain.recount()
            self.is_counted = True
        return self.chain.current_energy()
