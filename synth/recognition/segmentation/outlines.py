"""Fit the labels' probabilities to the image: even them out within objects, and put outlines on the edges."""

import numpy as np

from synth.jit import kernel
from synth.recognition.blur import blurred

_REACH = 100.0  # The distance in pixels, and the change of value, that each count as one step.
_CONTRAST = 0.3
_NEARBY = 4.0


@kernel
def _carry(planes: np.ndarray, shares: np.ndarray) -> None:
    """Down the rows and back, let each pixel take on a share of its neighbour's value."""
    gaps = len(shares)
    for label in range(len(planes)):
        for step in range(2 * gaps):
            gap = step if step < gaps else 2 * gaps - 1 - step
            down = int(step < gaps)
            own, other, share = planes[label, gap + down], planes[label, gap + 1 - down], shares[gap]
            for x in range(own.size):
                own[x] += share[x] * (other[x] - own[x])


def evened(probabilities: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """Smooth far where the guides are level, and not across their edges: Gastal and Oliveira's filter."""
    smooth = np.array([blurred(guide, 1.5) for guide in guides])
    views = [smooth, np.ascontiguousarray(smooth.swapaxes(1, 2))]
    lengths = [1 / _REACH + np.sqrt(np.square(np.diff(view, axis=1)).sum(0)) / _CONTRAST for view in views]
    planes = probabilities.copy()
    for decay in (1.6, 3.2, 6.4):
        for length in lengths:
            _carry(planes, np.exp(np.maximum(-decay * length, -20)))
            planes = np.ascontiguousarray(planes.swapaxes(1, 2))
    return planes


def snapped(probabilities: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """Near an outline, favour the label whose nearby pixels look most like this one.

    Strokes keep to the middle of things and say little of their ends. This ends them halfway up the edge.
    """
    values = [blurred(guide, 0.7) for guide in guides]
    sure = probabilities * np.square(probabilities) + 1e-9
    sure /= sure.sum(0)
    misfits = np.zeros_like(sure)
    for own, misfit in zip(sure, misfits, strict=True):
        weight = blurred(own, _NEARBY) + 1e-4
        for value in values:
            misfit += np.square(value - blurred(own * value, _NEARBY) / weight)
    misfits /= 2 * (blurred((sure * misfits).sum(0), _NEARBY) + 0.05)
    result = np.exp(-np.minimum(misfits, 4)) * [blurred(own, 1.5) for own in probabilities]
    return result / result.sum(0)
