"""Sample aligned maps as the channels of one texture."""

from collections.abc import Collection, Mapping, Sequence
from typing import Unpack, overload

import numpy as np

from synth import parallel
from synth.images import ImageLike
from synth.model.analysis import build_model
from synth.model.recipes import TEXTURE
from synth.synthesis.maps import Maps, MapSet, Normals
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size
from synth.synthesis.torus import sample_torus


@overload
def material(
    maps: Mapping[str, ImageLike],
    size: Size | None = ...,
    *,
    normals: Collection[str] | None = ...,
    **options: Unpack[Options],
) -> dict[str, np.ndarray]: ...
@overload
def material(
    maps: Sequence[ImageLike],
    size: Size | None = ...,
    *,
    normals: Collection[int] | None = ...,
    **options: Unpack[Options],
) -> list[np.ndarray]: ...
@takes_options
def material(
    maps: Maps,
    size: Size | None = None,
    *,
    normals: Normals = None,
    **options: Unpack[Options],
) -> dict[str, np.ndarray] | list[np.ndarray]:
    """Make a new tileable set of aligned maps, such as colour, normals, roughness and height.

    Parameters
    ----------
    maps : list or dict of ndarray or Image
        Of one size, at least 16x16, and of any dtypes and channels. Opacity is sampled like any channel.
    size : int or (height, width), optional
        By default the maps'.
    normals : collection, optional
        The indices or keys of the normal maps, whose vectors come out at unit length.
        By default they are told by their vectors and their keys.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    list or dict of ndarray
        A new map for each one given, with its dtype and channels.
    """
    settings = Settings.of(options)
    given = MapSet(maps, normals)
    shape = as_size(size, given.usable.shape, given.image.channels)
    recipe = settings.recipe(TEXTURE)
    with parallel.threads(settings.threads):
        exemplar = given.texture(given.usable).cropped()
        pixels = sample_torus(build_model([exemplar], recipe, balance=True), shape, recipe, settings)
        given.show_first(settings.trace)
        return given.split(pixels, exemplar)
