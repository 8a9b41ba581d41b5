"""The mean cell of a lattice: a periodic table of values by phase."""

from functools import reduce

import numpy as np
from scipy import fft, ndimage

_LEAST_SIDE, _LARGEST_SIDE = 8, 512


def table_shape(basis: np.ndarray) -> tuple[int, ...]:
    """The bins along each period of a cell's table: about one a pixel."""
    sides = np.rint(np.hypot(*basis.T)).clip(_LEAST_SIDE, _LARGEST_SIDE)
    return tuple(sides.astype(int).tolist())


def period_of(basis: np.ndarray) -> float:
    """A cell's typical side in pixels."""
    return float(np.hypot(*basis.T).prod() ** (1 / len(basis)))


def bins_of(phases: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The flat index of the nearest bin, for (periods, ...) phases in cycles."""
    nearest = [np.rint(phase * side).astype(np.intp) for phase, side in zip(phases, shape, strict=True)]
    return np.ravel_multi_index(nearest, shape, mode="wrap")


def blurred(table: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """Blur each channel of a table by ``sigma`` bins."""
    return ndimage.gaussian_filter(table, sigma, mode="wrap", axes=range(1, table.ndim))


def slopes_of(table: np.ndarray) -> np.ndarray:
    """(periods, channels, bins): a table's derivative by each phase."""
    axes = range(1, table.ndim)
    slopes = [(np.roll(table, -1, a) - np.roll(table, 1, a)) * table.shape[a] / 2 for a in axes]
    return np.reshape(slopes, (len(axes), len(table), -1))


def mean_cell(values: np.ndarray, bins: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mean of (channels, pixels) values in each bin. An empty bin takes its neighbours'."""
    size = int(np.prod(shape))
    sums = np.array([np.bincount(bins, row, size) for row in (*values, None)]).reshape(-1, *shape)
    if not sums[-1].all():
        overall = sums.mean(tuple(range(1, sums.ndim)), keepdims=True)
        sums = np.where(sums[-1] > 0, sums, blurred(sums, 0.7) + 1e-6 * overall)
    return (sums[:-1] / sums[-1].clip(1e-30)).astype(np.float32)


def odd_cells(phases: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which (periods, pixels) phases lie in every other cell, as on a chessboard."""
    return np.floor(phases + 0.5 / np.array(shape)[:, None]).sum(0).astype(int) % 2 == 1


def half_cells(values: np.ndarray, phases: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The means of two interleaved sets of cells. What they share repeats, and the rest is chance."""
    bins, is_odd = bins_of(phases, shape), odd_cells(phases, shape)
    return [mean_cell(values[:, half], bins[half], shape) for half in (is_odd, ~is_odd)]


def repeating_part(values: np.ndarray, phases: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mean cell without the marks of single cells, which would otherwise show in every cell of a sample.

    This is a Wiener filter, whose noise is the difference between the two `half_cells`.
    """
    axes = tuple(range(1, len(shape) + 1))
    first, second = half_cells(values, phases, shape)
    mean = mean_cell(values, bins_of(phases, shape), shape)
    level = mean.mean(axes, keepdims=True)
    spectrum = fft.fftn(mean - level, axes=axes)
    power, noise = (np.abs(part) ** 2 for part in (spectrum, fft.fftn(first - second, axes=axes) / 2))
    gains = 1 - blurred(noise, 1.5) / blurred(power, 1.0).clip(1e-20)
    # Sorting pixels into bins blurs the cell, and so does interpolating between them.
    blur = reduce(np.multiply.outer, (np.sinc(fft.fftfreq(side)) ** 2 for side in shape))
    return (level + fft.ifftn(spectrum * gains.clip(0) / blur, axes=axes).real).astype(np.float32)


def look_up(table: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """Interpolate each channel of a table at (periods, ...) phases."""
    places = [phase * side for phase, side in zip(phases, table.shape[1:], strict=True)]
    return np.array([ndimage.map_coordinates(plane, places, order=1, mode="grid-wrap") for plane in table])
