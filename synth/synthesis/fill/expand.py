"""Grow an image outward: the hole is everything around it."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.model.exemplar import MIN_SIDE, Picture, as_image
from synth.synthesis.fill.filling import fill_holes, shared_out
from synth.synthesis.fill.seamless import join_edges, usual_band
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size

_LEAST_TILING_MARGIN = 4


@takes_options
def expand(image: Picture, size: Size, *, tile: bool = False, **options: Unpack[Options]) -> np.ndarray:
    """Grow an image outward, keeping it in the middle.

    Parameters
    ----------
    image : ndarray or Image
        At least 16x16.
    size : int or (height, width)
        No smaller than the image. An odd pixel goes to the bottom or the right.
    tile : bool
        Make the result tile, which takes at least 4 new pixels at every edge.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        With the image's dtype and channels, and the image in it bit for bit.
    """
    settings = Settings.of(options)
    given = as_image(image, min_side=MIN_SIDE)
    old = given.pixels.shape[:2]
    height, width = as_size(size, old, given.channels)
    if height < old[0] or width < old[1]:
        raise InputError(f"the size {width}x{height} must be at least the image's, {old[1]}x{old[0]}")
    top, left = (height - old[0]) // 2, (width - old[1]) // 2
    if tile and min(top, left) < _LEAST_TILING_MARGIN:
        least = np.add(old, 2 * _LEAST_TILING_MARGIN)
        raise InputError(
            f"{width}x{height} cannot tile, because the image's own edges stay fixed; "
            f"expand to at least {least[1]}x{least[0]}, or use seamless"
        )
    result = replace(given, pixels=np.zeros((height, width, *given.pixels.shape[2:]), given.pixels.dtype))
    free = np.ones((height, width), bool)
    middle = np.s_[top : top + old[0], left : left + old[1]]
    result.pixels[middle], free[middle] = given.pixels, False
    with parallel.threads(settings.threads):
        if tile:
            growing, joining = shared_out(settings, (2, 1))
            fill_holes(result, free, growing)
            join_edges(result, min(top, usual_band(height)), min(left, usual_band(width)), joining)
        elif free.any():
            fill_holes(result, free, settings)
    return result.pixels
