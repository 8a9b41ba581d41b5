"""From exemplars to a model. No run's seed enters here, so a saved model gives the same samples."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from synth.errors import InputError
from synth.filters import Bank, classic_bank, ica_filters, sample_windows
from synth.filters.ica import unconverged_allowed
from synth.model.channels import Channels, fit_channels
from synth.model.exemplar import Exemplar
from synth.model.level import Level
from synth.model.level_analysis import LEAST_WINDOWS, Scale, analyze_level
from synth.model.model import Model
from synth.model.recipes import Recipe, for_period
from synth.parallel import thread_map
from synth.spectral.histograms import blend, frequencies, whole_windows
from synth.spectral.noise import Noise, measure_noise
from synth.spectral.period import find_period
from synth.spectral.pyramid import resize, scaled, shrink_mask, spread
from synth.spectral.target import BINS, Target, count, measure, value_grid

FINISHING_FILTERS, FINISHING_SIZE = 24, 5
_FINISHING_WINDOWS = 3000
_MAX_OCTAVES = 6


def _scales(
    shape: tuple[int, ...], side: float, recipe: Recipe, levels: int | None
) -> list[tuple[float, float]]:
    """The levels' scales, coarsest first, each of which gives the exemplar a whole number of pixels."""
    coarsest = min(recipe.coarsest, max(12, side / 4))
    octaves = float(np.clip(np.log2(side / coarsest), 0, _MAX_OCTAVES))
    if levels is None:
        levels = 1 + round(octaves * recipe.levels_per_octave)
    else:
        octaves = min(octaves, levels - 1)
    shapes = {scaled(shape[:2], 2.0**-octave) for octave in np.linspace(0, octaves, levels)}
    return [(height / shape[0], width / shape[1]) for height, width in sorted(shapes)]


def _shrink(full: Scale, scale: tuple[float, float]) -> Scale:
    height, width = scaled(full.planes.shape, scale)
    usable = None if full.usable is None else shrink_mask(full.usable, (height, width))
    return full._replace(planes=resize(full.planes, (height, width), full.wraps), usable=usable)


def _detail(fine: Sequence[Scale], coarse: Sequence[Scale] | None) -> Noise:
    """The noise of what a level adds to the one before, in the exemplar that counts most."""
    chosen = int(np.argmax([one.planes.size if one.weight is None else one.weight for one in fine]))
    planes, usable, _, wraps = fine[chosen]
    if coarse is not None:
        planes = planes - resize(coarse[chosen].planes, planes.shape[1:], wraps)
    return measure_noise(planes, usable)


