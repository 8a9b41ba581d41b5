"""The linear discriminant that scores cells. Being linear, it gives a window the mean score of its cells."""

from typing import NamedTuple

import numpy as np

ABSENT = -1e9
"""The score of a label that is ruled out."""


class Discriminant(NamedTuple):
    """Log-likelihoods of Gaussian classes that share a covariance, up to a constant."""

    weights: np.ndarray
    bias: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        # Stored label by label, where comparing a row's labels is many times as fast.
        return np.add(features @ self.weights, self.bias, order="F")


def with_ridge(covariance: np.ndarray, share: float) -> np.ndarray:
    """Add a share of the mean variance to every variance."""
    ridge = share * np.trace(covariance) / len(covariance) + 1e-6
    return covariance + ridge * np.eye(len(covariance), dtype=covariance.dtype)


def fit_discriminant(
    features: np.ndarray, labels: np.ndarray, count: int, ridge: float = 0.05
) -> Discriminant:
    """Fit labels below `count`, all equally likely. One without examples scores `ABSENT`."""
    members = (labels == np.arange(count, dtype=labels.dtype)[:, None]).astype(np.float32)
    sizes = members.sum(1)
    means = members @ features / np.maximum(sizes, 1)[:, None]
    residuals = features - means[labels]
    centre = means[sizes > 0].mean(0)
    weights = np.linalg.solve(with_ridge(residuals.T @ residuals / len(labels), ridge), (means - centre).T)
    bias = np.where(sizes > 0, -np.vecdot(means + centre, weights.T) / 2, ABSENT)
    return Discriminant(weights.astype(np.float32), bias.astype(np.float32))
