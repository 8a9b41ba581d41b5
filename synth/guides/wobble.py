"""How single cells lie out of place: follow that in a photograph, and draw it anew for a sample.

Left to the sampler, a joint that lies a pixel off would become a wavy or a doubled one.
"""

import numpy as np
from scipy import ndimage

from synth.guides.cells import bins_of, blurred, look_up, mean_cell, period_of, slopes_of, table_shape
from synth.spectral.noise import Noise, measure_noise
from synth.spectral.pyramid import resize, scaled

_FOLLOWED_SIDE = 640
_REACH, _LEAST_REACH = 0.15, 3
"""The pixels within this share of a period, or this many, move together."""
_FINE = 14
_BLURS = (1.5, 1, 0.7, 0.5)
_LONGEST_STEP = 1.5
"""Both in bins of the cell."""
_DAMPING = 0.1
_POINTS_PER_PERIOD = 4
_DRAWN_SHARE = 0.8
"""Some of what was followed is chance."""


def _shrunk(planes: np.ndarray, step: float) -> np.ndarray:
    return resize(planes.astype(np.float32, copy=False), scaled(planes.shape, min(1, 1 / step)))


def followed(
    phases: np.ndarray,
    basis: np.ndarray,
    plane: np.ndarray,
    usable: np.ndarray,
    wrap: bool | tuple[bool, bool] = False,
) -> np.ndarray:
    """Shift (periods, height, width) phases by local Lucas-Kanade steps, until a plane fits its mean cell."""
    shape, period = table_shape(basis), period_of(basis)
    stride = max(1, round(plane.size**0.5 / _FOLLOWED_SIDE))
    some = np.s_[..., stride // 2 :: stride, stride // 2 :: stride]
    start, values, inside = phases[some], plane[None][some], usable[some]
    reach = max(_REACH * period / stride, _LEAST_REACH)
    # A light brick above a dark one would pass for a joint out of place, so only fine detail counts.
    values = values - _blurred(values, max(period / stride / _FINE, 2))
    sides, shifts = np.array(shape)[:, None, None], _shrunk(np.zeros(start.shape), reach)
    for blur in _BLURS:
        places = start + resize(shifts, inside.shape, wrap) / sides
        bins = bins_of(places, shape)
        cell = mean_cell(values[:, inside], bins[inside], shape)
        errors = _blurred((values - look_up(cell, places)) * inside, blur / stride)
        slopes = (slopes_of(blurred(cell, blur))[:, 0] / sides[:, 0]).astype(np.float32).take(
            bins, 1
        ) * inside
        products = np.concatenate([slopes[:, None] * slopes, (slopes * errors)[:, None]], axis=1)
        sums = _blurred(_shrunk(products.reshape(-1, *inside.shape), reach), 1)
        sums = np.moveaxis(sums, 0, 2).reshape(*sums.shape[1:], len(shape), -1)
        damping = (_DAMPING * np.square(slopes).mean() + 1e-20) * np.eye(len(shape))
        steps = np.linalg.solve(sums[..., :-1] + damping, sums[..., -1:])[..., 0]
        shifts = _blurred(shifts + np.moveaxis(steps, 2, 0).clip(-_LONGEST_STEP, _LONGEST_STEP), 0.5)
    return phases + resize(shifts / sides, usable.shape, wrap)


def _blurred(planes: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(planes, sigma, axes=(1, 2), output=np.float32)


def _step(basis: np.ndarray) -> float:
    return max(period_of(basis) / _POINTS_PER_PERIOD, 2)


def measure_wobble(phases: np.ndarray, basis: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The `Noise.root` of how phases depart from a lattice in perspective, over a period or two."""
    y, x = (np.arange(0, side, round(_step(basis))) for side in usable.shape)
    points = phases[:, y[:, None], x]
    down, across = np.meshgrid(y / usable.shape[0], x / usable.shape[1], indexing="ij")
    terms = np.stack([down**a * across**b for a in range(3) for b in range(3 - a)], axis=2).reshape(-1, 6)
    rest = points - (terms @ np.linalg.lstsq(terms, points.reshape(len(points), -1).T)[0]).T.reshape(
        points.shape
    )
    rest = _DRAWN_SHARE * (rest - _blurred(rest, _POINTS_PER_PERIOD))
    return measure_noise(rest.astype(np.float32), usable[y[:, None], x]).root


def draw_wobble(
    root: np.ndarray, basis: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """(periods, height, width) shifts of the phases, which tile."""
    points = Noise(root, np.empty((0, 2)), np.empty((0, len(root)))).draw(
        scaled(shape, 1 / _step(basis)), rng
    )
    return resize(points, shape, True)
