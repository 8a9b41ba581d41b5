"""Independent filters, by Hyvarinen's FastICA."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth.filters.bank import unit_stack
from synth.filters.pca import principal_axes
from synth.parallel import stop_if_abandoned, threads
from synth.seeds import Seed, as_generator


@dataclass(frozen=True, eq=False)
class IndependentComponents:
    """Three float32 stacks shaped (filters, channels, size, size), every member of unit length.

    Attributes
    ----------
    filters : ndarray
        The rows of the unmixing matrix W, the one with the heaviest-tailed responses first.
    orthonormal : ndarray
        The orthonormal filters nearest to them, ``(W W')^(-1/2) W``.
    basis : ndarray
        The columns of the mixing matrix: the picture that each filter detects.
    """

    filters: np.ndarray
    orthonormal: np.ndarray
    basis: np.ndarray


def independent_components(
    windows: np.ndarray,
    count: int,
    *,
    zero_mean: bool = True,
    iterations: int = 200,
    tolerance: float = 1e-4,
    rng: Seed = None,
) -> IndependentComponents:
    """Run FastICA within the first `count` principal components of `windows`.

    Parameters
    ----------
    windows : ndarray
        Shaped (windows, channels, size, size).
    count : int
        The number of components. Windows of lower rank give fewer, and flat ones none.
    zero_mean : bool
        Take each window's own mean away, so that every filter sums to zero.
    iterations, tolerance : int, float
        When FastICA stops. Its filters are uncorrelated at every step, so an early stop is usable.
    rng : int or numpy.random.Generator, optional
        The source of the starting point.
    """
    with threads():
        centred, axes, variances = principal_axes(windows, zero_mean)
        axes, deviations = axes[:count], np.sqrt(variances[:count, None])
        whitening = axes / deviations
        rotation = np.eye(len(axes))
        if len(axes) > 1:
            rotation = _unmix(whitening.astype(np.float32) @ centred.T, iterations, tolerance, rng)
        unmixing = rotation @ whitening
        left, _, right = np.linalg.svd(
            unmixing / np.linalg.norm(unmixing, axis=1)[:, None], full_matrices=False
        )
        mixing = rotation @ (axes * deviations)
        return IndependentComponents(
            *(unit_stack(rows, windows) for rows in (unmixing, left @ right, mixing))
        )


def ica_filters(windows: np.ndarray, count: int, **options: Any) -> np.ndarray:
    """Return only the filters of `independent_components`, which takes the same options."""
    return independent_components(windows, count, **options).filters


@contextmanager
def unconverged_allowed() -> Iterator[None]:
    """Hide FastICA's warning: nearly Gaussian directions never settle, and any rotation of them serves.

    Warning filters are shared by all threads, so enter this around any threads that run ICA.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "FastICA did not converge")
        yield


def _unmix(white: np.ndarray, iterations: int, tolerance: float, rng: Seed) -> np.ndarray:
    """Return the rotation that makes the rows of `white` most independent."""
    from sklearn.decomposition import fastica

    start = np.linalg.qr(as_generator(rng).standard_normal((len(white), len(white))))[0]
    # A new limit, because the import may have loaded SciPy's own BLAS.
    with threads(), unconverged_allowed():
        _, rotation, sources = fastica(
            white.T,
            whiten=False,
            fun=_log_cosh,
            w_init=start.astype(np.float32),
            max_iter=iterations,
            tol=tolerance,
        )
    squares = np.square(sources)
    return rotation[np.argsort(-np.einsum("ij,ij->j", squares, squares), kind="stable")].astype(np.float64)


def _log_cosh(responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FastICA's default contrast, without the library's extra passes and Python loop over rows."""
    stop_if_abandoned()
    slopes = np.tanh(responses, out=responses)
    return slopes, 1 - np.vecdot(slopes, slopes) / slopes.shape[1]
