"""Tell whether an image tiles already."""

import numpy as np
from scipy import ndimage

_COMPARED_LINES = 96
_LEAST_PAIRS = 8
_STRETCH = 9
_TELLING = 0.08
"""Grain tells something if neighbouring lines share this much more of it than distant ones."""
_LEAST_SHARED = 0.25
_SLACK, _TELLING_SLACK = 1.1, 2.0
"""How much more abrupt than nearly any other place the wrap may be. Lossy formats roughen it."""


def edges_meet(pixels: np.ndarray, known: np.ndarray, axis: int) -> bool:
    """Whether going from the last row (``axis`` 0) or column to the first is like any other step.

    The grain must go on from one to the other, and neither the values nor the light may jump.
    """
    pixels, known = np.atleast_3d(pixels).swapaxes(0, axis), known.swapaxes(0, axis)
    places = np.unique(np.rint(np.linspace(0, len(known) - 1, _COMPARED_LINES)).astype(int))
    both = ndimage.minimum_filter1d(known[places] & known[places - 1], _STRETCH, axis=1)
    enough = both.sum(1) >= _LEAST_PAIRS
    if not enough[0] or enough.sum() < _LEAST_PAIRS:
        return False
    both, lines = both[enough, :, None], np.array([pixels[places[enough] - back] for back in (0, 1)], float)
    lines = np.where(both, lines, lines[0][both[..., 0]].mean(0))
    lines = ((lines - lines.mean((0, 1, 2))) / (lines.std((0, 1, 2)) + 1e-20)).astype(np.float32)
    light = ndimage.uniform_filter1d(lines, _STRETCH, axis=2)
    # Square roots let the grain count as much as a few strong lines, which may meet by chance.
    here, before = both * np.sign(lines - light) * np.sqrt(np.abs(lines - light))

    def size(part: np.ndarray) -> np.ndarray:
        return (both * np.abs(part)).sum((1, 2)) / both.sum((1, 2))

    def unlikeness(other: np.ndarray) -> np.ndarray:
        return size(here - other) / (size(here) + size(other) + 1e-2)

    near = unlikeness(before)
    far = np.quantile([unlikeness(np.roll(before, len(before) // parts, 0)) for parts in (2, 3, 5)], 0.1)
    steps = (size(one[0] - one[1]) for one in (lines, light))
    jump = max(one[0] / (np.quantile(one[1:], 0.98) + 1e-6) for one in steps)
    shared = far - np.median(near[1:])
    goes_on = shared > _TELLING and far - near[0] > _LEAST_SHARED * shared
    is_usual = near[0] <= 1.05 * np.quantile(near[1:], 0.95)
    return bool((goes_on and jump <= _TELLING_SLACK) or (is_usual and jump <= _SLACK))
