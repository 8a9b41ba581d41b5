"""Filters learned to tell classes apart, which Liu and Cheng left as future work.

A filter's mean squared response to an image is a quadratic form in the covariance of the image's windows.
So each image is reduced to that small matrix once, and L-BFGS then moves the filters without filtering.
"""

from dataclasses import replace

import numpy as np

from synth.filters import Bank, sample_windows
from synth.images import to_grey
from synth.recognition.batches import load_sample
from synth.recognition.datasets import Dataset
from synth.recognition.features.pyramid import SIZE, PyramidFeatures, pyramid
from synth.recognition.geometry import centre
from synth.spectral.stack import Stack

FILTERS = 32
"""Learned at each level, and added to the generic ones."""

_MAX_IMAGES, _MAX_SIDE, _WINDOWS = 4096, 512, 2000
_ITERATIONS = 15
_RIDGE = 1e-3


def add_discriminative_filters(
    features: PyramidFeatures, dataset: Dataset, rng: np.random.Generator
) -> PyramidFeatures:
    """Return the featurizer with `FILTERS` more filters at each level, learned from the data set."""
    found, labels = load_sample(
        dataset.sample(_MAX_IMAGES, rng), lambda picture: _window_moments(features, picture, rng)
    )
    moments = np.array(found)
    stacks = [
        np.concatenate([stack, _optimize(stack[:FILTERS], moments[:, level], labels)])
        for level, stack in enumerate(features.bank.stacks)
    ]
    return replace(features, bank=Bank(tuple(stacks), "discriminative"))


def separation(filters: np.ndarray, moments: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """Wilks's criterion on the filters' log energies, higher as classes part, and its gradient.

    `filters` is shaped (filters, taps) and `moments` (images, taps, taps).
    """
    images, taps, _ = moments.shape
    pulled = (moments.reshape(-1, taps) @ filters.T).reshape(images, taps, -1)
    energies = np.einsum("itf,ft->if", pulled, filters)
    logs = np.log(energies)
    members = labels == np.unique(labels)[:, None]
    class_means = members.T @ (members @ logs / members.sum(1, keepdims=True))
    value, slope = 0.0, np.zeros_like(logs)
    for sign, offsets in ((1, logs - logs.mean(0)), (-1, logs - class_means)):
        scatter = offsets.T @ offsets / images + _RIDGE * np.eye(len(filters))
        value += sign * np.linalg.slogdet(scatter)[1]
        slope += sign * 2 / images * offsets @ np.linalg.inv(scatter)
    return value, 2 * np.einsum("if,itf->ft", slope / energies, pulled)


def _window_moments(features: PyramidFeatures, picture: Stack, rng: np.random.Generator) -> np.ndarray:
    """The second moments of contrast-normalized windows at each level."""
    grey = to_grey(centre(features.standardize(picture), _MAX_SIDE).planes)
    softness = features.softness * grey.std() + 1e-12
    moments = []
    for level, dilation in pyramid(grey[:, None]):
        windows = sample_windows([level[:, 0]], SIZE, _WINDOWS, dilation=dilation, rng=rng)
        rows = windows.reshape(len(windows), -1)
        rows = rows - rows.mean(1, keepdims=True)
        rows /= np.sqrt(np.vecdot(rows, rows) / SIZE**2)[:, None] + softness
        moments.append(rows.T @ rows / len(rows) + 1e-4 * np.eye(SIZE**2))
    return np.array(moments)


def _optimize(start: np.ndarray, moments: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    moments = np.ascontiguousarray(moments)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = separation(flat.reshape(len(start), -1), moments, labels)
        return -value, -(gradient - gradient.mean(1, keepdims=True)).ravel()  # Filters keep a zero sum.

    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}).x
    filters = found.reshape(len(start), -1)
    return (filters / np.linalg.norm(filters, axis=1, keepdims=True)).reshape(start.shape)
