"""The way from an image's pixels to the planes that the sampler moves, and back.

*Units* are the distinct channels as float32: the saved integers themselves, or for other data a range of
65535. *Planes* are their principal axes, without the empty ones, so that grey saved as RGB can grow no
colour. The samplers work on planes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from synth.model.curves import Curve, fit_curve
from synth.model.grid import FINEST_GRID

_WHITENING = 0.16
"""Each principal axis is scaled by ``variance ** -_WHITENING``, so that faint colour still counts."""
_SAMPLED_PIXELS = 2**18
_MARK = 255


@dataclass(frozen=True, eq=False)
class Channels:
    """Attributes
    ----------
    dtype, ndim
        Those of the image.
    source, offset, scale
        Image channel ``c`` is ``offset[c] + scale[c] * units[source[c]]``. A constant one has scale 0.
    mean, axes
        Planes are ``axes @ (units - mean)``. The first has unit variance; a flat image has none.
    inverse
        Units are ``mean + inverse @ planes``.
    curves
        By channel, what takes the place of ``offset`` and ``scale`` where the dynamic range is high.
        ``scale`` is then the slope at the curve's centre.
    phases
        (phases, channels): the pixels of an image that has only a few. Each adds a last unit that marks
        where it lies, so that no phase counts as being between two others.
    """

    dtype: np.dtype
    ndim: int
    source: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    mean: np.ndarray
    axes: np.ndarray
    inverse: np.ndarray
    curves: Mapping[int, Curve] = field(default_factory=dict)
    phases: np.ndarray | None = None

    def to_units(self, pixels: np.ndarray) -> np.ndarray:
        pixels = np.atleast_3d(pixels)
        units = np.zeros((len(self.mean), *pixels.shape[:2]), np.float32)
        for c in np.flatnonzero(self.scale)[::-1]:
            units[self.source[c]] = _rescale(
                pixels[..., c], self.offset[c], self.scale[c], self.curves.get(c)
            )
        if self.phases is not None:
            units[-len(self.phases) :] = _marks(pixels, self.phases)
        return units

    def to_pixels(self, units: np.ndarray) -> np.ndarray:
        pixels = np.empty((*units.shape[1:], len(self.source)), self.dtype)
        for c, (source, offset, scale) in enumerate(zip(self.source, self.offset, self.scale, strict=True)):
            if c in self.curves:
                values = self.curves[c].to_values(units[source])
            else:
                values = units[source] if (offset, scale) == (0, 1) else units[source] * scale + offset
            pixels[..., c] = values if self.dtype.kind == "f" else np.rint(values)
        return pixels[..., 0] if self.ndim == 2 else pixels

    def to_planes(self, units: np.ndarray) -> np.ndarray:
        return np.tensordot(self.axes, units - self.mean[:, None, None], 1)

    def from_planes(self, planes: np.ndarray) -> np.ndarray:
        units = np.tensordot(self.inverse, planes, 1)
        units += self.mean[:, None, None]
        return units

    def on_planes(self, filters: np.ndarray) -> np.ndarray:
        """Rewrite filters on the image's channels as filters on the planes."""
        return np.einsum("fcyx,cp->fpyx", filters, self.inverse[self.source] * self.scale[:, None])


def _rescale(values: np.ndarray, offset: float, scale: float, curve: Curve | None) -> np.ndarray:
    if curve is not None:
        return curve.to_units(values)
    return values if (offset, scale) == (0, 1) else (values.astype(np.float64) - offset) / scale


def _marks(pixels: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """For each phase, `_MARK` at the pixels (channels last) that are nearest to it, and 0 at the others."""
    nearest = np.argmin([np.abs(pixels - phase.astype(float)).sum(-1) for phase in phases], axis=0)
    return np.equal.outer(range(len(phases)), nearest) * np.float32(_MARK)


def _finest_step(low: float, high: float) -> float:
    """Rounded down, so that the last step ends within the exemplar's range and its dtype's."""
    step = high / FINEST_GRID - low / FINEST_GRID
    smaller = (step * (1 - 2.0**power) for power in range(-54, 0))
    return next((one for one in smaller if low + one * FINEST_GRID <= high), step)


def fit_channels(
    values: Sequence[np.ndarray], ndim: int, balance: bool = False, phases: np.ndarray | None = None
) -> Channels:
    """Fit to the usable pixels of some images, each given as (pixels, channels).

    With ``balance`` every channel counts alike whatever its range, as for maps of different quantities.
    """
    columns = np.concatenate([part.T for part in values], axis=1)
    source, offset, scale = np.zeros(len(columns), np.int64), np.zeros(len(columns)), np.zeros(len(columns))
    distinct: list[int] = []
    curves: dict[int, Curve] = {}
    # 8-bit pixels saved at 16 bits get the same units, and so give the same sample.
    step = 257 if columns.dtype == np.uint16 and not (columns % 257).any() else 1
    for c, column in enumerate(columns):
        low, high = float(column.min()), float(column.max())
        if low == high:
            offset[c] = low
            continue
        twin = next((d for d in distinct if np.array_equal(columns[d], column)), c)
        distinct += [c] * (twin == c)
        source[c] = distinct.index(twin)
        whole = high - low <= FINEST_GRID and (column.dtype.kind != "f" or (column == np.rint(column)).all())
        offset[c] = 0 if whole and max(-low, high) <= FINEST_GRID else low
        scale[c] = step if whole else _finest_step(low, column.max().item())
        if not whole and column.dtype.kind == "f" and (curve := fit_curve(column, low, high)):
            curves[c], scale[c] = curve, curve.knee * curve.step
    if not distinct:
        empty = np.zeros((0, 1), np.float32)
        return Channels(columns.dtype, ndim, source, offset, scale, np.zeros(1, np.float32), empty, empty.T)

    # The extremes join the sample, so that a channel with one odd pixel is not taken for flat.
    extremes = [extreme(columns[c]) for c in distinct for extreme in (np.argmin, np.argmax)]
    sample = np.concatenate([columns[:, :: columns.shape[1] // _SAMPLED_PIXELS | 1], columns[:, extremes]], 1)
    units = np.array([_rescale(sample[c], offset[c], scale[c], curves.get(c)) for c in distinct], float)
    weights = 1 / units.std(1) if balance else scale[distinct] / scale.max()
    if phases is not None:
        contrast = np.ptp(units * weights[:, None], axis=1).max()
        weights = np.append(weights, np.full(len(phases), contrast / _MARK / 2))
        units = np.vstack([units, _marks(sample.T, phases)])
    mean = units.mean(1)
    units -= mean[:, None]
    variances, vectors = np.linalg.eigh(weights[:, None] * (units @ units.T) * weights / units.shape[1])
    variances, vectors = variances[::-1], vectors[:, ::-1]
    vectors = vectors * np.where(vectors.sum(0) < 0, -1, 1)
    axes, inverse = vectors.T * weights, vectors / weights[:, None]
    # An axis that never moves a channel by more than rounding does is empty.
    reach = np.abs(axes @ units).max(1) * np.abs(inverse).max(0)
    kept = (reach > min(1.0, 0.01 * np.abs(units).max())) & (variances > 1e-12 * variances[0])
    kept[0] = True
    gains = (variances[kept] / variances[0]) ** -_WHITENING / variances[0] ** 0.5
    axes, inverse = axes[kept] * gains[:, None], inverse[:, kept] / gains
    mean, axes, inverse = (part.astype(np.float32) for part in (mean, axes, inverse))
    return Channels(columns.dtype, ndim, source, offset, scale, mean, axes, inverse, curves, phases)
