"""Images to learn from, and which of their pixels count."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from synth.errors import InputError
from synth.images import Image, ImageLike, Metadata, as_image, as_mask, check_image, full_scale
from synth.model.blanks import flat_frame, pattern_of_gaps

MIN_SIDE = 16
NEARLY_OPAQUE = 0.9
_USUAL_CODES = (-999, -9999, -99999, -32767, -32768, -(2**31), 1 - 2**31)

Masks = ImageLike | Sequence[ImageLike] | None


@dataclass(frozen=True, eq=False)
class Exemplar:
    """An image whose hidden colours do not count, and the pixels that do (``None`` for all)."""

    image: Image
    usable: np.ndarray | None = None
    corner: tuple[int, int] = (0, 0)
    """Where it lay in the image that it was cropped from."""

    @property
    def values(self) -> np.ndarray:
        """The usable pixels, (pixels, channels)."""
        pixels = np.atleast_3d(self.image.pixels)
        return pixels.reshape(-1, pixels.shape[2]) if self.usable is None else pixels[self.usable]

    def cropped(self) -> "Exemplar":
        """The least rectangle that holds the usable pixels."""
        if self.usable is None or self.usable.all():
            return replace(self, usable=None)
        (box,) = ndimage.find_objects(self.usable.view(np.uint8))
        image, usable = replace(self.image, pixels=self.image.pixels[box]), self.usable[box]
        return Exemplar(image, None if usable.all() else usable, (box[0].start, box[1].start))


def listed(images: Any) -> list[Any]:
    """Tell a list of images from one image, which may itself be a list of rows."""
    if not isinstance(images, list | tuple):
        return [images]
    if not images:
        raise InputError("give at least one image")
    return (
        [images]
        if isinstance(images[0], list | tuple) or getattr(images[0], "ndim", 2) == 1
        else list(images)
    )


def is_cut_out(alpha: np.ndarray) -> bool:
    """Whether most of what shows is opaque. Otherwise opacity is a shade, to be sampled like a colour."""
    shown = alpha[alpha != 0]
    return bool(np.mean(shown >= NEARLY_OPAQUE * shown.max()) > 0.5)


def with_data(image: Image, seen: np.ndarray) -> np.ndarray:
    """The ``seen`` pixels that hold no code for missing data, be it the file's or one of the usual ones."""
    if (missing := image.missing) is not None:
        return seen & ~missing
    if image.pixels.dtype.kind in "if" and image.channels == 1:
        values = image.pixels.reshape(seen.shape)
        lowest = float(values.min(where=seen, initial=0))
        if lowest in _USUAL_CODES or lowest < -1e38:
            rest = seen & (values != lowest)
            low, high = (
                (float(end(values[rest])) for end in (np.min, np.max)) if rest.any() else (lowest,) * 2
            )
            return rest if low - lowest > high - low else seen
    return seen


def shown_part(image: Image, seen: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The pixels, and those ``seen`` that have data and are in no transparent surround or erased place.

    The gaps of a mesh do count. A cut-out that is no such pattern is made opaque.
    """
    pixels, usable = image.pixels, with_data(image, seen)
    if not usable.any():
        raise InputError(f"{name} has no data")
    if pixels.dtype.kind == "f" or usable is not seen:
        blank = pixels[np.unravel_index(usable.argmax(), usable.shape)]
        pixels = (
            pixels
            if usable.all()
            else np.where(usable.reshape(*usable.shape, *[1] * blank.ndim), pixels, blank)
        )
        check_image(pixels, name)
    if not image.has_alpha:
        return pixels, usable
    alpha = pixels[..., -1] * usable
    if alpha.max() <= 0:
        raise InputError(f"{name} is wholly transparent")
    cut_out = is_cut_out(alpha)
    clear = alpha <= alpha.max() / 2 * cut_out
    if clear[usable].any() and (pattern := pattern_of_gaps(clear, usable)) is not None:
        return pixels, pattern
    if cut_out:
        pixels = pixels.copy()
        pixels[..., -1] = alpha.max()
    return pixels, ~clear


def _without_hidden_colours(pixels: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Give the gaps of a pattern the colours of the nearest pixels that show."""
    shows = usable & (pixels[..., -1] > 0)
    if not (usable & ~shows).any():
        return pixels
    nearest = ndimage.distance_transform_cdt(~shows, return_distances=False, return_indices=True)
    return np.dstack([pixels[*nearest, :-1], pixels[..., -1]])


def texture_in(image: Image, seen: np.ndarray, name: str) -> tuple[Exemplar, np.ndarray | None]:
    """What is texture among an image's ``seen`` pixels, and the flat frame that is not, if there is one."""
    pixels, usable = shown_part(image, seen, name)
    if image.has_alpha:
        pixels = _without_hidden_colours(pixels, usable)
    if (frame := flat_frame(pixels, usable)) is not None and (usable & ~frame).any():
        logging.getLogger("synth").info(f"The flat frame or corners of {name} are not taken for texture.")
        usable = usable & ~frame
    return Exemplar(replace(image, pixels=pixels), usable), frame


def as_exemplar(
    image: ImageLike,
    mask: ImageLike | None = None,
    name: str = "the exemplar",
    min_side: int = MIN_SIDE,
) -> Exemplar:
    """Check an exemplar, and keep the part that is texture and inside ``mask``."""
    checked = as_image(image, name, min_side, allow_nan=mask is not None)
    shape = checked.pixels.shape[:2]
    seen = np.ones(shape, bool) if mask is None else as_mask(mask, shape, "the mask", allow_full=True)
    return texture_in(checked, seen, name)[0].cropped()


def as_exemplars(images: Sequence[ImageLike], mask: Masks = None) -> list[Exemplar]:
    """Check several exemplars and make them `alike`. There may be one mask for all, or one for each."""
    masks = listed(mask)
    if len(masks) not in (1, len(images)):
        raise InputError(f"give one mask, or one for each of the {len(images)} exemplars, not {len(masks)}")
    exemplars = [
        as_exemplar(image, masks[i % len(masks)], f"exemplar {i + 1}" if len(images) > 1 else "the exemplar")
        for i, image in enumerate(images)
    ]
    converted = alike([exemplar.image for exemplar in exemplars])
    return [replace(exemplar, image=image) for image, exemplar in zip(converted, exemplars, strict=True)]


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
        no_data=images[0].no_data if len(dtypes) == 1 else None,
        metadata=images[0].metadata
        if all(one.metadata == images[0].metadata for one in images)
        else Metadata(),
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
