"""Make a sampled height map agree with its normals as well as the exemplar's does.

A height map's fine detail is so faint beside its hills that histograms hardly see it, yet it decides the
slopes. So, band by band, heights are split into what the normals predict and a remainder, and the remainder
is cut down to the strength that it has in the exemplar.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from synth.spectral.pyramid import spread

_BLURS = (0, 0.7, 1.4, 2.8, 5.6)
"""The bands lie between Gaussian blurs of these widths."""
MARGIN = 24
_MEASURED_SIDE = 384
_LEAST_AGREEMENT = 0.3
_FEATHER = 3


def _bands(heights: np.ndarray, slopes: np.ndarray) -> Iterator[np.ndarray]:
    """For each band, the heights and the surface that has these slopes, across and down."""
    divergence = np.gradient(slopes[0], axis=1) + np.gradient(slopes[1], axis=0)
    down, across = (np.linspace(0, np.pi, side, False, dtype=np.float32) ** 2 for side in heights.shape)
    spectra = fft.dctn(np.array([heights, divergence]), axes=(1, 2))
    spectra[1] /= -np.add.outer(down, across).clip(1e-9)
    blurs = (np.outer(np.exp(-0.5 * blur**2 * down), np.exp(-0.5 * blur**2 * across)) for blur in _BLURS)
    finer = next(blurs)
    for coarser in blurs:
        yield fft.idctn(spectra * (finer - coarser), axes=(1, 2))
        finer = coarser


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-20))


class Relief(NamedTuple):
    """How an exemplar's heights follow its normals.

    Attributes
    ----------
    signs
        What turns the normals' x and y into slopes across and down; conventions differ.
    gains, remainders
        For each band, the heights' multiple of the normals' surface, and the deviation of what is left.
    """

    signs: np.ndarray
    gains: np.ndarray
    remainders: np.ndarray

    def impose(self, heights: np.ndarray, slopes: np.ndarray, new: np.ndarray, wrap: bool) -> np.ndarray:
        """Return the heights, corrected where they are ``new``."""
        margins = [(MARGIN, fft.next_fast_len(side + 2 * MARGIN, True) - side - MARGIN) for side in new.shape]
        planes = np.array([heights - heights.mean(), *(slopes * self.signs[:, None, None])], np.float32)
        if wrap:
            planes = np.pad(planes, [(0, 0), *margins], "wrap")
        inside = np.s_[MARGIN : MARGIN + len(new), MARGIN : MARGIN + new.shape[1]] if wrap else np.s_[:, :]
        change = np.zeros(new.shape, np.float32)
        for bands, gain, allowed in zip(_bands(planes[0], planes[1:]), *self[1:], strict=True):
            remainder = (bands[0] - np.float32(gain) * bands[1])[inside]
            change -= remainder * np.float32(max(0, 1 - allowed / (remainder.std(where=new) + 1e-20)))
        if not new.all():
            change *= (ndimage.distance_transform_cdt(new) / _FEATHER).clip(0, 1)
        return heights + change


def measured_part(usable: np.ndarray) -> tuple[slice, ...]:
    """A box of moderate size, near the middle of the usable pixels."""
    middles = (np.searchsorted(np.cumsum(usable.sum(axis)), usable.sum() / 2) for axis in (1, 0))
    return tuple(slice(max(at - _MEASURED_SIDE // 2, 0), at + _MEASURED_SIDE // 2) for at in middles)


def measure_relief(heights: np.ndarray, slopes: np.ndarray, usable: np.ndarray) -> Relief | None:
    """The relief in the ``usable`` pixels, or None if these are not the heights of those slopes."""
    clear = ndimage.minimum_filter(usable, 7, mode="constant")
    if clear.sum() < 64:
        return None
    planes = spread(np.array([heights - heights.mean(where=usable), *slopes], np.float32), usable)
    soft = ndimage.gaussian_filter(planes, (0, 1, 1))
    agreements = [_correlation(np.gradient(soft[0], axis=a)[clear], soft[2 - a][clear]) for a in (1, 0)]
    if np.abs(agreements).mean() < _LEAST_AGREEMENT:
        return None
    signs, gains, remainders = np.sign(agreements, dtype=np.float32), [], []
    for bands in _bands(planes[0], planes[1:] * signs[:, None, None]):
        own, predicted = bands[:, clear]
        gains.append(np.vdot(own, predicted) / (np.vdot(predicted, predicted) + 1e-20))
        remainders.append(np.std(own - gains[-1] * predicted))
    return Relief(signs, np.array(gains), np.array(remainders))
