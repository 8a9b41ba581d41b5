"""Propose a lattice from the shifts at which an image resembles itself."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

_LONGEST_SHIFT = 0.62
"""As a share of the image's side."""
_LEAST_OVERLAP = 0.2
_PEAKS = 60
_PROFILE_STEP = 0.25
_LEAST_PEAK = 0.08
_AREA_COST = 0.2
"""Of two cells, the one with the least unexplained variance times its area to this power wins."""
_PERIOD_COST = 0.02
"""The correlation that a second period must add to be tried first."""
_GOOD = 0.8
"""Fine stripes correlate less at their period than at a multiple that happens to be whole pixels.
So the shortest period that correlates this well is tried first."""
_CORNERS = np.array([[1, 0], [0, 1], [1, -1]])


class Proposal(NamedTuple):
    """A lattice that an image may have.

    Attributes
    ----------
    basis
        One or two periods, as rows of (down, across) pixels.
    near, far
        The image's correlation with itself one period away, and several. Chance order does not reach far.
    freedom
        About how many independent values the image holds, which tells how high chance could correlate.
    """

    basis: np.ndarray
    near: float
    far: float
    freedom: float


class Autocorrelation:
    """The correlation of zero-mean planes with their shifted selves, over the usable pixels of both."""

    def __init__(self, planes: np.ndarray, usable: np.ndarray) -> None:
        self.reach = (_LONGEST_SHIFT * np.array(usable.shape)).astype(int)
        self.area = usable.sum()
        padded = [fft.next_fast_len(int(side), real=True) for side in usable.shape + self.reach]
        near = np.ix_(*(np.arange(-reach, reach + 1) for reach in self.reach))
        spectra, energy, mask = (
            fft.rfft2(part, padded) for part in (planes, np.square(planes).sum(0), usable.astype(np.float32))
        )
        products, energies, overlaps = (
            fft.irfft2(spectrum, padded)[near]
            for spectrum in ((spectra * spectra.conj()).real.sum(0), energy * mask.conj(), mask * mask.conj())
        )
        # Where an overlap holds little of the image's contrast, a match in it says little.
        energies = np.maximum(energies, 0.5 * energies.max() * overlaps / overlaps.max())
        enough = overlaps > _LEAST_OVERLAP * overlaps.max()
        self.values = enough * products / np.sqrt((energies * energies[::-1, ::-1]).clip(1e-30))
        self._spline = ndimage.spline_filter(self.values, 2, np.float32, "mirror")

    def at(self, shifts: np.ndarray) -> np.ndarray:
        """The correlations at shifts shaped (..., 2); 0 beyond reach."""
        places = np.moveaxis(shifts + self.reach, -1, 0)
        return ndimage.map_coordinates(self._spline, places, order=2, prefilter=False)

    def proposal(self, basis: np.ndarray, near: float, further: np.ndarray) -> Proposal:
        """Describe a lattice, given the correlations at some multiples of its periods."""
        shifts = np.moveaxis(np.indices(self.values.shape), 0, -1) - self.reach
        first_cell = (np.abs(shifts @ np.linalg.pinv(basis)) <= 0.5).all(-1)
        within_reach = np.abs(further) > 1e-3
        far = further[within_reach].mean() if within_reach.any() else near
        return Proposal(basis, near, far, self.area / np.square(self.values[first_cell]).sum())

    def peaks(self) -> np.ndarray:
        """The shifts of the clearest local maxima, one of each opposite pair, to a fraction of a pixel."""
        values = self.values
        is_peak = (values == ndimage.maximum_filter(values, 3)) & (values > _LEAST_PEAK)
        is_peak.ravel()[: values.size // 2 + 1] = is_peak[-1] = is_peak[:, 0] = is_peak[:, -1] = False
        y, x = np.nonzero(is_peak)
        shifts = np.stack([y, x], 1) - self.reach
        # Streaks correlate all along their length. At a period, the correlation has fallen and come back.
        valleys = self.at(np.linspace(0.1, 0.9, 17)[:, None, None] * shifts).min(0).clip(0)
        clear = np.flatnonzero(values[y, x] - valleys > _LEAST_PEAK * (1 - valleys))
        # Far peaks are sums of near ones, so of equal peaks the near ones are kept.
        ranks = _cost(values[y, x]) + _AREA_COST * np.log(np.hypot(*shifts.T))
        kept = clear[np.argsort(ranks[clear])[:_PEAKS]]
        y, x = y[kept], x[kept]
        down = _summit(values[y - 1, x], values[y, x], values[y + 1, x])
        across = _summit(values[y, x - 1], values[y, x], values[y, x + 1])
        return shifts[kept] + np.stack([down, across], 1)


def _summit(before: np.ndarray, middle: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where the parabola through three values peaks, from the middle one."""
    return (after - before) / np.maximum(2 * (2 * middle - before - after), 1e-6)


def _cost(scores: np.ndarray | float) -> np.ndarray:
    return np.log(1.05 - np.minimum(scores, 1))


def _two_periods(correlation: Autocorrelation) -> list[Proposal]:
    """The best pair of peaks that are the two shortest shifts of their lattice."""
    peaks = correlation.peaks()
    first, second = (peaks[indices] for indices in np.triu_indices(len(peaks), 1))
    products = np.vecdot(first, second)
    reduced = np.abs(products) <= 0.6 * np.minimum(np.vecdot(first, first), np.vecdot(second, second))
    if not reduced.any():
        return []
    bases = np.stack([first, np.where(products[:, None] < 0, -second, second)], 1)[reduced]
    corners = correlation.at(_CORNERS @ bases)
    scores = (corners.min(1) + corners.mean(1)) / 2
    best = np.argmin(_cost(scores) + _AREA_COST * np.log(np.abs(np.linalg.det(bases))))
    return [correlation.proposal(bases[best], scores[best], correlation.at(2 * _CORNERS @ bases[best]))]


def _one_period(correlation: Autocorrelation) -> list[Proposal]:
    """The spacing of the rows, in the direction along which the image changes least."""
    length = correlation.reach.min() / 2
    angles = np.linspace(0, np.pi, 360, endpoint=False)
    directions = np.stack([np.sin(angles), np.cos(angles)], 1)
    rays = np.linspace(length / 4, length, 16)[:, None, None] * directions
    along = directions[correlation.at(rays).mean(0).argmax()]
    normal = np.array([along[1], -along[0]])
    distances = np.arange(0, np.abs(normal) @ correlation.reach, _PROFILE_STEP)
    lines = distances[:, None, None] * normal + np.linspace(-length, length, 24)[:, None] * along
    profile = correlation.at(lines).mean(1)
    before, middle, after = profile[:-2], profile[1:-1], profile[2:]
    # A ripple on the slope of the central ridge is no period.
    is_peak = (middle > before) & (middle >= after) & (np.minimum.accumulate(before) < 0)
    if not is_peak.any():
        return []
    offsets = _summit(before, middle, after)
    periods, scores = (distances[1:-1] + _PROFILE_STEP * offsets)[is_peak], middle[is_peak]
    choices = (np.argmin(_cost(np.minimum(scores, cap)) + _AREA_COST * np.log(periods)) for cap in (_GOOD, 1))
    further = np.interp(np.outer(periods, [2, 3]), distances, profile, right=0)
    return [
        correlation.proposal(periods[n] * normal[None], scores[n], further[n]) for n in dict.fromkeys(choices)
    ]


def propose(planes: np.ndarray, usable: np.ndarray) -> list[Proposal]:
    """The best lattices of one period and of two, likelier first. Planes are zero where not ``usable``."""
    correlation = Autocorrelation(planes, usable)
    kinds = [found for search in (_one_period, _two_periods) if (found := search(correlation))]
    kinds.sort(key=lambda found: _PERIOD_COST * len(found[-1].basis) - found[-1].near)
    return [proposal for found in kinds for proposal in found]
