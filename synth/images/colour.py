"""Colour models, colour profiles and alpha."""

from dataclasses import replace
from functools import lru_cache

import imagecodecs
import numpy as np

from synth.images.arrays import full_scale
from synth.images.image import Image

# The x and y of red, green, blue and white.
SRGB = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
ADOBE_RGB = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.329)
SCREEN_GAMMA = 1 / 2.2

_CICP_PRIMARIES = {
    9: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329),  # BT.2020
    12: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329),  # Display P3
}


def from_palette(pixels: np.ndarray, icc_profile: bytes | None) -> Image:
    """Return RGB or RGBA colours looked up in a palette, without the channels that the palette only pads."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() == 255:
        pixels = pixels[..., :3]
    has_rgb_profile = (icc_profile or b"")[16:20] == b"RGB "
    if not has_rgb_profile and (pixels[..., 1:3] == pixels[..., :1]).all():
        pixels = pixels[..., ::3]  # Grey, and alpha if there is any.
    return Image(pixels, pixels.shape[2] in (2, 4), icc_profile)


def cmyk_to_rgb(inks: np.ndarray, icc_profile: bytes | None) -> np.ndarray:
    """Return sRGB of the same depth, through the inks' profile if they have one."""
    if icc_profile and icc_profile[16:20] == b"CMYK":
        return to_srgb(inks, icc_profile)
    white = np.iinfo(inks.dtype).max
    paper = white - inks.astype(np.uint32)
    return ((paper[..., :3] * paper[..., 3:] + white // 2) // white).astype(inks.dtype)


def to_srgb(pixels: np.ndarray, icc_profile: bytes) -> np.ndarray:
    """Return the sRGB colours of grey, RGB or CMYK pixels that have this profile."""
    return imagecodecs.cms_transform(
        np.ascontiguousarray(pixels),
        icc_profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=icc_profile[16:20].decode().strip().lower(),
        outcolorspace="rgb",
    )


def profile_of(image: Image) -> bytes | None:
    """Return the image's ICC profile, or one made from the gamma and primaries that it states instead."""
    metadata, colours = image.metadata, image.channels - image.has_alpha
    is_srgb = metadata.srgb_intent is not None and not metadata.cicp
    if image.icc_profile or is_srgb or colours not in (1, 3):
        return image.icc_profile
    primaries = _CICP_PRIMARIES.get(metadata.cicp[0]) if metadata.cicp else metadata.chromaticities
    primaries, gamma = primaries or SRGB, metadata.gamma or SCREEN_GAMMA
    if np.allclose([*primaries, gamma], [*SRGB, SCREEN_GAMMA], atol=0.005):
        return None
    return _make_profile(primaries if colours == 3 else None, 1.0 if image.linear else gamma)


@lru_cache
def _make_profile(chromaticities: tuple[float, ...] | None, gamma: float) -> bytes | None:
    white = (chromaticities or SRGB)[6:]
    try:
        profile = imagecodecs.cms_profile(
            "rgb" if chromaticities else "gray",
            whitepoint=white,
            primaries=chromaticities and chromaticities[:6],
            gamma=1 / gamma,
        )
    except imagecodecs.CmsError:  # The primaries span no colours.
        return None
    return profile[:24] + bytes(12) + profile[36:]  # Without the date, so that files repeat.


def with_alpha(image: Image, premultiplied: bool) -> Image:
    """Return the image with its colours multiplied by alpha, or not."""
    if not image.has_alpha or image.metadata.premultiplied in (None, premultiplied):
        return image
    pixels, white = image.pixels.copy(), full_scale(image.pixels.dtype)
    opacity = pixels[..., -1:].astype(np.result_type(pixels.dtype, np.float32)) / white
    colour = pixels[..., :-1] * opacity if premultiplied else pixels[..., :-1] / np.where(opacity, opacity, 1)
    pixels[..., :-1] = np.rint(colour).clip(0, white) if white > 1 else colour
    return replace(image, pixels=pixels, metadata=replace(image.metadata, premultiplied=premultiplied))


def rescale(values: np.ndarray, white: int, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Return integers from 0 to `white`, spread over the whole range of `dtype`."""
    top = np.iinfo(dtype).max
    if white == top:
        return values.astype(dtype, copy=False)
    return ((values.astype(np.uint32) * top + white // 2) // white).astype(dtype)


def to_full_range(values: np.ndarray, bits: int) -> np.ndarray:
    """Return unsigned values of fewer than 16 `bits`, spread over 8 or 16. Others stay as they are."""
    if bits >= 16 or values.dtype.kind not in "bu":
        return values
    return rescale(values, 2**bits - 1, np.uint16 if bits > 8 else np.uint8)
