"""Carry a regular pattern from the known pixels over the others, so that bricks line up across a hole."""

import numpy as np
from scipy import fft, ndimage

from synth.spectral.pyramid import resize, scaled, spread

_MOST_WAVES = 48
_MOST_PIXELS = 384**2
# A wave holds this share of the variance, and stands this far above the frequencies around it.
_SHARE, _PROMINENCE = 0.002, 30.0
_OFFSETS = np.linspace(-1, 1, 7)


def _turns(frequencies: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * np.multiply.outer(frequencies, places)).astype(np.complex64)


def _sharpen(weighted: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """The frequency near a bin's that the first plane holds most of."""
    shape = np.array(weighted.shape)
    for reach in (0.6, 0.15, 0.03, 0.006):
        tried = peak[:, None] + reach * _OFFSETS / shape[:, None]
        down, across = (_turns(-row, np.arange(side)) for row, side in zip(tried, shape, strict=True))
        strengths = np.abs(down @ weighted @ across.T)
        peak = tried[(0, 1), np.unravel_index(strengths.argmax(), strengths.shape)]
    return peak


def _find(planes: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the strongest wave out of ``planes`` until none stands out. Returns frequencies and amplitudes."""
    height, width = weight.shape
    planes = planes - (planes * weight).sum((1, 2), keepdims=True) / weight.sum()
    power = np.square(np.abs(fft.rfft2(planes[0] * weight))) + 1e-20
    background = np.exp(ndimage.uniform_filter(np.log(power), 11, mode=("wrap", "mirror")))
    least = np.maximum(_PROMINENCE * background, _SHARE / 2 * power.sum())
    # One or two cycles across the image are its lighting, not a pattern.
    least[np.arange(-2, 3) % height, :3] = np.inf
    frequencies: list[np.ndarray] = []
    amplitudes = []
    while len(frequencies) < _MOST_WAVES and (power > least).any():
        y, x = np.unravel_index((power * (power > least)).argmax(), power.shape)
        weighted = planes * weight
        frequency = _sharpen(weighted[0], np.array([fft.fftfreq(height)[y], x / width]))
        down, across = _turns(frequency[0], np.arange(height)), _turns(frequency[1], np.arange(width))
        # A wave of two pixels a cycle is its own mirror image, and would be counted twice.
        doubling = 1 + abs(down**2 @ weight @ across**2) / weight.sum()
        amplitude = 2 * (weighted @ across.conj()) @ down.conj() / (weight.sum() * doubling)
        planes -= (amplitude[:, None, None] * down[:, None] * across).real
        power = np.square(np.abs(fft.rfft2(planes[0] * weight)))
        frequencies.append(frequency)
        amplitudes.append(amplitude)
    return np.reshape(frequencies, (-1, 2)), np.reshape(amplitudes, (-1, len(planes)))


def _along(frequencies: np.ndarray, side: int, span: slice, small: int) -> np.ndarray:
    """Waves that were found in ``span`` shrunk to ``small``, along a whole side."""
    return _turns(frequencies, (np.arange(side) - span.start + 0.5) * small / (span.stop - span.start) - 0.5)


def continue_waves(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The sum of the sinusoids that stand out in the ``known`` pixels, over all of the planes."""
    waves = np.zeros_like(planes)
    if not (len(planes) and known.any()):
        return waves
    (box,) = ndimage.find_objects(known.view(np.uint8))
    inside = known[box]
    shape = scaled(inside.shape, min(1, (_MOST_PIXELS / inside.size) ** 0.5))
    # Soft edges keep the outline of the known pixels out of the spectrum.
    weight = resize(inside[None].astype(np.float32), shape)[0].clip(0, 1)
    weight *= np.square(ndimage.uniform_filter(weight, min(shape) // 16 | 1, mode="constant") * 2 - 1)
    if min(shape) < 16 or not weight.any():
        return waves
    frequencies, amplitudes = _find(resize(spread(planes[:, *box], inside), shape), weight)
    down, across = (
        _along(frequencies[:, axis], known.shape[axis], box[axis], shape[axis]) for axis in (0, 1)
    )
    for plane, amplitude in zip(waves, amplitudes.T, strict=True):
        turned = down.T * amplitude.astype(np.complex64)
        plane += np.hstack([turned.real, -turned.imag]) @ np.vstack([across.real, across.imag])
    return waves
