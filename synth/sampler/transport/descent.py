"""Transport sweeps with momentum, and the guard that steps back when the energy runs away."""

import numpy as np

from synth.model.level import Level
from synth.model.schedule import Schedule
from synth.sampler.canvas import Canvas
from synth.sampler.transport.sweeps import Transport

_SMOOTHING = 0.25
_ALARM = 4.0
"""A level has diverged once its smoothed energy is this many times its least."""
_NEGLIGIBLE = 0.002
_SWEEPS_PER_COPY = 16


class Descent:
    """Anneals one level under the Wasserstein distance."""

    def __init__(self, level: Level, canvas: Canvas, planes: np.ndarray, schedule: Schedule) -> None:
        self.transport = Transport(level, *canvas.on_torus(planes, level.radius))
        self.planes = canvas.crop(self.transport.planes)
        self.schedule = schedule
        self.safe = self.transport.planes.copy()
        # The share of the gain still allowed, the smoothed energy, and its least value.
        self.guard = np.array([1.0, 0.0, 0.0])
        self.memory = {
            "planes": self.transport.planes,
            "velocity": self.transport.velocity,
            "guard": self.guard,
            "safe": self.safe,
        }
        self.is_fresh = True
        # What a temperature of 1 may add to the energy, generously; heat is no divergence.
        self.heat = 20 * float(np.square(level.weights).sum(2).mean()) / (1 - schedule.momentum)

    def leg(self, number: int, count: int) -> tuple[int, int]:
        """A sweep's place in the stretch over which momentum builds and fades, and that stretch's length."""
        return number, count

    def sweep(self, number: int, count: int, temperature: float, rng: np.random.Generator) -> float:
        """Make sweep ``number`` of ``count``, and return the energy before it."""
        place, length = self.leg(number, count)
        if self.is_fresh or not place:  # Resuming and pulling write to the planes.
            self.transport.refresh()
            self.is_fresh = False
        allowed, smooth, least = self.guard.tolist()
        momentum = self.schedule.momentum * min(1, (1 - (place + 1) / length) / self.schedule.fade)
        energy = self.transport.sweep(number, temperature, self.schedule.gain * allowed, momentum, rng)
        smooth = smooth + _SMOOTHING * (energy - smooth) if place else energy
        least = min(least, smooth) if place else energy
        least = max(least, min(smooth, self.heat * temperature**2))
        if smooth > max(_ALARM * least, _NEGLIGIBLE):
            # Ripples feed on long steps and die without them.
            self.transport.planes[:], self.transport.velocity[:] = self.safe, 0
            self.transport.refresh()
            allowed, smooth, least = allowed / 2, 1.5 * least, 1.5 * least
        elif (number + 1) % _SWEEPS_PER_COPY == 0 and smooth < 1.5 * least:
            self.safe[:] = self.transport.planes
        self.guard[:] = allowed, smooth, least
        return energy

    def energy(self) -> float:
        """The mean energy over some groups of filters, by which restarts are compared."""
        groups = range(min(8, len(self.transport.level.weights)))
        return float(np.mean([self.transport.energy(group) for group in groups]))
