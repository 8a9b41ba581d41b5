"""Histograms that no sampler is shown, by which a sample can be judged fairly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from synth.archive import Archive
from synth.errors import InputError
from synth.filters import Bank
from synth.filters.held_out import held_out_bank
from synth.model.channels import Channels
from synth.model.exemplar import Exemplar
from synth.spectral.comparison import Comparison
from synth.spectral.histograms import BINS, Histograms, blend, measure, recount
from synth.spectral.stack import Stack

_LEVELS = 3
_LEAST_SIDE = 32
"""The histograms of a smaller level are mostly chance."""
_ENOUGH_WINDOWS = 2**20


@dataclass(frozen=True, eq=False)
class HeldOut:
    """An exemplar's histograms under filters that no run uses.

    Attributes
    ----------
    histograms
        Measured on the exemplar's units (see `Channels`).
    halves
        Each row's L1 distance between the exemplar's two halves. ``None`` if that is not known.
    """

    histograms: Histograms
    halves: np.ndarray | None = None

    def compare(self, sample: Stack) -> Comparison | None:
        """Measure a sample, given in the exemplar's units. ``None`` if no filter fits in it."""
        sample = replace(sample, planes=sample.planes[: self.histograms.bank.channels])
        measured = recount(self.histograms, sample, _stride([sample]))
        if not (fits := measured.shares.any(1)).any():
            return None
        halves = None if self.halves is None else float(self.halves[fits].mean())
        return Comparison(self.histograms[fits], measured[fits], halves)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that `read_held_out` reads."""
        rows = self.histograms
        arrays = {
            "held_out_filters": rows.bank.stacks[0],
            "held_out_labels": np.array([rows.level, rows.filter], np.int64),
            "held_out_ranges": rows.edges[:, [0, -1]].T,
            "held_out_shares": rows.shares,
        }
        return arrays if self.halves is None else arrays | {"held_out_halves": self.halves}


def measure_held_out(
    images: Sequence[Exemplar], channels: Channels, mix: Sequence[float] | None = None
) -> HeldOut | None:
    """Measure exemplars, pooled or else mixed in the shares ``mix``.

    Returns ``None`` if they are flat, or too small for a filter.
    """
    if not channels.scale.any():
        return None
    exemplars = [Stack(channels.to_units(one.image.pixels)[: _count(channels)], one.usable) for one in images]
    side = (max if mix is None else min)(one.area for one in exemplars) ** 0.5
    levels, stride = int(np.clip(np.log2(side / _LEAST_SIDE) + 1, 1, _LEVELS)), _stride(exemplars)
    whole = measure(exemplars, held_out_bank(exemplars[0].channels), levels=levels, stride=stride)

    def shares_of(stacks: Sequence[Stack]) -> Histograms:
        if mix is None:
            return recount(whole, stacks, stride)
        each = np.array([recount(whole, one, stride).shares for one in stacks])
        fits_all = np.all(each.any(2, keepdims=True), 0)
        return replace(whole, shares=blend(each, whole.edges, np.array(mix)) * fits_all)

    whole = whole if mix is None else shares_of(exemplars)
    if not len(whole := whole[whole.shares.any(1)]):
        return None
    first, second = map(shares_of, zip(*map(_halves, exemplars), strict=True))
    both_fit = first.shares.any(1).all() and second.shares.any(1).all()
    return HeldOut(whole, first.distances(second) if both_fit else None)


def _count(channels: Channels) -> int:
    """How many of the units are the image's own channels. Any after them only help the sampler."""
    return int(channels.source.max()) + 1


def _stride(stacks: Sequence[Stack]) -> int:
    """Past a few million pixels, every third or fifth window gives the same histograms."""
    return int((sum(one.area for one in stacks) / _ENOUGH_WINDOWS) ** 0.5) | 1


def _halves(stack: Stack) -> list[Stack]:
    """The windows on either side of a cut across the longer side, with half of the usable pixels in each."""
    usable = np.ones(stack.shape, bool) if stack.usable is None else stack.usable
    weights = usable.astype(np.float32) if stack.weights is None else usable * stack.weights
    lines = weights.sum(int(stack.shape[0] > stack.shape[1]), keepdims=True)
    before = lines.cumsum().reshape(lines.shape) <= lines.sum() / 2
    return [replace(stack, weights=weights * side) for side in (before, ~before)]


def read_held_out(archive: Archive, channels: Channels) -> HeldOut | None:
    """Read a model's held-out histograms.

    Version 1 has those of ICA filters in their place, at one level and in twice as many bins. Runs used to
    finish on them and no longer do, so they serve as well.
    """
    prefix, splits = ("held_out", 1) if "held_out_filters" in archive else ("finishing", 2)
    if f"{prefix}_filters" not in archive:
        return None
    filters = archive.array(f"{prefix}_filters", np.float32, (None, _count(channels), None, None))
    try:
        bank = Bank((filters,), "held-out")
    except InputError as error:
        raise archive.damaged(f"'{prefix}_filters': {error}") from error
    level, number = np.divmod(np.arange(len(bank)), len(bank))
    if prefix == "held_out":
        level, number = archive.array("held_out_labels", np.int64, (2, None))
    low, high = archive.array(f"{prefix}_ranges", np.float32, (2, len(level)))
    shares = archive.array(f"{prefix}_shares", np.float64, (len(level), BINS * splits))
    halves = (
        archive.array("held_out_halves", np.float64, level.shape) if "held_out_halves" in archive else None
    )
    labelled = np.isin(level, range(_LEVELS)).all() and np.isin(number, range(len(bank))).all()
    sum_to_1 = (shares >= 0).all() and np.allclose(shares.sum(1), 1)
    bounded = max(np.abs(array).max(initial=0) for array in (filters, low, high)) < 1e9
    if not (len(level) and labelled and sum_to_1 and bounded and (low < high).all()):
        raise archive.damaged(f"the arrays '{prefix}_...' hold impossible values")
    edges, shares = np.linspace(low, high, BINS + 1, axis=1), shares.reshape(-1, BINS, splits).sum(2)
    return HeldOut(Histograms(bank, level, number, edges, shares), halves)
