"""Give an image a mean luminance and an RMS contrast that are exact in the values that get saved."""

import logging
from dataclasses import replace

import numpy as np

from synth.errors import InputError, check_number
from synth.images import Image, ImageLike, as_image, full_scale, to_grey

_ROUNDS = 40
_EXACT = 1e-7
"""Of white. Rounding usually stops the search before this does."""
_NEAR_ENOUGH = 1e-4


def equalize(image: ImageLike, luminance: float | None = None, contrast: float | None = None) -> np.ndarray:
    """Return an image with a given mean luminance and RMS contrast, as `synth.texture` gives its samples.

    Luminance is the stored value, on a scale from 0 for black to 1 for white; in colour it is
    0.299 R + 0.587 G + 0.114 B. It is scaled and shifted, and the differences between channels stay. Both
    figures hold after clipping and rounding. A warning is logged if any pixel is clipped.

    Parameters
    ----------
    image : ndarray, Image or Pillow image
        Of 8 or 16 bits, or floats. One of 1 bit gets 8. Transparent pixels neither count nor change.
    luminance : float, optional
        The mean luminance. By default the image's own.
    contrast : float, optional
        The standard deviation of the luminance. By default the image's own.

    Examples
    --------
    >>> pixels = synth.equalize(synth.example("gravel"), 0.5, 0.1) / 255
    >>> print(f"{pixels.mean():.5f} {pixels.std():.5f}")
    0.50000 0.10000
    """
    check_aims(luminance, contrast)
    picture = as_image(image)
    pixels, clipped = equalized(picture, picture.pixels.dtype, luminance, contrast)
    warn_of_clipping(clipped)
    return pixels


def warn_of_clipping(share: float) -> None:
    if share:
        logging.getLogger("synth").warning(
            f"{100 * share:.3g}% of the pixels were clipped to black or white."
        )


def check_aims(luminance: float | None, contrast: float | None) -> None:
    """Refuse a luminance and a contrast that no picture has."""
    if luminance is not None:
        check_number("luminance", luminance, float, 0, 1)
    if contrast is not None:
        check_number("contrast", contrast, float, 0, 0.5)
    if luminance is not None and contrast is not None and contrast**2 > luminance * (1 - luminance):
        raise InputError(
            f"no picture of luminance {luminance:g} has a contrast of {contrast:g}, not even "
            "a black and white one; ask for less contrast, or a luminance nearer to 0.5"
        )


def check_has_white(dtype: np.dtype) -> None:
    if dtype.kind in "iu" and full_scale(dtype) == 1:
        raise InputError(
            f"luminance and contrast run from black to white, and {dtype} pixels have no agreed white; "
            "convert the image to 8 or 16 bits, or to floats"
        )


def with_greys(image: Image, dtype: np.dtype) -> tuple[Image, np.dtype]:
    """An image and the dtype to save it in, with 8 bits in place of 1."""
    if dtype.kind == "b":
        return replace(image, pixels=image.pixels * np.uint8(255)), np.dtype(np.uint8)
    return image, dtype


def luminance_and_contrast(image: Image) -> tuple[float, float]:
    """The mean and the standard deviation of the visible pixels' luminance, with white at 1."""
    grey = to_grey(_visible_colours(image))[0] / full_scale(image.pixels.dtype)
    return float(grey.mean()), float(grey.std())


def _visible_colours(image: Image) -> np.ndarray:
    """Float64 (channels, pixels)."""
    colour, visible = np.atleast_3d(image.colour), image.visible
    return np.array(
        (colour.reshape(-1, colour.shape[2]) if visible is None else colour[visible]).T, float, order="C"
    )


def equalized(
    image: Image, dtype: np.dtype, luminance: float | None, contrast: float | None
) -> tuple[np.ndarray, float]:
    """The equalized pixels in ``dtype``, whose scale the image must have, and the share that was clipped."""
    check_has_white(dtype)
    image, dtype = with_greys(image, dtype)
    white, colours = full_scale(dtype), _visible_colours(image)
    grey = to_grey(colours)[0]
    own = np.array([grey.mean(), grey.std() if np.ptp(grey) else 0])
    aim = np.array([own[i] if one is None else one * white for i, one in enumerate((luminance, contrast))])
    if aim[1] and not own[1]:
        raise InputError(
            f"the picture has one luminance all over, so it cannot have a contrast of {contrast:g}"
        )
    values, clipped = _fit(colours - grey, (grey - own[0]) / (own[1] or 1), aim, dtype)

    reached = to_grey(values.astype(float))[0]
    # Whole numbers cannot do better than a step in a few pixels, nor have less contrast than their rounding.
    step = 1 if dtype.kind != "f" else float(np.finfo(dtype).eps)
    slack = max(_NEAR_ENOUGH * white, step * (0.5 if aim[1] < step else 32 / grey.size))
    if np.abs(aim - (reached.mean(), reached.std())).max() > slack:
        raise InputError(
            f"the picture cannot have a luminance of {aim[0] / white:.4g} and a contrast of "
            f"{aim[1] / white:.4g} between black (0) and white (1); "
            "give both, with less contrast or a luminance nearer to 0.5"
        )
    pixels = np.atleast_3d(image.pixels if dtype.kind == "f" else np.clip(np.rint(image.pixels), 0, white))
    pixels, visible = pixels.astype(dtype), image.visible
    pixels[np.ones(pixels.shape[:2], bool) if visible is None else visible, : len(values)] = values.T
    return pixels.reshape(image.pixels.shape), clipped


def _fit(hues: np.ndarray, pattern: np.ndarray, aim: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, float]:
    """Find ``hues + offset + gain * pattern`` whose clipped and rounded luminance has the ``aim``.

    That is a mean and a standard deviation, so two equations, which Newton's method solves. Each pixel rounds
    up or down at a threshold of its own. With one threshold, equal pixels would all jump together, and the
    mean could miss by half a step.
    """
    white, whole = full_scale(dtype), dtype.kind != "f"
    dither = np.random.default_rng(0).uniform(-0.499, 0.499, len(pattern)) if whole else 0
    offset_and_gain, pace, best = aim.copy(), 1.0, (np.inf, hues, 0.0)
    for _ in range(_ROUNDS):
        wanted = hues + (offset_and_gain[0] + offset_and_gain[1] * pattern + dither)
        wanted = np.rint(wanted) if whole else wanted
        values = wanted.clip(0, white).astype(dtype)
        inside, grey = (wanted >= 0) & (wanted <= white), to_grey(values.astype(float))[0]
        mean, deviation = grey.mean(), grey.std()
        miss = aim - (mean, deviation)
        if (worst := np.abs(miss).max()) < best[0]:
            best = worst, values, float(1 - inside.all(0).mean())
        else:
            pace *= 0.7  # Rounding makes full steps overshoot once the miss is a few pixels' worth.
        if worst <= max(_EXACT * white, 2 * whole / len(pattern)):
            break
        # How each pixel's luminance moves with the offset and with the gain; a clipped channel stays put.
        moves = to_grey(inside.astype(float)) * [np.ones_like(pattern), pattern]
        slopes = [moves.mean(1), moves @ (grey - mean) / (len(grey) * (deviation or 1))]
        offset_and_gain += pace * np.linalg.lstsq(np.array(slopes), miss)[0]
        offset_and_gain[1] = max(offset_and_gain[1], 0)
    return best[1], best[2]
