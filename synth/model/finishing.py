"""Histograms of the saved values, by which a sample's error is measured."""

from collections.abc import Sequence

import numpy as np

from synth.filters import ica_filters, sample_windows
from synth.spectral.histograms import blend, frequencies
from synth.spectral.stack import Stack
from synth.spectral.target import BINS, Target, count, measure

FINISHING_FILTERS, FINISHING_SIZE = 24, 5
_FINISHING_WINDOWS = 3000


def finishing_target(stacks: Sequence[Stack], shares: Sequence[float] | None) -> Target:
    """ICA filters and their histograms, for exemplars given in units."""
    rng, size = np.random.default_rng(0), FINISHING_SIZE
    planes, masks = [one.planes for one in stacks], [one.usable for one in stacks]
    windows = sample_windows(planes, size, _FINISHING_WINDOWS, masks=masks, rng=rng)
    deviations = np.maximum(windows.std((0, 2, 3), keepdims=True), 1)
    stack = ica_filters(
        (windows - windows.mean((0, 2, 3), keepdims=True)) / deviations,
        FINISHING_FILTERS,
        zero_mean=False,
        iterations=12,
        rng=rng,
    )
    stack /= deviations
    targets = [measure(one.planes, [stack], BINS, one.usable, one.wraps) for one in stacks]
    targets = [target for target in targets if target.stacks] or targets
    if len(stacks) == 1 or not targets[0].stacks:
        return targets[0]
    low, high = np.min([t.low for t in targets], 0), np.max([t.high for t in targets], 0)
    target = targets[0]._replace(low=low, high=high)
    counts = np.array([count(one.planes, target, one.usable) for one in stacks])
    if shares is None:
        return target._replace(frequencies=frequencies(counts.sum(0)))
    weights = np.array(shares)
    return target._replace(
        frequencies=blend(frequencies(counts), np.linspace(low, high, BINS + 1, axis=1), weights)
    )
