"""Turn other colour models into grey or RGB."""

import imagecodecs
import numpy as np

from synth.images.image import Image


def from_palette(pixels: np.ndarray, icc_profile: bytes | None) -> Image:
    """Return RGB or RGBA colours looked up in a palette, without the channels that the palette only pads."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() == 255:
        pixels = pixels[..., :3]
    if not icc_profile and all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2)):
        pixels = pixels[..., ::3]
    return Image(pixels, pixels.shape[2] in (2, 4), icc_profile)


def cmyk_to_rgb(inks: np.ndarray, icc_profile: bytes | None) -> np.ndarray:
    """Return sRGB of the same depth, through the inks' profile if they have one."""
    if icc_profile and icc_profile[16:20] == b"CMYK":
        return imagecodecs.cms_transform(
            np.ascontiguousarray(inks),
            icc_profile,
            imagecodecs.cms_profile("srgb"),
            colorspace="cmyk",
            outcolorspace="rgb",
        )
    white = np.iinfo(inks.dtype).max
    paper = white - inks.astype(np.uint32)
    return ((paper[..., :3] * paper[..., 3:] + white // 2) // white).astype(inks.dtype)


def rescale(values: np.ndarray, white: int, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Return integers from 0 to `white`, spread over the whole range of `dtype`."""
    top = np.iinfo(dtype).max
    if white == top:
        return values.astype(dtype, copy=False)
    return ((values.astype(np.uint32) * top + white // 2) // white).astype(dtype)
