"""How an image's opposite edges meet: whether it tiles already, and how far a lattice's rows miss."""

from itertools import product

import numpy as np
from scipy import ndimage

from synth.guides.straightening import Fit

_COMPARED_LINES = 64
_LEAST_PAIRS = 8
_STRETCH = 9
_SLACK = 1.15
"""The wrap may be this much more abrupt than nearly any other place."""
_MEETS = 0.08
"""Rows that miss by less than this share of their spacing do meet."""


def edges_meet(pixels: np.ndarray, known: np.ndarray, axis: int) -> bool:
    """Whether going from the last row (``axis`` 0) or column to the first is like any other step."""
    pixels, known = np.atleast_3d(pixels).swapaxes(0, axis), known.swapaxes(0, axis)
    places = np.unique(np.rint(np.linspace(0, len(known) - 1, _COMPARED_LINES)).astype(int))
    both = known[places] & known[places - 1]
    both = ndimage.minimum_filter1d(both, _STRETCH, axis=1)
    enough = both.sum(1) >= _LEAST_PAIRS
    if not enough[0] or enough.sum() < _LEAST_PAIRS:
        return False
    both = both[enough]
    here, before = (pixels[places[enough] - back].astype(np.float32) for back in (0, 1))
    scale = here[both].std(0) + 1e-20
    steps, sums = (np.where(both[..., None], part / scale, 0) for part in (here - before, here + before))
    slow_steps, slow_sums = (ndimage.uniform_filter1d(part, _STRETCH, axis=1) for part in (steps, sums))

    def size(part: np.ndarray) -> np.ndarray:
        return np.abs(part).sum(2).mean(1, where=both)

    # A step in the values, one in the lighting, and fine detail that does not go on from line to line.
    detail = size(steps - slow_steps)
    measures = [size(steps), size(slow_steps), detail / (detail + size(sums - slow_sums) + 1e-3)]
    return all(one[0] <= _SLACK * np.quantile(one[1:], 0.98) + 1e-6 for one in measures)


def _gains(fit: Fit, axis: int, starts: np.ndarray, side: int, others: np.ndarray) -> np.ndarray:
    """(periods, starts, others): the cycles that each phase gains over ``side`` pixels along an axis."""
    if axis:
        return (fit.phases(others, starts + side) - fit.phases(others, starts)).swapaxes(1, 2)
    return fit.phases(starts + side, others) - fit.phases(starts, others)


def _whole_cycles(fit: Fit, cycles: np.ndarray) -> np.ndarray:
    """The whole numbers that are the fewest pixels away from some (periods,) cycles."""
    near = np.rint(cycles) + np.array(list(product((0, -1, 1), repeat=len(cycles))))
    return near[np.linalg.norm((near - cycles) @ fit.basis, axis=1).argmin()]


def miss(fit: Fit, axis: int, side: int) -> np.ndarray:
    """The (periods,) cycles by which rows miss each other if the image wraps after ``side`` pixels."""
    cycles = _gains(fit, axis, np.zeros(1), side, np.linspace(0, fit.shape[1 - axis] - 1, 9)).mean((1, 2))
    return cycles - _whole_cycles(fit, cycles)


def rows_meet(fit: Fit | None, axis: int, side: int) -> bool:
    return fit is None or bool(np.abs(miss(fit, axis, side)).max() < _MEETS)


def whole_periods(fit: Fit, axis: int, side: int, least: int) -> int:
    """The side, no longer than this and no shorter than ``least``, at which the rows meet best."""
    sides = np.arange(side, min(max(least, side - 512), side) - 1, -1)
    misses = np.array([np.linalg.norm(miss(fit, axis, one) @ fit.basis) for one in sides.tolist()])
    # Losing a tenth of the image is as bad as missing by half a pixel.
    return int(sides[np.argmin(misses + 5 * (1 - sides / side))])


def closed_phases(
    fit: Fit, shape: tuple[int, int], corner: tuple[int, int], bands: tuple[int, int]
) -> np.ndarray:
    """The lattice's phases over an image in which its own lies at ``corner``, bent to meet across the edges.

    Only so many pixels at each edge bend as ``bands`` says for the rows and for the columns.
    """
    lines = [np.arange(side + 1.0) - start for side, start in zip(shape, corner, strict=True)]
    phases = fit.phases(*lines).astype(np.float32)
    for axis in np.flatnonzero(bands):
        view, places = phases.swapaxes(1, 1 + axis), np.arange(shape[axis] + 1, dtype=np.float32)
        gains = view[:, -1] - view[:, 0]
        excess = gains - _whole_cycles(fit, gains.mean(1))[:, None]
        ramp = (places - places.clip(bands[axis], shape[axis] - bands[axis])) / (2 * bands[axis])
        view -= excess[:, None].astype(np.float32) * ramp[:, None]
    return phases[:, :-1, :-1]
