"""The peer of benchmark_recognition.py: scikit-image's local binary patterns and a bank of Gabor filters."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft
from skimage.feature import local_binary_pattern
from skimage.filters import gabor_kernel

from synth.images import to_grey
from synth.recognition.geometry import resized
from synth.spectral.stack import Stack

PATTERNS = ((8, 1, "nri_uniform"), (8, 2, "nri_uniform"), (8, 3, "nri_uniform"), (8, 5, "nri_uniform"))
CODES = 59
FREQUENCIES, ORIENTATIONS = (0.05, 0.1, 0.2, 0.4), 6
GABOR_WEIGHT = 0.15


@lru_cache(maxsize=256)
def gabor_spectra(shape: tuple[int, int]) -> np.ndarray:
    """One FFT product with these is far faster than `skimage.filters.gabor`."""
    spectra = []
    for frequency in FREQUENCIES:
        for turn in range(ORIENTATIONS):
            kernel = gabor_kernel(frequency, np.pi * turn / ORIENTATIONS)
            y, x = (np.arange(-(side // 2), side // 2 + 1) for side in kernel.shape)
            wrapped = np.zeros(shape, complex)
            np.add.at(wrapped, (y[:, None] % shape[0], x % shape[1]), kernel)
            spectra.append(fft.fft2(wrapped))
    return np.array(spectra, np.complex64)


@dataclass(frozen=True)
class PeerFeatures:
    """Rooted histograms of patterns, and the log mean and deviation of each Gabor magnitude, by band."""

    area: int = 0
    bands: int = 0

    def __len__(self) -> int:
        return (1 + self.bands) * (len(PATTERNS) * CODES + 2 * len(FREQUENCIES) * ORIENTATIONS)

    def describe(self, pictures: Iterable[Stack]) -> np.ndarray:
        return np.array([self.describe_one(picture) for picture in pictures], np.float32)

    def describe_one(self, picture: Stack) -> np.ndarray:
        if self.area:
            picture = resized(picture, (self.area / picture.planes[0].size) ** 0.5)
        grey = to_grey(picture.planes)[0]
        levels = np.rint(grey * 255).astype(np.int16)
        codes = [local_binary_pattern(levels, *pattern).astype(np.uint8) for pattern in PATTERNS]
        magnitudes = np.abs(
            fft.ifft2(gabor_spectra(grey.shape) * fft.fft2(grey - grey.mean()), overwrite_x=True)
        )
        cuts = np.linspace(0, len(grey), self.bands + 2).round().astype(int)
        cells = [(slice(None), 1.0)] + [(slice(*pair), 0.5) for pair in zip(cuts, cuts[2:], strict=False)]
        parts = []
        for rows, weight in cells:
            for code in codes:
                parts.append(
                    weight * np.sqrt(np.bincount(code[rows].ravel(), minlength=CODES) / code[rows].size)
                )
            cell = magnitudes[:, rows].reshape(len(magnitudes), -1)
            means = cell.mean(1)
            deviations = np.sqrt(np.maximum(np.vecdot(cell, cell) / cell.shape[1] - means**2, 0))
            parts.append(weight * GABOR_WEIGHT * np.log(np.concatenate([means, deviations]) + 1e-4))
        return np.concatenate(parts)
