"""The threshold that good images pass at a stated rate, from the scores of good images that were held out."""

from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.errors import check_number


@dataclass(frozen=True, eq=False)
class Alarms:
    """Attributes
    ----------
    peaks : ndarray
        The sorted highest values in the maps of held-out good images, or in strips of them.
    strips : int
        How many strips make an image.
    """

    peaks: np.ndarray
    strips: int

    @property
    def _tail(self) -> float:
        """Past the median, the chance of a higher peak is taken to fall by e for each step of this size."""
        upper = self.peaks[(len(self.peaks) - 1) // 2 :]
        return max(float(np.mean(upper[1:] - upper[0])), 0.02)

    def threshold(self, false_alarms: float) -> float:
        """One more good strip would be the highest of n + 1 with chance 1 / (n + 1), and so on down."""
        check_number("false_alarms", false_alarms, float, 1e-6, 0.5)
        count = len(self.peaks)
        higher = (1 - (1 - false_alarms) ** (1 / self.strips)) * (count + 1)
        if higher < 1:
            # The tail's size is an estimate from half the peaks, and allowing for its error widens it.
            return float(self.peaks[-1] + self._tail * (count // 2) * (higher ** (-1 / (count // 2)) - 1))
        return float(np.interp(count - higher, np.arange(count), self.peaks))

    @classmethod
    def from_archive(cls, archive: Archive) -> "Alarms":
        peaks = np.sort(archive.array("peaks", np.float32, (None,)))
        if len(peaks) < 2:
            raise archive.damaged("'peaks' needs at least two scores")
        return cls(peaks, archive.value("strips", int, low=1, high=1000))
