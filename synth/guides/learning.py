"""Learn an exemplar's lattice, and guide the exemplar by it."""

import numpy as np

from synth.guides.cells import bins_of, repeating_part, table_shape
from synth.guides.finding import find_lattice
from synth.guides.lattice import Lattice
from synth.guides.straightening import Fit, sampled_lines
from synth.guides.weights import weighted
from synth.spectral.stack import Stack

_SAMPLED_LINES = 1024
_CLUSTERS = {1: (12,), 2: (5, 5)}
"""By the number of periods: the parts of a cell that each count as much as they cover."""
_LARGEST_MOTIF = 128
_PROBES, _ODD_SHARE = 2048, 0.01
"""In an exact pattern, this share of the pixels that are not background may be out of step."""


def _exact_period(stack: Stack, axis: int, waves: np.ndarray) -> int | None:
    """The least whole number of pixels along an axis after which nearly every pixel recurs."""
    planes = np.moveaxis(stack.planes, 1 + axis, 1)
    usable = np.ones(planes.shape[1:], bool) if stack.usable is None else np.moveaxis(stack.usable, axis, 0)
    tolerance = np.ptp(planes[0]) / 1000
    foreground = np.mean(np.abs(planes[0] - np.median(planes[0, ::3])) > tolerance)

    def recurs(here: tuple, there: tuple, slack: float) -> bool:
        both = usable[here] & usable[there]
        odd = (np.abs(planes[:, *here] - planes[:, *there]).max(0) > tolerance) & both
        return both.any() and odd.sum() <= _ODD_SHARE * foreground * both.sum() + slack

    rng = np.random.default_rng(0)
    for period in range(1, len(usable) // 2 + 1):
        cycles = period * waves[:, axis]
        if np.abs(cycles - np.rint(cycles)).max() < 0.2:
            y, x = rng.integers((len(usable) - period, usable.shape[1]), size=(_PROBES, 2)).T
            if recurs((y, x), (y + period, x), 4) and recurs((np.s_[:-period],), (np.s_[period:],), 4):
                return period
    return None


def tiled(cell: np.ndarray) -> Lattice:
    """The lattice that repeats (channels, height, width) planes as they are."""
    axes = [axis for axis in (0, 1) if cell.shape[1 + axis] > 1] or [0]
    sides = np.array(cell.shape[1:])
    return Lattice(np.diag(1 / sides)[axes], cell.reshape(len(cell), *sides[axes]))


def _exact_lattice(stack: Stack, fit: Fit) -> Lattice | None:
    """The lattice of a pattern that repeats pixel for pixel, but for a few blemishes."""
    if (down := _exact_period(stack, 0, fit.waves)) is None:
        return None
    if (across := _exact_period(stack, 1, fit.waves)) is None:
        return None
    # A photograph of many bricks that was repeated to fill a picture should still give new bricks.
    cell_area = abs(np.linalg.det(fit.basis)) if len(fit.basis) == 2 else np.inf
    if max(down, across) > _LARGEST_MOTIF and down * across > 8 * cell_area:
        return None
    planes = stack.planes if stack.usable is None else np.where(stack.usable, stack.planes, np.nan)
    margins = (0, 0), (0, -stack.shape[0] % down), (0, -stack.shape[1] % across)
    planes = np.pad(planes, margins, constant_values=np.nan)
    cells = planes.reshape(len(planes), -1, down, planes.shape[2] // across, across)
    # Sorting puts NaN last. The mean of two middle values may be no colour of the pattern.
    cells = np.sort(cells.transpose(0, 2, 4, 1, 3).reshape(len(planes), down, across, -1))
    known = np.count_nonzero(~np.isnan(cells), axis=-1, keepdims=True)
    return tiled(np.take_along_axis(cells, known // 2, -1)[..., 0]) if known.all() else None


def _along(stack: Stack, phases: np.ndarray) -> tuple[Lattice, Stack]:
    """The lattice that has these (periods, height, width) phases, and the stack with its guides."""
    waves = np.array([[np.diff(phase, axis=axis).mean() for axis in (0, 1)] for phase in phases], float)
    y, x = np.ix_(*(sampled_lines(0, side, side, _SAMPLED_LINES) for side in stack.shape))
    usable = np.ones(stack.shape, bool)[y, x] if stack.usable is None else stack.usable[y, x]
    shape = table_shape(np.linalg.pinv(waves).T)
    values, places = (one[:, y, x][:, usable] for one in (stack.planes, phases))
    lattice = Lattice(waves, repeating_part(values, places, shape))
    guided = stack.guided(*lattice.guides(phases))
    # An output shows every phase equally often, and a photograph of a few cells does not.
    parts = _CLUSTERS[len(phases)]
    return lattice, weighted([guided], [bins_of(phases, parts)], np.ones(np.prod(parts)))[0]


def learn_lattice(
    stack: Stack, phases: np.ndarray | None = None, may_be_exact: bool = True
) -> tuple[Lattice | None, list[Stack]]:
    """An exemplar's lattice, which is sought unless its ``phases`` are known, and what is left to learn from.

    That is the exemplar itself if it has no lattice, the exemplar with the lattice's guides if it has one,
    and nothing if it is found to repeat exactly.
    """
    if phases is None:
        if (fit := find_lattice(stack.planes, stack.usable)) is None:
            return None, [stack]
        if may_be_exact and (exact := _exact_lattice(stack, fit)) is not None:
            return exact, []
        phases = fit.phases(*map(np.arange, stack.shape))
    lattice, guided = _along(stack, phases)
    return lattice, [guided]
