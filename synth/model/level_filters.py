"""Choose one level's filters: the shape of their window, their weights, and the groups that sweeps take."""

from functools import partial

import numpy as np

from synth.filters import Bank, ica_filters, kmeans_filters, pca_filters
from synth.model.recipes import Recipe
from synth.spectral.responses import FILTER_STEP

_COMPONENTS, _BATCH, _ICA_ITERATIONS = 32, 150, 15
"""Of each ICA or PCA. Small batches of windows give filters that differ from batch to batch."""
_JITTER = 0.003
"""Windows get this much noise, relative to their contrast. Then filters also look in the directions in which
a clean pattern never varies, and hold the sample to zero there."""


def disc(channels: int, area: float, colour_area: float) -> np.ndarray:
    """The taps within a squared radius of ``area``; of ``area * colour_area`` for the next two channels.

    Later channels, as in a set of maps, are fainter still and get a third of that.
    """
    radius = int(np.sqrt(area + 1e-6))
    squares = np.arange(-radius, radius + 1) ** 2
    shares = [colour_area if channel < 3 else colour_area / 3 for channel in range(1, channels)]
    areas = np.array([area, *(max(area * share, 1) for share in shares)])
    return squares[:, None] + squares <= areas[:, None, None] + 1e-6


def embed(bank: Bank, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The taps that the bank's filters within ``radius`` use, and those filters as rows over them."""
    stacks = [stack for stack in bank.stacks if stack.shape[-1] // 2 <= radius]
    size = max((stack.shape[-1] | 1 for stack in stacks), default=1)
    padded = [np.zeros((0, bank.channels, size, size), np.float32)]
    for stack in stacks:
        margin = size - stack.shape[-1]
        padded.append(np.pad(stack, ((0, 0), (0, 0), *[(margin // 2, margin - margin // 2)] * 2)))
    filters = np.concatenate(padded)
    support = np.count_nonzero(filters, axis=0) > 0
    support[:, size // 2, size // 2] = True
    return support, filters[:, support]


def with_guide_taps(
    support: np.ndarray, filters: str | np.ndarray, guides: int
) -> tuple[np.ndarray, str | np.ndarray]:
    """Add a tap at the window's centre for each guide. Given filters each get a random weight there."""
    support = np.pad(support, ((0, guides), (0, 0), (0, 0)))
    support[len(support) - guides :, support.shape[1] // 2, support.shape[1] // 2] = True
    if isinstance(filters, str):
        return support, filters
    weights = np.random.default_rng(0).standard_normal((len(filters), guides), np.float32) / 2
    return support, np.hstack([filters, weights * np.linalg.norm(filters, axis=1, keepdims=True)])


def centre_taps(support: np.ndarray) -> np.ndarray:
    """Where each channel's middle pixel stands among the taps."""
    _, y, x = np.nonzero(support)
    return np.flatnonzero((y == support.shape[1] // 2) & (x == support.shape[1] // 2))


def _learn(
    kind: str, windows: np.ndarray, count: int, recipe: Recipe, rng: np.random.Generator
) -> np.ndarray:
    rows = windows[:, :, None, None]
    if kind == "kmeans":
        stack = kmeans_filters(
            rows, count, whitening=recipe.whitening, rounds=recipe.rounds, emphasis=recipe.emphasis, rng=rng
        )
        return stack[:, :, 0, 0]
    # One analysis gives no more components than a window has taps, and pictures need many more filters.
    components = min(_COMPONENTS, windows.shape[1])
    batches = (rows[rng.permutation(len(rows))[:_BATCH]] for _ in range(-(-count // components)))
    learn = partial(ica_filters, iterations=_ICA_ITERATIONS, rng=rng) if kind == "ica" else pca_filters
    return np.concatenate([learn(batch, components, zero_mean=False) for batch in batches])[:, :, 0, 0]


def grouped_filters(
    filters: str | np.ndarray,
    count: int,
    windows: np.ndarray,
    support: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> np.ndarray:
    """Learn about ``count`` filters of a kind from (windows, taps), or take given ones, and deal them out.

    Returns (groups, filters, taps) with responses of unit variance. Each group begins with the pixel itself
    in every channel, so that no pixel's conditional is unbounded.
    """
    centred = windows - windows.mean(0)
    jitter = _JITTER * np.sqrt(12 * centred.var(0).max())
    centred += jitter * (rng.random(centred.shape, np.float32) - 0.5)
    covariance = (centred.T @ centred / len(centred)).astype(float)

    def standardized(rows: np.ndarray) -> np.ndarray:
        # Fewer windows than taps leave some directions without even the jitter's variance.
        least = jitter**2 / 12 * np.vecdot(rows, rows)
        return (rows / np.sqrt(np.maximum(np.vecdot(rows @ covariance, rows), least))[:, None]).astype(
            np.float32
        )

    pixels = standardized(np.eye(windows.shape[1])[centre_taps(support)])
    # Learned filters are much alike, so a few stand for all. A bank's differ more from group to group.
    each = recipe.group * (1 if isinstance(filters, str) else 2)
    each += -(each + len(pixels)) % FILTER_STEP
    if isinstance(filters, str):
        filters = _learn(filters, centred, max(1, round(count / each)) * each, recipe, rng)
    filters = standardized(filters) if len(filters) else pixels

    groups = max(1, round(len(filters) / each))
    each = -(-len(filters) // groups)
    each += -(each + len(pixels)) % FILTER_STEP
    dealt = np.resize(rng.permutation(filters), (groups, each, windows.shape[1]))
    return np.concatenate([np.broadcast_to(pixels, (groups, *pixels.shape)), dealt], axis=1).copy()
