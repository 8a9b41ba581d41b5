"""Fill holes."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from scipy import ndimage

from synth import parallel
from synth.errors import InputError, check_number
from synth.images import Image, ImageLike, as_image, as_mask, full_scale
from synth.model.analysis import can_teach
from synth.model.exemplar import MIN_SIDE, Exemplar, as_exemplar, convert
from synth.model.model import Model, opened
from synth.synthesis.batches import repeat
from synth.synthesis.fill.edges import edges_meet
from synth.synthesis.fill.filling import Filling
from synth.synthesis.fill.holes import bounds, widen
from synth.synthesis.fill.subject import Filled, Subject
from synth.synthesis.layouts import LatticeChoice, Layout
from synth.synthesis.maps import Maps, Normals
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Reading, texture_plan

_MODEL_SIDES = 96, 512
"""The least and the greatest side of the sample that stands in for a model's exemplar."""


def _hole(subject: Subject, mask: ImageLike | None, invert: bool, grow: int) -> np.ndarray:
    check_number("grow", grow, int, 0, max(subject.shape))
    if mask is not None:
        free = as_mask(mask, subject.shape, "the mask") ^ bool(invert)
    elif invert:
        raise InputError("there is no mask to invert; give one")
    elif (free := subject.gaps()).all() or not free.any():
        raise InputError("give a mask: the image has no transparent or NaN hole to fill without one")
    if mask is not None and (share := free.mean()) > 0.5:
        logging.getLogger("synth").warning(
            f"The mask covers {share:.0%} of the picture. If it is drawn the wrong way round, "
            f"{'leave out' if invert else 'add'} --invert-mask."
        )
    if grow:
        box = widen(bounds(free), grow, free.shape)
        free[box] = ndimage.distance_transform_edt(~free[box]) <= grow
        if free.all():
            raise InputError(f"grown by {grow} pixels, the hole leaves nothing of the image")
    return free


def _converted(source: Exemplar, image: Image) -> Exemplar:
    """A source with the image's dtype, channels and white."""
    given, dtype = source.image, image.pixels.dtype
    colours, wanted = (one.channels - one.has_alpha for one in (given, image))
    if colours not in (1, wanted):
        raise InputError(f"the source has {colours} colour channels but the image has {wanted}")
    values = convert(given, image, float)
    if dtype.kind != "f":
        values = np.rint(values.clip(0, white) if (white := full_scale(dtype)) > 1 else values)
    return Exemplar(replace(image, pixels=values.astype(dtype)), source.usable)


def _source(
    source: ImageLike | Model | None, mask: ImageLike | None, own: Exemplar, area: int, settings: Settings
) -> Exemplar | None:
    """The texture to fill with, if it is not that around each hole."""
    if isinstance(source, Model):
        side = int(np.clip(np.sqrt(2 * area), *_MODEL_SIDES))
        plan = texture_plan(source, side, settings, Reading(mask), Layout())
        pixels = plan.sample(replace(settings, checkpoint=None, trace=None, progress=None))
        return _converted(Exemplar(source.blank.sample(pixels)), own.image)
    if source is None and mask is None:
        return None
    given = own.image if source is None else as_image(source, "the source", MIN_SIDE, allow_nan=True)
    seen = np.ones(given.pixels.shape[:2], bool)
    if mask is not None:
        seen = as_mask(mask, seen.shape, "the source mask", allow_full=True)
    if source is None:
        found = Exemplar(given, seen if own.usable is None else seen & own.usable)
    else:
        found = _converted(as_exemplar(given, seen, "the source"), own.image)
    if found.usable is not None and not can_teach(found.usable):
        raise InputError(
            "the source needs a solid 8x8 patch that is opaque, in its mask and outside the hole"
        )
    return found.cropped()


def _filled(
    subject: Subject,
    free: np.ndarray,
    source: ImageLike | Model | None,
    source_mask: ImageLike | None,
    tile: bool | None,
    **options: Any,
) -> Filled:
    settings = Settings.of(options)
    with parallel.threads(settings.threads):
        texture, frame = subject.texture(~free)
        work, known = texture.image, texture.usable
        assert known is not None
        down, across = (edges_meet(work.pixels, known, axis) if tile is None else tile for axis in (0, 1))
        given = _source(source, source_mask, texture, int(free.sum()), settings)
        inside = free
        if frame is not None and given is None and (free & frame).any() and (frame & ~free).any():
            # A mark on the frame becomes frame. A corner that is masked as a whole becomes texture.
            nearest = ndimage.distance_transform_edt(free, return_distances=False, return_indices=True)
            inside = free & ~(frame & frame[*nearest])
            work.pixels[free & ~inside] = work.pixels[*nearest[:, free & ~inside]]
        balance = subject.maps is not None
        Filling(work, known, (down, across), given, subject.lattice, balance).fill(inside, settings)
        return subject.result(texture, subject.image.pixels, free, down and across, settings.trace)


@takes_options
def inpaint(
    image: ImageLike | Maps,
    mask: ImageLike | None = None,
    *,
    invert_mask: bool = False,
    grow: int = 0,
    source: ImageLike | Model | None = None,
    source_mask: ImageLike | None = None,
    tile: bool | None = None,
    lattice: LatticeChoice = "auto",
    maps: bool = False,
    normals: Normals = None,
    count: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """Fill holes with the texture around them.

    Edges, lines, rows and lighting go on through a hole, and its fine detail is new.
    The time depends on the holes, not on the image.

    Parameters
    ----------
    image : ndarray or Image
        Its pixels in the holes influence nothing, and may be NaN.
    mask : array_like, optional
        White where pixels are to be filled. By default those that are transparent, NaN or without data.
    invert_mask : bool
        Fill where the mask is black instead.
    grow : int
        Widen the holes by this many pixels.
    source : ndarray, Image, Model or path, optional
        A texture to fill the holes with, in place of their surroundings.
    source_mask : array_like, optional
        Take texture only from where this is white: in the source if there is one, or else in the image.
    tile : bool, optional
        Fill across the edges, as if copies lay all around. By default, across those that meet already.
    lattice : {"auto", "off"}
        Whether to find the rows of bricks, tiles or a weave, and keep to them.
    maps : bool
        Take `image` as a list or dictionary of aligned maps, as `synth.material` does, and return the like.
    normals : collection, optional
        The indices or keys of the normal maps among them.
    count : int, optional
        Return a list of this many fills, with the seed, the seed plus 1 and so on.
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
    Settings.of(options)
    if maps and source is not None:
        raise InputError("a set of maps cannot take another image as its source; use a source mask")
    subject = Subject(image, maps, normals, lattice)
    free = _hole(subject, mask, invert_mask, grow)
    if not (maps or isinstance(image, Image)) and subject.image.channels in (2, 4):
        # Whether the last channel is opacity must not depend on the hole either.
        pixels = np.where(free[..., None], subject.image.pixels[~free][0], subject.image.pixels)
        subject.image = replace(subject.image, has_alpha=as_image(pixels, allow_nan=True).has_alpha)
    fill = partial(_filled, subject, free, opened(source), source_mask, tile)
    return fill(**options) if count is None else repeat(fill, count, options)
