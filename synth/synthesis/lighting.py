"""Remove uneven lighting, which a texture's histograms would turn into blotches."""

from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander

from synth.model.exemplar import Exemplar
from synth.spectral.pyramid import resize

_DEGREE = 4
"""Of the light's logarithm: enough for a slope, a vignette or a spot, too little to follow the texture."""
_CELLS = 32
_MAX_GAIN = 16
_SMOOTHING = 1e-4


def evenly_lit(exemplar: Exemplar) -> Exemplar:
    """Divide each colour channel by a smooth fit to its brightness, keeping its mean."""
    image = exemplar.image
    pixels = np.atleast_3d(image.pixels).copy()
    usable = np.ones(pixels.shape[:2], bool) if exemplar.usable is None else exemplar.usable
    for plane in np.moveaxis(pixels, 2, 0)[: image.channels - image.has_alpha]:
        low, high = float(plane[usable].min()), float(plane[usable].max())
        if low < high:
            black = min(low, 0)
            values = np.where(usable, (plane - np.float64(black)) / (high - black), 0).astype(np.float32)
            values = np.minimum(values / _light(values, usable), 1) * np.float64(high - black) + black
            plane[:] = values if pixels.dtype.kind == "f" else np.rint(values)
    return replace(exemplar, image=replace(image, pixels=pixels.reshape(image.pixels.shape)))


def _light(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The light on each pixel, as a multiple of the mean."""
    from sklearn.linear_model import PoissonRegressor

    sums, cover = resize(np.array([values, usable], np.float32), (_CELLS, _CELLS)).clip(0).reshape(2, -1)
    seen = cover > cover.max() / 4
    brightness = sums[seen] / cover[seen] / values[usable].mean()
    cells, down, across = (
        legvander(np.linspace(1 / side - 1, 1 - 1 / side, side), _DEGREE) for side in (_CELLS, *values.shape)
    )
    terms = np.add.outer(range(_DEGREE + 1), range(_DEGREE + 1)) <= _DEGREE
    design = np.kron(cells, cells)[seen] * terms.ravel()
    # Unlike least squares on logarithms, this fits a product without being thrown by black areas.
    fit = PoissonRegressor(alpha=_SMOOTHING, solver="newton-cholesky").fit(design, brightness, cover[seen])
    logarithm = down @ fit.coef_.reshape(terms.shape) @ across.T + fit.intercept_
    return np.exp(logarithm.clip(-np.log(_MAX_GAIN), np.log(_MAX_GAIN)), dtype=np.float32)
