"""A record of one run, for reports and animations."""

from dataclasses import dataclass, field

import numpy as np

from synth.model.held_out import HeldOut
from synth.spectral.comparison import Comparison
from synth.spectral.histograms import BINS
from synth.spectral.stack import Stack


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
    comparison : Comparison or None
        The exemplar and the sample under held-out filters, which the run never saw. ``None`` if the exemplar
        is flat, or no filter fits in the sample.
    clipped
        The share of pixels that `luminance`, `contrast` or a `control` pushed past black or white.
    steps : list of Trace
        If the call made a series of images, as `synth.mix` can, the trace of each.
    """

    frame_count: int = 0
    frames: list[np.ndarray] = field(default_factory=list)
    free: np.ndarray | None = None
    energies: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    comparison: Comparison | None = None
    clipped: float = 0.0
    steps: "list[Trace]" = field(default_factory=list)

    def score(self, held_out: HeldOut | None, units: np.ndarray, free: np.ndarray | None = None) -> None:
        """Set `comparison` from a sample's units, by the windows around its ``free`` pixels."""
        weights = None if free is None else free.astype(np.float32)
        self.comparison = None if held_out is None else held_out.compare(Stack(units, weights=weights))

    @property
    def target(self) -> np.ndarray:
        """(histograms, 16): the exemplar's held-out histograms."""
        return np.empty((0, BINS)) if self.comparison is None else self.comparison.first

    @property
    def reached(self) -> np.ndarray:
        """The sample's."""
        return np.empty((0, BINS)) if self.comparison is None else self.comparison.second

    @property
    def errors(self) -> np.ndarray:
        """Each held-out histogram's L1 error, from 0 to 2."""
        return np.empty(0) if self.comparison is None else self.comparison.per_filter["l1"]

    @property
    def error(self) -> float:
        """Their mean; 0 if there are none."""
        return 0.0 if self.comparison is None else self.comparison.mean["l1"]

    @property
    def halves_error(self) -> float | None:
        """The same error for one half of the exemplar against the other, where that is known."""
        return None if self.comparison is None else self.comparison.halves

    def summary(self) -> str:
        """The errors in words, as the command prints them."""
        clipping = f"; {100 * self.clipped:.3g}% of the pixels clipped" if self.clipped else ""
        if self.comparison is None:
            return f"no histogram error, as the exemplar is flat or too little was sampled{clipping}"
        halves = (
            "" if self.halves_error is None else f"; the exemplar's halves differ by {self.halves_error:.4f}"
        )
        return f"histogram error {self.error:.4f} (mean L1 on held-out filters{halves}){clipping}"

    def figures(self) -> dict[str, float | None]:
        """`error`, `halves_error` and `clipped` by name, with ``None`` for what could not be measured."""
        error = None if self.comparison is None else self.error
        return {"error": error, "halves_error": self.halves_error, "clipped": self.clipped}
