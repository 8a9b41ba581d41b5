"""Texture transfer: a picture's lightness chooses among the exemplar's light and dark parts."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from synth.guides.clusters import pooled_pixels, some_pixels
from synth.guides.following import Paired
from synth.spectral.pyramid import resize
from synth.spectral.stack import Stack

_BLURS = 2 ** np.arange(1, 4.1, 0.5)
_BLURS_ACROSS = 45
"""The picture is at least this many times as wide as the blur."""
_MEASURED_SIDE = 384
_KEPT_CONTRAST = 0.4
"""A part's lightness is taken over a blur that leaves this share of the contrast. Finer detail stays free."""
_PICTURE_CONTRAST, _LEAST_SHADING = 0.8, 0.25
"""As shares of the exemplar's contrast."""
_SHARPENING = 1
_RAREST = 0.02
"""Black and white stand for the lightness that this share of the exemplar lies beyond."""
_RANKS = np.linspace(0, 1, 65)


def _lightness(stack: Stack, grey: np.ndarray) -> np.ndarray:
    """The mixture of a stack's planes that is most like ``grey``, without its lattice's mean cell."""
    planes = stack.planes[: stack.channels]
    values, greys = (some_pixels(one, stack.usable).astype(float) for one in (planes, grey))
    mixture = np.linalg.lstsq(values - values.mean(0), greys - greys.mean())[0].astype(np.float32)
    return np.tensordot(mixture.T, stack.surprise, 1)


def _blurred(planes: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(planes, sigma, axes=(1, 2))


def _spread_out(picture: np.ndarray) -> np.ndarray:
    """A picture from 0 to 1. A few stray pixels do not set its ends, but a small logo does."""
    dark, light = np.quantile(some_pixels(picture), [0.005, 0.995]).tolist()
    if light - dark <= np.ptp(picture) / 4:
        dark, light = picture.min(), picture.max()
    return ((picture - dark) / (light - dark)).clip(0, 1) if light > dark else np.full_like(picture, 0.5)


def _shaded(stack: Stack, lightness: np.ndarray, shading: np.ndarray) -> Stack:
    """Make parts lighter or darker, while each lightness stays as common as it was."""
    old, new = (
        np.quantile(some_pixels(one, stack.usable), _RANKS) for one in (lightness, lightness + shading)
    )
    change = (np.interp(lightness + shading, new, old) - lightness).astype(np.float32)
    # Colour goes with lightness as it does from pixel to pixel, and not as from one material to another.
    steps = some_pixels(np.diff(np.concatenate([lightness, stack.surprise]), axis=2), stack.counted[:, 1:])
    planes = stack.planes.copy()
    planes[: stack.channels] += np.linalg.lstsq(steps[:, :1], steps[:, 1:])[0].T[..., None] * change
    return replace(stack, planes=planes)


def transfer_planes(
    greys: list[np.ndarray], picture: np.ndarray, strength: float, stacks: list[Stack]
) -> Paired:
    """The exemplars, their guides and the output's, given the (1, height, width) lightness of each.

    Gravel has light and dark stones, but no dark region as large as a head of hair. Asked for one, the
    sampler would pack it with cracks. So the contrast that an exemplar lacks at that scale is shaded into it.
    """
    lightnesses = [_lightness(stack, grey) for stack, grey in zip(stacks, greys, strict=True)]
    part = lightnesses[0][:, :_MEASURED_SIDE, :_MEASURED_SIDE]
    enough = (sigma for sigma in _BLURS if _blurred(part, sigma).std() <= _KEPT_CONTRAST * part.std())
    sigma = min(next(enough, _BLURS[-1]), max(min(picture.shape[1:]) / _BLURS_ACROSS, _BLURS[0])) / min(
        strength, 1
    )
    parts = [_blurred(lightness, sigma) for lightness in lightnesses]
    contrast, own = pooled_pixels(lightnesses, stacks).std(), pooled_pixels(parts, stacks).std()
    depth = strength * np.sqrt(
        max((_PICTURE_CONTRAST * contrast) ** 2 - own**2, (_LEAST_SHADING * contrast) ** 2)
    )

    # A texture hides details of about its own grain, such as eyes, so those are strengthened.
    picture = _spread_out(picture)
    picture = (picture + _SHARPENING * (picture - _blurred(picture, 3 * sigma))).clip(0, 1)
    # The shading is as smooth as the picture, being the picture itself, upside down.
    shadings = [resize(picture[:, ::-1, ::-1], stack.shape) - picture.mean() for stack in stacks]
    shadings = [shading * np.float32(depth / max(picture.std(), 0.25)) for shading in shadings]
    sources = [part + shading for part, shading in zip(parts, shadings, strict=True)]
    taught = pooled_pixels(sources, stacks)
    ranks = _RAREST + (1 - 2 * _RAREST) * _RANKS
    target = np.interp(picture, _RANKS, np.quantile(taught, ranks)).astype(np.float32)
    mean, deviation = taught.mean(), taught.std() + 1e-12
    return (
        [_shaded(*each) for each in zip(stacks, lightnesses, shadings, strict=True)],
        [(source - mean) / deviation for source in sources],
        (target - mean) / deviation,
    )
