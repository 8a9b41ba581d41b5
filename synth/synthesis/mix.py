"""Textures between two exemplars."""

from numbers import Real
from typing import Unpack

import numpy as np

from synth import parallel
from synth.errors import check_number
from synth.images import Image
from synth.model.analysis import build_model
from synth.model.exemplar import Picture, as_exemplars
from synth.model.recipes import TEXTURE
from synth.synthesis.options import Options, takes_options
from synth.synthesis.plans import Plan
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size


@takes_options
def mix(
    first: Picture, second: Picture, weight: float = 0.5, size: Size | None = None, **options: Unpack[Options]
) -> np.ndarray:
    """Make a tileable texture between two, by interpolating their histograms' quantiles under one bank.

    Parameters
    ----------
    first, second : ndarray or Image
        The exemplars, at least 16x16. They may differ in size, depth and colour.
    weight : float
        From 0, a sample of `first`, to 1, a sample of `second`.
    size : int or (height, width), optional
        By default that of `first`.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        With the deeper dtype of the two, and in colour if either is.
    """
    settings = Settings.of(options)
    check_number("weight", weight, Real, 0, 1)
    exemplars = as_exemplars([first, second])
    shape = as_size(size, Image.of(first).pixels.shape, exemplars[0].image.channels)
    between = 0 < weight < 1
    recipe = settings.recipe(TEXTURE)
    with parallel.threads(settings.threads):
        model = build_model(
            exemplars if between else [exemplars[int(weight)]],
            recipe,
            shares=(1 - weight, weight) if between else None,
            lattice=True,
        )
        return Plan(model, shape).sample(settings)
