"""The spectral representation: a histogram of each filter's responses at each level of a pyramid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from synth.errors import InputError, check_choice
from synth.filters import Bank
from synth.spectral import counting
from synth.spectral.distances import DISTANCES
from synth.spectral.pyramid import spread
from synth.spectral.stack import Stack

BINS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Histograms:
    """Histograms of filter responses, one a row, made by `synth.histograms`.

    Indexing selects rows, as in ``found[found.level == 0]``, and iterating gives one row at a time.

    Attributes
    ----------
    bank : Bank
        The filters.
    level : ndarray
        For each row, how many times the image was halved before filtering.
    filter : ndarray
        For each row, its filter's number in `bank`.
    edges : ndarray
        (rows, bins + 1): the edges of equal bins. The end bins also take the responses beyond them.
    shares : ndarray
        (rows, bins): the share of the windows in each bin. A row sums to 1, or to 0 if no window fitted.
    """

    bank: Bank
    level: np.ndarray
    filter: np.ndarray
    edges: np.ndarray
    shares: np.ndarray

    def __len__(self) -> int:
        return self.level.size

    def __getitem__(self, rows: Any) -> "Histograms":
        return Histograms(self.bank, self.level[rows], self.filter[rows], self.edges[rows], self.shares[rows])

    def __repr__(self) -> str:
        levels, bins = np.unique(self.level).tolist(), self.shares.shape[-1]
        return f"Histograms({len(self)} of {self.bank.kind} filters, levels={levels}, bins={bins})"

    def distances(self, other: "Histograms", name: str = "l1") -> np.ndarray:
        """Each row's distance from that of `other`: "l1", "l2", "chi_square", "wasserstein" or "kl"."""
        check_choice("name", name, DISTANCES)
        if not np.array_equal(self.edges, other.edges):
            raise InputError("the histograms have different bins; use synth.histograms(second, first_ones)")
        return DISTANCES[name](self.shares, other.shares)

    def to_table(self) -> dict[str, np.ndarray]:
        """The columns level, filter, low, high and share, with a row for each bin, as pandas takes them."""
        bins = self.shares.shape[-1]
        return {
            "level": np.repeat(self.level, bins),
            "filter": np.repeat(self.filter, bins),
            "low": self.edges[..., :-1].ravel(),
            "high": self.edges[..., 1:].ravel(),
            "share": self.shares.ravel(),
        }


def measure(
    stacks: Stack | Sequence[Stack],
    bank: Bank,
    *,
    levels: int = 1,
    bins: int = BINS,
    span: tuple[ArrayLike, ArrayLike] | None = None,
    stride: int = 1,
) -> Histograms:
    """Count every filter's responses at every level.

    Parameters
    ----------
    stacks
        An image, or several whose windows are pooled.
    bank, levels, bins
        The filters, the number of levels from the full size down, and the bins of a histogram.
    span
        Where each filter's bins start and end. By default they span its responses, and a filter has no row
        at a level that is too small for it.
    stride
        Count a window at every ``stride``-th row and column.
    """
    stacks = [stacks] if isinstance(stacks, Stack) else stacks
    level, number = np.divmod(np.arange(levels * len(bank)), len(bank))
    low, high = np.empty((2, len(level)), np.float32)
    if span is None:
        low[:], high[:] = np.inf, -np.inf
        for rows, stack, filters in _groups(stacks, bank, level, number):
            least, most = _roomy_ranges(stack, filters, stride)
            low[rows], high[rows] = np.minimum(low[rows], least), np.maximum(high[rows], most)
    else:
        low.reshape(levels, -1)[:], high.reshape(levels, -1)[:] = span
    fits = low <= high
    edges = np.linspace(low[fits], high[fits], bins + 1, axis=1)
    return recount(Histograms(bank, level[fits], number[fits], edges, 0 * edges[:, 1:]), stacks, stride)


def recount(like: Histograms, stacks: Stack | Sequence[Stack], stride: int = 1) -> Histograms:
    """The histograms of other images, pooled, under the filters and bins of ``like``."""
    stacks = [stacks] if isinstance(stacks, Stack) else stacks
    counts, low, high = np.zeros(like.shares.shape), like.edges[:, 0], like.edges[:, -1]
    for rows, stack, filters in _groups(stacks, like.bank, like.level, like.filter):
        counts[rows] += counting.count_responses(
            stack, filters, low[rows], high[rows], like.shares.shape[-1], stride
        )
    return replace(like, shares=frequencies(counts))


def _groups(
    stacks: Sequence[Stack], bank: Bank, level: np.ndarray, number: np.ndarray
) -> Iterator[tuple[np.ndarray, Stack, np.ndarray]]:
    """Yield the rows that share a level and a filter size, with an image at that level and their filters."""
    coarsest, firsts = level.max(initial=0), np.cumsum([0, *map(len, bank.stacks)])
    for stack in stacks:
        if coarsest and stack.usable is not None:
            # Shrinking would otherwise blend the hidden pixels into the usable ones.
            stack = replace(stack, planes=spread(stack.planes, stack.usable))
        for halvings in range(coarsest + 1):
            stack = stack.shrunk(0.5) if halvings else stack
            group = np.where(level == halvings, np.searchsorted(firsts, number, "right") - 1, -1)
            for index, filters in enumerate(bank.stacks):
                if len(rows := (group == index).nonzero()[0]):
                    yield rows, stack, filters[number[rows] - firsts[index]]


def _roomy_ranges(stack: Stack, filters: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """The range of each filter's responses, widened so that float32's rounding cannot decide their bins.

    It is widened more below than above. Otherwise the many equal responses of a flat area in a symmetric
    picture would fall exactly on the middle edge.
    """
    low, high = counting.response_ranges(stack, filters, stride)
    largest_pixel = float(np.abs(stack.values).max(initial=0)) or 1.0
    margin = 0.001 * (high - low).clip(0) + 1e-5 * largest_pixel * np.abs(filters).sum((1, 2, 3))
    return low - np.e * margin, high + margin


def frequencies(counts: np.ndarray) -> np.ndarray:
    """Counts as shares that sum to 1 along the last axis; where nothing was counted, zeros."""
    totals = counts.sum(-1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)


def blend(shares: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The histograms whose quantiles are the weighted means of several images' quantiles.

    ``shares`` is (images, filters, bins), ``edges`` (filters, bins + 1), and the ``weights`` sum to 1.
    """
    below = np.pad(np.cumsum(shares, -1), ((0, 0), (0, 0), (1, 0)))
    blended = np.empty(shares.shape[1:])
    for f, row in enumerate(edges):
        # Quantiles jump across empty bins, so take them on both sides of every knot.
        ranks = np.sort((below[:, f].reshape(-1, 1) + np.array([-1e-9, 1e-9])).clip(1e-9, 1 - 1e-9), None)
        quantiles = weights @ [np.interp(ranks, cumulative, row) for cumulative in below[:, f]]
        blended[f] = np.diff(np.interp(row, quantiles, ranks, left=0, right=1))
    return blended
