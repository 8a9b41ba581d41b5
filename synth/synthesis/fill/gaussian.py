"""Draw thin holes from a Gaussian field with the spectrum of the pixels around them.

A scratch touches too few windows to hold a histogram, and forcing it to would leave a mark. What is left to
match is each response's variance, and then the conditional of all the free pixels together is Gaussian.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from synth.spectral.pyramid import spread

LAGS = 16
"""The covariance reaches this far, so this much of the surroundings matters."""
_FLOOR = 1e-6
"""No frequency has less than this share of the strongest one's power, which keeps the solve well posed."""
_GAP = 6
"""Free pixels that keep opposite edges apart."""
_TOLERANCE, _MOST_STEPS = 1e-3, 12
_GRAIN_WINDOW = 2.5
_ROUNDS = 2
"""The holes blur the first estimate of the spectrum, so it is made again once they are filled."""
_DRIFT = 0.05
"""Below this frequency the field may wander freely, or a scratch in a bright sky would sag to the mean."""


def _filter(planes: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return fft.irfft2(fft.rfft2(planes) * gains, planes.shape[1:])


def _lag_window(side: int) -> np.ndarray:
    """Bohman's window, whose transform is nowhere negative."""
    share = np.minimum(np.abs(fft.fftfreq(side)) * max(2, side / LAGS), 1)
    return ((1 - share) * np.cos(np.pi * share) + np.sin(np.pi * share) / np.pi).astype(np.float32)


def _spectrum(planes: np.ndarray) -> np.ndarray:
    """Each plane's smoothed power spectrum."""
    taper = np.outer(*(np.hanning(side + 2)[1:-1].astype(np.float32) for side in planes.shape[1:]))
    power = np.square(np.abs(fft.rfft2(planes * taper))) / np.vdot(taper, taper)
    power = fft.rfft2(fft.irfft2(power, taper.shape) * np.outer(*map(_lag_window, taper.shape))).real
    squares = fft.fftfreq(len(taper))[:, None] ** 2 + fft.rfftfreq(taper.shape[1]) ** 2
    drift = (1 + _DRIFT**2 / (squares + 1 / taper.size)).astype(np.float32)
    return drift * np.maximum(power, _FLOOR * power.max((1, 2), keepdims=True) + 1e-12)


def expect(planes: np.ndarray, free: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The mean of the ``free`` pixels of a torus given the others, by conjugate gradients from ``planes``."""
    count = len(planes) * np.count_nonzero(free)

    def on_free(gains: np.ndarray) -> LinearOperator:
        def apply(values: np.ndarray) -> np.ndarray:
            scattered = np.zeros_like(planes)
            scattered[:, free] = values.reshape(len(planes), -1)
            return _filter(scattered, gains)[:, free].ravel()

        return LinearOperator((count, count), apply, dtype=planes.dtype)

    pull = -_filter(planes, 1 / power)[:, free].ravel()
    # The planes share one solve, so their preconditioners are brought to one scale.
    smoothing = on_free(np.sqrt(power / np.mean(power**-0.5, (1, 2), keepdims=True) ** 2))
    change, _ = cg(on_free(1 / power), pull, rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=smoothing)
    planes = planes.copy()
    planes[:, free] += change.reshape(len(planes), -1)
    return planes


def _grain(mean: np.ndarray, noise: np.ndarray, free: np.ndarray) -> np.ndarray:
    """How rough the fixed pixels near each place are, against the ``noise``, which has the whole spectrum."""
    # Means of square roots, so that one edge does not roughen the sky beside it.
    near, typical = (
        np.sqrt(np.abs(planes - ndimage.uniform_filter(planes, 3, axes=(1, 2)))) for planes in (mean, noise)
    )
    sums = ndimage.gaussian_filter(np.concatenate([near * ~free, [~free]]), _GRAIN_WINDOW, axes=(1, 2))
    shares = sums[:-1] / (sums[-1] * typical.mean((1, 2), keepdims=True) + 1e-20)
    return np.square(shares.clip(0, 1))


def draw_thin(planes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return zero-mean (channels, height, width) ``planes`` with the ``free`` pixels drawn."""
    height, width = free.shape
    gaps = [(_GAP // 2, fft.next_fast_len(side + _GAP, real=True) - side - _GAP // 2) for side in free.shape]
    free = np.pad(free, gaps, constant_values=True)
    mean = spread(np.pad(planes, [(0, 0), *gaps]), ~free)
    for _ in range(_ROUNDS):
        power = _spectrum(mean)
        mean = expect(mean, free, power)
    # A free draw, less what its fixed pixels predict, varies as the conditional does.
    noise = _filter(rng.standard_normal(mean.shape, np.float32), np.sqrt(power))
    drawn = mean + (noise - expect(spread(noise, ~free), free, power)) * _grain(mean, noise, free)
    return drawn[:, _GAP // 2 :, _GAP // 2 :][:, :height, :width]
