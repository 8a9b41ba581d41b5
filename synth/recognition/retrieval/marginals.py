"""Lindgren and Hyvarinen's features: the marginal statistics of 100 independent filters, or of the pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.errors import InputError
from synth.filters import Bank, ica_filters, sample_windows
from synth.images import to_grey
from synth.recognition.pictures import Source, readable
from synth.recognition.retrieval.choices import STATISTICS
from synth.recognition.retrieval.spaces import unit_rows
from synth.recognition.saving import read_floats
from synth.spectral.counting import response_ranges
from synth.spectral.histograms import measure
from synth.spectral.stack import Stack

FILTERS, SIZE, WINDOWS, BINS = 100, 12, 40_000, 10
GREY_BINS = 64
LEARNING_IMAGES = 100
QUANTILES = (0.001, 0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99, 0.999)

_FINE_BINS = 1024  # Moments and quantiles are read from this many bins over each image's own range.


@dataclass(frozen=True, eq=False)
class MarginalFeatures:
    """A statistic of each filter's responses, joined into a vector of unit length.

    Attributes
    ----------
    filters : ndarray
        Shaped (filters, 1, size, size).
    low, high : ndarray
        The range of each filter's histogram.
    bins : int
        The number of equal bins.
    statistic : str
        ``"histogram"`` for shares that sum to 1, ``"moments"`` for the mean and the roots of the next three
        central moments, or ``"order"`` for the `QUANTILES`.
    """

    filters: np.ndarray
    low: np.ndarray
    high: np.ndarray
    bins: int
    statistic: str

    def __len__(self) -> int:
        lengths = {"histogram": self.bins, "moments": 4, "order": len(QUANTILES)}
        return len(self.filters) * lengths[self.statistic]

    def describe(self, pictures: Iterable[Stack]) -> np.ndarray:
        rows = np.array([self._statistics(picture) for picture in pictures]).reshape(-1, len(self))
        return unit_rows(rows).astype(np.float32)

    def _statistics(self, picture: Stack) -> np.ndarray:
        grey, bank = _grey(picture, self.filters.shape[-1]), Bank((self.filters,))
        if self.statistic == "histogram":
            return measure(grey, bank, bins=self.bins, span=(self.low, self.high)).shares
        low, high = np.nan_to_num(response_ranges(grey, self.filters), posinf=0, neginf=0)
        found = measure(grey, bank, bins=_FINE_BINS, span=(low, high))
        shares, edges = found.shares, found.edges.astype(np.float64)
        if self.statistic == "order":
            below = np.pad(shares.cumsum(1), [(0, 0), (1, 0)])
            return np.array([np.interp(QUANTILES, *curve) for curve in zip(below, edges, strict=True)])
        centres = (edges[:, 1:] + edges[:, :-1]) / 2
        mean = np.vecdot(shares, centres)
        offsets = centres - mean[:, None]
        second, third, fourth = (np.vecdot(shares, power) for power in np.cumprod([offsets] * 4, 0)[1:])
        return np.column_stack([mean, np.sqrt(second), np.cbrt(third), fourth**0.25])

    @classmethod
    def from_archive(cls, archive: Archive) -> "MarginalFeatures":
        filters = archive.array("filters", np.float32, (None, 1, None, None))
        if not (1 <= len(filters) <= FILTERS and 1 <= filters.shape[2] == filters.shape[3] <= SIZE):
            raise archive.damaged(f"'filters' cannot have the shape {filters.shape}")
        return cls(
            filters,
            bins=archive.value("bins", int, low=1, high=GREY_BINS),
            statistic=archive.value("statistic", str, choices=STATISTICS),
            **read_floats(archive, low=(len(filters),), high=(len(filters),)),
        )


def learn_marginal_features(
    sources: Sequence[Source], grey_levels: bool, statistic: str, rng: np.random.Generator
) -> MarginalFeatures:
    """Learn the filters, unless `grey_levels` asks for the pixels alone, and their ranges from a sample."""
    sample = [sources[index] for index in rng.permutation(len(sources))[:LEARNING_IMAGES]]

    filters = np.ones((1, 1, 1, 1), np.float32)
    if not grey_levels:
        greys = (_grey(picture, SIZE).planes for _, picture in readable(sample))
        windows = sample_windows(greys, SIZE, WINDOWS, rng=rng)
        filters = ica_filters(windows, FILTERS, rng=rng)
        if not len(filters):
            raise InputError("the images are flat, so no filters can be learned from them")
    size = filters.shape[-1]
    extremes = np.array([response_ranges(_grey(picture, size), filters) for _, picture in readable(sample)])
    low, high = extremes[:, 0].min(0), extremes[:, 1].max(0)
    return MarginalFeatures(filters, low, high, GREY_BINS if grey_levels else BINS, statistic)


def _grey(picture: Stack, size: int) -> Stack:
    """The grey plane and its usable pixels, mirrored if it is too small for a window."""
    grey = to_grey(picture.planes)
    if min(picture.shape) >= size:
        return Stack(grey, picture.usable)
    return Stack(np.pad(grey, [(0, 0), *((0, max(size - side, 0)) for side in picture.shape)], "symmetric"))
