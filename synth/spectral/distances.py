"""Distances between histograms of shares, along the last axis. All broadcast."""

from collections.abc import Callable

import numpy as np


def l1(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a - b).sum(-1)


def l2(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(a - b).sum(-1))


def chi_square(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (np.square(a - b) / np.maximum(a + b, 1e-30)).sum(-1)


def wasserstein(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The earth mover's distance, as a share of the histograms' range."""
    return np.abs(np.cumsum(a - b, -1)).mean(-1)


def kl(a: np.ndarray, b: np.ndarray, floor: float = 1e-6) -> np.ndarray:
    """Kullback-Leibler divergence of ``b`` from ``a`` in nats; ``floor`` in every bin keeps it finite."""
    a, b = ((shares + floor) / (1 + floor * shares.shape[-1]) for shares in (a, b))
    return (a * np.log(a / b)).sum(-1)


DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "l1": l1,
    "l2": l2,
    "chi_square": chi_square,
    "wasserstein": wasserstein,
    "kl": kl,
}
