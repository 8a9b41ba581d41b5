"""Make an image tile: the hole is the band in which its opposite edges meet."""

import logging
from dataclasses import replace
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from synth import parallel
from synth.errors import check_choice, check_number
from synth.guides.finding import find_lattice
from synth.guides.straightening import Fit
from synth.images import ImageLike
from synth.model.exemplar import MIN_SIDE, Exemplar
from synth.synthesis.fill.edges import edges_meet
from synth.synthesis.fill.filling import Filling
from synth.synthesis.fill.rows import closed_rows, miss, rows_meet, whole_periods
from synth.synthesis.fill.subject import Subject
from synth.synthesis.layouts import LatticeChoice
from synth.synthesis.maps import Maps, Normals
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings

DIRECTIONS = {"both": (True, True), "horizontal": (False, True), "vertical": (True, False)}
_WIDEST_BAND = 128
_LEAST_KEPT = 12
"""The bands leave at least this much between them, to learn from."""
_UNSEEN_STRAIN = 0.1

_log = logging.getLogger("synth")


def _widest(side: int) -> int:
    return (side - _LEAST_KEPT) // 2


def _border(shape: tuple[int, int], widths: np.ndarray) -> np.ndarray:
    return np.pad(np.zeros(shape - 2 * widths, bool), np.c_[widths, widths], constant_values=True)


def _meeting(texture: Exemplar, fit: Fit | None, shape: tuple[int, int]) -> np.ndarray:
    """Whether the top and the bottom of this much of a texture meet already, and its left and right."""
    assert texture.usable is not None
    pixels, usable = (one[: shape[0], : shape[1]] for one in (texture.image.pixels, texture.usable))
    return np.array(
        [edges_meet(pixels, usable, axis) and rows_meet(fit, axis, shape[axis]) for axis in (0, 1)]
    )


def _trimmed(fit: Fit, plane: np.ndarray, asked: np.ndarray) -> tuple[int, int]:
    height, width = (
        whole_periods(fit, plane, axis, max(MIN_SIDE, side // 2)) if asked[axis] else side
        for axis, side in enumerate(plane.shape)
    )
    return height, width


def _warn_of_strain(fit: Fit, shape: tuple[int, int], bands: np.ndarray, trimmed: tuple[int, int]) -> None:
    """Say what would do better, if the rows must bend or stretch visibly to meet."""
    misses = np.array([np.linalg.norm(miss(fit, axis, side) @ fit.basis) for axis, side in enumerate(shape)])
    strained = [
        axis
        for axis in np.flatnonzero(bands).tolist()
        if misses[axis] > _UNSEEN_STRAIN * 2 * bands[axis] and not rows_meet(fit, axis, shape[axis])
    ]
    if not strained:
        return
    remedies = [f"--trim, which cuts it to {trimmed[1]}x{trimmed[0]}"] * (trimmed != shape)
    wider = int(np.ceil(misses[strained].max() / (2 * _UNSEEN_STRAIN) * 1.25))
    remedies += [f"--band {wider}"] * (wider <= min(shape) // 3)
    advice = f"Better: {', or '.join(remedies)}." if remedies else "A larger image would do better."
    _log.warning(
        f"At {shape[1]}x{shape[0]} the pattern's rows miss each other by {misses[strained].max():.0f} "
        f"pixels, so they bend or stretch in the band. {advice}"
    )


@takes_options
def seamless(
    image: ImageLike | Maps,
    *,
    band: int | None = None,
    direction: str = "both",
    trim: bool = False,
    lattice: LatticeChoice = "auto",
    maps: bool = False,
    normals: Normals = None,
    **options: Unpack[Options],
) -> Any:
    """Make an image tile by resampling a band along its edges. Edges that meet already are left alone.

    Parameters
    ----------
    image : ndarray or Image
        At least 16x16.
    band : int, optional
        How many pixels change at each edge. By default an eighth of the side, and at most 128.
    direction : {"both", "horizontal", "vertical"}
        The way in which copies are to be laid. "horizontal" changes only the left and right edges.
    trim : bool
        First cut the right and the bottom off a regular pattern, down to whole periods.
    lattice, maps, normals
        As in `synth.inpaint`.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        Like `image`, and the same bit for bit inside the band.
    """
    settings = Settings.of(options)
    subject = Subject(image, maps, normals, lattice, MIN_SIDE)
    check_choice("direction", direction, DIRECTIONS)
    asked, shape = np.array(DIRECTIONS[direction]), subject.shape
    if band is not None:
        check_number("band", band, Integral, 1, _widest(np.array(shape)[asked].min()))
    with parallel.threads(settings.threads):
        texture, _ = subject.texture(np.ones(shape, bool))
        assert texture.usable is not None
        planes = subject.planes(texture) if subject.lattice else None
        fit = None if planes is None else find_lattice(planes, texture.usable)
        meet, trimmed = _meeting(texture, fit, shape), shape
        if not (asked & ~meet).any():
            _log.info("The image tiles already, and is left as it is.")
        if fit is not None and planes is not None:
            trimmed = _trimmed(fit, planes[0], asked & ~meet)
        if trim:
            shape, meet = trimmed, _meeting(texture, fit, trimmed)
        todo = asked & ~meet
        bands = todo * [min(band or min(side // 8, _WIDEST_BAND), _widest(side)) for side in shape]
        if fit is not None:
            _warn_of_strain(fit, shape, bands, trimmed)

        box, (down, across) = np.s_[: shape[0], : shape[1]], (asked | meet).tolist()
        work, known = replace(texture.image, pixels=texture.image.pixels[box]), texture.usable[box]
        free, rows = _border(shape, bands), fit is not None and closed_rows(fit, shape, (0, 0), bands)
        # The band's old windows may stay where they fit, but for those near the edge, which could span it.
        old = known & ~_border(shape, -(-bands // 4))
        Filling(work, known, (down, across), lattice=rows, balance=maps, outgoing=old).fill(free, settings)
        filled, new = Exemplar(work, known & ~free), free & subject.has_data()[box]
        return subject.result(filled, subject.image.pixels[box], new, down and across, settings.trace)
