"""What samples are shown beside: their exemplar, and noise that keeps one simple property of it.

Each function returns float64 (height, width, channels) on the exemplars' own scale.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import fft

from synth.errors import InputError
from synth.model.exemplar import Exemplar

_MOST_PIECES = 64
"""Along one side. This many give the mean power well enough."""


def middle(exemplars: Sequence[Exemplar], shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """The middle of the one exemplar."""
    if len(exemplars) > 1:
        raise InputError("the control 'original' is one exemplar; give one, or a folder as the output")
    pixels, usable = np.atleast_3d(exemplars[0].image.pixels), exemplars[0].usable
    height, width = pixels.shape[:2]
    top, left = (height - shape[0]) // 2, (width - shape[1]) // 2
    if min(top, left) < 0:
        raise InputError(f"the original has {width}x{height} pixels of texture; ask for no larger a size")
    part = np.s_[top : top + shape[0], left : left + shape[1]]
    if usable is not None and not usable[part].all():
        raise InputError(f"the original's middle {shape[1]}x{shape[0]} is not all texture; crop it first")
    return pixels[part].astype(float)


def shuffled_pixels(
    exemplars: Sequence[Exemplar], shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """The exemplars' pixels in a random order. Each is used as often as any other, give or take one."""
    values = np.concatenate([one.values for one in exemplars])
    order = np.resize(rng.permutation(len(values)), shape[0] * shape[1])
    return values[rng.permutation(order)].reshape(*shape, -1).astype(float)


def random_phases(
    exemplars: Sequence[Exemplar], shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Noise with the exemplars' amplitude spectrum, and each channel's mean and variance. It tiles.

    All channels get the same random phases, which keeps the colours. At one exemplar's own size every
    amplitude is exactly that exemplar's. An exemplar larger than the noise gives the mean power of its parts.
    """
    values = np.concatenate([one.values for one in exemplars])
    spectrum = np.zeros((shape[0], shape[1] // 2 + 1, values.shape[1]), complex)
    for one in exemplars:
        deviations = np.atleast_3d(one.image.pixels) - one.values.mean(0, float)
        if one.usable is not None:
            deviations[~one.usable] = 0
        for (rows, down), (columns, across) in product(*map(_pieces, deviations.shape, shape)):
            piece = deviations[rows, columns] * np.outer(down, across)[..., None]
            # The phases of real white noise have the symmetry that keeps the result real.
            phases = np.exp(1j * np.angle(fft.rfft2(rng.standard_normal(shape))))
            spectrum += fft.rfft2(piece, shape, (0, 1)) * phases[..., None]
    spectrum[0, 0] = 0
    noise = fft.irfft2(spectrum, shape, (0, 1))
    deviation = noise.std((0, 1))
    return values.mean(0, float) + noise * values.std(0, float) / np.where(deviation > 0, deviation, 1)


def _pieces(side: int, length: int) -> list[tuple[slice, np.ndarray]]:
    """Cut a side into stretches of at most ``length``, each with the weights of its pixels.

    Stretches overlap by half and fade out, so that the cuts add no edges. The squared weights sum to 1.
    """
    if side <= length:
        return [(slice(side), np.ones(side))]
    step = max(length // 2, 1)
    fade = np.sin(np.pi * (np.arange(2 * step) + 0.5) / (2 * step))
    starts = range(-step, side, step)
    return [
        (slice(max(at, 0), at + 2 * step), fade[max(-at, 0) : side - at])
        for at in starts[:: len(starts) // _MOST_PIECES + 1]
    ]
