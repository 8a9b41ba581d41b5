"""The default classifier: linear discriminants, then a distance that each class stretches its own way."""

from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.recognition.discriminant import CHUNK, class_means, solve_covariance

_MAX_DIMENSIONS = 256
_STRETCHED_AXES = 16
_POOLING = 2.5  # The weight of all classes' variance beside a class's own.
_SPREAD_BIAS = 4.0


@dataclass(frozen=True, eq=False)
class StretchedCentres:
    """Scores a class by the distance from its centre, discounting the axes that the class varies along.

    Attributes
    ----------
    origin, projection : ndarray
        ``(features - origin) @ projection`` is a point in the space of the discriminants.
    sphering : float
        Points are divided by their length to this power. Training images fall further out than new ones,
        more so the fewer they are, and this takes that difference away.
    centres : ndarray
        Shaped (classes, dimensions).
    slack : ndarray
        Shaped (classes, axes, dimensions): squared offsets along these come off the squared distance.
    bias : ndarray
        Added to each class's score. It favours a widely spread class, whose centre is less well known.
    """

    origin: np.ndarray
    projection: np.ndarray
    sphering: float
    centres: np.ndarray
    slack: np.ndarray
    bias: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return minus the log of the squared distance from each class, shaped (rows, classes)."""
        points = _sphere((features - self.origin) @ self.projection, self.sphering)
        scores = np.empty((len(points), len(self.centres)))
        for label, (centre, slack) in enumerate(zip(self.centres, self.slack, strict=True)):
            offsets = points - centre
            along = offsets @ slack.T
            scores[:, label] = np.vecdot(offsets, offsets) - np.vecdot(along, along)
        return self.bias - np.log(np.maximum(scores, 1e-12))

    @classmethod
    def from_archive(cls, archive: Archive, features: int, classes: int) -> "StretchedCentres":
        projection = archive.array("projection", np.float32, (features, None))
        return cls(
            archive.array("origin", np.float32, (features,)),
            projection,
            archive.value("sphering", float, low=0, high=1),
            archive.array("centres", np.float64, (classes, projection.shape[1])),
            archive.array("slack", np.float64, (classes, None, projection.shape[1])),
            archive.array("bias", np.float64, (classes,)),
        )


def fit_centres(
    features: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    ridge: float,
    sphering: float,
) -> StretchedCentres:
    """Fit to ``features[rows] * weights``.

    Parameters
    ----------
    features : ndarray
        Float32, one example a row.
    rows, labels : ndarray
        The rows to learn from, and their classes. Every class from 0 up must occur.
    weights : ndarray
        A factor for each feature. The ridge makes a small one count for less.
    ridge : float
        Added to the diagonal of the within-class scatter, in units of an example's mean squared residual.
    sphering : float
        See `StretchedCentres`.
    """
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    chunks = [slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK)]
    means = class_means(features, rows, labels, len(members))
    origin = means.mean(0)
    used = slice(0, np.flatnonzero(weights)[-1] + 1)  # Colour comes last, and may have no weight.
    energies = np.empty(len(rows))

    def residuals(part: slice) -> np.ndarray:
        found = (features[rows[part], used] - means[labels[part], used]) * weights[used]
        energies[part] = np.vecdot(found, found)
        return found

    between = (means - origin)[:, used] * weights[used]
    # A smaller share would not keep the matrix positive definite in float32.
    share = max(ridge / len(rows), 2e-6) * between.shape[1]
    directions = solve_covariance(map(residuals, chunks), len(rows), between.T, share, 1e-12)
    sizes = np.bincount(labels)
    class_energies = np.bincount(labels, energies) / sizes / (energies.mean() + 1e-30)
    bias = _SPREAD_BIAS * (1 - sphering) / (sizes + 4) * np.log(np.clip(class_energies, 0.25, 4))

    # These are whitened: the regularized within-class scatter becomes the identity.
    spreads, axes = np.linalg.eigh(between.astype(np.float64) @ directions)
    kept = np.flatnonzero(spreads > 1e-6 * max(spreads[-1], 0))[-min(len(means) - 1, _MAX_DIMENSIONS) :]
    projection = np.zeros((features.shape[1], len(kept)), np.float32)
    projection[used] = weights[used, None] * (directions @ (axes[:, kept] / np.sqrt(spreads[kept])))

    # With few classes there are few dimensions, and a point's length is much of what it says.
    sphering = sphering if len(kept) >= 4 else 0.0
    points = _sphere(np.vstack([(features[rows[part]] - origin) @ projection for part in chunks]), sphering)
    centres = np.array([points[member].mean(0) for member in members])
    points -= centres[labels]
    pooled = _POOLING * float(np.square(points).sum()) / max(points.size, 1) + 1e-30
    slack = np.zeros((len(members), min(_STRETCHED_AXES, len(kept)), len(kept)))
    for label, member in enumerate(members):
        _, lengths, own_axes = np.linalg.svd(points[member], full_matrices=False)
        variances = lengths[:_STRETCHED_AXES, None] ** 2 / len(member)
        slack[label, : len(variances)] = own_axes[: len(variances)] * np.sqrt(
            variances / (variances + pooled)
        )
    return StretchedCentres(origin, projection, sphering, centres, slack, bias)


def _sphere(points: np.ndarray, power: float) -> np.ndarray:
    points = points.astype(np.float64)
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-30) ** power
