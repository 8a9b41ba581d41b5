"""Resampling between the levels of a pyramid."""

import functools

import numpy as np

from synth.jit import kernel
from synth.parallel import thread_map
from synth.spectral.simd import LANES, fma, load, splat, store

LOBES = 3
_BAND_PIXELS = 2**17


@functools.lru_cache(maxsize=128)
def _resampler(old: int, new: int, wrap: bool, shift: float) -> tuple[np.ndarray, np.ndarray]:
    """The (new, taps) places and weights of a Lanczos filter, widened if shrinking, against aliasing."""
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
    return taps, weights.astype(np.float32)


@kernel
def _resample(
    plane: np.ndarray,
    rows: np.ndarray,
    down: np.ndarray,
    columns: np.ndarray,
    across: np.ndarray,
    out: np.ndarray,
) -> None:
    """Resample down, then across. Strips of rows are turned on their side, so both passes use vectors."""
    line = np.empty(plane.shape[1], np.float32)
    strip, done = np.zeros((len(line), LANES), np.float32), np.empty((len(columns), LANES), np.float32)
    for top in range(0, len(out), LANES):
        count = min(LANES, len(out) - top)
        for lane in range(count):
            line[:] = 0
            for tap in range(rows.shape[1]):
                source, weight = plane[rows[top + lane, tap]], down[top + lane, tap]
                for x in range(len(line)):
                    line[x] += weight * source[x]
            for x in range(len(line)):
                strip[x, lane] = line[x]
        for x in range(len(columns)):
            sums = splat(0.0)
            for tap in range(columns.shape[1]):
                sums = fma(load(strip, columns[x, tap] * LANES), across[x, tap], sums)
            store(done, x * LANES, sums)
        for lane in range(count):
            for x in range(len(columns)):
                out[top + lane, x] = done[x, lane]


def resize(
    planes: np.ndarray, shape: tuple[int, int], wrap: bool | tuple[bool, bool] = False, shift: float = 0.0
) -> np.ndarray:
    """Resample float32 (channels, height, width) planes; edges wrap around, on both axes or each, or reflect.

    The new grid starts ``shift`` old pixels further along both axes.
    """
    if planes.shape[1:] == shape:
        return planes
    axes = zip(planes.shape[1:], shape, np.broadcast_to(wrap, 2).tolist(), strict=True)
    (rows, down), across = (_resampler(*axis, shift) for axis in axes)
    planes, out = np.require(planes, np.float32, ["C", "W"]), np.empty((len(planes), *shape), np.float32)
    step = (_BAND_PIXELS // max(shape[1], planes.shape[2]) // LANES + 1) * LANES
    bands = [slice(top, top + step) for top in range(0, shape[0], step)]
    jobs = [
        (planes[c], rows[band], down[band], *across, out[c, band]) for c in range(len(out)) for band in bands
    ]
    thread_map(lambda job: _resample(*job), jobs)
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
