"""Transport sweeps with acceleration, and the guard that takes it away when the energy climbs."""

import numpy as np

from synth.sampler.canvas import Canvas
from synth.sampler.level import Level
from synth.sampler.schedule import Schedule
from synth.sampler.transport import Transport

PLAIN_SWEEPS = 1
"""Each level ends with this many unaccelerated sweeps."""
_SMOOTHING = 0.25
_ALARM = 4.0
_NEGLIGIBLE = 0.02


class Descent:
    """Anneals one level under the Wasserstein distance."""

    def __init__(self, level: Level, canvas: Canvas, planes: np.ndarray, schedule: Schedule) -> None:
        self.transport = Transport(level, *canvas.on_torus(planes, level.radius))
        self.planes = canvas.crop(self.transport.planes)
        self.schedule = schedule
        # The share of the acceleration still allowed, the smoothed energy, and its least value.
        self.guard = np.array([1.0, np.nan, np.inf])
        self.memory = self.transport.memory | {"guard": self.guard}

    def sweep(self, number: int, count: int, temperature: float, rng: np.random.Generator) -> float:
        """Make sweep ``number`` of ``count``, and return the energy before it."""
        allowed = 0.0 if number >= count - PLAIN_SWEEPS else float(self.guard[0])
        gain = self.schedule.gain**allowed
        momentum = self.schedule.momentum * allowed**0.25 * min(1, (1 - number / count) / self.schedule.fade)
        energy = self.transport.sweep(number, temperature, gain, momentum, rng)
        self._watch(energy)
        return energy

    def _watch(self, energy: float) -> None:
        """Ripples feed on acceleration and die without it, so halve it whenever the energy runs away."""
        allowed, smooth, least = self.guard.tolist()
        smooth = energy if np.isnan(smooth) else smooth + _SMOOTHING * (energy - smooth)
        if smooth > max(_ALARM * least, _NEGLIGIBLE):
            self.transport.velocity[:] = 0
            allowed, least = allowed / 2, smooth / 2
        self.guard[:] = allowed, smooth, min(least, smooth)

    def energy(self) -> float:
        """The mean energy over some groups of filters, by which restarts are compared."""
        groups = range(min(8, len(self.transport.level.weights)))
        return float(np.mean([self.transport.energy(group) for group in groups]))
