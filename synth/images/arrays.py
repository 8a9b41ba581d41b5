"""Validate and convert pixel arrays shaped (height, width) or (height, width, channels)."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from synth.errors import InputError

MAX_PIXELS = 80_000_000
MAX_CHANNELS = 64
MAX_VALUES = 4 * MAX_PIXELS

_LUMA = (0.299, 0.587, 0.114)


def check_size(height: int, width: int, channels: int = 1) -> None:
    """Refuse a size that is empty or past the limits, before anything is allocated for it."""
    height, width, channels = int(height), int(width), int(channels)
    if min(height, width, channels) < 1:
        raise InputError(f"an image must be at least 1x1 with one channel, not {width}x{height}x{channels}")
    if height * width > MAX_PIXELS:
        raise InputError(f"{width}x{height} is past the limit of {MAX_PIXELS:,} pixels (8192x8192 fits)")
    if channels > MAX_CHANNELS:
        raise InputError(f"{channels} channels are past the limit of {MAX_CHANNELS}; channels must come last")
    if height * width * channels > MAX_VALUES:
        raise InputError(
            f"{width}x{height} with {channels} channels is past the limit of {MAX_VALUES:,} values"
        )


def check_layout(shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Refuse a shape or dtype that no image has."""
    if dtype.kind not in "buif":
        raise InputError(f"pixels must be integers or real numbers, not {dtype}")
    if len(shape) not in (2, 3):
        raise InputError(f"the shape must be (height, width) or (height, width, channels), not {shape}")
    if shape[2:] > (MAX_CHANNELS,):
        raise InputError(f"the shape {shape} has more than {MAX_CHANNELS} channels; channels must come last")
    check_size(*shape)


def check_image(
    image: ArrayLike, name: str = "image", *, min_side: int = 1, allow_nan: bool = False
) -> np.ndarray:
    """Return `image` as an array in native byte order, or say what is wrong with it.

    Parameters
    ----------
    image : array_like
        Integers or floats shaped (height, width) or (height, width, channels).
    name : str
        What to call the image in an error.
    min_side : int
        The least height and width.
    allow_nan : bool
        Let NaN and infinity through, for callers that ignore some pixels.
    """
    try:
        pixels = np.asarray(image)
        check_layout(pixels.shape, pixels.dtype)
    except (InputError, ValueError) as error:  # NumPy raises the second for rows of unequal length.
        raise InputError(f"{name}: {error}") from None
    height, width = pixels.shape[:2]
    if min_side > 1 and height <= 4 and pixels.shape[2:] > (4,):
        raise InputError(f"{name} has the shape {pixels.shape}; channels must come last")
    if min(height, width) < min_side:
        raise InputError(f"{name} is {width}x{height}; it must be at least {min_side}x{min_side}")
    if pixels.dtype.kind == "f" and not allow_nan and not (finite := np.isfinite(pixels)).all():
        y, x = np.unravel_index(finite.argmin(), finite.shape)[:2]
        raise InputError(f"{name} holds NaN or infinity, first at x={x}, y={y}; all pixels must be finite")
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def full_scale(dtype: DTypeLike) -> int:
    """Return the value of white: 255 for 8 bits, 65535 for 16, and 1 for dtypes with no agreed white."""
    return {"u1": 255, "u2": 65535}.get(np.dtype(dtype).str[1:], 1)


def to_planes(pixels: np.ndarray) -> np.ndarray:
    """Return a new float32 array shaped (channels, height, width), divided by the dtype's `full_scale`."""
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(np.float32, order="C")
    planes /= full_scale(pixels.dtype)
    return planes


def to_grey(planes: np.ndarray) -> np.ndarray:
    """Return one plane: the luma of three, or the mean of any other number. Equal planes come out exactly."""
    if len(planes) == 1:
        return planes
    weights = _LUMA if len(planes) == 3 else [1 / len(planes)] * len(planes)
    grey = planes[:1].copy()
    for plane, weight in zip(planes[1:], weights[1:], strict=True):
        grey += weight * (plane - planes[0])
    return grey


def display_range(colours: np.ndarray) -> tuple[float, float]:
    """Return the values to show as black and as white.

    Values that use less than a quarter of their dtype's range or leave it, such as 12-bit data in 16 bits,
    are stretched to fit.
    """
    white = full_scale(colours.dtype)
    if colours.dtype == np.uint8:
        return 0, white
    finite = colours[np.isfinite(colours)] if colours.dtype.kind == "f" else colours
    low, high = float(finite.min(initial=0)), float(finite.max()) if finite.size else 0
    return (low, high) if high > low and (low < 0 or not white / 4 <= high <= white) else (0, white)


def to_display(
    pixels: np.ndarray, gamma: float = 1.0, limits: tuple[float, float] | None = None
) -> np.ndarray:
    """Return 8-bit grey, RGB or either with alpha, for a screen.

    Colours run from black to white between `limits`, by default their `display_range`, and are raised to the
    power `gamma`.
    """
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] > 4 else pixels
    colours = np.s_[..., : 3 if pixels.shape[2] > 2 else 1]
    low, high = limits or display_range(pixels[colours])
    if pixels.dtype != np.uint8 or (low, high, gamma) != (0, 255, 1):
        values = pixels / np.float32(full_scale(pixels.dtype))
        values[colours] = ((pixels[colours] - np.float32(low)) / (high - low)).clip(0, 1) ** gamma
        pixels = np.rint(np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels
