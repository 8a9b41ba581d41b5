"""From features to principal components, and from those to attributes and to the space that search uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.errors import InputError
from synth.filters import independent_components

_SAMPLE = 4096  # The most images that axes are learned from, so that time grows no faster than the folder.
_DIMENSIONS = 200
_IMAGES_A_COMPONENT = 5
_IMAGES_A_NEIGHBOUR, _NEIGHBOURS = 400, 5
_FEW_IMAGES = 40  # Among fewer, an image's nearest neighbour is too often of another kind.


class Projection(NamedTuple):
    """The linear map ``(features - origin) @ axes``."""

    origin: np.ndarray
    axes: np.ndarray

    def apply(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        chunks = (np.array(rows[start : start + 512], np.float32) for start in range(0, len(rows), 512))
        return np.vstack([(chunk - self.origin) @ self.axes for chunk in chunks])


def unit_rows(points: np.ndarray) -> np.ndarray:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-30)


def _sample(count: int) -> np.ndarray:
    return np.arange(min(count, _SAMPLE)) * count // min(count, _SAMPLE)


def principal_projection(
    rows: Sequence[np.ndarray], weights: np.ndarray | None, rng: np.random.Generator
) -> Projection:
    """Find the main axes. Given `weights`, each feature is first scaled to about that spread."""
    from sklearn.utils.extmath import randomized_svd

    sample = np.array([rows[index] for index in _sample(len(rows))], np.float32)
    origin = sample.mean(0)
    varied = np.flatnonzero((sample != sample[0]).any(0))
    if not len(varied):
        raise InputError("the images all look the same; at least two different ones are needed")
    sample = sample[:, varied]
    sample -= origin[varied]
    scale = np.ones(len(varied), np.float32)
    if weights is not None:
        spread = np.sqrt(np.vecdot(sample.T, sample.T) / len(sample))
        scale = weights[varied] / (spread + 0.1 * spread.mean())
        sample *= scale
    count = min(_DIMENSIONS, *sample.shape)
    _, lengths, directions = randomized_svd(sample, count, n_iter=2, random_state=int(rng.integers(2**31)))
    directions = directions[lengths > 1e-3 * lengths[0]]
    axes = np.zeros((len(origin), len(directions)), np.float32)
    axes[varied] = scale[:, None] * directions.T
    return Projection(origin, axes)


def balanced(principal: np.ndarray) -> np.ndarray:
    """Even out the components' spreads halfway, and the images' lengths, or a few odd ones dominate."""
    return unit_rows(principal * principal.std(0) ** -0.5)


def attribute_scores(principal: np.ndarray, count: int, method: str, rng: np.random.Generator) -> np.ndarray:
    """Return each image's attributes in standard deviations, with the longer tail on the positive side."""
    # ICA needs many more images than dimensions.
    count = min(count, max(len(principal) // _IMAGES_A_COMPONENT, 1))
    scores = principal[:, :count] - principal[:, :count].mean(0)
    if method == "ica":
        stack = independent_components(scores[:, None, None], count, zero_mean=False, rng=rng).filters
        scores = scores @ stack.reshape(len(stack), -1).T
    scores /= scores.std(0)
    return scores * np.where((scores**3).sum(0) < 0, np.float32(-1), np.float32(1))


def search_metric(principal: np.ndarray) -> np.ndarray:
    """Return a matrix that takes principal components to the space where cosines rank images."""
    sample = principal[_sample(len(principal))]
    half_whitening = np.diag(sample.std(0) ** -0.5)
    if len(sample) < _FEW_IMAGES:
        return half_whitening
    neighbours = min(1 + len(sample) // _IMAGES_A_NEIGHBOUR, _NEIGHBOURS)
    # Close neighbours mostly show the same kind of thing, so the ways in which they differ count for less.
    points = balanced(sample)
    likeness = points @ points.T
    np.fill_diagonal(likeness, -2)
    nearest = np.argpartition(likeness, -neighbours, axis=1)[:, -neighbours:]
    points = unit_rows(sample)
    steps = (points[:, None] - points[nearest]).reshape(-1, points.shape[1])
    variances, axes = np.linalg.eigh(steps.T @ steps)
    if variances.mean() < 1e-6:  # Every neighbour is a copy.
        return half_whitening
    return axes * (variances / variances.mean() + 1) ** -0.7
