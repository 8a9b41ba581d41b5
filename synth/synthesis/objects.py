"""Objects: the same sampler, with fixed pixels as its boundary condition."""

import os
from dataclasses import replace
from numbers import Integral
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from synth import parallel
from synth.errors import InputError, check_number
from synth.files import PathLike
from synth.images import Image, as_mask
from synth.model.analysis import build_model
from synth.model.exemplar import MIN_SIDE, Exemplar, as_image, with_data
from synth.model.model import Model
from synth.model.recipes import OBJECT
from synth.synthesis.options import Options, takes_options
from synth.synthesis.run import sample_free
from synth.synthesis.settings import Settings
from synth.synthesis.textures import refuse_relearning

BORDER = 3


def fixed_pixels(shape: tuple[int, ...], border: int | None, fixed: ArrayLike | None) -> np.ndarray:
    """The mask that ``fixed`` gives, or else a border."""
    if fixed is not None:
        if border is not None:
            raise InputError("give a border or a mask of fixed pixels, not both")
        return as_mask(fixed, shape, "the mask of fixed pixels")
    border = BORDER if border is None else border
    check_number("border", border, Integral, 0, (min(shape[:2]) - 1) // 2)
    return np.pad(
        np.zeros((shape[0] - 2 * border, shape[1] - 2 * border), bool), border, constant_values=True
    )


def _without_hidden_colours(image: Image) -> Image:
    if not image.has_alpha:
        return image
    return Image(image.pixels * (image.pixels[..., -1:] != 0), True, image.icc_profile)


def _gaps(image: Image) -> np.ndarray:
    """The pixels that hold a code for missing data."""
    return ~with_data(image, np.ones(image.pixels.shape[:2], bool))


def object_model(image: Image, fixed: np.ndarray, settings: Settings) -> Model:
    if (gaps := _gaps(image)).all():
        raise InputError("the object has no data")
    nearest = ndimage.distance_transform_cdt(gaps, return_distances=False, return_indices=True)
    image = replace(image, pixels=image.pixels[*nearest], no_data=None)
    exemplar = Exemplar(_without_hidden_colours(as_image(image, min_side=MIN_SIDE)))
    return build_model([exemplar], settings.recipe(OBJECT), fixed=fixed)


@takes_options
def object(
    image: np.ndarray | Image,
    *,
    border: int | None = None,
    fixed: ArrayLike | None = None,
    model: Model | PathLike | None = None,
    **options: Unpack[Options],
) -> np.ndarray:
    """Redraw an object from noise, given its histograms and some fixed pixels.

    Parameters
    ----------
    image : ndarray or Image
        The object, at least 16x16. With `model` it gives only its fixed pixels.
    border : int, optional
        The width of the fixed border. By default 3, or the pixels that `model` was made with.
    fixed : array_like, optional
        In place of a border, a mask that is white where pixels stay as they are.
    model : Model or path, optional
        From `synth.analyze` with a border or fixed pixels.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        Like `image`, with the fixed pixels, and any that have no data, bit for bit.
    """
    settings = Settings.of(options)
    checked = as_image(image, min_side=MIN_SIDE, allow_nan=True)
    height, width = checked.pixels.shape[:2]
    model = Model.load(model) if isinstance(model, str | os.PathLike) else model
    if model is not None:
        if not isinstance(model, Model):
            raise InputError(f"model must come from synth.analyze or synth.Model.load, not {model!r:.100}")
        refuse_relearning(settings)
        if model.fixed is None:
            raise InputError("this is a texture's model; analyze the object with a border or fixed pixels")
        if model.shape != (height, width):
            raise InputError(
                f"the image is {width}x{height} but the model is of {model.shape[1]}x{model.shape[0]}"
            )
    saved = model.fixed if model is not None and border is None and fixed is None else None
    kept = fixed_pixels((height, width), border, fixed) if saved is None else saved
    with parallel.threads(settings.threads):
        model = model or object_model(checked, kept, settings)
        pixels = _without_hidden_colours(
            Image(checked.pixels, model.has_alpha and checked.channels > 1)
        ).pixels
        # A code for missing data is no value to build on, so its pixels are sampled and then put back.
        gaps = _gaps(checked)
        result = sample_free(model, pixels, ~kept | gaps, "frame", settings.recipe(OBJECT), settings)
    result[kept | gaps] = checked.pixels[kept | gaps]
    return result
