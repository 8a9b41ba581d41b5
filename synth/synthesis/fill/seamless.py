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


def _trimmed(fit: Fit, shape: tuple[int, int], asked: np.ndarray) -> tuple[int, int]:
    height, width = (
        whole_periods(fit, axis, side, max(MIN_SIDE, side // 2)) if asked[axis] else side
        for axis, side in enumerate(shape)
    )
    return height, width


def _warn_of_strain(fit: Fit, shape: tuple[int, int], bands: np.ndarray, trim: bool) -> None:
    """Say what would do better, if the rows must bend or stretch visibly to meet."""
    misses = np.array([np.linalg.norm(miss(fit, axis, side) @ fit.basis) for axis, side in enumerate(shape)])
    strained = [
        axis
        for axis in np.flatnonzero(bands).tolist()
        if misses[axis] > _UNSEEN_STRAIN * 2 * bands[axis] and not rows_meet(fit, axis, shape[axis])
    ]
    if not strained:
        return
    height, width = _trimmed(fit, shape, bands > 0)
    remedies = [f"--trim, which cuts it to {width}x{height}"] * (not trim and (height, width) != shape)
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
        fit = find_lattice(subject.planes(texture), texture.usable) if subject.lattice else None
        meet = np.array(
            [
                edges_meet(texture.image.pixels, texture.usable, axis) and rows_meet(fit, axis, side)
                for axis, side in enumerate(shape)
            ]
        )
        if not (todo := asked & ~meet).any():
            _log.info("The image tiles already, and is left as it is.")
        if trim and fit is not None:
            shape = _trimmed(fit, shape, todo)
        bands = todo * [min(band or min(side // 8, _WIDEST_BAND), _widest(side)) for side in shape]
        if fit is not None:
            _warn_of_strain(fit, shape, bands, trim)

        box = np.s_[: shape[0], : shape[1]]
        free = np.pad(np.zeros(shape - 2 * bands, bool), np.c_[bands, bands], constant_values=True)
        work, (down, across) = (
            replace(texture.image, pixels=texture.image.pixels[box]),
            (asked | meet).tolist(),
        )
        rows = False if fit is None else closed_rows(fit, shape, (0, 0), bands)
        Filling(work, texture.usable[box], (down, across), lattice=rows, balance=maps).fill(free, settings)
        filled, new = Exemplar(work, texture.usable[box] & ~free), free & subject.has_data()[box]
        return subject.result(filled, subject.image.pixels[box], new, down and across, settings.trace)
