"""Fisher's linear discriminant, on which the classifiers of images and of cells are built."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

ABSENT = -1e9
"""The score of a label that is ruled out."""

CHUNK = 2048
"""Rows handled at a time, so that the features are never copied whole."""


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
    present = np.bincount(labels, minlength=count) > 0
    means = class_means(features, np.arange(len(labels)), labels, count)
    centre = means[present].mean(0)
    weights = solve_covariance([features - means[labels]], len(labels), (means - centre).T, ridge, 1e-6)
    bias = np.where(present, -np.vecdot(means + centre, weights.T) / 2, ABSENT)
    return Discriminant(weights.astype(np.float32), bias.astype(np.float32))


def class_means(features: np.ndarray, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The mean of each class's `rows`, or zeros if it has none."""
    shares = (1 / np.bincount(labels)[labels]).astype(np.float32)
    return sparse.csr_array((shares, (labels, rows)), (count, len(features))) @ features


def solve_covariance(
    residuals: Iterable[np.ndarray], count: int, targets: np.ndarray, ridge: float, floor: float
) -> np.ndarray:
    """Multiply `targets` by the inverse covariance of `count` rows, which come in chunks.

    Each variance is first raised by `ridge` times the mean variance, and by `floor`.
    """

    def solve(products: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, float]:
        added = ridge * float(np.trace(products)) / len(targets) + floor * count
        products.flat[:: len(products) + 1] += added
        factor = linalg.cho_factor(products.T, overwrite_a=True, check_finite=False)
        return linalg.cho_solve(factor, right, check_finite=False), added

    if count < len(targets):  # With fewer rows than features, Woodbury's identity gives a smaller system.
        stacked = np.vstack(list(residuals))
        solved, added = solve(stacked @ stacked.T, stacked @ targets)
        return (targets - stacked.T @ solved) * (count / added)
    scatter = np.zeros((len(targets), len(targets)), np.float32, order="F")
    for part in residuals:
        scatter = linalg.blas.ssyrk(1.0, part.T, 1.0, scatter, overwrite_c=True)
    return count * solve(scatter.T, targets)[0]
