"""Textures between two samples that share a layout."""

from dataclasses import replace

import numpy as np

from synth.images import Image
from synth.model.analysis import build_model
from synth.model.exemplar import Exemplar
from synth.model.model import Model
from synth.model.palette import find_palette
from synth.model.recipes import TEXTURE
from synth.model.tones import measure_tones
from synth.synthesis.plans import REDRAWN_OCTAVES, Plan
from synth.synthesis.settings import Settings

_TAUGHT_SIDES = 48, 512
_MOST_FILTERS = 500
"""The draft has its shapes already."""
_RANKS = np.linspace(0, 1, 257)
RAMP_WEIGHTS = (0, 0.25, 0.5, 0.75, 1)
_PURE_ENDS = 0.1
"""This share of a ramp's width, at each end, is one texture alone."""


def _rounded(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)


def _taught(image: Image) -> Exemplar:
    """A sample as an exemplar: cropped if it is large, and repeated if it is small."""
    sides = np.clip(image.pixels.shape[:2], *_TAUGHT_SIDES)
    rows, columns = (np.arange(new) % old for new, old in zip(sides, image.pixels.shape, strict=False))
    return Exemplar(replace(image, pixels=image.pixels[rows[:, None], columns]))


def _recoloured(pair: list[Image], shares: tuple[float, float]) -> list[Image]:
    """Give both the tones between theirs. Otherwise their colours would come out side by side, as specks."""
    results = [np.atleast_3d(image.pixels).copy() for image in pair]
    for channel in range(pair[0].channels):
        tones = [
            np.quantile(np.atleast_3d(_taught(one).image.pixels)[..., channel] * 1.0, _RANKS) for one in pair
        ]
        between = np.dot(shares, tones)
        for result, own in zip(results, tones, strict=True):
            values, groups = np.unique(own, return_inverse=True)
            means = np.bincount(groups, between) / np.bincount(groups)
            result[..., channel] = _rounded(np.interp(result[..., channel], values, means), result.dtype)
    return [
        replace(one, pixels=new.reshape(one.pixels.shape)) for one, new in zip(pair, results, strict=True)
    ]


def between(pair: list[Image], weight: float, settings: Settings) -> tuple[np.ndarray, Model]:
    """A texture at ``weight`` from the first of two alike samples to the second, and its model.

    Their blend is the draft. Its fine levels are drawn anew, to quantiles that lie between theirs.
    """
    shares = (1 - weight, weight)
    if find_palette([_taught(image) for image in pair], shares) is None:
        pair = _recoloured(pair, shares)
    recipe = settings.recipe(TEXTURE)
    filters = tuple(min(count, _MOST_FILTERS) for count in recipe.filters)
    recipe = replace(recipe, filters=filters, octaves=REDRAWN_OCTAVES, pulled_from=np.inf)
    model = build_model([_taught(image) for image in pair], recipe, shares=shares)
    units = [model.channels.to_units(image.pixels) for image in pair]
    if model.palette is None:
        values = np.hstack([model.grid.clip(one).reshape(len(one), -1) for one in units])
        model = replace(model, tones=measure_tones(values, model.grid))
    first, second = map(model.channels.to_planes, units)
    draft = first + np.float32(weight) * (second - first)
    return Plan(model, pair[0].pixels.shape[:2], draft=draft).sample(settings), model


def ramp_through(steps: list[np.ndarray], middle: Model) -> np.ndarray:
    """Join the textures at `RAMP_WEIGHTS` from left to right. Neighbours are alike, and blend cleanly."""
    width, last = steps[0].shape[1], len(steps) - 1
    places = np.interp(np.linspace(0, 1, width), (_PURE_ENDS, 1 - _PURE_ENDS), (0, last))
    shares = (1 - np.abs(places - np.arange(len(steps))[:, None])).clip(0)[..., None]
    values = np.zeros(np.atleast_3d(steps[0]).shape)
    for step, share in zip(steps, shares, strict=True):
        values += np.atleast_3d(step) * share
    if middle.palette is not None:
        values = middle.palette.choose(middle.channels.to_units(values), middle.channels)
    return _rounded(values, steps[0].dtype).reshape(steps[0].shape)
