"""Turn a level's filters and histograms into the whole numbers of the chain's energy.

The energy is the mean over the filters of a distance between the image's histogram and the exemplar's.
For ``l1`` and ``l2`` it is that norm of the differences in shares. For ``wasserstein`` it is

    sum over bins of (area between the two cumulative histograms in the bin)^2 / (the bin's share + 1/windows)

The area is how far the responses in the bin have yet to move, all told, so with narrow bins this becomes the
squared Wasserstein distance. Unlike a count, it changes smoothly with a pixel and tells which way to go.
"""

import numpy as np

from synth.model.level import Level
from synth.sampler.gibbs.kernel import CUMULATIVE, L1, L2, Energy
from synth.spectral.fine_bins import BINS, bin_edges, responses_at
from synth.spectral.simd import LANES, ROWS, aligned_zeros

LARGEST = 32_000
"""No pixel, move or response is larger, which leaves 16 bits some room for rounding."""
_ONE = 2**15
_DISTANCES = {"wasserstein": CUMULATIVE, "l1": L1, "l2": L2}


def make_energy(
    level: Level,
    distance: str,
    bins: int,
    crowding: float,
    counted: np.ndarray,
    origins: np.ndarray,
    units: np.ndarray,
) -> Energy:
    """The energy of the ``counted`` windows of a torus, whose pixel ``x`` means ``origin + unit * x``.

    The model's bins are merged into ``bins``, whose edges are as dense as the responses to the power
    ``crowding``: 0 gives equal widths, and 1 equal shares.
    """
    shares, spans = np.concatenate(level.shares), np.concatenate(level.spans).astype(float)
    filters, windows = len(shares), max(int(counted.sum()), 1)
    taps, weights = _taps_on_torus(level, counted.shape)
    spans[:, 0] -= weights @ origins[taps[:, 0]]
    weights = weights * units[taps[:, 0]]
    # No response can then outgrow the pixels, nor a bin's error 32 bits.
    scales = np.minimum(0.999 / np.abs(weights).sum(1).clip(1e-20), 2**31 / windows / spans[:, 1])[:, None]
    # Rounding the running sum makes the errors of neighbouring taps cancel on a smooth image.
    weights = np.diff(np.rint(np.cumsum(weights * scales * _ONE, axis=1)), prepend=0)
    spans *= scales

    edges = bin_edges(spans)
    firsts = _first_bins(shares, np.diff(edges), min(bins, BINS), crowding)
    lows = np.ceil(np.take_along_axis(edges, firsts, 1)).clip(-LARGEST, LARGEST)
    lows[:, 0] = 1 - _ONE
    above = windows * shares[:, None] * (np.arange(BINS) >= firsts[..., None])
    targets = counts = _per_bin(above.sum(2))
    prices = np.full(counts.shape, 1 / (windows * filters)) ** (2 if distance == "l2" else 1)
    if distance == "wasserstein":
        places = _likely_places(shares, edges) if level.means is None else np.concatenate(level.means)
        means = responses_at(spans, np.arange(BINS) + places)
        targets = _per_bin((above * (means[:, None] - lows[..., None])).sum(2))
        prices /= scales**2 * (counts + 1)

    # A bank of mixed sizes is sorted, so that blocks of small filters can skip the outer taps.
    lengths = len(taps) - (weights[:, ::-1] != 0).argmax(1)
    order = np.argsort(lengths, kind="stable")
    return Energy(
        _DISTANCES[distance],
        taps,
        _in_blocks(weights[order], np.int16),
        np.maximum.reduceat(lengths[order], range(0, filters, LANES)),
        _in_blocks(lows[order], np.int16, ROWS, _ONE - 1),
        _in_blocks(targets[order], np.int64, ROWS),
        _in_blocks(prices[order], np.float32, ROWS),
    )


def evaluate(energy: Energy, errors: np.ndarray) -> float:
    """The energy, given what each bin holds less its target."""
    if energy.distance == L1:
        return float((energy.prices * np.abs(errors)).sum())
    squares = (energy.prices * np.square(errors, dtype=float)).sum(1)
    return float((np.sqrt(squares) if energy.distance == L2 else squares).sum())


def _taps_on_torus(level: Level, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """`Energy.taps` from the centre outwards, and (filters, taps) weights.

    Taps that fall on the same pixel of a small torus become one.
    """
    taps = np.argwhere(level.support)
    taps[:, 1:] = np.fmod(taps[:, 1:] - level.radius, shape)
    pixels = taps % (len(level.support), *shape)
    _, distinct, same = np.unique(pixels, axis=0, return_index=True, return_inverse=True)
    weights = np.zeros((len(distinct), level.weights[..., 0].size))
    np.add.at(weights, same, np.concatenate(level.weights).T)
    order = np.argsort(np.abs(taps[distinct, 1:]).max(1), kind="stable")
    return taps[distinct[order]], weights[order].T


def _first_bins(shares: np.ndarray, widths: np.ndarray, bins: int, crowding: float) -> np.ndarray:
    """(filters, bins): the model's bin with which each merged bin begins."""
    lengths = np.cumsum((shares > 0) * shares**crowding * widths ** (1 - crowding), axis=1)
    wanted = lengths[:, -1:] * np.arange(1, bins) / bins
    return np.pad(np.abs(lengths[:, None, :-1] - wanted[..., None]).argmin(2) + 1, ((0, 0), (1, 0)))


def _likely_places(shares: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A guess at `Level.means`, from how the density slopes across each bin."""
    density = np.pad(shares / np.diff(edges), ((0, 0), (1, 1))) + 1e-30
    below, here, above = density[:, :-2], density[:, 1:-1], density[:, 2:]
    return 0.5 + (above - below) / (below + 2 * here + above) / 6


def _per_bin(tallies: np.ndarray) -> np.ndarray:
    return -np.diff(np.rint(tallies), append=0)


def _in_blocks(rows: np.ndarray, dtype: type, step: int = 1, filler: int = 0) -> np.ndarray:
    """(filters, columns) as (blocks, columns, LANES), with the columns padded to a multiple of ``step``."""
    rows = np.pad(rows, ((0, -len(rows) % LANES), (0, -rows.shape[1] % step)), constant_values=filler)
    blocks = aligned_zeros((len(rows) // LANES, rows.shape[1], LANES), dtype)
    blocks[:] = rows.reshape(-1, LANES, rows.shape[1]).swapaxes(1, 2)
    return blocks
