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
from synth.synthesis.normals import Encoding, encoding_of

_OCTAVES = 0, 1, 2, 3
"""The middles of the bands, in halvings of the highest frequency."""
_MARGIN = 24
_MEASURED_SIDE = 384
_LEAST_AGREEMENT = 0.3
_FEATHER = 3
_OVERLAP = 0.85
"""The bands overlap, so each must be cut a little further than its own measure asks."""


def _bands(heights: np.ndarray, slopes: np.ndarray) -> Iterator[np.ndarray]:
    """For each band, the heights and the surface that has these slopes, across and down."""
    divergence = np.gradient(slopes[0], axis=1) + np.gradient(slopes[1], axis=0)
    down, across = (np.linspace(0, np.pi, side, False, dtype=np.float32) ** 2 for side in heights.shape)
    spectra = fft.dctn(np.array([heights, divergence]), axes=(1, 2))
    spectra[1] /= -np.add.outer(down, across).clip(1e-9)
    octaves = -np.log2(np.add.outer(down, across).clip(1e-9) / np.pi**2) / 2
    for octave in _OCTAVES:
        yield fft.idctn(spectra * (1 - np.abs(octaves.clip(_OCTAVES[0]) - octave)).clip(0), axes=(1, 2))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-20))


class Relief(NamedTuple):
    """How an exemplar's heights follow its normals.

    Attributes
    ----------
    encoding, signs
        What turns the normal map into slopes across and down; conventions differ.
    gains, remainders
        For each band, the heights' multiple of the normals' surface, and the deviation of what is left.
    """

    encoding: Encoding
    signs: np.ndarray
    gains: np.ndarray
    remainders: np.ndarray

    def impose(
        self, heights: np.ndarray, normals: np.ndarray, new: np.ndarray | None, wrap: bool
    ) -> np.ndarray:
        """Return the heights, corrected where they are ``new``; by default everywhere."""
        new = np.ones(heights.shape, bool) if new is None else new
        (spans,) = ndimage.find_objects(new.view(np.uint8))
        box = tuple(slice(max(span.start - _MARGIN, 0), span.stop + _MARGIN) for span in spans)
        old, new = heights[box], new[box]
        inside = np.s_[0 : old.shape[0], 0 : old.shape[1]]
        slopes = self.encoding.slopes(normals[box]) * self.signs[:, None, None]
        planes = np.array([old - old.mean(), *slopes], np.float32)
        if wrap and old.shape == heights.shape:
            margins = [(_MARGIN, fft.next_fast_len(n + 2 * _MARGIN, True) - n - _MARGIN) for n in old.shape]
            planes = np.pad(planes, [(0, 0), *margins], "wrap")
            inside = np.s_[_MARGIN : _MARGIN + old.shape[0], _MARGIN : _MARGIN + old.shape[1]]
        change = np.zeros(old.shape, np.float32)
        for bands, gain, allowed in zip(
            _bands(planes[0], planes[1:]), self.gains, self.remainders, strict=True
        ):
            remainder = (bands[0] - np.float32(gain) * bands[1])[inside]
            change -= remainder * np.float32(
                max(0, 1 - _OVERLAP * allowed / (remainder.std(where=new) + 1e-20))
            )
        if not new.all():
            change *= (ndimage.distance_transform_cdt(new) / _FEATHER).clip(0, 1)
        mended, heights = (old + change.astype(float)).clip(old.min(), old.max()), heights.copy()
        heights[box] = mended if old.dtype.kind == "f" else np.rint(mended)
        return heights


def measure_relief(heights: np.ndarray, normals: np.ndarray, usable: np.ndarray | None) -> Relief | None:
    """The relief in the ``usable`` pixels, or None if these are not the heights of those normals."""
    usable = np.ones(heights.shape, bool) if usable is None else usable
    middles = (np.searchsorted(np.cumsum(usable.sum(axis)), usable.sum() / 2) for axis in (1, 0))
    box = tuple(slice(max(at - _MEASURED_SIDE // 2, 0), at + _MEASURED_SIDE // 2) for at in middles)
    heights, normals, usable = heights[box].astype(float), normals[box], usable[box]
    clear = ndimage.minimum_filter(usable, 7, mode="constant")
    if clear.sum() < 64:
        return None
    encoding = encoding_of(normals[usable][None])
    planes = np.array([heights - heights.mean(where=usable), *encoding.slopes(normals)], np.float32)
    planes = spread(planes, usable)
    soft = ndimage.gaussian_filter(planes, (0, 1, 1))
    agreements = [_correlation(np.gradient(soft[0], axis=a)[clear], soft[2 - a][clear]) for a in (1, 0)]
    if np.abs(agreements).mean() < _LEAST_AGREEMENT:
        return None
    signs, gains, remainders = np.sign(agreements, dtype=np.float32), [], []
    for bands in _bands(planes[0], planes[1:] * signs[:, None, None]):
        own, predicted = bands[:, clear]
        gains.append(np.vdot(own, predicted) / (np.vdot(predicted, predicted) + 1e-20))
        remainders.append(np.std(own - gains[-1] * predicted))
    return Relief(encoding, signs, np.array(gains), np.array(remainders))
