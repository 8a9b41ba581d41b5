"""How long and how hot each level runs."""

from dataclasses import dataclass

import numpy as np

HOT_SHARE = 0.7
"""The share of a level's sweeps over which it cools."""


def by_octave(anchors: tuple[float, ...], octave: float) -> float:
    """Interpolate geometrically between values for the full size, half of it, a quarter and so on."""
    return float(np.exp(np.interp(octave, range(len(anchors)), np.log(anchors))))


@dataclass(frozen=True)
class Schedule:
    """Attributes
    ----------
    sweeps
        Sweeps at each level, `by_octave`.
    temperature, cooling, final_temperature
        The first level starts at ``temperature``, and each later one at ``cooling`` times the start of the
        one before. Every level cools linearly to ``final_temperature``.
    gain, momentum, fade
        Transport steps are multiplied by ``gain`` and keep ``momentum`` of the last move. The momentum fades
        over the last ``fade`` of a level.
    detail, detail_decay
        The strength of the noise that stands in for a new level's detail, down to half size, and its share at
        each halving after that. Shapes form best with little; fine levels need much, or the grid shows.
    drift
        On a free torus, each level's grid moves by up to this many pixels. Edges settle between pixels, so
        if all grids met at the wrap, edges would gather there in a seam.
    restarts, trial_levels
        The first ``trial_levels`` levels are run ``restarts`` times, and the lowest energy goes on.
    filter_share
        The share of each level's filters that are used, `by_octave`.
    """

    sweeps: tuple[float, ...]
    temperature: float = 0.015
    cooling: float = 0.0
    final_temperature: float = 0.0
    gain: float = 1.1
    momentum: float = 0.91
    fade: float = 0.3
    detail: float = 0.9
    detail_decay: float = 1.0
    drift: float = 0.5
    restarts: int = 1
    trial_levels: int = 0
    filter_share: tuple[float, ...] = (1,)

    def sweeps_at(self, octave: float) -> int:
        return max(1, round(by_octave(self.sweeps, octave)))

    def temperature_at(self, level: int, progress: float) -> float:
        excess = max(self.temperature * self.cooling**level - self.final_temperature, 0)
        return self.final_temperature + excess * max(1 - progress / HOT_SHARE, 0)
