"""Liu and Cheng's greedy choice of filters, over bootstrapped training and validation pairs."""

import numpy as np

from synth.jit import kernel
from synth.recognition.datasets import random_ranks
from synth.spectral.simd import LANES, aligned_zeros, load, minimum, splat, store

MAX_FILTERS = 40
PAIRS = 10
EPSILON = 1e-5

_SHARPNESS = 1.0


def select_filters(
    histograms: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
    *,
    limit: int = MAX_FILTERS,
    pairs: int = PAIRS,
    epsilon: float = EPSILON,
) -> list[int]:
    """Add the filter that most helps nearest-neighbour validation, until the gain is at most `epsilon`.

    A validation image scores the logistic of how much nearer its own class is than any other. Counting
    right answers would saturate after a few filters, and leave the rest of the choice to ties.

    Parameters
    ----------
    histograms : ndarray
        Square roots of shares, shaped (images, filters, bins). Memory grows as images squared times filters.
    labels : ndarray
        Each image's class.
    rng : numpy.random.Generator
        Draws the pairs, each of which validates on half of every class.
    limit, pairs, epsilon : int, int, float
        The most filters to choose, and the paper's L and epsilon.

    Returns
    -------
    list of int
        The chosen filters in order, at least one.
    """
    images, filters, _ = histograms.shape
    halves = np.bincount(labels)[labels] // 2
    validates = np.array([random_ranks(labels, rng) < halves for _ in range(pairs)])
    if not validates.any() or len(np.unique(labels)) < 2:  # There is nothing to go by.
        return np.linspace(0, filters - 1, min(limit, filters)).astype(int).tolist()
    training = np.array([np.flatnonzero(~row) for row in validates])
    table = _distance_table(histograms)
    current = np.zeros((images, images), np.float32)
    margins = np.empty((validates.sum(), table.shape[1] * LANES), np.float32)
    chosen: list[int] = []
    best = -np.inf
    while len(chosen) < min(limit, filters):
        _margins(table, current, validates, training, labels.astype(np.int64), margins)
        scores = 0.5 + 0.5 * np.tanh(_SHARPNESS / 2 * margins[:, :filters]).mean(0, np.float64)
        scores[chosen] = -np.inf
        winner = int(scores.argmax())
        if scores[winner] - best <= epsilon:
            break
        chosen.append(winner)
        best = scores[winner]
        current += table[:, winner // LANES, :, winner % LANES]
    return chosen


def _distance_table(histograms: np.ndarray) -> np.ndarray:
    """Each filter's squared Hellinger distances over their mean, shaped (images, groups, images, lanes)."""
    images, filters, _ = histograms.shape
    table = aligned_zeros((images, -(-filters // LANES), images, LANES))
    for group, first in enumerate(range(0, filters, LANES)):
        roots = np.ascontiguousarray(histograms[:, first : first + LANES].swapaxes(0, 1))
        distances = np.maximum(1 - roots @ roots.swapaxes(1, 2), 0)
        distances /= distances.mean((1, 2), keepdims=True) + 1e-6
        table[:, group, :, : len(roots)] = distances.transpose(1, 2, 0)
    return table


@kernel
def _margins(
    table: np.ndarray,
    current: np.ndarray,
    validates: np.ndarray,
    training: np.ndarray,
    labels: np.ndarray,
    margins: np.ndarray,
) -> None:
    """For each validation and each filter added to `current`: nearest stranger less nearest classmate."""
    images, groups = table.shape[:2]
    row = 0
    for image in range(images):
        for pair in range(len(validates)):
            if not validates[pair, image]:
                continue
            for group in range(groups):
                own = other = splat(1e30)
                for index in range(training.shape[1]):
                    known = training[pair, index]
                    distance = load(table, ((image * groups + group) * images + known) * LANES)
                    distance += current[image, known]
                    if labels[known] == labels[image]:
                        own = minimum(own, distance)
                    else:
                        other = minimum(other, distance)
                store(margins, (row * groups + group) * LANES, other - own)
            row += 1
