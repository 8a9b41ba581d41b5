"""Learn an exemplar's lattice, and guide the exemplar by it."""

from dataclasses import replace

import numpy as np

from synth.guides.cells import bins_of, period_of, repeating_part, table_shape
from synth.guides.exact import exact_lattice
from synth.guides.finding import find_lattice, fullest_crop
from synth.guides.lattice import Lattice
from synth.guides.straightening import sampled_lines
from synth.guides.weights import weighted
from synth.guides.wobble import followed, measure_wobble
from synth.spectral.stack import Stack

_SAMPLED_LINES = 1024
_TAUGHT_SIDE, _TAUGHT_PERIODS = 1536, 7
"""Guides triple an exemplar's planes, so of a large one only so many pixels or cells each way are learned."""
_RIM, _ODD_LINE = 8, 2.5
"""Of this many lines at each edge, one that misses the mean cell by so many times the usual is left out."""
_PART_SIDE, _MOST_PARTS = 2, 48


def _without_odd_rim(stack: Stack) -> Stack:
    """Crops often end in a strip of shadow or of the next surface, which would be strewn over a sample."""
    assert stack.expected is not None
    misses, kept = np.square(stack.planes[0] - stack.expected[0]) * stack.counted, np.ones(stack.shape, bool)
    for axis in np.flatnonzero(np.greater(stack.shape, 8 * _RIM)):
        lines, view = misses.mean(1 - axis), kept.swapaxes(0, axis)
        limit = max(_ODD_LINE * np.median(lines), np.quantile(lines[_RIM:-_RIM], 0.97))
        for way in (1, -1):
            if len(odd := np.flatnonzero(lines[::way][:_RIM] > limit)):
                view[::way][: odd[-1] + 2] = False
    if kept.all():
        return stack
    stack.planes[: stack.channels, ~kept] = stack.expected[:, ~kept]
    return replace(stack, usable=kept & stack.counted)


def _along(stack: Stack, phases: np.ndarray) -> tuple[Lattice, Stack]:
    """The lattice that has these (periods, height, width) phases, and the stack with its guides."""
    waves = np.array([[np.diff(phase, axis=axis).mean() for axis in (0, 1)] for phase in phases], float)
    y, x = np.ix_(*(sampled_lines(0, side, side, _SAMPLED_LINES) for side in stack.shape))
    values, places = (one[:, y, x][:, stack.counted[y, x]] for one in (stack.planes, phases))
    basis = np.linalg.pinv(waves).T
    cell = repeating_part(values, places, table_shape(basis))
    lattice = Lattice(waves, cell, measure_wobble(phases, basis, stack.counted))
    return lattice, _without_odd_rim(stack.guided(*lattice.guides(phases)))


def learn_lattice(
    stack: Stack, phases: np.ndarray | None = None, alone: bool = True
) -> tuple[Lattice | None, list[Stack]]:
    """An exemplar's lattice, which is sought unless its ``phases`` are known, and what is left to learn from.

    That is the exemplar itself if it has no lattice, the exemplar with the lattice's guides if it has one,
    and nothing if it is found to repeat exactly.
    Unless it is ``alone``, another guide will lie over all of it.
    """
    if phases is None:
        if (fit := find_lattice(stack.planes, stack.usable)) is None:
            return None, [stack]
        if alone and (exact := exact_lattice(stack, fit)) is not None:
            return exact, []
        side = max(_TAUGHT_SIDE, round(_TAUGHT_PERIODS * period_of(fit.basis))) if alone else max(stack.shape)
        y, x = fullest_crop(stack.counted, side)
        phases = fit.phases(np.arange(stack.shape[0])[y], np.arange(stack.shape[1])[x])
        stack = Stack(stack.planes[:, y, x], None if stack.usable is None else stack.usable[y, x])
        phases = followed(phases, fit.basis, stack.planes[0], stack.counted)
        phases -= phases[:, stack.shape[0] // 2, stack.shape[1] // 2, None, None].copy()
    lattice, guided = _along(stack, phases)
    return lattice, [guided]


def evenly_weighted(stack: Stack, lattice: Lattice, scale: tuple[float, float]) -> Stack:
    """Weight one level so that every part of the cell counts alike, as it does in an output.

    A photograph of four panels has three joints. Told so, the sampler would rub out a quarter of each joint.
    """
    lengths = np.hypot(*lattice.basis.T) * np.mean(scale)
    parts = tuple(np.clip(lengths / _PART_SIDE, 1, _MOST_PARTS).astype(int).tolist())
    if max(parts) == 1:
        return stack
    bins = bins_of(lattice.phases_in(stack.planes[stack.channels :]), parts)
    return weighted([stack], [bins], np.ones(np.prod(parts)))[0]