def in_whole_periods(units: Scale) -> tuple[Scale, tuple[int, int] | None]:
    """An exactly repeating exemplar as a torus of whole periods, and its period; any other as it is.

    Whole windows would show some phases of a pattern more often than others, and only a sample with
    dislocations could match that.
    """
    if units.usable is not None or (period := find_period(units.planes)) is None:
        return units, None
    repeats = [max(-(-32 // side), 4 if side <= 128 else 2) for side in period]
    return Scale(np.tile(units.planes[:, : period[0], : period[1]], repeats), None, wraps=True), period


def _bank_on_planes(filters: str | Bank, channels: Channels, has_alpha: bool) -> str | Bank:
    if filters == "classic":
        filters = classic_bank(1)
    if not isinstance(filters, Bank):
        return filters
    if filters.channels == 1:
        # Along the colour axes alone, grey filters would leave the channels independent of each other.
        planes = len(channels.axes)
        mixtures = np.random.default_rng(0).standard_normal((3 * (planes - 1), planes))
        directions = np.vstack([np.eye(planes), mixtures])[:, :, None, None]
        stacks = [
            (stack[:, None] * directions).reshape(-1, planes, *stack.shape[2:]) for stack in filters.stacks
        ]
        return Bank(tuple(stacks), filters.kind)
    stacks = []
    for stack in filters.for_channels(len(channels.source) - has_alpha).stacks:
        stack = channels.on_planes(np.pad(stack, ((0, 0), (0, int(has_alpha)), (0, 0), (0, 0))))
        stacks.append(stack[stack.any(axis=(1, 2, 3))] / np.abs(stack).max())
    return Bank(tuple(stacks), filters.kind)


def finishing_target(scales: Sequence[Scale]) -> Target:
    """ICA filters and their histograms, for exemplars given in units."""
    rng, size = np.random.default_rng(0), FINISHING_SIZE
    planes, masks = [one.planes for one in scales], [one.usable for one in scales]
    windows = sample_windows(planes, size, _FINISHING_WINDOWS, masks=masks, rng=rng)
    deviations = np.maximum(windows.std((0, 2, 3), keepdims=True), 1)
    stack = ica_filters(
        (windows - windows.mean((0, 2, 3), keepdims=True)) / deviations,
        FINISHING_FILTERS,
        zero_mean=False,
        iterations=12,
        rng=rng,
    )
    stack /= deviations
    targets = [measure(one.planes, [stack], BINS, one.usable, one.wraps) for one in scales]
    targets = [target for target in targets if target.stacks] or targets
    if len(scales) == 1 or not targets[0].stacks:
        return targets[0]
    low, high = np.min([t.low for t in targets], 0), np.max([t.high for t in targets], 0)
    target = targets[0]._replace(low=low, high=high)
    counts = np.array([count(one.planes, target, one.usable) for one in scales])
    if scales[0].weight is None:
        return target._replace(frequencies=frequencies(counts.sum(0)))
    weights = np.array([one.weight for one in scales])
    return target._replace(
        frequencies=blend(frequencies(counts), np.linspace(low, high, BINS + 1, axis=1), weights)
    )


def can_teach(usable: np.ndarray) -> bool:
    """Whether a mask holds enough whole windows to learn from."""
    return bool(np.count_nonzero(whole_windows(usable, FINISHING_SIZE)) >= LEAST_WINDOWS)


def _check_alike(exemplars: Sequence[Exemplar]) -> None:
    first = exemplars[0].image
    for exemplar in exemplars:
        image, usable = exemplar.image, exemplar.usable
        if (image.pixels.dtype, image.channels) != (first.pixels.dtype, first.channels):
            raise InputError(
                f"exemplars of {first.channels} {first.pixels.dtype} channels and of "
                f"{image.channels} {image.pixels.dtype} channels cannot be combined"
            )
        usable = np.ones(image.pixels.shape[:2], bool)[:64, :64] if usable is None else usable
        if not can_teach(usable):
            raise InputError(
                "too little of the exemplar is opaque and in its mask; it needs a solid 8x8 patch"
            )


def build_model(
    exemplars: Sequence[Exemplar],
    recipe: Recipe,
    filters: str | Bank = "kmeans",
    levels: int | None = None,
    *,
    weights: Sequence[float] | None = None,
    fixed: np.ndarray | None = None,
    balance: bool = False,
) -> Model:
    """Learn filters and measure their histograms at every level.

    Parameters
    ----------
    exemplars
        Images of one dtype and number of channels. Their windows are pooled, unless ``weights`` are given.
    recipe, filters, levels
        The quality's settings, a kind of filter or a bank, and the number of levels if not the usual.
    weights
        Shares that sum to 1, by which to interpolate the quantiles of the exemplars' histograms.
    fixed
        For an object, its fixed pixels.
    balance
        Let every channel count alike, whatever its range.
    """
    _check_alike(exemplars)
    first = exemplars[0].image
    channels = fit_channels([exemplar.values for exemplar in exemplars], first.pixels.ndim, balance)
    units = [
        Scale(
            channels.to_units(exemplar.image.pixels),
            exemplar.usable,
            None if weights is None else weights[index],
        )
        for index, exemplar in enumerate(exemplars)
    ]
    values = [
        one.planes.reshape(len(one.planes), -1) if one.usable is None else one.planes[:, one.usable]
        for one in units
    ]
    grid = value_grid(np.concatenate(values, axis=1)[:, None])
    del values
    period = None
    if len(units) == 1 and fixed is None:
        units[0], period = in_whole_periods(units[0])
        recipe = for_period(recipe, period)

    jobs: list[partial] = [partial(finishing_target, units)]
    if len(channels.axes):
        full = [one._replace(planes=channels.to_planes(one.planes)) for one in units]
        full = [
            one if one.usable is None else one._replace(planes=spread(one.planes, one.usable)) for one in full
        ]
        side = (max if weights is None else min)(one.area for one in full) ** 0.5
        scales = _scales(period or first.pixels.shape, max(period) if period else side, recipe, levels)
        pyramid = thread_map(lambda scale: [_shrink(one, scale) for one in full], scales)
        bank = _bank_on_planes(filters, channels, first.has_alpha)

        def describe(index: int) -> Level | None:
            noise = _detail(pyramid[index], pyramid[index - 1] if index else None)
            rng = np.random.default_rng([index, 1])
            return analyze_level(pyramid[index], scales[index], noise, bank, recipe, fixed is not None, rng)

        jobs += [partial(describe, index) for index in reversed(range(len(scales)))]
    with unconverged_allowed():
        finishing, *described = thread_map(lambda job: job(), jobs)
    kept = tuple(level for level in reversed(described) if level is not None)
    return Model(
        first.pixels.shape[:2],
        channels,
        kept,
        finishing,
        grid,
        fixed,
        first.has_alpha,
        first.icc_profile,
        period,
    )
