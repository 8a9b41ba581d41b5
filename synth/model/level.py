"""What the sampler knows of one scale of an exemplar."""

from dataclasses import dataclass, replace

import numpy as np

from synth.spectral.nearest import WindowSearch
from synth.spectral.noise import Noise
from synth.spectral.pyramid import octave_of

FRAME_CONTRAST = 0.7


def frame(planes: np.ndarray, width: int) -> np.ndarray:
    """Frame an object, light above and below and dark at the sides, so that it shows on any ground."""
    framed = np.pad(planes, ((0, 0), (width, width), (width, width)))
    framed[0, :, :width] = framed[0, :, framed.shape[2] - width :] = -FRAME_CONTRAST
    framed[0, :width] = framed[0, framed.shape[1] - width :] = FRAME_CONTRAST
    return framed


@dataclass(frozen=True, eq=False)
class Level:
    """Filters in equal groups, of which a sweep takes one, and the histograms of their responses.

    Attributes
    ----------
    scale
        The level's height and width as shares of the full size.
    support
        Boolean (channels + guides, size, size), with an odd size: the taps that the filters use.
    weights
        Float32 (groups, filters, taps). The exemplar's responses have unit variance.
    spans
        Float32 (groups, filters, 2): the centre and the reach of each filter's bins.
    shares
        Float64 (groups, filters, bins): the exemplar's histograms.
    noise
        The detail that this level adds to the coarser one.
    guides
        How many of the last planes are guides, which the filters see and no sampler changes.
    means
        Float16, like ``shares``: the mean place of the responses inside each bin, from 0 to 1. Only objects
        have them, since the Gibbs chain cannot match one closely without.
    search
        For whole motifs, the exemplar's own pixels at this level. They are never saved.
    """

    scale: tuple[float, float]
    support: np.ndarray
    weights: np.ndarray
    spans: np.ndarray
    shares: np.ndarray
    noise: Noise
    guides: int = 0
    means: np.ndarray | None = None
    search: WindowSearch | None = None

    @property
    def channels(self) -> int:
        """How many planes are sampled."""
        return len(self.support) - self.guides

    def thinned(self, groups: float) -> "Level":
        """The level with about this many of its groups of filters, and at least one."""
        kept = slice(max(1, round(groups)))
        names = "weights", "spans", "shares", *(() if self.means is None else ("means",))
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    @property
    def radius(self) -> int:
        return self.support.shape[-1] // 2

    @property
    def octave(self) -> float:
        return octave_of(self.scale)
