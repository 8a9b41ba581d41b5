"""New tileable textures, and the models that they are drawn from."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.images import Image, check_size
from synth.model.analysis import build_model
from synth.model.exemplar import Masks, Picture, as_exemplars, listed
from synth.model.model import Model
from synth.model.recipes import TEXTURE
from synth.synthesis.lighting import evenly_lit
from synth.synthesis.options import Options, takes_options
from synth.synthesis.run import sample_torus
from synth.synthesis.settings import Settings

Size = int | Sequence[int]


def as_size(size: Size | None, default: tuple[int, ...], channels: int = 1) -> tuple[int, int]:
    """A height and width within the limits, from one number or two."""
    given = np.array(default[:2] if size is None else size, object)
    sides = given.repeat(2) if given.ndim == 0 else given
    if sides.shape != (2,) or not all(isinstance(side, Integral) for side in sides):
        raise InputError(f"size must be a whole number or (height, width), not {size!r}")
    height, width = map(int, sides)
    check_size(height, width, channels)
    return height, width


def refuse_relearning(settings: Settings) -> None:
    if settings.filters is not None or settings.levels is not None:
        raise InputError("a model has its own filters and levels; give those options to analyze")


def texture_model(
    exemplar: Picture | Sequence[Picture] | Model,
    settings: Settings,
    mask: Masks = None,
    even_lighting: bool = False,
) -> Model:
    """The model of one exemplar or several, or a texture's model as it is."""
    if isinstance(exemplar, Model):
        refuse_relearning(settings)
        if exemplar.fixed is not None:
            raise InputError("this is an object's model; analyze the image without a border or fixed pixels")
        if mask is not None or even_lighting:
            raise InputError(
                "a model has no pixels to mask or to light evenly; give those options to analyze"
            )
        return exemplar
    images = listed(exemplar)
    if any(isinstance(image, Model) for image in images):
        raise InputError("a model can only serve alone; analyze several images together to pool them")
    exemplars = as_exemplars(images, mask)
    if even_lighting:
        exemplars = parallel.thread_map(evenly_lit, exemplars)
    model = build_model(exemplars, settings.recipe(TEXTURE))
    return replace(model, shape=Image.of(images[0]).pixels.shape[:2])


def sample_texture(model: Model, size: Size | None, settings: Settings) -> np.ndarray:
    shape = as_size(size, model.shape, len(model.channels.source))
    return sample_torus(model, shape, settings.recipe(TEXTURE), settings)


@takes_options
def texture(
    exemplar: Picture | Sequence[Picture] | Model,
    size: Size | None = None,
    *,
    mask: Masks = None,
    even_lighting: bool = False,
    **options: Unpack[Options],
) -> np.ndarray:
    """Make a new tileable texture with the statistics of an exemplar.

    Parameters
    ----------
    exemplar : ndarray, Image, a list of them, or Model
        At least 16x16, shaped (height, width) or (height, width, channels). Transparent pixels are left out.
        Several exemplars pool their windows; the result has the depth of the deepest, and colour if any has.
    size : int or (height, width), optional
        By default the (first) exemplar's.
    mask : array_like, optional
        Learn only from the exemplar's pixels that are white here. One for all exemplars, or a list.
    even_lighting : bool
        First remove slow changes of brightness across each exemplar, such as a slope or a vignette.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        With the exemplar's dtype and channels.

    Examples
    --------
    >>> synth.texture(synth.example("gravel"), size=(200, 300), rng=0).shape
    (200, 300)
    """
    settings = Settings.of(options)
    as_size(size, (1, 1))
    with parallel.threads(settings.threads):
        return sample_texture(texture_model(exemplar, settings, mask, even_lighting), size, settings)
