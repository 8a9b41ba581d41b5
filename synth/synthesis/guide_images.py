"""From the images that a user gives as guides and drafts to planes of numbers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from synth.errors import InputError
from synth.guides.clusters import pooled_pixels
from synth.guides.drawings import read_drawings
from synth.guides.lattice import Wrapping
from synth.images import Image, ImageLike, as_image, full_scale, to_grey, to_planes
from synth.model.channels import Channels
from synth.model.exemplar import Exemplar, alike, convert, listed
from synth.spectral.pyramid import resize

Guides = ImageLike | Sequence[ImageLike] | None


def with_gaps_filled(image: Image) -> Image:
    """Give the pixels without data the values of the nearest that have some."""
    if (missing := image.missing) is None:
        return image
    if missing.all():
        raise InputError("a guide or a draft has no data at all")
    places = ndimage.distance_transform_cdt(missing, return_distances=False, return_indices=True)
    return replace(image, pixels=image.pixels[*places], no_data=None)


def drawn_planes(image: Image) -> np.ndarray:
    """A guide's planes. What is transparent is a colour of its own, whatever lies hidden under it."""
    planes = to_planes(image.pixels)
    if image.has_alpha:
        planes[:-1] *= planes[-1] / max(planes[-1].max(), 1)
    return planes


def lightness_of(image: Image) -> np.ndarray:
    """A picture's lightness, as it would look on white paper."""
    grey = to_grey(to_planes(image.colour))
    if image.has_alpha:
        opacity = to_planes(image.pixels[..., -1])
        grey += (1 - opacity / max(opacity.max(), 1)) * (max(grey.max(), 1) - grey)
    return grey


def _worded(like: Image, value: np.ndarray) -> str:
    """One value of a guide, as a paint program shows it."""
    value = value * full_scale(like.pixels.dtype)
    if like.has_alpha and value[-1] == 0:
        return "transparency"
    value = value[: len(value) - like.has_alpha]
    value = value if like.pixels.dtype.kind == "f" else np.rint(value)
    if np.ptp(value) == 0:
        return f"the value {value[0]:.5g}"
    return f"the colour ({', '.join(f'{part:.5g}' for part in value)})"


def stretched(planes: np.ndarray, shape: tuple[int, int], wrapping: Wrapping) -> np.ndarray:
    """A guide at the output's size, without the new values that ringing would bring."""
    return resize(planes, shape, wrapping).clip(
        *(end(planes, (1, 2), keepdims=True) for end in (np.min, np.max))
    )


def cropped_guides(
    guides: Guides, exemplars: Sequence[Exemplar], sizes: Sequence[tuple[int, ...]]
) -> list[Image]:
    """The guides of exemplars that were cropped from images of these ``sizes``, cropped alike."""
    if len(given := listed(guides)) != len(exemplars):
        raise InputError(f"give a guide for each of the {len(exemplars)} exemplars, not {len(given)}")
    drawings = []
    for one, exemplar, size in zip(given, exemplars, sizes, strict=True):
        drawing = with_gaps_filled(as_image(one, "the exemplar's guide"))
        if (own := drawing.pixels.shape[:2]) != size[:2]:
            raise InputError(
                f"the exemplar's guide is {own[1]}x{own[0]} but the exemplar is {size[1]}x{size[0]}; "
                "it must lie over the exemplar, at the same size"
            )
        (top, left), (height, width) = exemplar.corner, exemplar.image.pixels.shape[:2]
        drawings.append(replace(drawing, pixels=drawing.pixels[top : top + height, left : left + width]))
    return drawings


def _comparable(guides: list[Image]) -> list[Image]:
    """Guides of one dtype and set of channels. Labels in a dtype without a white keep their numbers."""
    if any(one.pixels.dtype.kind in "iu" and full_scale(one.pixels.dtype) == 1 for one in guides):
        guides = [replace(one, pixels=one.pixels.astype(np.int64)) for one in guides]
    try:
        return alike(guides)
    except InputError as error:
        raise InputError(f"the guide and the exemplar's guide do not match: {error}") from error


def planes_of_drawings(
    guide: Image,
    drawings: list[Image],
    exemplars: Sequence[Exemplar],
    shape: tuple[int, int],
    wrapping: Wrapping,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The guide planes of some exemplars, and those of an output of this ``shape``."""
    guide, *drawings = _comparable([guide, *drawings])
    sources = [
        stretched(drawn_planes(drawing), exemplar.image.pixels.shape[:2], (False, False))
        for drawing, exemplar in zip(drawings, exemplars, strict=True)
    ]
    taught = pooled_pixels(sources, exemplars)
    return read_drawings(
        sources, taught, stretched(drawn_planes(guide), shape, wrapping), partial(_worded, guide)
    )


def planes_of_draft(draft: Image, channels: Channels, like: Image, first: int) -> np.ndarray:
    """The planes that come nearest to a picture ``like`` the channels from the ``first`` on."""
    colours = like.channels - like.has_alpha
    if draft.channels - draft.has_alpha not in (1, colours):
        draft = Image(lightness_of(draft)[0])
    given = slice(first, first + like.channels)
    pixels = np.zeros((*draft.pixels.shape[:2], len(channels.source)), np.float32)
    pixels[..., given] = np.atleast_3d(convert(draft, like, np.float32))
    known = np.unique(channels.source[given])
    units = channels.to_units(pixels)[known] - channels.mean[known, None, None]
    return np.tensordot(np.linalg.pinv(channels.inverse[known], rtol=1e-3), units, 1)
