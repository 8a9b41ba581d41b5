"""Recognize normal maps, and keep their vectors at unit length."""

import re
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from synth.images import full_scale

_NAME = re.compile(r"(?<![a-z])(n|nm|nml|nrml?|nor|norm|normals?)(map|gl|dx)?(?![a-z])")
_TOLERANCE, _NAMED_TOLERANCE = 0.04, 0.25
"""The median error in length of a normal map's vectors, which compression and resizing raise."""
_MOST_TILT = 0.2
"""The length of the mean of x and y, if there is no z."""
_LEAST_TWIST = 0.4
_SAMPLES = 128


class Encoding(NamedTuple):
    """How a map stores vectors: the value for 0, the step from there to 1, and whether z is stored too."""

    zero: float
    unit: float
    has_z: bool

    def stored(self, pixels: np.ndarray) -> np.ndarray:
        """The two or three components that the pixels hold."""
        values = pixels[..., : 2 + self.has_z].astype(np.promote_types(pixels.dtype, np.float32))
        return (values - self.zero) / self.unit

    def slopes(self, pixels: np.ndarray) -> np.ndarray:
        """The (2, height, width) ratios of x and y to z, which are the slopes of the surface."""
        x, y, *z = np.moveaxis(self.stored(pixels), 2, 0)
        upward = z[0] if z else np.sqrt((1 - x * x - y * y).clip(0))
        return np.divide([x, y], upward.clip(0.3), dtype=np.float32)

    def normalize(self, pixels: np.ndarray) -> np.ndarray:
        """The pixels with vectors of unit length; without z, of at most that."""
        vectors = self.stored(pixels)
        if self.has_z:
            vectors[..., 2] += ~vectors.any(-1)
        lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None].clip(0 if self.has_z else 1)
        values, pixels = vectors / lengths * self.unit + self.zero, pixels.copy()
        pixels[..., : 2 + self.has_z] = values if pixels.dtype.kind == "f" else np.rint(values)
        return pixels


def _some(pixels: np.ndarray) -> np.ndarray:
    some = pixels[:: len(pixels) // _SAMPLES + 1, :: pixels.shape[1] // _SAMPLES + 1]
    return some[np.isfinite(some).all(2)]


def encoding_of(pixels: np.ndarray) -> Encoding:
    """The likeliest way in which a map of at least two channels holds normals."""
    some, white = _some(pixels), full_scale(pixels.dtype)
    has_z = pixels.shape[2] > 2 and bool(np.ptp(some[:, 2].astype(float)) > white / 200)
    if pixels.dtype.kind in "if" and (some[:, :2] < 0).mean() > 0.1:
        return Encoding(0.0, float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind == "i" else 1.0, has_z)
    return Encoding(white / 2, white / 2, has_z)


def _is_gradient(pixels: np.ndarray) -> bool:
    """Whether two channels are the slopes of one surface: then x changes downward as y does across."""
    x, y = ndimage.gaussian_filter(np.moveaxis(pixels[:256, :256, :2], 2, 0).astype(float), (0, 1, 1))
    down, across = np.gradient(x, axis=0), np.gradient(y, axis=1)
    alike = np.vdot(x - x.mean(), y - y.mean()) / (x.size * x.std() * y.std() + 1e-20)
    twist = np.vdot(down, across) / (np.linalg.norm(down) * np.linalg.norm(across) + 1e-20)
    return bool(abs(twist) > _LEAST_TWIST and abs(alike) < 0.5)


def is_normal_map(pixels: np.ndarray, name: str = "") -> bool:
    """Whether a map holds normals. Its name can only excuse a loose fit."""
    if pixels.ndim < 3 or pixels.shape[2] not in (2, 3, 4) or not len(some := _some(pixels)):
        return False
    named = bool(_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    encoding = encoding_of(pixels)
    vectors = encoding.stored(some).clip(-2, 2)
    lengths, mean = np.linalg.norm(vectors, axis=1), vectors.mean(0)
    if not encoding.has_z:
        level = np.linalg.norm(mean) < _MOST_TILT and np.quantile(lengths, 0.98) < 1.1
        return bool(level and (named or _is_gradient(pixels)))
    error = np.median(np.abs(lengths - 1))
    if np.hypot(*mean[:2]) < mean[2] / 3:
        return bool(error < (_NAMED_TOLERANCE if named else _TOLERANCE))
    # Normals in an object's own space point all ways, where a colour of the same length points one way.
    return bool(named and error < _TOLERANCE and np.linalg.norm(mean) < 0.9)
