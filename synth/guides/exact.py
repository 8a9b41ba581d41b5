"""Patterns whose cells are all alike. They leave nothing to sample, and come back as one cell repeated."""

import numpy as np
from scipy import ndimage

from synth.guides.cells import bins_of, half_cells, mean_cell, odd_cells, period_of, table_shape
from synth.guides.lattice import Lattice
from synth.guides.straightening import Fit, straighten
from synth.spectral.stack import Stack

_LARGEST_MOTIF = 128
_PROBES, _ODD_SHARE = 2048, 0.01
"""In an exact pattern, this share of the pixels that are not background may be out of step."""
_FEW_CELLS, _FEW_PIXELS = 6, 8
_SAMPLED_LINES = 384
_MOST_FINENESS, _CELLS_PER_BIN = 4, 16
_ROUNDING, _ALIASING = 0.008, 1
"""A drawn pattern may differ from its cell by this share of its range, and be off by this many pixels."""


def _foreground(plane: np.ndarray, tolerance: float) -> float:
    return float(np.mean(np.abs(plane - np.median(plane[::3])) > tolerance))


def _exact_period(stack: Stack, axis: int, waves: np.ndarray) -> int | None:
    """The least whole number of pixels along an axis after which nearly every pixel recurs."""
    planes = np.moveaxis(stack.planes, 1 + axis, 1)
    usable = np.moveaxis(stack.counted, axis, 0)
    tolerance = np.ptp(planes[0]) / 1000
    foreground = _foreground(planes[0], tolerance)

    def recurs(here: tuple, there: tuple, slack: float) -> bool:
        both = usable[here] & usable[there]
        odd = (np.abs(planes[:, *here] - planes[:, *there]).max(0) > tolerance) & both
        return both.any() and odd.sum() <= _ODD_SHARE * foreground * both.sum() + slack

    rng = np.random.default_rng(0)
    for period in range(1, len(usable) // 2 + 1):
        cycles = period * waves[:, axis]
        if np.abs(cycles - np.rint(cycles)).max() < 0.2:
            y, x = rng.integers((len(usable) - period, usable.shape[1]), size=(_PROBES, 2)).T
            if recurs((y, x), (y + period, x), 4) and recurs((np.s_[:-period],), (np.s_[period:],), 4):
                return period
    return None


def tiled(cell: np.ndarray) -> Lattice:
    """The lattice that repeats (channels, height, width) planes as they are."""
    axes = [axis for axis in (0, 1) if cell.shape[1 + axis] > 1] or [0]
    sides = np.array(cell.shape[1:])
    return Lattice(np.diag(1 / sides)[axes], cell.reshape(len(cell), *sides[axes]))


def _in_whole_pixels(stack: Stack, fit: Fit) -> Lattice | None:
    """The lattice of a pattern that repeats pixel for pixel, but for a few blemishes."""
    if (down := _exact_period(stack, 0, fit.waves)) is None:
        return None
    if (across := _exact_period(stack, 1, fit.waves)) is None:
        return None
    # A photograph of many bricks that was repeated to fill a picture should still give new bricks.
    cell_area = abs(np.linalg.det(fit.basis)) if len(fit.basis) == 2 else np.inf
    if max(down, across) > _LARGEST_MOTIF and down * across > 8 * cell_area:
        return None
    planes = stack.planes if stack.usable is None else np.where(stack.usable, stack.planes, np.nan)
    margins = (0, 0), (0, -stack.shape[0] % down), (0, -stack.shape[1] % across)
    planes = np.pad(planes, margins, constant_values=np.nan)
    cells = planes.reshape(len(planes), -1, down, planes.shape[2] // across, across)
    # Sorting puts NaN last. The mean of two middle values may be no colour of the pattern.
    cells = np.sort(cells.transpose(0, 2, 4, 1, 3).reshape(len(planes), down, across, -1))
    known = np.count_nonzero(~np.isnan(cells), axis=-1, keepdims=True)
    return tiled(np.take_along_axis(cells, known // 2, -1)[..., 0]) if known.all() else None


def _drawn(stack: Stack, fit: Fit) -> Lattice | None:
    """The lattice of a pattern that was drawn at any period and angle, such as stripes 12.7 pixels apart."""
    straight = Fit.straight(fit.basis, stack.shape)
    values, phases = straight.sample(stack.planes, stack.counted, _SAMPLED_LINES)
    sides = np.array(table_shape(fit.basis))
    fineness = int(
        np.clip((values.shape[1] / sides.prod() / _CELLS_PER_BIN) ** (1 / len(sides)), 1, _MOST_FINENESS)
    )
    shape = tuple((fineness * sides).tolist())
    # Half of the cells must foretell the others.
    cell, others = half_cells(values, phases, shape)[0], ~odd_cells(phases, shape)
    spans = 1 + 2 * np.ceil(_ALIASING * np.array(shape) / np.hypot(*fit.basis.T)).astype(int)
    low, high = (
        extreme(cell, (1, *spans), mode="wrap").reshape(len(cell), -1)[:, bins_of(phases[:, others], shape)]
        for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    tolerance = _ROUNDING * np.ptp(values[0])
    odd = (np.abs(values[:, others] - values[:, others].clip(low, high)) > tolerance).any(0)
    if not others.any() or odd.mean() > _ODD_SHARE * _foreground(values[0], tolerance):
        return None
    return Lattice(straight.waves, mean_cell(values, bins_of(phases, shape), shape))


def exact_lattice(stack: Stack, fit: Fit) -> Lattice | None:
    """The lattice of an exemplar that is one cell repeated, if it is."""
    found = _in_whole_pixels(stack, fit) or _drawn(stack, fit)
    if found is None and not _FEW_PIXELS < period_of(fit.basis) < min(stack.shape) / _FEW_CELLS:
        # The finder blurs and takes out the lighting, which skews a very short period or a very long one.
        return _drawn(stack, straighten(fit.basis, stack.planes[:1], stack.counted))
    return found
