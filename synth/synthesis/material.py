"""Sample aligned maps as the channels of one texture."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Unpack, overload

import numpy as np

from synth import parallel
from synth.images import Image, ImageLike
from synth.model.scaling import rescaled
from synth.synthesis.guide_images import Guides
from synth.synthesis.layouts import LatticeChoice, Layout
from synth.synthesis.maps import Maps, MapSet, Normals
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size


def _colour_map(given: MapSet) -> tuple[Image, int]:
    """The map that is most like a photograph, and the first of its channels among all."""

    def rank(key: str | int) -> tuple[bool, ...]:
        named = re.search("colou?r|diff|albedo", str(key), re.IGNORECASE)
        return key in given.normals, not named, given.maps[key].channels < 3

    best = min(given.maps, key=rank)
    return given.maps[best], int(given.ends[list(given.maps).index(best)]) - given.maps[best].channels


@overload
def material(
    maps: Mapping[str, ImageLike],
    size: Size | None = ...,
    *,
    normals: Collection[str] | None = ...,
    scale: float = ...,
    lattice: LatticeChoice = ...,
    guide: ImageLike | None = ...,
    exemplar_guide: Guides = ...,
    guide_strength: float = ...,
    draft: ImageLike | None = ...,
    **options: Unpack[Options],
) -> dict[str, np.ndarray]: ...
@overload
def material(
    maps: Sequence[ImageLike],
    size: Size | None = ...,
    *,
    normals: Collection[int] | None = ...,
    scale: float = ...,
    lattice: LatticeChoice = ...,
    guide: ImageLike | None = ...,
    exemplar_guide: Guides = ...,
    guide_strength: float = ...,
    draft: ImageLike | None = ...,
    **options: Unpack[Options],
) -> list[np.ndarray]: ...
@takes_options
def material(
    maps: Maps,
    size: Size | None = None,
    *,
    normals: Normals = None,
    scale: float = 1,
    lattice: LatticeChoice = "auto",
    guide: ImageLike | None = None,
    exemplar_guide: Guides = None,
    guide_strength: float = 1,
    draft: ImageLike | None = None,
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
    scale, lattice, guide, exemplar_guide, guide_strength, draft
        As in `synth.texture`. A draft, and a guide that comes alone, are compared with the colour map.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    list or dict of ndarray
        A new map for each one given, with its dtype and channels.
    """
    settings = Settings.of(options)
    layout, given = Layout(lattice, guide, exemplar_guide, guide_strength, draft), MapSet(maps, normals)
    shape = as_size(size, layout.shape or given.usable.shape, given.image.channels)
    prepare = cache(partial(rescaled, scale=scale))
    with parallel.threads(settings.threads):
        exemplar = given.texture(given.usable).cropped()
        plan = layout.plan([exemplar], [given.usable.shape], shape, settings, prepare, _colour_map(given))
        plan.announce()
        pixels = plan.sample(settings)
        given.show_first(settings.trace)
        # Given as a mask, the new part is not held to the exemplar's proportions, which a guide overrules.
        new = None if guide is None else np.ones(shape, bool)
        return given.split(pixels, prepare(exemplar), new, all(plan.wrapping))
