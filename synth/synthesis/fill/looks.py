"""The planes by which a fill compares windows: colour, roughness and guides, at every size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synth.jit import kernel
from synth.sampler.canvas import grow
from synth.spectral.pyramid import resize, spread
from synth.spectral.stack import Stack

_COLOUR_WEIGHT, _ROUGHNESS_WEIGHT = 2, 3


@kernel
def _box(planes: np.ndarray, radius: int, out: np.ndarray) -> None:
    """Means over squares. The pixels at an edge go on past it."""
    channels, height, width = planes.shape
    line, share = np.empty(width + 2 * radius, np.float32), np.float32(1 / (2 * radius + 1) ** 2)
    middle = line[radius : radius + width]
    for channel in range(channels):
        for y in range(height):
            middle[:] = 0
            for row in range(y - radius, y + radius + 1):
                values = planes[channel, min(max(row, 0), height - 1)]
                for x in range(width):
                    middle[x] += values[x]
            line[:radius], line[radius + width :] = middle[0], middle[-1]
            means = out[channel, y]
            means[:] = 0
            for start in range(2 * radius + 1):
                shifted = line[start:]
                for x in range(width):
                    means[x] += share * shifted[x]


def blur(planes: np.ndarray, side: int, passes: int = 2) -> np.ndarray:
    """Passes of a box filter of an odd side. SciPy's takes several times as long."""
    for _ in range(passes):
        given, planes = np.ascontiguousarray(planes, np.float32), np.empty(planes.shape, np.float32)
        _box(given, side // 2, planes)
    return planes


def looks(image: Stack) -> Stack:
    """The image's planes, its roughness at two scales, and its guides.

    Averaged windows are smooth. Without the roughness, they would be matched to ever smoother ones.
    """
    assert image.usable is not None
    planes = spread(image.planes[: image.channels], image.usable)
    soft = blur(planes[:1], 3, 1)
    bands = _ROUGHNESS_WEIGHT * np.abs(np.concatenate([planes[:1] - soft, soft - blur(soft, 5)]))
    clear = ~grow(~image.usable, 2, wrap=False)
    bands = spread(bands, clear if clear.any() else image.usable)
    own = planes[:1], _COLOUR_WEIGHT * planes[1:], blur(bands[:1], 3), blur(bands[1:], 5)
    return replace(image, planes=np.concatenate([*own, image.planes[image.channels :]]))


def from_looks(planes: np.ndarray) -> np.ndarray:
    """An image's own planes, from as many of its first `looks`."""
    return np.concatenate([planes[:1], planes[1:] / _COLOUR_WEIGHT])


def pyramid(
    image: Stack, octaves: int, least_windows: int = 0, before: Sequence[int] = (0, 0)
) -> list[Stack]:
    """Levels from the finest, as long as they have enough windows.

    The image is padded so that each level is exactly half of the last, or rows would drift. Of that padding,
    so many rows and columns come ``before`` it.
    """
    assert image.usable is not None
    margins = [(start, -(start + side) % 2**octaves) for start, side in zip(before, image.shape, strict=True)]
    planes, usable = np.pad(image.planes, [(0, 0), *margins], "edge"), np.pad(image.usable, margins)
    levels = [Stack(planes, usable, guides=image.guides)]
    cover = usable[None].astype(np.float32)
    for _ in range(octaves):
        shape = (planes.shape[1] // 2, planes.shape[2] // 2)
        planes, cover = resize(planes, shape), resize(cover, shape)
        if (level := Stack(planes, cover[0] > 0.7, guides=image.guides)).window_count(2) < least_windows:
            break
        levels.append(level)
    return levels
