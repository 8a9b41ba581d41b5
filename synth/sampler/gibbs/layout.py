"""Arrange filters, bins and the grid for the exact kernel."""

import functools
from typing import NamedTuple

import numpy as np

from synth.model.grid import Grid
from synth.sampler.gibbs.kernel import WORD_STEP, Layout
from synth.spectral.simd import LANES, aligned_zeros
from synth.spectral.target import Target


class Rule(NamedTuple):
    """How a pixel is redrawn.

    Attributes
    ----------
    temperature
        In counts. A value's probability goes as ``exp(-energy / temperature)``, where the energy is the
        sum over filters of the distance between counts and target counts. At 0 the best value is taken,
        and a pixel stays unless another is strictly better.
    distance
        ``"l1"`` or ``"l2"``, the norm of each filter's difference.
    cumulative
        Compare cumulative histograms, so that a move towards the right bin counts before it arrives.
    candidates
        Values weighed at each visit, the present one included. A grid with no more is weighed whole.
    reach
        The most that neighbouring candidates lie apart, in the bins that they move a typical response;
        but always one step of the grid at least.
    directions
        (directions, channels) of -1, 0 and 1: the ways in which a pixel is moved, one after another.
        By default each channel alone.
    longest
        For all directions or for each, a limit in steps on what ``reach`` allows.
    """

    temperature: float = 0.0
    distance: str = "l1"
    cumulative: bool = False
    candidates: int = 3
    reach: float = 0.25
    directions: np.ndarray | None = None
    longest: np.ndarray | float = np.inf


def bin_scales(target: Target) -> np.ndarray:
    """Bins per unit of each filter's response."""
    return (target.bins / (target.high - target.low)).astype(np.float32)


def _split_bins(bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The word that holds each bin, and the bits of each word that hold one."""
    words = np.arange(-1, bins - 1).clip(0, max(0, bins - 3)) // WORD_STEP
    return words, np.bincount(words, 2.0 ** (np.arange(bins) - words * WORD_STEP)).astype(np.int64)


@functools.cache
def _rings(radius: int) -> np.ndarray:
    """(2, taps) offsets from the centre outwards, so that smaller squares and discs come first."""
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    return np.ascontiguousarray(offsets[:, np.lexsort((np.square(offsets).sum(0), np.abs(offsets).max(0)))])


def _fold(weights: np.ndarray, offsets: np.ndarray, torus: tuple[int, ...]) -> np.ndarray:
    """Sum the taps that are one window on a small torus into the innermost of them."""
    windows = offsets[0] % torus[0] * torus[1] + offsets[1] % torus[1]
    _, firsts, which = np.unique(windows, return_index=True, return_inverse=True)
    folded = np.zeros_like(weights)
    np.add.at(folded.T, firsts[which], weights.T)
    return folded


def arrange(target: Target, grid: Grid, rule: Rule, torus: tuple[int, ...] | None) -> Layout:
    """Lay out a sweep; ``torus`` is the height and width of an image that wraps."""
    filters, channels = len(target.low), len(grid.step)
    groups, radius = -(-filters // LANES), max(stack.shape[-1] for stack in target.stacks) // 2
    squares = np.zeros((groups * LANES, channels, 2 * radius + 1, 2 * radius + 1), np.float32)
    for stack, rows in target.spans():
        size = stack.shape[-1]
        inner = slice(radius - size // 2, radius - size // 2 + size)
        squares[rows, :, inner, inner] = stack
    squares[:filters] *= bin_scales(target)[:, None, None, None]

    # A pixel is at minus the offset within the window that is centred at that offset from it.
    offsets = _rings(radius)
    by_tap = squares[:, :, radius - offsets[0], radius - offsets[1]]
    if torus is not None and min(torus) <= 2 * radius:
        by_tap = _fold(by_tap, offsets, torus)

    taps = 1 + (by_tap.any(1) * np.arange(offsets.shape[1])).max(1)

    tops = grid.tops
    directions = np.array(np.eye(channels) if rule.directions is None else rule.directions, np.int64)
    moved = np.einsum("dc,fct->dft", (directions * grid.step).astype(np.float32), by_tap)
    weights = aligned_zeros((len(directions), groups, offsets.shape[1], LANES))
    weights[:] = moved.reshape(len(directions), groups, LANES, offsets.shape[1]).swapaxes(2, 3)
    typical = np.sqrt(np.square(moved, dtype=float).sum(2)[:, :filters] / taps[:filters]).mean(1)
    strides = (
        np.minimum(rule.reach / np.maximum(typical, 1e-30), rule.longest)
        .round()
        .clip(1, max(1, tops.max() // 2))
    )

    words, masks = _split_bins(target.bins)
    return Layout(
        weights=weights,
        taps=(taps + (1 - taps) % 8).reshape(groups, LANES).max(1),
        tap_rows=offsets[0] + radius,
        tap_columns=offsets[1] + radius,
        words=words,
        masks=masks,
        directions=directions,
        strides=strides.astype(np.int64),
        low=np.array(grid.low, float),
        step=np.array(grid.step, float),
        tops=tops,
        bins=target.bins,
        mark=-1 if rule.cumulative else 1,
        squared=rule.distance == "l2",
        candidates=int(rule.candidates),
        temperature=float(rule.temperature),
    )
