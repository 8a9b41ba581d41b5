"""Turn a classifier's scores into probabilities that mean what they say."""

from collections.abc import Callable

import numpy as np

from synth.parallel import thread_map
from synth.recognition.datasets import random_ranks

_FOLDS = 5
_ENOUGH = 1000  # Held-out examples, past which more folds are not worth their time.
_SHARPNESSES = np.geomspace(0.05, 500, 121)


def fit_sharpness(
    labels: np.ndarray,
    owners: np.ndarray,
    held_out_scores: Callable[[np.ndarray, np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> float:
    """Find the factor on the scores that gives held-out images their best likelihood.

    Parameters
    ----------
    labels, owners : ndarray
        The class of each row, and the image that it is a view of. An image's rows are consecutive.
    held_out_scores : callable
        Fits to the rows given first and scores the rows given second.
    """
    first = np.diff(owners, prepend=-1) != 0
    if np.bincount(labels[first]).max() == 1:  # One image a class: only its views can be held out.
        first[:] = True
    units, unit_labels = np.cumsum(first) - 1, labels[first]
    # Shifting by the class spreads small classes over the folds. A class's only unit is never held out.
    folds = (random_ranks(unit_labels, rng) + unit_labels) % _FOLDS
    folds = np.where(np.bincount(unit_labels)[unit_labels] > 1, folds, -1)[units]
    tested = [(fold, rows) for fold in range(_FOLDS) if len(rows := np.flatnonzero(first & (folds == fold)))]
    if not tested:
        return 1.0
    tested = tested[: -(-_ENOUGH // len(tested[0][1]))]
    scores = np.vstack(
        thread_map(lambda job: held_out_scores(np.flatnonzero(folds != job[0]), job[1]), tested)
    )
    truth = labels[np.concatenate([rows for _, rows in tested])]
    step = 1 + len(truth) // (4 * _ENOUGH)
    return _best_sharpness(scores[::step], truth[::step])


def _best_sharpness(scores: np.ndarray, truth: np.ndarray) -> float:
    scores = scores - scores.max(1, keepdims=True)
    own = scores[np.arange(len(truth)), truth]
    rival = np.where(np.arange(scores.shape[1]) == truth[:, None], -np.inf, scores).max(1)
    # As in Platt's scaling, n answers that are all right do not prove certainty.
    doubt = 1 / (len(truth) + 2)
    expected = ((1 - doubt) * own + doubt * rival).mean()
    losses = [np.log(np.exp(factor * scores).sum(1)).mean() - factor * expected for factor in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmin(losses)])
