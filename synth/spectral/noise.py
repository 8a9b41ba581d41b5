"""The noise that a level starts from, summarized by a small autocovariance and a few strong waves."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from synth.parallel import thread_map
from synth.spectral.responses import respond

LAGS = 4
MAX_WAVES = 6
_MAX_SIDE = 512
_BAND_PIXELS = 2**16
# A wave holds this share of the variance, and stands this far above the frequencies around it.
_WAVE_SHARE, _WAVE_PROMINENCE = 0.03, 8.0


class Noise(NamedTuple):
    """Gaussian noise plus sinusoids of random phase, which give a regular pattern its long-range order.

    Attributes
    ----------
    root
        (channels, channels, size, size) filters that give white noise the measured autocovariance.
    frequencies
        (waves, 2) cycles a pixel, down and across.
    amplitudes
        (waves, channels) complex amplitudes, whose phases only relate the channels to each other.
    """

    root: np.ndarray
    frequencies: np.ndarray
    amplitudes: np.ndarray

    def draw(self, shape: tuple[int, int], rng: np.random.Generator, waves: bool = True) -> np.ndarray:
        """Draw (channels, height, width) noise that tiles."""
        reach, planes = self.root.shape[-1] // 2, np.empty((len(self.root), *shape), np.float32)
        white, rows = np.empty_like(planes), max(4 * reach, _BAND_PIXELS // shape[1], 1)
        tops = range(0, shape[0], rows)
        seeds = dict(zip(tops, rng.integers(1 << 63, size=len(tops)), strict=True))

        def whiten(top: int) -> None:
            band = white[:, top : top + rows]
            band[:] = np.random.default_rng(seeds[top]).standard_normal(band.shape, np.float32)

        def colour(top: int) -> None:
            around = white.take(range(top - reach, min(top + rows, shape[0]) + reach), 1, mode="wrap")
            around = np.pad(around, ((0, 0), (0, 0), (reach, reach)), "wrap")
            planes[:, top : top + rows] = respond(around, self.root)

        thread_map(whiten, tops)
        thread_map(colour, tops)
        if waves and len(self.frequencies):
            cycles = np.rint(self.frequencies * shape)
            down, across = (
                np.exp(2j * np.pi * cycles[:, axis, None] * np.arange(side) / side).astype(np.complex64)
                for axis, side in enumerate(shape)
            )
            phases = np.exp(2j * np.pi * rng.random(len(cycles))).astype(np.complex64)
            for plane, amplitudes in zip(planes, self.amplitudes.T, strict=True):
                plane += ((down.T * (amplitudes * phases)) @ across).real
        return planes


def measure_noise(planes: np.ndarray, usable: np.ndarray | None = None) -> Noise:
    """Summarize the second-order statistics of the ``usable`` pixels of (channels, height, width) planes."""
    weight = np.ones(planes.shape[1:], np.float32) if usable is None else usable.astype(np.float32)
    top, left = (_densest(weight.sum(axis)) for axis in (1, 0))
    crop = np.s_[..., top : top + _MAX_SIDE, left : left + _MAX_SIDE]
    planes, weight = planes[crop], weight[crop]
    weight = weight * np.outer(*(np.hanning(side + 2)[1:-1].astype(np.float32) for side in weight.shape))
    mean = (planes * weight).sum((1, 2), keepdims=True) / max(weight.sum(), 1e-20)
    # Scaled so that the powers sum to the variance.
    spectra = fft.fft2((planes - mean) * weight) / np.sqrt(max(weight.size * np.vdot(weight, weight), 1e-20))
    frequencies, amplitudes = _take_waves(spectra)
    return Noise(_root(spectra), frequencies, amplitudes)


def _densest(sums: np.ndarray) -> int:
    """Where the stretch of `_MAX_SIDE` with the greatest sum starts."""
    return int(np.convolve(sums, np.ones(min(len(sums), _MAX_SIDE)), "valid").argmax())


def _take_waves(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Remove the strong, narrow peaks from ``spectra``, and return their frequencies and amplitudes."""
    shape = np.array(spectra.shape[1:])
    power = np.square(np.abs(spectra)).sum(0)
    least = _WAVE_SHARE * power.sum()
    frequencies, amplitudes = [], []
    for _ in range(MAX_WAVES if shape.min() >= 16 else 0):
        peak = np.array(np.unravel_index(power.argmax(), power.shape))
        around = (peak[:, None] + np.arange(-4, 5)) % shape[:, None]
        near = np.ix_(*around[:, 3:6])
        mirrored = np.ix_(*-around[:, 3:6] % shape[:, None])
        lobe = power[near]
        if 2 * lobe.sum() <= least:
            break
        centred = (peak + shape // 2) % shape - shape // 2
        background = (power[np.ix_(*around)].sum() - lobe.sum()) / 72
        # One or two cycles across the image are its lighting, not a pattern.
        if lobe.mean() > _WAVE_PROMINENCE * background and np.abs(centred).max() > 2:
            drift = np.array([lobe[2].sum() - lobe[0].sum(), lobe[:, 2].sum() - lobe[:, 0].sum()])
            frequencies.append((centred + drift / lobe.sum()) / shape)
            direction = spectra[:, peak[0], peak[1]]
            direction = direction * np.exp(-1j * np.angle(direction[0])) / np.linalg.norm(direction)
            amplitudes.append(2 * np.sqrt(lobe.sum()) * direction)
            for spectrum in spectra:
                spectrum[near] = spectrum[mirrored] = 0
        power[near] = power[mirrored] = 0
    return np.reshape(frequencies, (-1, 2)), np.reshape(amplitudes, (-1, len(spectra))).astype(np.complex64)


def _root(spectra: np.ndarray) -> np.ndarray:
    """The filters whose autocorrelation is the autocovariance, tapered to `LAGS`."""
    lags = np.arange(-LAGS, LAGS + 1)
    taper = np.cos(np.pi * lags / (2 * LAGS + 2))[:, None]
    down, across = (
        (taper * np.exp(2j * np.pi * np.outer(lags, fft.fftfreq(side)))).astype(np.complex64)
        for side in spectra.shape[1:]
    )
    covariance = np.array([(down @ (spectrum * spectra.conj()) @ across.T).real for spectrum in spectra])
    density = fft.fft2(fft.ifftshift(covariance, (2, 3))).transpose(2, 3, 0, 1)
    powers, axes = np.linalg.eigh(density)
    roots = (axes * np.sqrt(powers.clip(0))[..., None, :]) @ axes.conj().swapaxes(2, 3)
    kernels = fft.fftshift(fft.ifft2(roots.transpose(2, 3, 0, 1)).real, (2, 3))
    return np.ascontiguousarray(kernels[..., ::-1, ::-1], np.float32)
