"""A record of one run, for reports and animations."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(eq=False)
class Trace:
    """Pass one as ``trace=`` to a sampling function, which fills it in.

    Attributes
    ----------
    frame_count
        How many pictures of the annealing to keep. Set this; the run sets the rest.
    frames
        Those pictures, the starting noise first, at most 512 pixels a side.
    free
        The pixels that were sampled, or ``None`` for all.
    energies
        (sweeps, 2): the level of each sweep, counted from the coarsest, and the energy there.
    target, reached
        (filters, 16): the finishing histograms of the exemplar and of the sample.
    """

    frame_count: int = 0
    frames: list[np.ndarray] = field(default_factory=list)
    free: np.ndarray | None = None
    energies: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    target: np.ndarray = field(default_factory=lambda: np.empty((0, 16)))
    reached: np.ndarray = field(default_factory=lambda: np.empty((0, 16)))

    @property
    def errors(self) -> np.ndarray:
        """Each finishing histogram's L1 error, from 0 to 2."""
        return np.abs(self.reached - self.target).sum(1)

    @property
    def error(self) -> float:
        """Their mean; 0 for a flat exemplar, which has no filters."""
        return float(self.errors.mean()) if len(self.target) else 0.0
