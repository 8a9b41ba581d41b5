"""Lay a hole out with the nearest windows of a source, so that edges, lines and rows go on through it.

At the coarsest level the hole starts as the Gaussian prediction. Then, at each level, its windows are matched
to the source's and replaced by the mean of their matches, a few times over.

References
----------
Wexler, Shechtman and Irani (2007), Space-time completion of video.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from synth.sampler.canvas import grow
from synth.spectral.nearest import WindowSearch
from synth.spectral.noise import measure_noise
from synth.spectral.pyramid import resize, shrink_mask, spread
from synth.spectral.stack import Stack
from synth.synthesis.fill.gaussian import K, predict

_LEAST_WINDOWS = 150
"""The pyramid ends before the source has fewer."""
_DEEP = 8
"""From this depth at the coarsest level to twice as deep, the rim loses its say and chance takes over."""


class Layout(NamedTuple):
    """The target's planes as a patchwork, and the flat index of the source pixel behind each free pixel.

    It is ``exact`` if the windows fit each other and the rim without any error, as in a drawn pattern.
    """

    planes: np.ndarray
    origins: np.ndarray
    exact: bool


def blur(planes: np.ndarray, side: int) -> np.ndarray:
    """Two passes of a box filter."""
    return ndimage.uniform_filter(ndimage.uniform_filter(planes, side, axes=(1, 2)), side, axes=(1, 2))


def features(image: Stack) -> Stack:
    """The image's planes, its roughness at two scales, and its guides.

    Averaged windows are smooth. Without the roughness, they would be matched to ever smoother ones.
    """
    assert image.usable is not None
    planes = spread(image.planes[: image.channels], image.usable)
    soft = ndimage.uniform_filter(planes[:1], 3, axes=(1, 2))
    bands = np.abs(np.concatenate([K["rough"] * (planes[:1] - soft), K["mid"] * (soft - blur(soft, 5))]))
    clear = ~grow(~image.usable, 2, wrap=False)
    bands = spread(bands, clear if clear.any() else image.usable)
    parts = [planes, blur(bands[:1], 3), blur(bands[1:], 9), K["ph"] * image.planes[image.channels :]]
    return replace(image, planes=np.concatenate(parts))


def _pyramid(image: Stack, octaves: int) -> list[Stack]:
    """Levels from the finest. The image is padded so that each is exactly half, or rows would drift."""
    assert image.usable is not None
    margins = [(0, -side % 2**octaves) for side in image.shape]
    planes, usable = np.pad(image.planes, [(0, 0), *margins], "edge"), np.pad(image.usable, margins, "edge")
    levels = [Stack(planes, usable, guides=image.guides)]
    for _ in range(octaves):
        shape = (planes.shape[1] // 2, planes.shape[2] // 2)
        planes = resize(planes, shape)
        levels.append(Stack(planes, shrink_mask(usable, shape, cover=0.7), guides=image.guides))
    return levels


def _searches(source: Stack, octaves: int) -> list[WindowSearch]:
    """The source's windows at each level that has enough of them, from the finest."""
    assert source.usable is not None
    levels = _pyramid(source, octaves)
    finest = np.zeros(levels[0].shape, bool)
    finest[: source.shape[0], : source.shape[1]] = source.usable
    radius = K["r"] if source.window_count(K["r"]) >= _LEAST_WINDOWS else 2
    searches = [WindowSearch(level.planes, radius, level.usable) for level in levels[1:]]
    enough = np.cumprod([len(search.centres) >= _LEAST_WINDOWS for search in searches]).sum()
    return [WindowSearch(levels[0].planes, radius, finest), *searches[: int(enough)]]


def _first_guess(
    target: Stack, search: WindowSearch, weights: np.ndarray, chance: float, rng: np.random.Generator
) -> np.ndarray:
    """The Gaussian prediction, with at least the share ``chance`` of the variation that it averages out."""
    assert target.usable is not None
    own, like = np.s_[: target.channels], search.source[: target.channels]
    depths = ndimage.distance_transform_cdt(~target.usable) if target.usable.any() else 2 * _DEEP
    noise = measure_noise(like - blur(like, _DEEP), search.allowed).draw(target.shape, rng, waves=False)
    noise *= np.clip(depths / _DEEP - 1, chance, 1)
    guess = target.planes.copy()
    guess[own] = noise + predict(guess[own] - noise, ~target.usable, like, weights)
    return guess


def lay_out(
    target: Stack, source: Stack, depth: int, rng: np.random.Generator, *, relight: bool, chance: float = 0
) -> Layout:
    """Fill the pixels of ``target`` that are not usable.

    Parameters
    ----------
    target, source
        On the same planes. Guides are known all over the target, and must agree in a match. The source's
        weights say which part of it is most like the hole.
    depth
        How far the hole's deepest pixel is from its rim.
    relight
        Whether a window may be brightened or tinted to suit its new place.
    chance
        From 0, for the likeliest layout, to 1, for one that varies as much as the source does.
    """
    assert target.usable is not None and source.weights is not None
    searches = _searches(features(source), max(0, round(np.log2(depth / K["d"]))))
    levels = _pyramid(features(target), len(searches) - 1)
    weights = resize(source.weights[None], searches[-1].allowed.shape)[0].clip(1e-6)
    planes = _first_guess(levels[-1], searches[-1], weights, max(chance, K["n0"]), rng)
    matches = None

    def pasted(crisp: bool = False) -> np.ndarray:
        new = search.paste(matches, planes, blur=K["hard"] if crisp else None)
        if relight:
            new += np.float32(K["bias"]) * blur(planes - new, 2 * search.radius + 1)
        new[level.channels :] = level.planes[level.channels :]
        return np.where(free, new, level.planes)

    for octave, (level, search) in reversed(list(enumerate(zip(levels, searches, strict=True)))):
        assert level.usable is not None
        free, coarsest = ~level.usable, matches is None
        wanted, trust = grow(free, search.radius - 1, wrap=False), np.where(free, np.float32(K["trust"]), 1)
        if matches is not None:
            matches = np.where(wanted, search.enlarge(matches, searches[octave + 1], level.shape), -1)
            planes = resize(planes, level.shape)
            planes = pasted()
        for _ in range(K["it"] if octave or coarsest else K["itl"]):
            effort = {"rounds": 2, "guesses": K["g0"]} if coarsest else {"rounds": 1}
            matches = search.match(
                planes, rng, matches, wanted=wanted, trust=trust, fairness=K["fair"], **effort
            )
            planes = pasted()

    assert matches is not None
    box = np.s_[: target.shape[0], : target.shape[1]]
    rows, columns = np.divmod(matches[box].clip(0), search.allowed.shape[1])
    copied = search.source[: target.channels, rows, columns]
    rim = wanted[box] & target.usable
    exact = rim.any() and np.abs(copied - planes[: target.channels, *box])[:, wanted[box]].max() < 1e-2
    return Layout(pasted(crisp=True)[: target.channels, *box], rows * source.shape[1] + columns, bool(exact))
