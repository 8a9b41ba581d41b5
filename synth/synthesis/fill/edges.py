"""Tell whether an image tiles already."""

import numpy as np
from scipy import ndimage

_COMPARED_LINES = 64
_LEAST_PAIRS = 8
_STRETCH = 9
_SLACK = 1.15
"""The wrap may be this much more abrupt than nearly any other place."""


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
