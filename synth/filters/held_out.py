"""The fixed filters that judge a sample. They are no kind that a sampler can be asked to use."""

import numpy as np

from synth.filters.bank import Bank, unit_stack
from synth.filters.classic import gabor, laplacian_of_gaussian

SIZE = 7
_WAVELENGTH, _ORIENTATIONS, _SIGMA = 4.0, 4, 0.8


def held_out_bank(channels: int) -> Bank:
    """Ten filters on the sum of the channels, then the first two on each difference of successive channels.

    The ten are a Gaussian blur, a Laplacian of a Gaussian, and even and odd Gabor filters whose waves run at
    0, 45, 90 and 135 degrees. They are the same for every exemplar, so errors can be set side by side.
    """
    bell = np.exp(-((np.arange(SIZE) - SIZE // 2) ** 2) / (2 * _SIGMA**2))
    shapes = [np.outer(bell, bell), laplacian_of_gaussian(SIZE, _SIGMA)]
    for angle in np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS:
        wave = gabor(SIZE, _WAVELENGTH, angle)
        shapes += [wave.real, wave.imag]
    filters = [np.multiply.outer(np.ones(channels), shape) for shape in shapes]
    for difference in np.diff(np.eye(channels), axis=0):
        filters += [np.multiply.outer(difference, shape) for shape in shapes[:2]]
    stack = np.array(filters)
    return Bank((unit_stack(stack.reshape(len(stack), -1), stack),), "held-out")
