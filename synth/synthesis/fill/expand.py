"""Grow an image outward: the hole is everything around it."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.guides.finding import find_lattice
from synth.images import ImageLike
from synth.model.exemplar import MIN_SIDE, Exemplar
from synth.synthesis.fill.filling import Filling
from synth.synthesis.fill.rows import closed_rows
from synth.synthesis.fill.subject import Subject
from synth.synthesis.layouts import LatticeChoice
from synth.synthesis.maps import Maps, Normals
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Size, as_size

_LEAST_TILING_MARGIN = 4


@takes_options
def expand(
    image: ImageLike | Maps,
    size: Size,
    *,
    tile: bool = False,
    lattice: LatticeChoice = "auto",
    maps: bool = False,
    normals: Normals = None,
    **options: Unpack[Options],
) -> Any:
    """Grow an image outward, keeping it in the middle. Edges, lines and rows go on into the new part.

    Parameters
    ----------
    image : ndarray or Image
        At least 16x16.
    size : int or (height, width)
        No smaller than the image. An odd pixel goes to the bottom or the right.
    tile : bool
        Make the result tile, which takes at least 4 new pixels at every edge.
    lattice, maps, normals
        As in `synth.inpaint`.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        With the image's dtype and channels, and the image in it bit for bit.
    """
    settings = Settings.of(options)
    subject = Subject(image, maps, normals, lattice, MIN_SIDE)
    old = subject.shape
    height, width = shape = as_size(size, old, subject.image.channels)
    if height < old[0] or width < old[1]:
        raise InputError(f"the size {width}x{height} must be at least the image's, {old[1]}x{old[0]}")
    top, left = (height - old[0]) // 2, (width - old[1]) // 2
    if tile and min(top, left) < _LEAST_TILING_MARGIN:
        least = np.add(old, 2 * _LEAST_TILING_MARGIN)
        raise InputError(
            f"{width}x{height} cannot tile, because the image's own edges stay fixed; "
            f"expand to at least {least[1]}x{least[0]}, or use seamless"
        )
    margins = [(top, height - old[0] - top), (left, width - old[1] - left), (0, 0)]
    with parallel.threads(settings.threads):
        texture, _ = subject.texture(np.ones(old, bool))
        assert texture.usable is not None
        work = replace(
            texture.image, pixels=np.pad(texture.image.pixels, margins[: texture.image.pixels.ndim])
        )
        free = np.pad(np.zeros(old, bool), margins[:2], constant_values=True)
        fit = find_lattice(subject.planes(texture), texture.usable) if subject.lattice else None
        rows = False if fit is None else closed_rows(fit, shape, (top, left), (top * tile, left * tile))
        known = np.pad(texture.usable, margins[:2])
        Filling(work, known, (tile, tile), lattice=rows, balance=maps).fill(free, settings)
        kept = np.pad(subject.image.pixels, margins[: work.pixels.ndim])
        return subject.result(Exemplar(work, known), kept, free, tile, settings.trace)
