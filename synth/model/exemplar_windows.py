"""The windows of one level of an exemplar: some to learn filters from, and the histograms of all."""

import numpy as np

from synth.guides.weights import window_weights
from synth.model.level import frame
from synth.model.level_filters import centre_taps
from synth.spectral.fine_bins import BINS, count_windows
from synth.spectral.histograms import frequencies
from synth.spectral.responses import lay_out
from synth.spectral.stack import Stack, whole_windows

LOUD_WINDOWS = 24
_MOST_WINDOWS = 2**18
_STRATA = 0.03, 0.22
"""Histograms are told apart by their tails, so the loudest windows, by these shares, are counted apart."""
_STRATUM_WINDOWS = 5 * 2**10


def _evenly(count: int) -> np.ndarray:
    """Ascending numbers from 0 to 1. Steps of the golden ratio cannot fall in step with a pattern."""
    return np.sort(np.arange(0.5, count) * (5**0.5 - 1) / 2 % 1)


class ExemplarWindows:
    """Attributes
    ----------
    places, weights
        Where each window starts in the laid-out image, and how much it counts.
    total
        The weight of all the windows, of which a large image keeps only some.
    """

    def __init__(self, stack: Stack, support: np.ndarray, framed: bool) -> None:
        size, planes = support.shape[-1], stack.planes
        if framed:
            planes = frame(planes, size // 2)
        elif stack.wraps:
            planes = np.pad(planes, ((0, 0), (size // 2,) * 2, (size // 2,) * 2), "wrap")
        layout = lay_out(planes, size)
        self.flat, self.offsets, self.framed = layout.flat, layout.offsets[support.ravel()], framed
        whole = None if stack.usable is None else whole_windows(stack.usable, size)
        self.places = np.flatnonzero(layout.counted(whole))
        if (count := len(self.places)) > _MOST_WINDOWS:
            self.places = self.places[(_evenly(_MOST_WINDOWS) * count).astype(int)]
        self.weights = np.ones(len(self.places))
        self.is_weighted = stack.weights is not None and count > 0
        if self.is_weighted:
            y, x = np.divmod(self.places, layout.pitch)
            centre = 0 if framed or stack.wraps else size // 2
            self.weights = window_weights(stack, y + centre, x + centre).astype(float) + 1e-9
        self.total = self.weights.mean() * count if count else 0

        middle = centre_taps(support)[0]
        taps = np.linspace(0, np.count_nonzero(support[0]) - 1, 6).astype(int)
        middles, *others = self._taps(slice(None), self.offsets[[middle, *taps]])
        self.loudness = sum(np.square(other - middles) for other in others) * (self.weights > 1e-6)

    def _taps(self, chosen: np.ndarray | slice, offsets: np.ndarray) -> np.ndarray:
        places = self.places[chosen]
        return np.array([self.flat[offset:][places] for offset in offsets])

    def _draw(self, among: np.ndarray, count: int) -> np.ndarray:
        """Up to ``count`` windows that stand for those ``among``. Heavy ones may come more than once."""
        if not len(among) or (len(among) <= count and not self.is_weighted):
            return among
        count = min(count, max(len(among), 4096))
        ends = np.cumsum(self.weights[among])
        return among[np.searchsorted(ends, _evenly(count) * ends[-1])]

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(windows, taps) at random, after a few of the loudest, which a sparse texture cannot leave out."""
        everything = np.arange(len(self.places))
        loudest = np.argpartition(-self.loudness, everything[: LOUD_WINDOWS + 1][-1:])[:LOUD_WINDOWS]
        chosen = np.concatenate([loudest, rng.permutation(self._draw(everything, count))])
        return self.flat[self.places[chosen, None] + self.offsets]

    def histograms(self, filters: np.ndarray, spans: np.ndarray, means: np.ndarray | None) -> np.ndarray:
        """The (groups, filters, BINS) shares of the responses. An object's windows are all counted."""
        count = len(self.places)
        if self.framed or count <= (len(_STRATA) + 1) * _STRATUM_WINDOWS:
            strata, most = [np.arange(count)], _MOST_WINDOWS
        else:
            cuts = np.multiply(_STRATA, count).astype(int)
            strata = [np.sort(one) for one in np.split(np.argpartition(-self.loudness, cuts), cuts)]
            most = _STRATUM_WINDOWS
        shares = np.zeros((*filters.shape[:2], BINS))
        for stratum in strata if count else ():
            counts = count_windows(self._taps(self._draw(stratum, most), self.offsets), filters, spans, means)
            shares += frequencies(counts) * self.weights[stratum].sum()
        return frequencies(shares)
