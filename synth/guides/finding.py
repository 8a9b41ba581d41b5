"""Decide whether an image has a lattice, and of one period or two."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from synth.guides.cells import half_cells, table_shape
from synth.guides.periods import Proposal, propose
from synth.guides.straightening import Fit, straighten
from synth.spectral.pyramid import resize, scaled, shrink_mask, spread

_VIEW_SIDE, _SHARP_SIDE, _ZOOM = 224, 96, 3
_MOST_PLANES = 4
_LEAST_SIDE = 12
_LEAST_EXPLAINED, _ENOUGH_EXPLAINED = 0.003, 0.9
"""Shares of the image's variance. Less than the first is an artefact, of compression or of resampling."""
_CLOSER_GAIN = 4
"""A closer view must explain this many times as much, so that panels win over the small bricks in them."""

_LEAST_NEAR = 0.15
_WEAK, _CLEAR, _CERTAIN = 0.25, 0.55, 0.85
"""Shares of a view's variance that repeat. A weak lattice must also reach far; a certain one may be small."""
_LEAST_FAR = {1: 0.7, 2: 0.45}
"""By the number of periods: the far correlation of a weak lattice, over its share."""
_LEAST_DEVIATIONS = {1: 4.5, 2: 6.8}
"""By the number of periods: how many standard errors the share must stand above chance."""
_USUAL_KURTOSIS = 10
_SECOND_PERIOD = 0.1
"""A second period must explain this share of what the rows alone leave."""


class _View(NamedTuple):
    """A way to look for a lattice: at what scale, in how large a crop, and by what."""

    scale: float
    side: int
    by: str


def _views(shape: tuple[int, ...]) -> Iterator[_View]:
    """The whole image, then ever closer crops, then as a last resort the whole image's grain."""
    scale = whole = min(1, _VIEW_SIDE / np.sqrt(np.prod(shape)))
    yield _View(whole, 4 * _VIEW_SIDE, "colour")
    while scale < 1 / 2:
        scale = min(1, scale * _ZOOM)
        yield _View(scale, _VIEW_SIDE, "colour")
    yield _View(1, _SHARP_SIDE, "pixels")
    yield _View(whole, 4 * _VIEW_SIDE, "grain")


def _detail(planes: np.ndarray, usable: np.ndarray, by: str) -> np.ndarray:
    """What a view compares, without the lighting, and zero where not ``usable``."""
    if by == "grain":
        # The strips of a basket, or bricks of many colours, repeat only in the direction of their edges.
        down, across = np.gradient(planes[0])
        grain = [abs(across) - abs(down), (abs(across + down) - abs(across - down)) / 2**0.5]
        detail = ndimage.gaussian_filter(np.array(grain), (0, 2, 2))
    else:
        lighting = ndimage.uniform_filter(ndimage.uniform_filter(planes, (1, 25, 25)), (1, 25, 25))
        detail = (planes if by == "pixels" else ndimage.gaussian_filter(planes, (0, 0.7, 0.7))) - lighting
    return (detail - detail.mean((1, 2), keepdims=True, where=usable)) * usable


def _in_rows(first: np.ndarray, second: np.ndarray) -> float:
    """The most of two tables' covariance that lies in rows alone: in one wave and its harmonics."""
    ours, theirs = (fft.fft2(table, norm="forward") for table in (first, second))
    power = (ours * theirs.conj()).real.sum(0).ravel()
    down, across = (
        grid.ravel()
        for grid in np.meshgrid(*(np.rint(fft.fftfreq(n) * n) for n in ours.shape[1:]), indexing="ij")
    )
    strongest = 1 + np.argsort(-power[1:])[:8]
    return max(power[down * across[wave] == across * down[wave]].sum() for wave in strongest)


def _repeating_variance(proposal: Proposal, fit: Fit, detail: np.ndarray, usable: np.ndarray) -> float:
    """The variance that one half of the cells predicts in the other, or 0 if chance could explain it."""
    values, phases = fit.sample(detail, usable, 2 * _VIEW_SIDE)
    halves, variance = half_cells(values, phases, table_shape(fit.basis)), np.square(values).mean(1).sum()
    share, periods = np.mean((halves[0] * halves[1]).sum(0)) / variance, len(phases)
    if periods == 2:
        rows = _in_rows(*halves) / variance
        if share - rows < _SECOND_PERIOD * max(1 - rows, 0.1):
            return 0
    is_certain = share >= _CERTAIN and proposal.near >= _CLEAR
    is_ordered = share >= _CLEAR or (share >= _WEAK and proposal.far >= _LEAST_FAR[periods] * share)
    # A sparse image is a few specks, and any two of those lie on some lattice.
    sparseness = max(np.square(np.square(values).sum(0)).mean() / variance**2 / _USUAL_KURTOSIS, 1)
    deviations = np.arctanh(np.clip(share, 0, _CERTAIN)) * np.sqrt(proposal.freedom / sparseness)
    return share * variance if is_certain or (is_ordered and deviations >= _LEAST_DEVIATIONS[periods]) else 0


def fullest_crop(usable: np.ndarray, side: int) -> tuple[slice, ...]:
    """The box of at most ``side`` pixels each way that holds the most usable ones, nearest the middle."""
    box = []
    for sums in (usable.sum(1), usable.sum(0)):
        totals = np.convolve(sums, np.ones(min(side, len(sums)), int), "valid")
        start = int(np.argmax(totals - np.abs(np.linspace(-1, 1, len(totals)))))
        box.append(slice(start, start + side))
    return tuple(box)


def _look(
    view: _View, planes: np.ndarray, usable: np.ndarray | None, least: float
) -> tuple[Fit | None, float]:
    """The lattice that a view shows, and the variance that it explains, if that is more than ``least``."""
    shape = planes.shape[1:]
    size = scaled(shape, view.scale)
    shown = np.ones(size, bool) if usable is None else shrink_mask(usable, size)
    box = fullest_crop(shown, view.side)
    if min(size) < _LEAST_SIDE or shown[box].sum() < _LEAST_SIDE**2:
        return None, 0
    planes = resize(planes, size)
    detail = _detail(planes[:, *box], shown[box], view.by)
    variance = np.square(detail).sum() / shown[box].sum()
    if variance <= least:
        return None, 0
    for proposal in propose(detail, shown[box]):
        if proposal.near < _LEAST_NEAR or proposal.near * variance < least:
            continue
        if detail.shape[1:] != size:
            detail = _detail(planes, shown, view.by)
        fit = straighten(proposal.basis, detail, shown)
        if (explained := _repeating_variance(proposal, fit, detail, shown)) > least:
            return fit.resized(shape), explained
    return None, 0


def find_lattice(planes: np.ndarray, usable: np.ndarray | None = None) -> Fit | None:
    """The lattice in the ``usable`` pixels of float32 (channels, height, width) planes, if they have one."""
    if not len(planes) or (usable is not None and not usable.any()):
        return None
    planes = planes[:_MOST_PLANES] if usable is None else spread(planes[:_MOST_PLANES], usable)
    variance = planes[:, :: planes.shape[1] // 256 | 1].var((1, 2)).sum()
    best, least = None, _LEAST_EXPLAINED * variance
    for view in _views(planes.shape[1:]):
        if least > _ENOUGH_EXPLAINED * variance or (best and view.by == "grain"):
            break
        fit, explained = _look(view, planes, usable, least)
        if fit is not None:
            best, least = fit, _CLOSER_GAIN * explained
    return best
