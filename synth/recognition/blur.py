"""A Gaussian blur, several times as fast as SciPy's for the many small planes of local histograms."""

from functools import cache

import numpy as np

from synth.jit import kernel
from synth.spectral.simd import WIDE, fma, load_wide, splat_wide, store


@kernel
def _correlate(values: np.ndarray, taps: np.ndarray, stride: int, count: int, out: np.ndarray) -> None:
    """``out[i]`` is the sum of ``taps[k] * values[i + k * stride]``, for `count` positions and a few more."""
    for at in range(0, count, WIDE):
        total = splat_wide(0.0)
        for tap in range(taps.size):
            total = fma(load_wide(values, at + tap * stride), taps[tap], total)
        store(out, at, total)


@cache
def _taps(sigma: float) -> np.ndarray:
    reach = max(round(2.6 * sigma), 1)
    taps = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / sigma))
    return (taps / taps.sum()).astype(np.float32)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Blur along the first two axes, whose edges are repeated. The result is float32."""
    taps, (height, width) = _taps(sigma), values.shape[:2]
    reach, depth = len(taps) // 2, values[0, 0].size
    shape = (height + 2 * reach, width + 2 * reach, *values.shape[2:])
    pitch = shape[1] * depth
    flat = np.zeros(shape[0] * pitch + 2 * reach * depth + 2 * WIDE, np.float32)
    padded = flat[: shape[0] * pitch].reshape(shape)
    padded[reach:-reach, reach:-reach] = values
    padded[:reach], padded[-reach:] = padded[reach], padded[-reach - 1]
    padded[:, :reach], padded[:, -reach:] = padded[:, reach, None], padded[:, -reach - 1, None]
    # Each result lands at its first tap, which no later position reads. So both passes work in place.
    _correlate(flat, taps, pitch, height * pitch, flat)
    _correlate(flat, taps, depth, height * pitch, flat)
    return padded[:height, :width]
