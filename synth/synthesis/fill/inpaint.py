"""Fill holes."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from synth import parallel
from synth.errors import InputError
from synth.images import Image, as_mask, full_scale
from synth.model.exemplar import MIN_SIDE, Picture, as_image, convert
from synth.model.model import Model
from synth.synthesis.fill.filling import fill_holes
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import texture_model


def _missing(image: Image) -> np.ndarray:
    """The pixels that are not finite, or not opaque."""
    pixels = np.atleast_3d(image.pixels)
    missing = ~np.isfinite(pixels).all(2)
    if image.has_alpha:
        missing |= pixels[..., -1] < pixels[~missing, -1].max(initial=0)
    if missing.all() or not missing.any():
        raise InputError("give a mask: the image has no transparent or NaN hole to fill without one")
    return missing


def _source_model(source: Picture | Model, image: Image, settings: Settings) -> Model:
    """The model of a source, brought to the image's dtype, channels and white."""
    if isinstance(source, Model):
        return texture_model(source, settings)
    given, dtype = as_image(source, "the source", MIN_SIDE), image.pixels.dtype
    colours, wanted = (one.channels - one.has_alpha for one in (given, image))
    if colours not in (1, wanted):
        raise InputError(f"the source has {colours} colour channels but the image has {wanted}")
    values = convert(given, image, float)
    if dtype.kind != "f":
        values = np.rint(values.clip(0, white) if (white := full_scale(dtype)) > 1 else values)
    shown = None if image.has_alpha else given.visible
    return texture_model(replace(image, pixels=values.astype(dtype)), settings, shown)


@takes_options
def inpaint(
    image: Picture,
    mask: ArrayLike | Image | None = None,
    *,
    source: Picture | Model | None = None,
    **options: Unpack[Options],
) -> np.ndarray:
    """Fill holes with the texture around them.

    Each hole learns from the part of its surroundings that looks like its rim, and follows their lighting.
    The time depends on the holes, not on the image.

    Parameters
    ----------
    image : ndarray or Image
        Its pixels in the holes influence nothing, and may be NaN.
    mask : array_like, optional
        White where pixels are to be filled. By default those that are NaN or not opaque.
    source : ndarray, Image or Model, optional
        A texture to fill the holes with, in place of their surroundings.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`. A trace shows the largest hole.

    Returns
    -------
    ndarray
        Like `image`, and the same bit for bit outside the holes.

    Examples
    --------
    >>> hole = np.zeros((512, 512), bool)
    >>> hole[200:240, 200:240] = True
    >>> synth.inpaint(synth.example("gravel"), hole, rng=0).shape
    (512, 512)
    """
    settings = Settings.of(options)
    given = as_image(image, allow_nan=True)
    free = _missing(given) if mask is None else as_mask(mask, given.pixels.shape, "the mask")
    result = replace(given, pixels=given.pixels.copy())
    if not isinstance(image, Image) and Image.of(given.pixels).has_alpha:
        # Whether the last channel is opacity must not depend on the hole either.
        result.pixels[free] = 0
        result = as_image(result.pixels, allow_nan=True)
    with parallel.threads(settings.threads):
        fill_holes(
            result, free, settings, None if source is None else _source_model(source, result, settings)
        )
    return result.pixels
