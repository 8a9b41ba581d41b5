"""Filters as the centres of sign-invariant spherical k-means."""

import numpy as np
from scipy import sparse

from synth.filters.pca import principal_axes
from synth.seeds import Seed, as_generator

_BLOCK_SCORES = 2**17  # As many as stay in cache together.


def kmeans_filters(
    windows: np.ndarray,
    count: int,
    *,
    whitening: float = 0.3,
    rounds: int = 4,
    zero_mean: bool = False,
    emphasis: float = 0.0,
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
    emphasis : float
        A window's chance to start a centre follows its scaled contrast to this power, and its pull on a
        centre a quarter of the power. Edges and rare features then get filters of their own.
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
    rng = as_generator(rng)
    contrast = np.linalg.norm(points, axis=1) + 1e-6
    contrast /= contrast.mean()
    chances = contrast.astype(float) ** emphasis
    chances /= chances.sum()
    centres = points[rng.choice(len(points), count, count > len(points), chances if emphasis else None)]
    centres = _unit_rows(centres + 1e-2 * rng.standard_normal(centres.shape, np.float32))
    for _ in range(rounds):
        nearest, scores = _assign(points, centres)
        pulls = scores * contrast ** (emphasis / 4)
        members = sparse.csc_array((pulls, nearest, np.arange(len(points) + 1)), shape=(count, len(points)))
        # Adding the old centre keeps one that attracted no window.
        centres = _unit_rows(members @ points + 1e-3 * centres)

    filters = centres @ scaling
    filters /= np.sqrt(np.square(filters @ axes.T) @ variances)[:, None]
    return filters.astype(np.float32).reshape(count, *windows.shape[1:])


def _assign(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's nearest centre, up to sign, and its signed projection on that centre."""
    nearest = np.empty(len(points), np.intp)
    block = max(128, _BLOCK_SCORES // len(centres))
    for start in range(0, len(points), block):
        scores = points[start : start + block] @ centres.T
        nearest[start : start + block] = np.abs(scores, out=scores).argmax(axis=1)
    return nearest, np.vecdot(points, centres[nearest])


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
