"""Sample aligned maps as the channels of one texture."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Unpack, overload

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.images import Image, check_size
from synth.model.analysis import build_model
from synth.model.exemplar import MIN_SIDE, Exemplar, Picture, as_image
from synth.model.recipes import TEXTURE
from synth.synthesis.normals import is_normal_map, normalize
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size
from synth.synthesis.torus import sample_torus


def _label(key: str | int) -> str:
    return key if isinstance(key, str) else f"map {key}"


def _checked(maps: Mapping[str, Picture] | Sequence[Picture]) -> dict[Any, np.ndarray]:
    if not isinstance(maps, Mapping | list | tuple) or not maps:
        raise InputError("give the maps as a list or a dictionary, with at least one image")
    items = maps.items() if isinstance(maps, Mapping) else enumerate(maps)
    checked = {key: as_image(image, _label(key), MIN_SIDE).pixels for key, image in items}
    (first, (height, width)), *others = ((key, pixels.shape[:2]) for key, pixels in checked.items())
    for key, shape in others:
        if shape != (height, width):
            raise InputError(
                f"{_label(key)} is {shape[1]}x{shape[0]} but {_label(first)} is {width}x{height}; "
                "aligned maps must have one size"
            )
    return checked


def _normal_keys(maps: dict[Any, np.ndarray], normals: Collection[str | int] | None) -> Collection[str | int]:
    if normals is None:
        return [key for key, pixels in maps.items() if is_normal_map(pixels, str(key))]
    for key in normals:
        if key not in maps or np.atleast_3d(maps[key]).shape[2] < 3:
            raise InputError(
                f"the normal map must be one of the maps, with three channels; {_label(key)} is not"
            )
    return normals


@overload
def material(
    maps: Mapping[str, Picture],
    size: Size | None = ...,
    *,
    normals: Collection[str] | None = ...,
    **options: Unpack[Options],
) -> dict[str, np.ndarray]: ...
@overload
def material(
    maps: Sequence[Picture],
    size: Size | None = ...,
    *,
    normals: Collection[int] | None = ...,
    **options: Unpack[Options],
) -> list[np.ndarray]: ...
@takes_options
def material(
    maps: Mapping[str, Picture] | Sequence[Picture],
    size: Size | None = None,
    *,
    normals: Collection[str | int] | None = None,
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
    given = _checked(maps)
    normals = _normal_keys(given, normals)
    layers = [np.atleast_3d(pixels) for pixels in given.values()]
    ends = np.cumsum([layer.shape[2] for layer in layers])
    check_size(layers[0].shape[0], layers[0].shape[1], ends[-1])
    shape = as_size(size, layers[0].shape, ends[-1])
    recipe = settings.recipe(TEXTURE)
    with parallel.threads(settings.threads):
        exemplar = Exemplar(Image(np.concatenate(layers, axis=2)))
        model = build_model([exemplar], recipe, balance=True)
        sampled = np.split(sample_torus(model, shape, recipe, settings), ends[:-1], axis=2)
    results = {
        key: part.reshape(*shape, *pixels.shape[2:]).astype(pixels.dtype)
        for (key, pixels), part in zip(given.items(), sampled, strict=True)
    }
    for key in normals:
        normalize(results[key], given[key])
    if (trace := settings.trace) is not None:
        trace.frames = [frame[..., : ends[0]].astype(layers[0].dtype) for frame in trace.frames]
    return results if isinstance(maps, Mapping) else list(results.values())
