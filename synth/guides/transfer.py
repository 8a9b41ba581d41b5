"""Texture transfer: a picture's lightness chooses among the exemplar's light and dark parts."""

import numpy as np
from scipy import ndimage

from synth.guides.clusters import some_pixels
from synth.guides.lattice import Wrapping
from synth.spectral.stack import Stack

_BLURS = 1.5 * 2 ** np.arange(0, 3.1, 0.5)
_KEPT_CONTRAST = 0.55
"""The guide is blurred until only this share of the texture's contrast is left. Finer detail stays free."""
_RAREST = 0.02
"""Black and white stand for the lightness that this share of the exemplar lies beyond."""
_MEASURED_SIDE = 384


def _lightness(stack: Stack, grey: np.ndarray) -> np.ndarray:
    """The mixture of a stack's planes that is most like ``grey``, without its lattice's mean cell."""
    values, greys = (
        some_pixels(one, stack.usable).astype(float) for one in (stack.planes[: stack.channels], grey)
    )
    mixture = np.linalg.lstsq(values - values.mean(0), greys - greys.mean())[0].astype(np.float32)
    return np.tensordot(mixture.T, stack.surprise, 1)


def _blurred(planes: np.ndarray, sigma: float, wrapping: Wrapping = (False, False)) -> np.ndarray:
    modes = ["wrap" if wraps else "reflect" for wraps in wrapping]
    return ndimage.gaussian_filter(planes, sigma, mode=modes, axes=(1, 2))


def transfer_planes(
    stacks: list[Stack], greys: list[np.ndarray], picture: np.ndarray, wrapping: Wrapping, strength: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """The exemplars' guides and the output's, given the (1, height, width) lightness of each."""
    sources = [_lightness(stack, grey) for stack, grey in zip(stacks, greys, strict=True)]
    part = sources[0][:, :_MEASURED_SIDE, :_MEASURED_SIDE]
    enough = (sigma for sigma in _BLURS if _blurred(part, sigma).std() <= _KEPT_CONTRAST * part.std())
    sigma = min(next(enough, _BLURS[-1]), max(min(picture.shape[1:]) / 80, _BLURS[0])) / strength
    sigma = min(sigma, max(part.shape) / 8)
    sources = [_blurred(source, sigma) for source in sources]
    taught = np.concatenate(
        [some_pixels(one, stack.usable) for one, stack in zip(sources, stacks, strict=True)]
    )
    mean, deviation = taught.mean(), taught.std() + 1e-12

    picture = _blurred(picture, sigma / 2, wrapping)
    dark, light = np.quantile(some_pixels(picture), [0.005, 0.995])
    if light - dark <= np.ptp(picture) / 4:
        dark, light = picture.min(), picture.max()
    ranks = np.linspace(_RAREST, 1 - _RAREST, 33)
    target = np.interp(picture, np.linspace(dark, light, len(ranks)), np.quantile(taught, ranks)).astype(
        np.float32
    )
    return [(source - mean) / deviation for source in sources], (target - mean) / deviation
