"""The scales and the colour planes that recognition and segmentation filter."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from synth.images import to_grey

MARGIN = 4
"""The padding of every level: the reach of a 5x5 filter whose taps are two pixels apart."""


def binomial_levels(
    planes: np.ndarray, count: int, edge: Literal["edge", "reflect"] = "edge", average: bool = False
) -> Iterator[np.ndarray]:
    """Yield the planes, a blurred copy, and then blurred halvings, each padded by `MARGIN`.

    Filters take every other pixel of the blurred levels, so their span doubles at each level. A halving keeps
    every other pixel, or with `average` the mean of four.
    """

    def padded(margin: int) -> np.ndarray:
        return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(margin, margin)] * 2, edge)

    yield padded(MARGIN)
    for index in range(1, count):
        if index > 1 and average:
            planes = planes[..., ::2, :] + planes[..., 1::2, :]
            planes = (planes[..., ::2] + planes[..., 1::2]) / 4
        elif index > 1:
            planes = planes[..., ::2, ::2]
        level = padded(MARGIN + 1)
        for _ in range(2):  # Summing neighbours twice is the blur 1, 2, 1.
            level = level[..., 1:, :] + level[..., :-1, :]
            level = level[..., 1:] + level[..., :-1]
        level /= 16
        yield level
        planes = level[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def opponent_colours(planes: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Mix the channels by each row of `axes`, which sum to zero. Grey pixels give exactly zero."""
    return np.einsum("oc,c...->o...", axes.astype(np.float32), planes - planes[0])


def opponent_axes(channels: int) -> np.ndarray:
    """The two slowest cosines across the channels: red against blue, and green against both."""
    return np.cos(np.pi * np.outer([1, 2], np.arange(channels) + 0.5) / channels)


def difference_axes(channels: int) -> np.ndarray:
    """Each channel's difference from grey, but for the second's, which follows from the others."""
    identity = np.eye(channels)
    return np.delete(identity - to_grey(identity), 1, axis=0)
