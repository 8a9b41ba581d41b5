"""Make an image tile: bring its opposite edges together, and fill the band where they meet."""

from dataclasses import replace
from numbers import Integral
from typing import Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.images import Image
from synth.model.exemplar import MIN_SIDE, Picture, as_image
from synth.synthesis.fill.filling import fill_holes, shared_out
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings

DIRECTIONS = {"both": (True, True), "horizontal": (False, True), "vertical": (True, False)}
_WIDEST_BAND = 128


def usual_band(side: int) -> int:
    return min(side // 8, _WIDEST_BAND)


def _join(part: Image, bands: tuple[int, int], settings: Settings) -> None:
    """Roll the edges that have a band to the middle, fill there, and roll them back."""
    shift, meeting = [], []
    for band, side in zip(bands, part.pixels.shape, strict=False):
        shift.append(side // 2 if band else 0)
        meeting.append(slice(side // 2 - band, side // 2 + band) if band else slice(None))
    rolled, free = np.roll(part.pixels, shift, (0, 1)), np.zeros(part.pixels.shape[:2], bool)
    free[*meeting] = True
    fill_holes(replace(part, pixels=rolled), free, settings)
    part.pixels[:] = np.roll(rolled, np.negative(shift), (0, 1))


def join_edges(image: Image, rows: int, columns: int, settings: Settings) -> None:
    """Resample in place this many rows at the top and the bottom, and columns at the left and the right."""
    height, width = image.pixels.shape[:2]
    # Left meets right and top meets bottom, each without the corners; then the four corners meet.
    joins = [
        (image.pixels[rows : height - rows], (0, columns), columns * (height - 2 * rows)),
        (image.pixels[:, columns : width - columns], (rows, 0), rows * (width - 2 * columns)),
        (image.pixels, (rows, columns), 2 * rows * columns),
    ]
    joins = [join for join in joins if join[2]]
    for (pixels, bands, _), own in zip(joins, shared_out(settings, [join[2] for join in joins]), strict=True):
        _join(replace(image, pixels=pixels), bands, own)


@takes_options
def seamless(
    image: Picture, *, band: int | None = None, direction: str = "both", **options: Unpack[Options]
) -> np.ndarray:
    """Make an image tile by resampling a band along its edges.

    Parameters
    ----------
    image : ndarray or Image
        At least 16x16.
    band : int, optional
        How many pixels change at each edge. By default an eighth of the side, and at most 128.
    direction : {"both", "horizontal", "vertical"}
        The way in which copies are to be laid. "horizontal" changes only the left and right edges.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        Like `image`, and the same bit for bit inside the band.
    """
    settings = Settings.of(options)
    given = as_image(image, min_side=MIN_SIDE)
    if direction not in DIRECTIONS:
        raise InputError(f"direction must be one of {', '.join(DIRECTIONS)}, not {direction!r}")
    sides = np.array(given.pixels.shape[:2]) * DIRECTIONS[direction]
    if band is not None:
        check_number("band", band, Integral, 1, (sides[sides > 0].min() - MIN_SIDE // 2) // 2)
    down, across = (int(side and (band or usual_band(side))) for side in sides)
    result = replace(given, pixels=given.pixels.copy())
    with parallel.threads(settings.threads):
        join_edges(result, down, across, settings)
    return result.pixels
