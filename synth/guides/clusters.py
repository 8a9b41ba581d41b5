"""Group the pixels of guides by their values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_SAMPLED_PIXELS = 2**13
_BLOCK_PIXELS = 2**13


def some_pixels(planes: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
    """(pixels, channels): a few thousand of the ``usable`` pixels, always the same ones."""
    flat = planes.reshape(len(planes), -1)
    places = np.arange(flat.shape[1]) if usable is None else np.flatnonzero(usable)
    if len(places) > _SAMPLED_PIXELS:
        # Steps of the golden ratio cover the range evenly, and cannot fall in step with a pattern.
        places = places[(np.arange(_SAMPLED_PIXELS) * (5**0.5 - 1) / 2 % 1 * len(places)).astype(int)]
    return flat[:, places].T


def pooled_pixels(planes: Sequence[np.ndarray], owners: Sequence[Any]) -> np.ndarray:
    """`some_pixels` of several images together, each where its owner, a stack or an exemplar, is usable."""
    return np.concatenate([some_pixels(one, owner.usable) for one, owner in zip(planes, owners, strict=True)])


def spaced_centres(values: np.ndarray, most: int, reach: float) -> np.ndarray:
    """Pick among (pixels, channels) values, always the farthest, until all are within ``reach`` of one."""
    chosen, gaps, columns = [0], np.full(len(values), np.inf), values.T.copy()
    while len(chosen) < most:
        gaps = np.minimum(gaps, np.square(columns - columns[:, chosen[-1], None]).sum(0))
        if gaps.max() <= reach**2:
            break
        chosen.append(int(gaps.argmax()))
    return values[chosen]


def nearest(planes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The index of the nearest centre to each pixel of (channels, ...) planes."""
    flat, mean = planes.reshape(len(planes), -1), centres.mean(0)
    centres = (centres - mean).astype(np.float32)
    halves = np.vecdot(centres, centres) / 2
    blocks = np.array_split(flat, flat.shape[1] // _BLOCK_PIXELS + 1, axis=1)
    found = [((block.T - mean) @ centres.T - halves).argmax(1) for block in blocks]
    return np.concatenate(found).reshape(planes.shape[1:])
