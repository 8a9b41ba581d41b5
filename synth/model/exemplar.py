"""Images to learn from, and which of their pixels count."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from synth.errors import InputError
from synth.images import Image, as_mask, check_image, full_scale

MIN_SIDE = 16

Picture = np.ndarray | Image
Masks = ArrayLike | Image | Sequence[Picture] | None


@dataclass(frozen=True, eq=False)
class Exemplar:
    """An image whose hidden colours do not count, and the pixels that do (``None`` for all)."""

    image: Image
    usable: np.ndarray | None = None

    @property
    def values(self) -> np.ndarray:
        """The usable pixels, (pixels, channels)."""
        pixels = np.atleast_3d(self.image.pixels)
        return pixels.reshape(-1, pixels.shape[2]) if self.usable is None else pixels[self.usable]


def listed(images: Any) -> list[Any]:
    """Tell a list of images from one image, which may itself be a list of rows."""
    if not isinstance(images, list | tuple):
        return [images]
    if not images:
        raise InputError("give at least one image")
    return [images] if isinstance(images[0], list | tuple) or np.ndim(images[0]) == 1 else list(images)


def as_image(
    image: ArrayLike | Image, name: str = "the image", min_side: int = 1, allow_nan: bool = False
) -> Image:
    """Check an image. The last of an array's 2 or 4 channels is opacity if it looks like a cut-out's."""
    if isinstance(image, str | os.PathLike):
        raise InputError(f"{name} must be an array; read {str(image)!r} with synth.read_image")
    if isinstance(image, Image):
        return replace(image, pixels=check_image(image.pixels, name, min_side=min_side, allow_nan=allow_nan))
    pixels = check_image(image, name, min_side=min_side, allow_nan=allow_nan)
    if not Image.of(pixels).has_alpha:
        return Image(pixels)
    alpha = pixels[..., -1]
    return Image(pixels, alpha.max().item() in (full_scale(pixels.dtype), 255) and is_cut_out(alpha))


def is_cut_out(alpha: np.ndarray) -> bool:
    """Whether opacity only outlines the picture. Otherwise it is part of the texture, to be sampled too."""
    shown = alpha[alpha != 0]
    return bool(np.mean(shown == shown.max()) > 0.5)


def as_exemplar(
    image: ArrayLike | Image,
    mask: ArrayLike | Image | None = None,
    name: str = "the exemplar",
    min_side: int = MIN_SIDE,
) -> Exemplar:
    """Check an exemplar, and keep the part that is opaque and inside ``mask``."""
    checked = as_image(image, name, min_side, allow_nan=mask is not None)
    pixels = checked.pixels
    usable = None if mask is None else as_mask(mask, pixels.shape, "the mask", allow_full=True)
    if usable is not None and pixels.dtype.kind == "f":
        pixels = check_image(np.where(usable if pixels.ndim == 2 else usable[..., None], pixels, 0), name)
    if checked.has_alpha:
        alpha = pixels[..., -1] if usable is None else pixels[..., -1] * usable
        if alpha.max() <= 0:
            raise InputError(f"{name} is wholly transparent")
        if is_cut_out(alpha):
            usable = alpha > alpha.max() / 2
            pixels = pixels.copy()
            pixels[..., -1] = alpha.max()
        else:
            usable = alpha > 0
    if usable is not None:
        rows, columns = (np.flatnonzero(usable.any(axis)) for axis in (1, 0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        pixels, usable = pixels[box], None if usable[box].all() else usable[box]
    return Exemplar(replace(checked, pixels=pixels), usable)


def as_exemplars(images: Sequence[ArrayLike | Image], mask: Masks = None) -> list[Exemplar]:
    """Check several exemplars and make them `alike`. There may be one mask for all, or one for each."""
    masks = listed(mask)
    if len(masks) not in (1, len(images)):
        raise InputError(f"give one mask, or one for each of the {len(images)} exemplars, not {len(masks)}")
    exemplars = [
        as_exemplar(image, masks[i % len(masks)], f"exemplar {i + 1}" if len(images) > 1 else "the exemplar")
        for i, image in enumerate(images)
    ]
    converted = alike([exemplar.image for exemplar in exemplars])
    return [Exemplar(image, exemplar.usable) for image, exemplar in zip(converted, exemplars, strict=True)]


def alike(images: Sequence[Image]) -> list[Image]:
    """Bring images to one dtype and set of channels that loses nothing of any, with white staying white."""
    dtypes = {image.pixels.dtype for image in images}
    if len(dtypes) > 1 and any(dtype.kind in "iu" and full_scale(dtype) == 1 for dtype in dtypes):
        raise InputError(
            f"images of {' and '.join(sorted(map(str, dtypes)))} have no white in common; "
            "convert them to one dtype"
        )
    colours = sorted({image.channels - image.has_alpha for image in images})
    if len(set(colours) - {1}) > 1:
        raise InputError(f"images of {colours[-2]} and of {colours[-1]} channels cannot be combined")
    dtype, has_alpha = np.result_type(*dtypes), any(image.has_alpha for image in images)
    profiles = {image.icc_profile for image in images} - {None}
    common = Image(
        np.empty((0, 0, colours[-1] + has_alpha)[: max(image.pixels.ndim for image in images)], dtype),
        has_alpha,
        profiles.pop() if len(profiles) == 1 else None,
        linear=all(image.linear for image in images),
    )
    return [replace(common, pixels=convert(image, common, dtype)) for image in images]


def convert(image: Image, like: Image, dtype: np.dtype | type) -> np.ndarray:
    """The pixels with the white and the channels of ``like``: grey repeated, alpha added or dropped."""
    pixels, white = np.atleast_3d(image.pixels).astype(dtype, copy=False), full_scale(like.pixels.dtype)
    if (own := full_scale(image.pixels.dtype)) != white:
        pixels = (pixels * np.float64(white) / own).astype(dtype)
    if (image.channels, image.has_alpha) != (like.channels, like.has_alpha):
        colours = image.channels - image.has_alpha
        converted = np.full((*pixels.shape[:2], like.channels), white, dtype)
        converted[..., : like.channels - like.has_alpha] = pixels[..., :colours]
        if like.has_alpha and image.has_alpha:
            converted[..., -1] = pixels[..., -1]
        pixels = converted
    return pixels[..., 0] if like.pixels.ndim == 2 else pixels
