"""Make an exemplar's features larger or smaller before anything is learned from it."""

from dataclasses import replace

import numpy as np

from synth.errors import InputError, check_number
from synth.images import check_size
from synth.model.exemplar import MIN_SIDE, Exemplar
from synth.model.palette import find_palette
from synth.spectral.pyramid import resize, scaled, shrink_mask, spread

SCALES = 1 / 256, 16


def rescaled(exemplar: Exemplar, scale: float) -> Exemplar:
    """The exemplar with sides ``scale`` times as long. It gains no value outside its range or palette."""
    check_number("scale", scale, float, *SCALES)
    pixels, usable = np.atleast_3d(exemplar.image.pixels), exemplar.usable
    (height, width), shape = pixels.shape[:2], scaled(pixels.shape[:2], float(scale))
    if shape == (height, width):
        return exemplar
    if min(shape) < MIN_SIDE:
        least = np.ceil(1000 * MIN_SIDE / min(height, width)) / 1000
        raise InputError(
            f"a scale of {scale:g} leaves too few pixels of the exemplar; use at least {least:g}"
        )
    check_size(*shape, pixels.shape[2])
    if find_palette([exemplar]) is None:
        pixels = np.dstack([_resampled(plane, usable, shape) for plane in np.moveaxis(pixels, 2, 0)])
        usable = None if usable is None else shrink_mask(usable, shape)
    else:
        sides = zip((height, width), shape, strict=True)
        nearest = np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sides))
        pixels, usable = pixels[nearest], None if usable is None else usable[nearest]
    image = replace(exemplar.image, pixels=pixels[..., 0] if exemplar.image.pixels.ndim == 2 else pixels)
    return Exemplar(image, usable, (round(exemplar.corner[0] * scale), round(exemplar.corner[1] * scale)))


def _resampled(plane: np.ndarray, usable: np.ndarray | None, shape: tuple[int, int]) -> np.ndarray:
    seen = plane if usable is None else plane[usable]
    low, high = float(seen.min()), float(seen.max())
    # Heights far from zero would lose their detail in float32.
    above = (plane - np.result_type(plane, np.float32).type(low)).astype(np.float32, copy=False)[None]
    above = resize(above if usable is None else spread(above, usable), shape)[0]
    values = (above.astype(float) + low).clip(low, high)
    return (values if plane.dtype.kind == "f" else np.rint(values)).astype(plane.dtype)
