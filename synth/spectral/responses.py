"""Filter responses: the one filtering loop that synthesis and recognition share."""

from typing import NamedTuple

import numpy as np

from synth.jit import kernel
from synth.spectral.simd import WIDE, aligned_zeros, fma, load_wide, splat_wide, store

BLOCK = 64
"""Windows filtered at a time."""
FILTER_STEP = 4
"""Filters applied at a time; `as_weights` pads a bank to a multiple of it."""


class Windows(NamedTuple):
    """An image laid out so that tap ``t`` of window ``(y, x)`` is ``flat[y * pitch + x + offsets[t]]``.

    Kernels run straight through the rows in blocks, so the last ``pitch - columns`` positions of each
    row, and those past the last row, are not windows and must be ignored.
    """

    flat: np.ndarray
    offsets: np.ndarray
    rows: int
    columns: int
    pitch: int

    @property
    def length(self) -> int:
        """Positions to run through, in whole blocks."""
        return -(-self.rows * self.pitch // BLOCK) * BLOCK

    def counted(self, usable: np.ndarray | None = None) -> np.ndarray:
        """A uint8 for each position: 1 for a window (among ``usable``, shaped rows by columns), else 0."""
        flags = np.zeros(self.length, np.uint8)
        grid = flags[: self.rows * self.pitch].reshape(self.rows, self.pitch)
        grid[:, : self.columns] = 1 if usable is None else usable
        return flags


def lay_out(planes: np.ndarray, size: int, dilation: int = 1, stride: int = 1) -> Windows:
    """Lay out the whole ``size`` by ``size`` windows of (channels, height, width) planes.

    Taps are ``dilation`` pixels apart and windows ``stride`` apart. Pad the planes first for other edges.
    """
    channels, height, width = planes.shape
    reach = (size - 1) * dilation
    rows, columns = (max(0, (side - reach - 1) // stride + 1) for side in (height, width))
    depth, pitch = -(-height // stride), -(-width // stride)
    count = stride * stride * channels * depth * pitch
    flat = np.zeros(count + reach + BLOCK, np.float32)
    # With each phase of the stride in a plane of its own, neighbouring windows stay neighbours in memory.
    phases = flat[:count].reshape(stride, stride, channels, depth, pitch)
    for y in range(stride):
        for x in range(stride):
            phase = planes[:, y::stride, x::stride]
            phases[y, x, :, : phase.shape[1], : phase.shape[2]] = phase
    steps, phase_of = np.divmod(np.arange(size) * dilation, stride)
    down = phase_of * stride * channels * depth * pitch + steps * pitch
    across = phase_of * channels * depth * pitch + steps
    offsets = (np.arange(channels) * depth * pitch)[:, None, None] + down[:, None] + across
    return Windows(flat, offsets.ravel().astype(np.int64), rows, columns, pitch)


def as_weights(filters: np.ndarray) -> np.ndarray:
    """A stack of filters as the (filters, taps) matrix that `filter_block` takes, padded with zero rows."""
    count = len(filters)
    weights = np.zeros((count + -count % FILTER_STEP, int(np.prod(filters.shape[1:]))), np.float32)
    weights[:count] = filters.reshape(count, weights.shape[1])
    return weights


@kernel
def filter_block(
    flat: np.ndarray, offsets: np.ndarray, start: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """Write the responses of the `BLOCK` windows from position ``start`` to ``out``, (filters, BLOCK)."""
    for first in range(0, weights.shape[0], FILTER_STEP):
        for x in range(0, BLOCK, WIDE):
            a = b = c = d = splat_wide(0.0)
            for tap in range(offsets.size):
                pixels = load_wide(flat, start + x + offsets[tap])
                a = fma(pixels, weights[first, tap], a)
                b = fma(pixels, weights[first + 1, tap], b)
                c = fma(pixels, weights[first + 2, tap], c)
                d = fma(pixels, weights[first + 3, tap], d)
            at = first * BLOCK + x
            store(out, at, a)
            store(out, at + BLOCK, b)
            store(out, at + 2 * BLOCK, c)
            store(out, at + 3 * BLOCK, d)


@kernel
def _filter_all(
    flat: np.ndarray, offsets: np.ndarray, weights: np.ndarray, block: np.ndarray, out: np.ndarray
) -> None:
    length = out.shape[1]
    for start in range(0, length, BLOCK):
        filter_block(flat, offsets, start, weights, block)
        for f in range(out.shape[0]):
            for x in range(0, BLOCK, WIDE):
                store(out, f * length + start + x, load_wide(block, f * BLOCK + x))


def respond(planes: np.ndarray, filters: np.ndarray, dilation: int = 1, stride: int = 1) -> np.ndarray:
    """Correlate (channels, height, width) planes with (filters, channels, size, size) on whole windows.

    Returns (filters, rows, columns) float32. That is image times filters: give it bands of a large image.
    """
    windows = lay_out(planes, filters.shape[-1], dilation, stride)
    weights = as_weights(filters)
    out = np.empty((len(filters), windows.length), np.float32)
    _filter_all(windows.flat, windows.offsets, weights, aligned_zeros((len(weights), BLOCK)), out)
    grid = out[:, : windows.rows * windows.pitch].reshape(len(filters), windows.rows, windows.pitch)
    return grid[:, :, : windows.columns]
