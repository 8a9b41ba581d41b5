"""Tell images of the known classes from strangers, with a threshold that the training images alone set.

The classifier looks only along the few directions that part the classes, and a stranger may happen to lie
near a class along those. So an image is also compared with its likeliest class in all the other directions.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from synth.archive import Archive
from synth.recognition.saving import read_floats

REFUSED = 0.07
"""The share of held-out training images that the threshold may refuse."""

_AXES = 16
_MAX_ROWS = 256  # Of a class.
_RIDGE = 0.03
_EVENNESS = 0.3  # The share of the mean spread that is added to each feature's.
_RESIDUAL_WEIGHT = 2 / 3  # The classifier's own distance has the rest.
_LEAST_MARGIN = 0.3


@dataclass(frozen=True, eq=False)
class ClassShapes:
    """Each class as a mean and a few axes along which its examples vary.

    Attributes
    ----------
    means, scales : ndarray
        Shaped (classes, features). An offset from the mean is multiplied by `scales`, so that a feature in
        which the class varies counts for less. Features beyond these, which are colour, play no part.
    axes : ndarray
        Shaped (classes, axes, features): squared offsets along these come off the squared distance.
    log_distances : bool
        Whether the classifier's scores are minus the logs of squared distances, as a perceptron's are not.
    """

    means: np.ndarray
    scales: np.ndarray
    axes: np.ndarray
    log_distances: bool

    def distances(self, features: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The log of each row's distance from the class that `scores` favour."""
        winners, squares = scores.argmax(1), np.empty(len(features))
        for label in np.unique(winners):
            rows = winners == label
            offsets = (features[rows, : self.means.shape[1]] - self.means[label]) * self.scales[label]
            along, whole = offsets @ self.axes[label].astype(np.float32).T, np.vecdot(offsets, offsets)
            squares[rows] = np.maximum(whole - np.vecdot(along, along), 1e-4 * (whole + offsets.shape[1]))
        if not self.log_distances:
            return np.log(squares) / 2
        return (_RESIDUAL_WEIGHT * np.log(squares) - (1 - _RESIDUAL_WEIGHT) * scores.max(1)) / 2


def fit_shapes(
    features: np.ndarray, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, log_distances: bool
) -> ClassShapes:
    """Fit to ``features[rows] * weights``, whose classes are `labels`."""
    weights = np.trim_zeros(weights, "b")
    means, scales = np.empty((2, labels.max() + 1, len(weights)), np.float32)
    axes = np.zeros((len(means), min(_AXES, np.bincount(labels).max()), len(weights)), np.float16)
    for label in range(len(means)):
        members = rows[labels == label]
        members = members[np.linspace(0, len(members) - 1, min(len(members), _MAX_ROWS)).astype(int)]
        offsets = features[members, : len(weights)]
        means[label] = offsets.mean(0)
        offsets -= means[label]
        spreads = np.sqrt(np.square(offsets).mean(0))
        scales[label] = weights / (spreads + _EVENNESS * spreads.mean() + 1e-4)
        offsets *= scales[label]
        # There are fewer examples than features, so the axes come from the examples' products.
        variances, mixes = np.linalg.eigh((offsets @ offsets.T).astype(np.float64))
        mixes /= np.sqrt(np.abs(variances) + _RIDGE * variances.mean() + 1e-6)
        found = mixes.T[::-1][:_AXES].astype(np.float32) @ offsets
        axes[label, : len(found)] = found
    return ClassShapes(means, scales, axes, log_distances)


@dataclass(frozen=True, eq=False)
class Novelty:
    """The classes' shapes, and for each class the log of the greatest distance that counts as known."""

    shapes: ClassShapes
    limits: np.ndarray

    def scores(self, features: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each row's distance from its likeliest class over that class's limit. Above 1 is a stranger."""
        return np.exp(self.shapes.distances(features, scores) - self.limits[scores.argmax(1)])

    @classmethod
    def from_archive(cls, archive: Archive, features: int, classes: int) -> "Novelty":
        shapes = ClassShapes(
            axes=archive.array("axes", np.float16, (classes, None, features)),
            log_distances=archive.value("log_distances", bool),
            **read_floats(archive, means=(classes, features), scales=(classes, features)),
        )
        return cls(shapes, archive.array("limits", np.float64, (classes,)))


def fit_limits(distances: np.ndarray, winners: np.ndarray, classes: int) -> np.ndarray:
    """Set `Novelty.limits` from the log distances of held-out images and the classes that they were given.

    A limit is the class's usual distance plus a margin. All classes share the margin, since each has too few
    images to show how far its strangest ones lie.
    """
    overall, counts = distances.mean(), np.bincount(winners, minlength=classes)
    sums = np.bincount(winners, distances, classes) + overall  # The overall mean counts as one more image.
    # An image takes no part in the mean that it is compared with.
    excess = distances - (sums[winners] - distances) / counts[winners]
    # Few images seldom include a strange one, so Student's prediction bound backs their quantile up.
    bound = stdtrit(len(excess) - 1, 1 - REFUSED) * excess.std(ddof=1) * np.sqrt(1 + 1 / len(excess))
    margin = max(np.quantile(excess, 1 - REFUSED, method="weibull"), bound, _LEAST_MARGIN)
    return sums / (counts + 1) + margin
