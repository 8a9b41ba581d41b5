"""Masks, however they were saved: white, labelled or painted pixels are chosen."""

import logging
import os

import numpy as np

from synth.errors import InputError
from synth.files import PathLike
from synth.images.arguments import ImageLike, as_image
from synth.images.arrays import full_scale
from synth.images.read import read_image

_MAX_GREYS = 0.25  # Room for soft edges.
_NOISE = 1 / 16  # How far compression moves a value, as a share of white.


def as_mask(
    mask: ImageLike | PathLike,
    shape: tuple[int, ...],
    name: str = "mask",
    *,
    allow_empty: bool = False,
    allow_full: bool = False,
) -> np.ndarray:
    """Return a new boolean array: where `mask` is more than half as bright as its dimmest label.

    So 0/1, 0/255, 16-bit, float and coloured masks all work, and one of several labels chooses them all.
    Transparent pixels count as black, unless the mask is drawn in alpha alone.

    Parameters
    ----------
    mask : array_like, Pillow image, Image or path
        The mask.
    shape : tuple of int
        The shape of the image that it belongs to. Channels are ignored.
    name : str
        What to call the mask in an error.
    allow_empty, allow_full : bool
        Accept a mask that chooses no pixel, or every pixel.
    """
    if isinstance(mask, str | os.PathLike):
        mask, name = read_image(mask), f"{name} {mask}"
    image = as_image(mask, name)
    height, width = image.pixels.shape[:2]
    if (height, width) != tuple(shape[:2]):
        raise InputError(
            f"{name} is {width}x{height} but the image is {shape[1]}x{shape[0]}; they must match"
        )
    brightness = np.maximum.reduce(list(np.moveaxis(np.atleast_3d(image.colour), 2, 0)))
    if (visible := image.visible) is not None:
        brightness = np.where(visible, brightness, np.zeros((), brightness.dtype))
    white = max(float(brightness.max()), 0)
    labels = _labels(brightness, white)
    mid = brightness[(brightness > white / 4) & (brightness < white * 3 / 4)]
    below, above = (np.searchsorted(labels[1:], mid + sign * _NOISE * white) for sign in (-1, 1))
    greys = np.count_nonzero(below == above)  # Those that have no label near them.
    is_black = white <= _NOISE * full_scale(brightness.dtype)
    if (
        image.has_alpha
        and visible is not None
        and (
            is_black
            or greys > _MAX_GREYS * visible.sum()
            # Some tools save a hole as a white layer with the hole erased.
            or (not allow_full and visible.mean() > 0.5 and brightness[visible].min() > white / 2)
        )
    ):
        chosen = _strokes(visible, name)
    elif (share := greys / brightness.size) > _MAX_GREYS:
        raise InputError(f"{name} is {share:.0%} mid-grey, like a photograph; it must be black and white")
    elif len(labels) > 1 and (labels[0] + labels[1]) < white:
        logging.getLogger("synth").info("Every label of %s but its darkest counts as white", name)
        chosen = brightness > (labels[0] + labels[1]) / 2
    else:
        chosen = brightness > white / 2
    if not allow_empty and not chosen.any():
        raise InputError(f"{name} is empty: it must have some white pixels")
    if not allow_full and chosen.all():
        raise InputError(f"{name} is full: it must have some black pixels")
    return chosen


def _labels(brightness: np.ndarray, white: float) -> list[float]:
    """The values that were painted on purpose, darkest first, as against those of soft edges and noise."""
    if not ((brightness > 0) & (brightness < white * 3 / 4)).any():
        return []  # It is black and white.
    values, counts = np.unique(brightness, return_counts=True)
    here, right, below = brightness[:-1, :-1], brightness[:-1, 1:], brightness[1:, :-1]
    flat = (here == right) & (here == below)
    is_solid = np.bincount(np.searchsorted(values, here[flat]), minlength=len(values)) > counts / 3
    steps = np.maximum(*(np.abs(here[~flat].astype(float) - other[~flat]) for other in (right, below)))
    is_graded = len(values) > 32 and np.mean(steps <= white / 64) > 0.5
    if len(values) <= 5 or (is_solid.mean() > 0.75 and not is_graded):  # Hard edges, saved without loss.
        return values[is_solid | (values == values[0]) | (values > _NOISE * white)].astype(float).tolist()
    peaks = values[is_solid & (counts > 5 * np.median(counts))].astype(float)
    return peaks[np.diff(peaks, prepend=-np.inf) > _NOISE * white].tolist()


def _strokes(opaque: np.ndarray, name: str) -> np.ndarray:
    """Return the opaque pixels if they look like strokes on an empty layer, and not like the layer itself."""
    border = np.concatenate([opaque[0], opaque[-1], opaque[:, 0], opaque[:, -1]])
    if opaque.mean() + border.mean() > 1.01:
        raise InputError(
            f"{name} is drawn in transparency alone and is mostly opaque, so either part could be meant; "
            "paint the part to choose white on black"
        )
    return opaque


def read_mask(
    path: PathLike, shape: tuple[int, ...], *, allow_empty: bool = False, allow_full: bool = False
) -> np.ndarray:
    """Read the mask of an image of this `shape`, by the rules of `as_mask`."""
    return as_mask(path, shape, "the mask", allow_empty=allow_empty, allow_full=allow_full)
