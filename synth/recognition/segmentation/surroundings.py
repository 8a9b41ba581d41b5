"""What surrounds each pixel, whichever way it is turned: edges and ridges, and their local histograms."""

from typing import NamedTuple

import numpy as np

from synth.jit import kernel
from synth.recognition.blur import blurred
from synth.spectral.pyramid import resize

FINE, COARSE = 15, 40
"""The numbers of features of one plane."""

_BRIGHTNESS_BINS = (-1.2, -0.4, 0.4, 1.2)


class Surroundings(NamedTuple):
    """Planes of features: `fine` ones for each pixel, and `coarse` ones for each square of four."""

    fine: list[np.ndarray]
    coarse: list[np.ndarray]

    def at(self, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
        """A row of features for each of these pixels."""
        down, across = ys // 2, xs // 2
        return np.array([*(one[ys, xs] for one in self.fine), *(one[down, across] for one in self.coarse)]).T


@kernel
def _differentiate(padded: np.ndarray, sigma: float, out: np.ndarray) -> None:
    """Write the planes that `_shapes` describes, from central differences."""
    step, bend = np.float32(sigma / 2), np.float32(sigma * sigma / 2)
    for y in range(out.shape[1]):
        above, here, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(out.shape[2]):
            dx, dy = step * (here[x + 2] - here[x]), step * (below[x + 1] - above[x + 1])
            xx = bend * (here[x + 2] + here[x] - here[x + 1] - here[x + 1])
            yy = bend * (below[x + 1] + above[x + 1] - here[x + 1] - here[x + 1])
            xy = np.float32(0.5) * bend * (below[x + 2] - below[x] - above[x + 2] + above[x])
            power, half_gap = dx * dx + dy * dy, np.sqrt((xx - yy) * (xx - yy) + xy * xy)
            cosine, sine = dx * dx - dy * dy, dx * dy + dx * dy
            out[0, y, x] = np.sqrt(power)
            out[1, y, x] = xx + yy + half_gap
            out[2, y, x] = xx + yy - half_gap
            out[3, y, x] = xx + yy + (cosine * (xx - yy) + sine * xy) / (power + np.float32(1e-9))
            out[4, y, x] = cosine
            out[5, y, x] = sine
            out[6, y, x] = xx - yy
            out[7, y, x] = xy


def _shapes(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The slope; the greatest, the least and the uphill curvature; and two vectors whose angles are doubled.

    The curvatures are the extreme responses of a second derivative over all its turns. The vectors are
    the squared slope and half the gap between those extremes. Doubled, opposite directions add up.
    """
    out = np.empty((8, *plane.shape), np.float32)
    _differentiate(np.pad(plane, 1, "edge"), sigma, out)
    return out


def _halved(plane: np.ndarray) -> np.ndarray:
    plane = plane[::2] + plane[1::2]
    return (plane[:, ::2] + plane[:, 1::2]) / 4


def _rectified(shapes: np.ndarray) -> list[np.ndarray]:
    """Edges, dark lines and bright lines."""
    return [shapes[0], np.maximum(shapes[1], 0), np.maximum(-shapes[2], 0)]


def _lines(shapes: np.ndarray, halve: bool) -> list[np.ndarray]:
    """How far dark lines, and bright ones, keep their direction. A row of specks does not."""
    bend, found = shapes[1] + shapes[2], []
    for strength in (np.maximum(bend, 0), np.maximum(-bend, 0)):
        votes = (strength * one for one in shapes[6:])
        cosine, sine = (blurred(_halved(one), 1.5) if halve else blurred(one, 2.5) for one in votes)
        found.append(np.sqrt(np.sqrt(cosine**2 + sine**2)))
    return found


def describe_plane(plane: np.ndarray) -> Surroundings:
    """Describe a standardized plane whose sides are even."""
    sharp, soft, softer = (blurred(plane, sigma) for sigma in (0.7, 1.5, 3))
    half = _halved(plane)
    near, far, background = (blurred(half, sigma / 2) for sigma in (6, 12, 24))
    # Wide blurs serve only as references. As features they would tell strokes apart by the lighting there.
    references = resize(np.array([near, background]), plane.shape)
    fine = [sharp, *(own - reference for own in (sharp, soft, softer) for reference in references)]
    coarse = [near - background, far - background]
    for smooth, sigma in ((sharp, 0.7), (soft, 1.5)):
        shapes = _shapes(smooth, sigma)
        fine += list(shapes[:4])
        for votes in map(_halved, _rectified(shapes)):
            coarse += [blurred(votes, sigma), blurred(votes, 2.5 * sigma)]
        cosine, sine, power = (blurred(_halved(one), sigma) for one in (*shapes[4:6], shapes[0] ** 2))
        alignment = np.sqrt(cosine**2 + sine**2)
        coarse += [alignment / (power + 1e-6), np.sqrt(alignment)]
    coarse += _lines(shapes, halve=True)
    shapes = _shapes(_halved(softer), 1.5)
    coarse += _lines(shapes, halve=False)
    coarse += [*shapes[:4], *(blurred(votes, sigma) for votes in _rectified(shapes) for sigma in (3, 7.5))]
    brightness = _halved(soft) - background
    for edge in _BRIGHTNESS_BINS:
        votes = (brightness - edge).clip(-0.4, 0.4)
        coarse += [blurred(votes, 2), blurred(votes, 6)]
    return Surroundings(fine, coarse)
