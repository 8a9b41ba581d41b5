"""Weight an exemplar's windows so that each value of a guide is as common as it will be in the output."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synth.spectral.stack import Stack

_HEAVIEST = 200
"""No window counts for more than this many, or a few pixels would be all that the histograms hold."""
_MOST_GAIN = 8


def _counted_weights(stack: Stack) -> np.ndarray:
    weights = np.ones(stack.shape, np.float32) if stack.weights is None else stack.weights
    return weights if stack.usable is None else weights * stack.usable


def weighted(stacks: Sequence[Stack], clusters: Sequence[np.ndarray], wanted: np.ndarray) -> list[Stack]:
    """Given each pixel's cluster, weight the stacks so that clusters count in the proportions ``wanted``."""
    counts = np.sum(
        [
            np.bincount(labels.ravel(), _counted_weights(stack).ravel(), len(wanted))
            for stack, labels in zip(stacks, clusters, strict=True)
        ],
        axis=0,
    )
    ratios = np.minimum(wanted / wanted.sum() * counts.sum() / counts.clip(1), _HEAVIEST).astype(np.float32)
    return [
        replace(
            stack, weights=ratios[labels] * (1 if stack.weights is None else stack.weights), clusters=labels
        )
        for stack, labels in zip(stacks, clusters, strict=True)
    ]


def window_weights(stack: Stack, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The weights of the windows centred at these pixels, which stand in for the rest of their clusters."""
    assert stack.weights is not None
    weights = stack.weights[y, x]
    if stack.clusters is None:
        return weights
    whole, labels = np.bincount(stack.clusters.ravel(), _counted_weights(stack).ravel()), stack.clusters[y, x]
    gains = whole / np.bincount(labels, weights, len(whole)).clip(1e-9)
    return weights * np.minimum(gains, _MOST_GAIN)[labels]
