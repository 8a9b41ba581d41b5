"""Tell images of the known classes from strangers, with a threshold that the training images alone set.

The classifier looks only along the few directions that part the classes, and a stranger may happen to lie
near a class along those. So an image is also compared with its likeliest class in all the other directions.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from synth.archive import Archive
from synth.recognition.saving import read_floats

REFUSED = 0.07
"""The share of held-out training images that the threshold may refuse."""

TRUST = 0.4
"""`ClassShapes.trust` for a classifier whose scores are minus the logs of squared distances."""

_AXES = 16
_MAX_ROWS = 256  # Of a class.
_RIDGE = 0.03
_EVENNESS = 0.3  # The share of the mean spread that is added to each feature's.
_NEARNESS = 0.2  # A landmark's weight halves at this share of the class's variance away.
_LEAST_MARGIN = 0.3


class Nearness(NamedTuple):
    """How images lie to their likeliest and their next class. Each array has a row of two for each image.

    `places` lie along the class's axes, and `distances` are logs.
    """

    labels: np.ndarray
    places: np.ndarray
    distances: np.ndarray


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
    trust : float
        The weight of the classifier's own distance.
    """

    means: np.ndarray
    scales: np.ndarray
    axes: np.ndarray
    trust: float

    def measure(self, features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place along the axes of each of its `labels`, and the log distance that is left."""
        places, squares = np.empty((*labels.shape, self.axes.shape[1]), np.float32), np.empty(labels.shape)
        for label in np.unique(labels):
            pairs = np.nonzero(labels == label)
            offsets = (features[pairs[0], : self.means.shape[1]] - self.means[label]) * self.scales[label]
            places[pairs] = along = offsets @ self.axes[label].astype(np.float32).T
            whole = np.vecdot(offsets, offsets)
            squares[pairs] = np.maximum(whole - np.vecdot(along, along), 1e-4 * (whole + offsets.shape[1]))
        return places, np.log(squares) / 2

    def compare(self, features: np.ndarray, scores: np.ndarray) -> Nearness:
        """Measure each row against the two classes that the classifier's `scores` favour."""
        labels = np.argsort(-scores, kind="stable")[:, :2]
        places, residuals = self.measure(features, labels)
        distances = (1 - self.trust) * residuals - self.trust * np.take_along_axis(scores, labels, 1) / 2
        return Nearness(labels, places, distances)


def fit_shapes(
    features: np.ndarray, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, trust: float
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
    return ClassShapes(means, scales, axes, trust)


@dataclass(frozen=True, eq=False)
class Novelty:
    """Compares an image's distance from its class with those that training images had when held out.

    Attributes
    ----------
    landmarks, labels, distances : ndarray
        Each of those training images' place in a class, that class, and the log of its distance.
    margin : float
        How far a known image's log distance may exceed the usual one.
    """

    shapes: ClassShapes
    landmarks: np.ndarray
    labels: np.ndarray
    distances: np.ndarray
    margin: float = 0.0

    def scores(self, features: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each row's distance from the nearest class over the limit there. Above 1 is a stranger."""
        return np.exp(self.excess(self.shapes.compare(features, scores)) - self.margin)

    def excess(self, found: Nearness, leave_out: bool = False) -> np.ndarray:
        """How far each log distance exceeds the usual one, for the class that fits better.

        The usual one is a mean over the class's landmarks. Near ones count most, as a class has tight parts
        and loose ones. With `leave_out`, the images are the landmarks themselves, and none counts for itself.
        """
        usual = np.full(found.labels.shape, self.distances.mean())
        for label in np.intersect1d(found.labels, self.labels):
            pairs, members = np.nonzero(found.labels == label), np.flatnonzero(self.labels == label)
            marks = self.landmarks[members]
            gaps = np.square(found.places[pairs][:, None] - marks).sum(2, np.float64)
            weights = 1 / (gaps + _NEARNESS * marks.var(0).sum() + 1e-6)
            if leave_out:
                weights[pairs[0][:, None] == members] = 0
            # The mean over all classes counts as one more landmark, which steadies a small class.
            prior = weights.mean(1) + 1e-30
            usual[pairs] = (weights @ self.distances[members] + prior * usual[pairs]) / (
                weights.sum(1) + prior
            )
        return (found.distances - usual).min(1)

    @classmethod
    def from_archive(cls, archive: Archive, features: int, classes: int) -> "Novelty":
        axes = archive.array("axes", np.float16, (classes, None, features))
        labels = archive.array("labels", np.int64, (None,))
        if not len(labels):
            raise archive.damaged("it has no held-out images to compare with")
        return cls(
            ClassShapes(
                axes=axes,
                trust=archive.value("trust", float, low=0, high=1),
                **read_floats(archive, means=(classes, features), scales=(classes, features)),
            ),
            archive.array("landmarks", np.float32, (len(labels), axes.shape[1])),
            labels,
            archive.array("distances", np.float64, labels.shape),
            archive.value("margin", float, low=0),
        )


def fit_novelty(
    shapes: ClassShapes, features: np.ndarray, labels: np.ndarray, distances: np.ndarray
) -> Novelty:
    """Set the limits from training images, and the `Nearness` that each had when it was held out.

    All classes share one margin, since each has too few images to show how far its strangest ones lie.
    """
    held_out = Nearness(labels, shapes.measure(features, labels)[0], distances)  # Each fold had other axes.
    novelty = Novelty(shapes, held_out.places[:, 0], labels[:, 0].astype(np.int64), distances[:, 0])
    excess = novelty.excess(held_out, leave_out=True)
    # Few images seldom include a strange one, so Student's prediction bound backs their quantile up.
    bound = stdtrit(len(excess) - 1, 1 - REFUSED) * excess.std(ddof=1) * np.sqrt(1 + 1 / len(excess))
    margin = float(max(np.quantile(excess, 1 - REFUSED, method="weibull"), bound, _LEAST_MARGIN))
    return replace(novelty, margin=margin)
