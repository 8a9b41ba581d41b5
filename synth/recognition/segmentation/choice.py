"""Tell from the strokes whether they mark small objects or wide regions of texture."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from synth.recognition.blur import blurred
from synth.recognition.segmentation.potts import NO_LABEL
from synth.spectral.stack import Stack

Labelling = Callable[[], Sequence[np.ndarray]]

_PROBES = 2000  # For each label.
_NEAR, _FAR = 6, 18
_PLAIN = 0.72
_SMALL_REACH, _TINY_REACH, _WIDE_REACH = 0.82, 0.4, 0.93
_CLEANER = 0.6


def marks_objects(
    pictures: Sequence[Stack], marks: Sequence[np.ndarray], as_objects: Labelling, as_regions: Labelling
) -> bool:
    """Whether the marks are on small objects. The functions label the pictures either way, if need be.

    What lies a few pixels from a stroke in a wide region belongs to that region, but not so for an object.
    """
    as_regions = cache(as_regions)
    # Where brightness and colour say little, regions are likelier and are tried first, which saves time.
    if _plainness(pictures, marks) < _PLAIN and _reaches(marks, as_regions()).min() > _WIDE_REACH:
        return False
    objects = as_objects()
    reaches = _reaches(marks, objects)
    if reaches.mean() < _SMALL_REACH or reaches.min() < _TINY_REACH:
        return True
    # The strokes are on large objects, but the regions may still miss many smaller ones.
    regions = [
        np.where(tried == NO_LABEL, NO_LABEL, own) for tried, own in zip(objects, as_regions(), strict=True)
    ]
    return _unevenness(pictures, objects) < _CLEANER * _unevenness(pictures, regions)


def _probes(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread marked pixels, as many of each label."""
    marked = np.flatnonzero(marks != NO_LABEL)
    values = marks.flat[marked]
    own = (marked[values == label] for label in np.unique(values))
    chosen = np.concatenate([places[np.arange(_PROBES) * len(places) // _PROBES] for places in own])
    return np.divmod(chosen, marks.shape[1])


def _reaches(marks: Sequence[np.ndarray], found: Sequence[np.ndarray]) -> np.ndarray:
    """For each picture and label, how often a short step from one of its marks ends on the same label."""
    turns = np.arange(_PROBES)
    steps = (_NEAR + (_FAR - _NEAR) * (turns * 0.7549 % 1)) * np.exp(2.39996j * turns)
    shares = []
    for own, labels in zip(marks, found, strict=True):
        ys, xs = (axis.reshape(-1, _PROBES) for axis in _probes(own))
        down, across = (
            np.rint(start + step).astype(np.intp).clip(0, side - 1)
            for start, step, side in zip((ys, xs), (steps.imag, steps.real), own.shape, strict=True)
        )
        ends = labels[down, across]
        shares += list((np.sum(ends == own[ys, xs], 1) + 1) / (np.sum(ends != NO_LABEL, 1) + 1))
    return np.array(shares)


def _plainness(pictures: Sequence[Stack], marks: Sequence[np.ndarray]) -> float:
    """The share of the marks that the colour around them is enough to label."""
    shares = []
    for picture, own in zip(pictures, marks, strict=True):
        ys, xs = _probes(own)
        ys, xs = (ys[::8, None] + np.arange(25) // 5 - 2), (xs[::8, None] + np.arange(25) % 5 - 2)
        around = picture.planes[:, ys.clip(0, own.shape[0] - 1), xs.clip(0, own.shape[1] - 1)]
        values = around.mean(2).reshape(len(around), -1, _PROBES // 8).T  # Probe, label, channel.
        variances = values.var(0) + values.var(0).mean(0) + 0.01 * values.var((0, 1)) + 1e-12
        misfits = (np.square(values[:, :, None] - values.mean(0)) * 2 / variances + np.log(variances)).sum(3)
        shares.append(np.mean(misfits.argmin(2) == np.arange(values.shape[1])))
    return float(np.mean(shares))


def _unevenness(pictures: Sequence[Stack], found: Sequence[np.ndarray]) -> float:
    """The variance of the colours within the labels."""
    total = 0.0
    for picture, labels in zip(pictures, found, strict=True):
        own = labels[::2, ::2].ravel() - NO_LABEL
        for plane in picture.planes:
            values = blurred(plane[::2, ::2], 0.7).ravel()
            means = np.bincount(own, values) / np.maximum(np.bincount(own), 1)
            total += np.square(values - means[own])[own > 0].mean()
    return total
