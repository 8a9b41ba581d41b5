"""Measure one level of some exemplars: sample their windows, and count their filters' responses."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from synth.filters import Bank
from synth.model.exemplar_windows import LOUD_WINDOWS, ExemplarWindows
from synth.model.level import Level
from synth.model.level_filters import disc, embed, grouped_filters, with_guide_taps
from synth.model.recipes import Recipe
from synth.model.schedule import by_octave
from synth.spectral.fine_bins import BINS, bin_edges
from synth.spectral.histograms import blend, frequencies
from synth.spectral.nearest import WindowSearch
from synth.spectral.noise import Noise
from synth.spectral.pyramid import octave_of
from synth.spectral.stack import Stack, whole_windows

LEAST_WINDOWS = 16
_WINDOW_SHARE, _LEAST_AREA = 1 / 8, 8
"""A texture's windows have a radius of at most this share of the level's side, down to this area."""
_PULLED_RADIUS, _PULLED_SHARE = 6, 1 / 6
"""The radius of nearest windows: at most this, and this share of the level's side."""
_SPAN_WINDOWS = 600
_SPAN_MARGIN = 1.6
"""Bins reach this many times as far as the farthest response in a sample of windows."""
_FLAT = 1e-4
"""A level whose contrast is under this share of the image's holds only rounding."""


def _radius_limit(stacks: Sequence[Stack], mixed: bool, framed: bool, wanted: int) -> int:
    """The largest radius up to ``wanted`` that leaves enough whole windows, or -1.

    A mix needs enough in each exemplar, and a pool in any.
    """
    if framed:
        return min(wanted, max(3, min(stacks[0].planes.shape[1:]) // 2))
    need = all if mixed else any
    for radius in range(wanted, -1, -1):
        # Windows too few for the pixels would see only the middle of the exemplar.
        if need(one.window_count(radius) >= max(LEAST_WINDOWS, one.area / 4) for one in stacks):
            return radius
    return -1


def _spans(weights: np.ndarray, mean: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """The centre and reach of each filter's bins."""
    rows = weights.reshape(-1, weights.shape[2])
    responses = (probes - mean) @ rows.T
    reach = _SPAN_MARGIN * np.maximum(responses.max(0), -responses.min(0)).clip(1)
    return np.stack([rows @ mean, reach], 1).reshape(*weights.shape[:2], 2).astype(np.float32)


def fair_search(stacks: Sequence[Stack], radius: int) -> WindowSearch:
    """The windows of all the exemplars, laid one below another with a gap that no window may cross."""
    width = max(one.shape[1] for one in stacks)
    planes, usable = [], []
    for one in stacks:
        margins = (0, 1), (0, width - one.shape[1])
        planes.append(np.pad(one.planes, ((0, 0), *margins)))
        usable.append(np.pad(np.ones(one.shape, bool) if one.usable is None else one.usable, margins))
    source, counted, size = np.concatenate(planes, 1), np.concatenate(usable), (1, *[2 * radius + 1] * 2)
    # A flat window is fairly near to any other, and would take over if it were not dearer.
    own = source[: stacks[0].channels] * counted
    contrast = (ndimage.uniform_filter(own**2, size) - ndimage.uniform_filter(own, size) ** 2).sum(0).clip(0)
    typical = contrast[whole_windows(np.pad(counted, radius), size[1])].mean() + 1e-9
    return WindowSearch(source, radius, counted, 1 / (1 + contrast / typical))


def analyze_level(
    stacks: Sequence[Stack],
    shares: Sequence[float] | None,
    scale: tuple[float, float],
    noise: Noise,
    recipe: Recipe,
    framed: bool,
    rng: np.random.Generator,
) -> Level | None:
    """Describe one level of some exemplars, pooled or else mixed in these ``shares``.

    Returns ``None`` if the level is flat, or its usable part too small for a window.
    """
    octave, filters = octave_of(scale), recipe.bank
    area, count = by_octave(recipe.area, octave), round(by_octave(recipe.filters, octave))
    if recipe.filters_per_pixel is not None:
        pixels = sum(one.area for one in stacks)
        area = min(area, max(_LEAST_AREA, pixels * _WINDOW_SHARE**2))
        count = min(count, round(pixels * recipe.filters_per_pixel))
    channels, guides = stacks[0].channels, stacks[0].guides
    if channels == 1:
        count = round(count * recipe.grey_share)
    wanted = max(filters.sizes) // 2 if isinstance(filters, Bank) else int(np.sqrt(area + 1e-6))
    if (radius := _radius_limit(stacks, shares is not None, framed, wanted)) < 0:
        return None
    chosen: str | np.ndarray
    if isinstance(filters, Bank):
        support, chosen = embed(filters, radius)
    else:
        area = min(area, radius * (radius + 2))
        support, chosen = disc(channels, area, by_octave(recipe.colour_area, octave)), filters
    own_taps = np.count_nonzero(support)
    support, chosen = with_guide_taps(support, chosen, guides)
    sources = [ExemplarWindows(one, support, framed) for one in stacks]
    portions = np.array(shares, float)
    if shares is None:
        portions = frequencies(np.array([source.total for source in sources]))

    sizes = np.ceil(portions * max(2000, count * recipe.windows_per_filter)).astype(int)
    samples = [
        source.sample(max(size, _SPAN_WINDOWS), rng) for source, size in zip(sources, sizes, strict=True)
    ]
    windows = np.concatenate(
        [sample[: size + LOUD_WINDOWS] for sample, size in zip(samples, sizes, strict=True)]
    )
    if windows[:, :own_taps].std(0).max() <= _FLAT:
        return None
    weights = grouped_filters(chosen, count, windows, support[:channels], recipe, rng)
    spans = _spans(weights, windows.mean(0), np.concatenate([sample[:_SPAN_WINDOWS] for sample in samples]))

    means = np.zeros((*weights.shape[:2], BINS), np.float16) if framed else None
    each = np.array([source.histograms(weights, spans, means) for source in sources])
    if shares is None:
        pooled = np.tensordot(portions, each, 1)
    else:
        pooled = blend(each.reshape(len(each), -1, BINS), bin_edges(spans).reshape(-1, BINS + 1), portions)
    search = None
    if octave > recipe.pulled_from:
        reach = min(_PULLED_RADIUS, int(max(one.area for one in stacks) ** 0.5 * _PULLED_SHARE))
        search = fair_search(stacks, _radius_limit(stacks, False, framed, max(reach, radius)))
    return Level(scale, support, weights, spans, pooled.reshape(each.shape[1:]), noise, guides, means, search)
