"""The fixed filters of the spectral-histogram literature: intensity, gradients, LoG and Gabor."""

import numpy as np

from synth.filters.bank import Bank, unit_stack

_LOG_SIGMAS = {5: 0.7, 9: 1.2, 13: 1.8, 19: 2.7}  # By filter size.
_GABOR_WAVELENGTHS = {5: 3.0, 9: 5.0, 13: 8.0}
_ORIENTATIONS = 6


def classic_bank(channels: int = 1) -> Bank:
    """Return the classic 45 filters at unit length, for each of `channels` in turn.

    They are the intensity, first and second differences along both axes, Laplacians of Gaussians at four
    scales, and even and odd Gabor filters at three scales and six orientations.
    """
    along_x = [np.outer([0, 1, 0], taps) for taps in ([0, -1, 1], [1, -2, 1])]
    along_y = [kernel.T for kernel in along_x]
    by_size: dict[int, list[np.ndarray]] = {1: [np.ones((1, 1))], 3: along_x + along_y}
    for size, sigma in _LOG_SIGMAS.items():
        by_size[size] = [laplacian_of_gaussian(size, sigma)]
    for size, wavelength in _GABOR_WAVELENGTHS.items():
        for angle in np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS:
            wave = gabor(size, wavelength, angle)
            by_size[size] += [wave.real, wave.imag]
    stacks = (np.stack(kernels)[:, None] for kernels in by_size.values())
    unit = tuple(unit_stack(stack.reshape(len(stack), -1), stack) for stack in stacks)
    return Bank(unit, "classic").for_channels(channels)


def laplacian_of_gaussian(size: int, sigma: float) -> np.ndarray:
    y, x = np.indices((size, size)) - size // 2
    return _under_gaussian(x**2 + y**2, sigma)


def gabor(size: int, wavelength: float, angle: float) -> np.ndarray:
    y, x = np.indices((size, size)) - size // 2
    return _under_gaussian(
        np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength), size / 5
    )


def _under_gaussian(carrier: np.ndarray, sigma: float) -> np.ndarray:
    """Fade `carrier` out from its middle, shifted so that the result sums to zero."""
    y, x = np.indices(carrier.shape) - len(carrier) // 2
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    return envelope * (carrier - np.average(carrier, weights=envelope))
