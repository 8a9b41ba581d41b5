"""An image to learn from, and which of its pixels count."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from synth.errors import InputError
from synth.images import Image, as_mask, check_image, full_scale

MIN_SIDE = 16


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


def as_image(
    image: ArrayLike | Image, name: str = "the image", min_side: int = 1, allow_nan: bool = False
) -> Image:
    """Check an image. An array's second or fourth and last channel is opacity if it looks like a cut-out's."""
    given = image if isinstance(image, Image) else None
    pixels = check_image(
        image.pixels if isinstance(image, Image) else image, name, min_side=min_side, allow_nan=allow_nan
    )
    if given is not None:
        return Image(pixels, given.has_alpha, given.icc_profile, linear=given.linear)
    alpha = np.atleast_3d(pixels)[..., -1]
    has_alpha = (
        Image.of(pixels).has_alpha and alpha.max() in (full_scale(pixels.dtype), 255) and _is_cut_out(alpha)
    )
    return Image(pixels, has_alpha)


def _is_cut_out(alpha: np.ndarray) -> bool:
    """Whether opacity only outlines the picture. Otherwise it is part of the texture, to be sampled too."""
    shown = alpha[alpha != 0]
    return bool(shown.size == 0 or np.mean(shown == shown.max()) > 0.5)


def as_exemplar(
    image: ArrayLike | Image, mask: ArrayLike | None = None, name: str = "the exemplar"
) -> Exemplar:
    """Check an exemplar, and leave out its transparent pixels and those outside ``mask``."""
    checked = as_image(image, name, MIN_SIDE, allow_nan=mask is not None)
    pixels = checked.pixels
    usable = None if mask is None else as_mask(mask, pixels.shape, allow_full=True)
    if usable is not None and pixels.dtype.kind == "f":
        pixels = check_image(np.where(usable if pixels.ndim == 2 else usable[..., None], pixels, 0), name)
    if checked.has_alpha:
        alpha = pixels[..., -1] if usable is None else pixels[..., -1] * usable
        if not alpha.any():
            raise InputError(f"{name} is wholly transparent")
        if _is_cut_out(alpha):
            usable = alpha > alpha.max() / 2
            pixels = pixels.copy()
            pixels[..., -1] = alpha.max()
        else:
            usable = alpha != 0
    if usable is not None:
        rows, columns = (np.flatnonzero(usable.any(axis)) for axis in (1, 0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        pixels, usable = pixels[box], None if usable[box].all() else usable[box]
    return Exemplar(Image(pixels, checked.has_alpha, checked.icc_profile), usable)
