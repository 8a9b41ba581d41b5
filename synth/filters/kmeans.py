"""Filters as the centres of sign-invariant spherical k-means."""

import numpy as np

from synth.filters.pca import principal_axes
from synth.filters.windows import Seed

_BLOCK = 1024  # Windows whose scores stay in cache together.


def kmeans_filters(
    windows: np.ndarray,
    count: int,
    *,
    whitening: float = 0.3,
    rounds: int = 4,
    zero_mean: bool = False,
    rng: Seed = None,
) -> np.ndarray:
    """Cluster windows by direction, a window and its negative being alike.

    Parameters
    ----------
    windows : ndarray
        Shaped (windows, channels, size, size).
    count : int
        The number of filters. Flat windows give none.
    whitening : float
        Each principal axis is scaled by ``variance ** -whitening``: 0 leaves it, 0.5 whitens fully.
    rounds : int
        Rounds of assigning windows and moving centres.
    zero_mean : bool
        Take each window's own mean away, so that every filter sums to zero.
    rng : int or numpy.random.Generator, optional
        The source of the starting centres.

    Returns
    -------
    ndarray
        A float32 stack of filters whose responses to `windows` have unit variance.
    """
    centred, axes, variances = principal_axes(windows, zero_mean)
    if not len(axes):
        return np.empty((0, *windows.shape[1:]), np.float32)
    scaling = axes * (variances[:, None] / variances[0]) ** -whitening / np.sqrt(variances[0])
    points = centred @ scaling.T.astype(np.float32)

    # The noise parts centres that start on equal windows, and gives a direction to those on empty ones.
    rng = np.random.default_rng(rng)
    centres = points[rng.choice(len(points), count, replace=count > len(points))]
    centres = _unit_rows(centres + 1e-2 * rng.standard_normal(centres.shape, np.float32))
    for _ in range(rounds):
        nearest, scores = _assign(points, centres)
        sums = [np.bincount(nearest, column * scores, count) for column in points.T]
        # Adding the old centre keeps one that attracted no window.
        centres = _unit_rows(np.stack(sums, axis=1).astype(np.float32) + 1e-3 * centres)

    filters = centres @ scaling
    filters /= np.sqrt(np.square(filters @ axes.T) @ variances)[:, None]
    return filters.astype(np.float32).reshape(count, *windows.shape[1:])


def _assign(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's nearest centre, up to sign, and its signed projection on that centre."""
    nearest = np.empty(len(points), np.intp)
    for start in range(0, len(points), _BLOCK):
        scores = points[start : start + _BLOCK] @ centres.T
        nearest[start : start + _BLOCK] = np.abs(scores, out=scores).argmax(axis=1)
    return nearest, np.vecdot(points, centres[nearest])


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
