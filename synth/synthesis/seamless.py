"""Make an image tile: bring its opposite edges together, and fill the band where they meet."""

from dataclasses import replace
from numbers import Integral
from typing import Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.images import Image
from synth.synthesis.exemplar import MIN_SIDE, Picture, as_image
from synth.synthesis.fill import fill_holes, shared_out
from synth.synthesis.settings import Options, Settings, check_number

DIRECTIONS = {"both": (True, True), "horizontal": (False, True), "vertical": (True, False)}
_WIDEST_BAND = 128


def usual_band(side: int) -> int:
    return min(side // 8, _WIDEST_BAND)


def join_edges(image: Image, bands: tuple[int, int], settings: Settings) -> None:
    """Resample in place this many rows at the top and the bottom, and columns at the left and the right."""
    height, width = image.pixels.shape[:2]
    rows, columns = np.s_[bands[0] : height - bands[0]], np.s_[bands[1] : width - bands[1]]
    # Left meets right and top meets bottom, each without the corners; then the four corners meet.
    joins = [((0, bands[1]), image.pixels[rows]), ((bands[0], 0), image.pixels[:, columns])]
    joins = [join for join in joins if any(join[0])] + [(bands, image.pixels)] * all(bands)
    spans = [
        tuple(
            np.s_[side // 2 - band : side // 2 + band] if band else np.s_[0:side]
            for band, side in zip(widths, part.shape, strict=False)
        )
        for widths, part in joins
    ]
    costs = [(down.stop - down.start) * (across.stop - across.start) for down, across in spans]
    for (widths, part), span, own in zip(joins, spans, shared_out(settings, costs), strict=True):
        shift = np.where(widths, np.array(part.shape[:2]) // 2, 0)
        rolled, free = np.roll(part, shift, (0, 1)), np.zeros(part.shape[:2], bool)
        free[span] = True
        fill_holes(replace(image, pixels=rolled), free, own)
        part[:] = np.roll(rolled, -shift, (0, 1))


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
        join_edges(result, (down, across), settings)
    return result.pixels
