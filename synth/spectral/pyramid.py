"""Resampling between the levels of a pyramid."""

import functools

import numpy as np
from scipy import sparse

LOBES = 3


@functools.lru_cache(maxsize=128)
def _resampler(old: int, new: int, wrap: bool, shift: float) -> sparse.csr_array:
    """The (new, old) Lanczos matrix, widened when shrinking so that nothing aliases."""
    width = max(old / new, 1.0)
    centres = (np.arange(new) + 0.5) * old / new - 0.5 + shift
    reach = int(np.ceil(LOBES * width))
    taps = np.floor(centres).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distance = (taps - centres[:, None]) / width
    weights = np.sinc(distance) * np.sinc(distance / LOBES) * (np.abs(distance) < LOBES)
    weights /= weights.sum(1, keepdims=True)
    if wrap:
        taps %= old
    else:
        taps %= 2 * old
        taps = np.minimum(taps, 2 * old - 1 - taps)
    starts = np.arange(new + 1) * 2 * reach
    return sparse.csr_array((weights.astype(np.float32).ravel(), taps.ravel(), starts), shape=(new, old))


def resize(
    planes: np.ndarray, shape: tuple[int, int], wrap: bool | tuple[bool, bool] = False, shift: float = 0.0
) -> np.ndarray:
    """Resample float32 (channels, height, width) planes; edges wrap around, on both axes or each, or reflect.

    The new grid starts ``shift`` old pixels further along both axes.
    """
    if planes.shape[1:] == shape:
        return planes
    axes = zip(planes.shape[1:], shape, np.broadcast_to(wrap, 2).tolist(), strict=True)
    down, across = (_resampler(*axis, shift) for axis in axes)
    out = np.empty((len(planes), *shape), np.float32)
    for plane, result in zip(planes, out, strict=True):
        result[:] = down @ (across @ plane.T).T
    return out


def shrink_mask(
    mask: np.ndarray, shape: tuple[int, int], wrap: bool = False, cover: float = 0.5
) -> np.ndarray:
    """The pixels of a coarser level that a mask covers by more than the share ``cover``."""
    return resize(mask[None].astype(np.float32), shape, wrap)[0] > cover


def spread(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Replace the pixels that are not ``known`` by a smooth continuation of those that are."""
    if known.all():
        return planes
    if not known.any():
        return np.zeros_like(planes)
    height, width = known.shape
    sums = np.zeros((len(planes) + 1, height + height % 2, width + width % 2), np.float32)
    np.copyto(sums[:-1, :height, :width], planes, where=known)
    sums[-1, :height, :width] = known
    sums = sums[:, ::2] + sums[:, 1::2]
    sums = sums[:, :, ::2] + sums[:, :, 1::2]
    coarse = spread(sums[:-1] / np.maximum(sums[-1], 1), sums[-1] > 0)
    return np.where(known, planes, resize(coarse, (height, width)))


def scaled(shape: tuple[int, ...], scale: float | tuple[float, float]) -> tuple[int, int]:
    """The height and width that end ``shape``, times one scale or one for each."""
    down, across = scale if isinstance(scale, tuple) else (scale, scale)
    return max(1, round(shape[-2] * down)), max(1, round(shape[-1] * across))


def octave_of(scale: tuple[float, float]) -> float:
    """Halvings from the full size."""
    return float(-np.log2(scale).mean())
