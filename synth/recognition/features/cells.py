"""Spectral histograms of small square cells. A window's histogram is the mean of its cells'."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synth.filters import kmeans_filters
from synth.images import to_grey
from synth.jit import kernel
from synth.parallel import thread_map
from synth.recognition.features.levels import MARGIN, binomial_levels, difference_axes, opponent_colours
from synth.spectral.responses import BLOCK, as_weights, filter_block
from synth.spectral.simd import LANES, absolute, aligned_zeros, fma, load, maximum, splat, sqrt, store

FILTERS = 32
TAPS = 5
BINS = 4
"""Bins kept of five; the middle one follows from the others."""

_PIECE = 8  # Larger cells are counted in pieces of this side, which stay in cache.
_CHUNK = 512  # Cells in one call of the kernel.
_FILTER_WINDOWS = 3000
_GAIN = 0.7  # Spreads values of unit variance over the bins.


@kernel
def _count_cells(
    planes: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    side: int,
    piece: int,
    span: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    faint: float,
    patches: np.ndarray,
    block: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write a histogram row for each cell.

    The pixels of `BLOCK` cells are copied side by side into `patches`, so that one vector instruction serves
    many cells wherever they lie. Each response is divided by the contrast (the RMS of all responses),
    squashed into -2 to 2, and shared between the two nearest of the bins at -2, -1, 0, 1 and 2.
    """
    channels, filters = planes.shape[0], weights.shape[0]
    centre, share = offsets[offsets.size // 2], 1 / (side * side)
    for first in range(0, tops.size, BLOCK):
        filled = min(BLOCK, tops.size - first)
        for at in range(0, counts.size, LANES):
            store(counts, at, splat(0.0))
        for part in range((side // piece) ** 2):
            down, across = piece * (part // (side // piece)), piece * (part % (side // piece))
            for lane in range(filled):
                top, left = tops[first + lane] + down, lefts[first + lane] + across
                for row in range(channels * span):
                    channel, y = np.uint64(row // span), np.uint64(top + row % span)
                    for x in range(span):
                        at = (row * span + x) * BLOCK + lane
                        patches[np.uint64(at)] = planes[channel, y, np.uint64(left + x)]
            for pixel in range(piece * piece):
                start = (pixel // piece * span + pixel % piece) * BLOCK
                filter_block(patches, offsets, start, weights, block)
                for lane in range(0, BLOCK, LANES):
                    energy = splat(0.0)
                    for f in range(filters):
                        response = load(block, f * BLOCK + lane)
                        energy = fma(response, response, energy)
                    energy = sqrt(energy * (1 / filters))
                    gain = _GAIN * max(faint + 0.5, 1.0) / (energy + faint)
                    for f in range(filters + 1 + channels):
                        if f < filters:
                            z = load(block, f * BLOCK + lane) * gain
                        elif f == filters:
                            # The squashing below turns this into (energy - 0.7) / (energy + 0.7).
                            z = (energy - 0.7) / sqrt(fma(energy, 2.8, 1e-6))
                        else:
                            plane = (f - filters - 1) * span * span * BLOCK
                            z = load(patches, plane + start + centre + lane) * _GAIN
                        position = 2.0 * z / sqrt(fma(z, z, 1.0))
                        for b in range(BINS):
                            at = (f * BINS + b) * BLOCK + lane
                            vote = maximum(1.0 - absolute(position - (b - 2 + b // 2)), 0.0)
                            store(counts, at, fma(vote, share, load(counts, at)))
        for lane in range(filled):
            for feature in range(out.shape[1]):
                out[first + lane, feature] = counts[feature, lane]


def level_width(channels: int, filters: int = FILTERS) -> int:
    """The length of one level's histograms: the filters, their energy, and each channel's values."""
    return (filters + 1 + channels) * BINS


def level_count(cell: int) -> int:
    """How many levels suit a cell: filters much wider than it would blur the boundaries."""
    return min(max(cell.bit_length() - 1, 1), 5)


def opponent_planes(planes: np.ndarray) -> np.ndarray:
    """Brightness, followed by the channels' differences from it unless the image is grey."""
    grey = to_grey(planes)
    if (planes == grey).all():
        return grey
    return np.concatenate([grey, opponent_colours(planes, difference_axes(len(planes)))])


def value_scales(samples: np.ndarray) -> np.ndarray:
    """The centre and spread, (2, channels), of opponent values shaped (channels, pixels)."""
    spread = samples.std(1, dtype=np.float64)
    # Faint colour is mostly noise, and is not magnified to full scale.
    spread = np.maximum(spread, 0.2 * spread.max() or 1)
    return np.stack([samples.mean(1, dtype=np.float64), spread]).astype(np.float32)


def _step(level: int) -> int:
    """The image pixels between a level's pixels: half the gap between its taps, or weaves would alias."""
    return 1 << max(level - 1, 0)


def _dilation(level: int) -> int:
    return 2 if level else 1


def build_levels(planes: np.ndarray, scales: np.ndarray, count: int, cell: int) -> list[np.ndarray]:
    """Standardize planes, extend them to whole cells, and return ever smoother padded copies."""
    planes = np.pad(planes, [(0, 0), *((0, -side % cell) for side in planes.shape[1:])], "reflect")
    planes -= scales[0, :, None, None]
    planes /= scales[1, :, None, None]
    return list(binomial_levels(planes, count, "reflect", average=True))


def learn_cell_filters(
    levels: Sequence[np.ndarray], ys: np.ndarray, xs: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Learn (levels, FILTERS, 1, TAPS, TAPS) filters from windows around some of the pixels `ys`, `xs`."""
    filters = np.zeros((len(levels), FILTERS, 1, TAPS, TAPS), np.float32)
    chosen = rng.integers(len(ys), size=_FILTER_WINDOWS)
    for index, level in enumerate(levels):
        step, dilation = _step(index), _dilation(index)
        reach = TAPS // 2 * dilation
        view = sliding_window_view(level[0], (2 * reach + 1,) * 2)[..., ::dilation, ::dilation]
        windows = view[ys[chosen] // step + MARGIN - reach, xs[chosen] // step + MARGIN - reach][:, None]
        windows = windows - windows.mean((2, 3), keepdims=True)
        if windows.std() < 1e-4:
            continue
        # At equal contrast, faint textures get as many filters as strong ones.
        equalized = windows / (windows.std((2, 3), keepdims=True) + 0.1 * windows.std())
        stack = kmeans_filters(equalized, FILTERS, whitening=0.5, zero_mean=True, rng=rng)
        spread = np.tensordot(windows, stack, ((1, 2, 3), (1, 2, 3))).std(0)
        filters[index, : len(stack)] = stack / np.maximum(spread, 1e-6)[:, None, None, None]
    return filters


@dataclass(frozen=True, eq=False)
class Cells:
    """An image's levels with their filters, ready to give the histograms of any cells.

    Contrast below `faint` times the typical one is not amplified. A multiple of four filters is needed.
    """

    levels: Sequence[np.ndarray]
    filters: np.ndarray
    faint: float = 0.1

    def histograms(self, ys: np.ndarray, xs: np.ndarray, cell: int, count: int | None = None) -> np.ndarray:
        """Return a row for each cell of side `cell`, a power of two, whose top left pixel is `ys`, `xs`.

        It covers the first `count` levels, by default those that suit the cell.
        """
        count = count or min(level_count(cell), len(self.levels))
        width = level_width(len(self.levels[0]), self.filters.shape[1])
        out = np.empty((len(ys), count, width), np.float32)

        def fill(start: int) -> None:
            chunk = slice(start, start + _CHUNK)
            for index in range(count):
                out[chunk, index] = self._level_histograms(index, ys[chunk], xs[chunk], cell)

        thread_map(fill, range(0, len(ys), _CHUNK))
        return out.reshape(len(ys), count * width)

    def _level_histograms(self, index: int, ys: np.ndarray, xs: np.ndarray, cell: int) -> np.ndarray:
        planes, step, dilation = self.levels[index], _step(index), _dilation(index)
        side, reach = cell // step, TAPS // 2 * dilation
        width = level_width(len(planes), self.filters.shape[1])
        piece = min(side, _PIECE)
        span, taps = piece + 2 * reach, np.arange(TAPS) * dilation
        out = np.empty((len(ys), width), np.float32)
        _count_cells(
            planes,
            ys // step + (MARGIN - reach),
            xs // step + (MARGIN - reach),
            side,
            piece,
            span,
            ((taps[:, None] * span + taps) * BLOCK).ravel(),
            as_weights(self.filters[index]),
            self.faint,
            aligned_zeros(len(planes) * span * span * BLOCK),
            aligned_zeros((self.filters.shape[1], BLOCK)),
            aligned_zeros((width, BLOCK)),
            out,
        )
        return out
