"""Treat an image as a Gaussian field with its own spectrum, and predict its holes from the other pixels.

The prediction carries lines and rows across a hole, so a thick hole's layout starts from it. For a thin hole
it is nearly the answer: a scratch touches too few windows to hold a histogram, and forcing it to would leave
a mark. What is left to match is each response's variance, and then the free pixels are jointly Gaussian.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from synth.spectral.pyramid import spread

LAGS = 16
"""A thin hole's covariance reaches this far, so this much of the surroundings matters."""
_THICK_LAGS = 60
_FLOOR = 1e-6
"""No frequency has less than this share of the strongest one's power, which keeps the solve well posed."""
_GAP = 6
"""Free pixels that keep opposite edges apart."""
_TOLERANCE, _THIN_STEPS, _THICK_STEPS = 1e-3, 10, 14
_GRAIN_WINDOW = 2.5
_ROUNDS = 2
"""The holes blur the first estimate of the spectrum, so it is made again once they are filled."""
_DRIFT = 0.05
"""Below this frequency the field may wander freely, or a scratch in a bright sky would sag to the mean."""


def _filter(planes: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return fft.irfft2(fft.rfft2(planes) * gains, planes.shape[1:])


def _lag_window(side: int, reach: float) -> np.ndarray:
    """Bohman's window, whose transform is nowhere negative."""
    share = np.minimum(np.abs(fft.fftfreq(side)) * max(2, side / reach), 1)
    return ((1 - share) * np.cos(np.pi * share) + np.sin(np.pi * share) / np.pi).astype(np.float32)


def _spectrum(planes: np.ndarray, shape: tuple[int, ...], reach: float, drift: float) -> np.ndarray:
    """Each plane's power spectrum on a torus of this ``shape``, from its covariance within ``reach``."""
    taper = np.outer(*(np.hanning(side + 2)[1:-1].astype(np.float32) for side in planes.shape[1:]))
    sides = [fft.next_fast_len(side, real=True) for side in np.maximum(shape, taper.shape)]
    covariance = fft.irfft2(np.square(np.abs(fft.rfft2(planes * taper, sides))), sides) / np.vdot(
        taper, taper
    )
    lags = np.ix_(*(np.rint(fft.fftfreq(side) * side).astype(int) for side in shape))
    power = fft.rfft2(covariance[:, *lags] * np.outer(*(_lag_window(side, reach) for side in shape))).real
    squares = fft.fftfreq(shape[0])[:, None] ** 2 + fft.rfftfreq(shape[1]) ** 2
    wander = (1 + drift**2 / (squares + 1 / np.prod(shape))).astype(np.float32)
    return wander * np.maximum(power, _FLOOR * power.max((1, 2), keepdims=True) + 1e-12)


def _on_torus(planes: np.ndarray, free: np.ndarray, gap: int) -> tuple[np.ndarray, np.ndarray]:
    """The planes and their free pixels, with a free ``gap`` after the last row and column."""
    gaps = [(0, fft.next_fast_len(side + gap, real=True) - side) for side in free.shape]
    free = np.pad(free, gaps, constant_values=True)
    # Rolled, so that each half of the gap takes after the edge that it touches.
    shift = np.array([after // 2 for _, after in gaps])
    smooth = spread(np.roll(np.pad(planes, [(0, 0), *gaps]), shift, (1, 2)), ~np.roll(free, shift, (0, 1)))
    return np.roll(smooth, -shift, (1, 2)), free


def expect(planes: np.ndarray, free: np.ndarray, power: np.ndarray, steps: int = _THIN_STEPS) -> np.ndarray:
    """The mean of the ``free`` pixels of a torus given the others, by conjugate gradients from ``planes``."""
    places = np.flatnonzero(np.broadcast_to(free, planes.shape))

    def on_free(gains: np.ndarray) -> LinearOperator:
        def apply(values: np.ndarray) -> np.ndarray:
            scattered = np.zeros(planes.shape, planes.dtype)
            scattered.ravel()[places] = values
            return _filter(scattered, gains).ravel()[places]

        return LinearOperator((len(places),) * 2, apply, dtype=planes.dtype)

    pull = -_filter(planes, 1 / power).ravel()[places]
    # The planes share one solve, so their preconditioners are brought to one scale.
    smoothing = on_free(np.sqrt(power) / np.mean(power**-0.5, (1, 2), keepdims=True))
    change, _ = cg(on_free(1 / power), pull, rtol=_TOLERANCE, maxiter=steps, M=smoothing)
    planes = planes.copy()
    planes.ravel()[places] += change
    return planes


def predict(planes: np.ndarray, free: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The mean of the ``free`` pixels, in a field of mean zero that is ``like`` some other planes."""
    torus, unknown = _on_torus(planes, free, 2 * _GAP)
    power = _spectrum(like, unknown.shape, _THICK_LAGS, 0)
    # One spectrum for all planes, so that a line's colour goes as far as its lightness.
    power = power.sum(0, keepdims=True)
    return expect(torus, unknown, power, _THICK_STEPS)[:, : free.shape[0], : free.shape[1]]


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
    mean, free = _on_torus(planes, free, _GAP)
    for _ in range(_ROUNDS):
        power = _spectrum(mean, free.shape, LAGS, _DRIFT)
        mean = expect(mean, free, power)
    # A free draw, less what its fixed pixels predict, varies as the conditional does.
    noise = _filter(rng.standard_normal(mean.shape, np.float32), np.sqrt(power))
    drawn = mean + (noise - expect(spread(noise, ~free), free, power)) * _grain(mean, noise, free)
    return drawn[:, :height, :width]
