"""Principal filters, and the principal axes that the other learners start from."""

import numpy as np

from synth.filters.bank import unit_stack
from synth.parallel import stop_if_abandoned

# A float32 covariance cannot tell smaller variances from rounding.
_RANK_TOLERANCE = 1e-6
_ROUNDING = 4 * float(np.finfo(np.float32).eps)
_PRODUCTS_A_CALL = 2**34
"""Ctrl-C waits for the running BLAS call."""


def principal_axes(windows: np.ndarray, zero_mean: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the directions in which windows really vary, strongest first.

    Parameters
    ----------
    windows : ndarray
        Shaped (count, channels, size, size).
    zero_mean : bool
        Take each window's own mean away first, so that every axis sums to zero.

    Returns
    -------
    centred : ndarray
        Float32, one window a row, less the mean window.
    axes : ndarray
        Float64, orthonormal rows. There are few for stripes and none for a flat image.
    variances : ndarray
        The variance along each axis.
    """
    rows = np.asarray(windows, np.float32).reshape(len(windows), -1)
    centred = rows - rows[0]  # Exact for flat images, and keeps a large offset out of the sums.
    centred -= centred.mean(axis=0)
    if zero_mean:
        centred -= centred.mean(axis=1, keepdims=True)
    # Squares of extreme values would leave float32's range.
    factor = centred if 1e-12 < np.abs(centred[::64]).max() < 1e12 else centred.astype(np.float64)
    covariance = np.zeros((rows.shape[1], rows.shape[1]))
    for part in np.array_split(factor, 1 + len(rows) * covariance.size // _PRODUCTS_A_CALL):
        covariance += part.T @ part
        stop_if_abandoned()
    variances, vectors = np.linalg.eigh(covariance / len(rows))
    rounding = (_ROUNDING * float(np.abs(rows[0]).max())) ** 2
    kept = np.flatnonzero(variances > max(_RANK_TOLERANCE * variances[-1], rounding))[::-1]
    axes = vectors[:, kept].T
    # LAPACK's signs are arbitrary.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return centred, axes, variances[kept]


def pca_filters(windows: np.ndarray, count: int, *, zero_mean: bool = True) -> np.ndarray:
    """Return the first `count` principal components of `windows`, or as many as they have.

    The result is a float32 stack of orthonormal filters. With `zero_mean` each sums to zero.
    """
    _, axes, _ = principal_axes(windows, zero_mean)
    return unit_stack(axes[:count], windows)
