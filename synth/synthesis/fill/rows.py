"""A lattice as the guide of a fill, and how its rows are brought to meet across an image's edges."""

from itertools import product
from typing import NamedTuple

import numpy as np

from synth.guides.cells import look_up, repeating_part, table_shape
from synth.guides.straightening import Fit
from synth.spectral.stack import Stack

_CELL_WEIGHT, _PHASE_WEIGHT = 1.5, 0.5
_MOST_SAMPLES = 2**17
_MEETS = 0.08
"""Rows that miss by less than this share of their spacing do meet."""


class Rows(NamedTuple):
    """A lattice's periods, as in `Fit.basis`, and its (periods, height, width) phases over an image."""

    basis: np.ndarray
    phases: np.ndarray


def along_rows(source: Stack, target: Stack, in_source: Rows, in_target: Rows) -> list[Stack]:
    """Both with guides: the phases say where a window may go, and the mean cell places it exactly."""
    places = np.flatnonzero(source.counted)
    places = np.random.default_rng(0).choice(places, min(len(places), _MOST_SAMPLES), replace=False)
    values, phases = (one.reshape(len(one), -1)[:, places] for one in (source.planes[:1], in_source.phases))
    cell = repeating_part(values, phases, table_shape(in_source.basis)).astype(np.float32)
    guided = []
    for stack, rows in ((source, in_source), (target, in_target)):
        angles = (2 * np.pi * (rows.phases - np.floor(rows.phases))).astype(np.float32)
        waves = _PHASE_WEIGHT * np.concatenate([np.cos(angles), np.sin(angles)])
        planes = np.concatenate([stack.planes, _CELL_WEIGHT * look_up(cell, rows.phases), waves])
        guided.append(Stack(planes, stack.usable, guides=1 + len(waves)))
    return guided


def _gains(fit: Fit, axis: int, starts: np.ndarray, side: int, others: np.ndarray) -> np.ndarray:
    """(periods, starts, others): the cycles that each phase gains over ``side`` pixels along an axis."""
    if axis:
        return (fit.phases(others, starts + side) - fit.phases(others, starts)).swapaxes(1, 2)
    return fit.phases(starts + side, others) - fit.phases(starts, others)


def _whole_cycles(fit: Fit, cycles: np.ndarray) -> np.ndarray:
    """The whole numbers that are the fewest pixels away from some (periods,) cycles."""
    near = np.rint(cycles) + np.array(list(product((0, -1, 1), repeat=len(cycles))))
    return near[np.linalg.norm((near - cycles) @ fit.basis, axis=1).argmin()]


def miss(fit: Fit, axis: int, side: int) -> np.ndarray:
    """The (periods,) cycles by which rows miss each other if the image wraps after ``side`` pixels."""
    cycles = _gains(fit, axis, np.zeros(1), side, np.linspace(0, fit.shape[1 - axis] - 1, 9)).mean((1, 2))
    return cycles - _whole_cycles(fit, cycles)


def rows_meet(fit: Fit | None, axis: int, side: int) -> bool:
    return fit is None or bool(np.abs(miss(fit, axis, side)).max() < _MEETS)


def whole_periods(fit: Fit, plane: np.ndarray, axis: int, least: int) -> int:
    """The side, no shorter than ``least``, to which a plane is best cut for its rows to meet."""
    lines = plane.swapaxes(0, axis)
    sides = np.arange(len(lines), min(max(least, len(lines) - 512), len(lines)) - 1, -1)
    misses = np.array([np.linalg.norm(miss(fit, axis, one) @ fit.basis) for one in sides.tolist()])
    # Losing a tenth of the image is as bad as missing by two pixels.
    side = int(sides[np.argmin(misses + 20 * (1 - sides / len(lines)))])
    # The fit may be a pixel out. What is cut off should look like what takes its place.
    if (overlap := min(len(lines) - side - 1, 16)) < 2:
        return side
    near = range(max(side - 1, least), side + 2)
    return min(near, key=lambda one: np.square(lines[one : one + overlap] - lines[:overlap]).sum())


def closed_rows(fit: Fit, shape: tuple[int, int], corner: tuple[int, int], bands: tuple[int, int]) -> Rows:
    """The lattice over an image in which its own lies at ``corner``, bent to meet across the edges.

    Only so many pixels at each edge bend as ``bands`` says for the rows and for the columns.
    """
    lines = [np.arange(side + 1.0) - start for side, start in zip(shape, corner, strict=True)]
    phases = fit.phases(*lines).astype(np.float32)
    for axis in np.flatnonzero(bands):
        view, places = phases.swapaxes(1, 1 + axis), np.arange(shape[axis] + 1, dtype=np.float32)
        gains = view[:, -1] - view[:, 0]
        excess = gains - _whole_cycles(fit, gains.mean(1))[:, None]
        ramp = (places - places.clip(bands[axis], shape[axis] - bands[axis])) / (2 * bands[axis])
        view -= excess[:, None].astype(np.float32) * ramp[:, None]
    return Rows(fit.basis, phases[:, :-1, :-1])
