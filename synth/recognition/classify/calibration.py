"""Cross-validation on the training images, and the factor that turns scores into honest probabilities."""

import numpy as np

from synth.recognition.datasets import random_ranks

_FOLDS = 5
_ENOUGH = 1000  # Held-out examples, past which more folds are not worth their time.
_SHARPNESSES = np.geomspace(0.05, 500, 121)


def draw_folds(
    labels: np.ndarray, owners: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each fold's rows to fit to and rows to test. There is none if each class has a single row.

    Parameters
    ----------
    labels, owners : ndarray
        The class of each row, and the image that it is a view of. An image's rows are consecutive.
    """
    first = np.diff(owners, prepend=-1) != 0
    if np.bincount(labels[first]).max() == 1:  # One image a class: only its views can be held out.
        first[:] = True
    units, unit_labels = np.cumsum(first) - 1, labels[first]
    # Shifting by the class spreads small classes over the folds. A class's only unit is never held out.
    folds = (random_ranks(unit_labels, rng) + unit_labels) % _FOLDS
    folds = np.where(np.bincount(unit_labels)[unit_labels] > 1, folds, -1)[units]
    found: list[tuple[np.ndarray, np.ndarray]] = []
    for fold in range(_FOLDS):
        if (folds == fold).any() and sum(len(tested) for _, tested in found) < _ENOUGH:
            tested = np.flatnonzero(first & (folds == fold))
            found.append((np.flatnonzero(folds != fold), tested[:: 1 + len(tested) // (4 * _ENOUGH)]))
    return found


def fit_sharpness(scores: np.ndarray, truth: np.ndarray) -> float:
    """Find the factor on the scores of held-out images that gives their true classes the best likelihood."""
    scores = scores - scores.max(1, keepdims=True)
    own = scores[np.arange(len(truth)), truth]
    rival = np.where(np.arange(scores.shape[1]) == truth[:, None], -np.inf, scores).max(1)
    # As in Platt's scaling, n answers that are all right do not prove certainty.
    doubt = 1 / (len(truth) + 2)
    expected = ((1 - doubt) * own + doubt * rival).mean()
    losses = [np.log(np.exp(factor * scores).sum(1)).mean() - factor * expected for factor in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmin(losses)])
