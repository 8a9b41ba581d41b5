"""Learn one level's filters, and measure their histograms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.filters import Bank, ica_filters, kmeans_filters, pca_filters
from synth.sampler.level import Level
from synth.sampler.schedule import by_octave
from synth.sampler.transport import SAMPLED_BLOCKS
from synth.spectral.fine_bins import BINS, bin_edges, count_blocks, occupied_blocks, workspace
from synth.spectral.histograms import blend, frequencies, whole_windows
from synth.spectral.noise import Noise
from synth.spectral.responses import BLOCK, FILTER_STEP, lay_out
from synth.synthesis.recipes import Recipe

LEAST_WINDOWS = 16
_SPAN_WINDOWS = 1500
_SPAN_MARGIN = 2.0
"""Bins reach this many times as far as the farthest response in a sample of windows."""
_FLAT = 1e-4
"""Responses whose deviation is under this share of the image's are rounding."""


class Scale(NamedTuple):
    """An exemplar at one level: its planes, its usable pixels (``None`` for all), and its weight in a mix."""

    planes: np.ndarray
    usable: np.ndarray | None
    weight: float | None = None


class _Windows(NamedTuple):
    """The windows of an exemplar, as the kernels take them."""

    flat: np.ndarray
    offsets: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(cls, scale: Scale, support: np.ndarray, framed: bool) -> "_Windows":
        size, planes = support.shape[-1], scale.planes
        if framed:
            planes = np.pad(planes, ((0, 0), (size // 2,) * 2, (size // 2,) * 2))
        layout = lay_out(planes, size)
        whole = None if scale.usable is None else whole_windows(scale.usable, size)
        return cls(layout.flat, layout.offsets[support.ravel()], layout.counted(whole))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        places = np.flatnonzero(self.counted)
        places = rng.choice(places, min(count, len(places)), replace=False)
        return self.flat[places[:, None] + self.offsets]

    def count(self, weights: np.ndarray, spans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        starts = occupied_blocks(self.counted)
        if len(starts) > SAMPLED_BLOCKS:
            starts = np.sort(rng.choice(starts, SAMPLED_BLOCKS, replace=False))
        groups, filters, _ = weights.shape
        counts, codes = np.zeros((groups, filters, BINS), np.int64), np.empty((1, filters, BLOCK), np.uint16)
        room = workspace(filters)
        for group in range(groups):
            count_blocks(*self, starts, weights[group], spans[group], *room, codes, counts[group])
        return counts


def _disc(channels: int, area: float, colour_area: float) -> np.ndarray:
    radius = int(np.sqrt(area + 1e-6))
    squares = np.arange(-radius, radius + 1) ** 2
    areas = np.array([area] + [area * colour_area] * (channels - 1))
    return squares[:, None] + squares <= areas[:, None, None] + 1e-6


def _embed(bank: Bank, radius: int) -> np.ndarray:
    """The bank's filters that fit within ``radius``, all padded to one odd size."""
    stacks = [stack for stack in bank.stacks if stack.shape[-1] // 2 <= radius]
    size = max((stack.shape[-1] | 1 for stack in stacks), default=1)
    padded = [np.zeros((0, bank.channels, size, size), np.float32)]
    for stack in stacks:
        margin = size - stack.shape[-1]
        padded.append(np.pad(stack, ((0, 0), (0, 0), *[(margin // 2, margin - margin // 2)] * 2)))
    return np.concatenate(padded)


def _radius_limit(scales: Sequence[Scale], framed: bool, wanted: int) -> int:
    """The largest radius up to ``wanted`` at which every exemplar has enough whole windows, or -1."""
    if framed:
        return min(wanted, max(3, min(scales[0].planes.shape[1:]) // 2))
    for radius in range(wanted, -1, -1):
        enough = []
        for planes, usable, weight in scales:
            rows, columns = (max(side - 2 * radius, 0) for side in planes.shape[1:])
            whole = rows * columns if usable is None else whole_windows(usable, 2 * radius + 1).sum()
            # Windows too few for the pixels would see only the middle of the exemplar.
            enough.append(
                (
                    whole >= max(LEAST_WINDOWS, (planes[0].size if usable is None else usable.sum()) / 4),
                    weight,
                )
            )
        if all(ok for ok, weight in enough if weight is not None) and any(ok for ok, _ in enough):
            return radius
    return -1


def _learn(
    kind: str, windows: np.ndarray, count: int, recipe: Recipe, rng: np.random.Generator
) -> np.ndarray:
    rows = windows[:, :, None, None]
    if kind == "kmeans":
        stack = kmeans_filters(rows, count, whitening=recipe.whitening, rounds=recipe.rounds, rng=rng)
    elif kind == "ica":
        stack = ica_filters(rows, count, zero_mean=False, iterations=50, rng=rng)
    else:
        stack = pca_filters(rows, count, zero_mean=False)
    return stack[:, :, 0, 0]


def _group(filters: np.ndarray, pixels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Deal filters into equal groups of about ``size``, each of which also holds the ``pixels`` filters."""
    groups = max(1, round(len(filters) / size))
    each = -(-len(filters) // groups) + len(pixels)
    each += -each % FILTER_STEP - len(pixels)
    dealt = np.resize(rng.permutation(filters if len(filters) else pixels), (groups, each, pixels.shape[1]))
    return np.concatenate([np.broadcast_to(pixels, (groups, *pixels.shape)), dealt], axis=1)


def analyze_level(
    scales: Sequence[Scale],
    scale: tuple[float, float],
    noise: Noise,
    filters: str | Bank,
    recipe: Recipe,
    framed: bool,
    rng: np.random.Generator,
) -> Level | None:
    """Describe one level of some exemplars, pooled or else mixed by their weights.

    Returns ``None`` if the level is flat, or its usable part too small for a window.
    """
    channels, octave = len(scales[0].planes), float(-np.log2(scale).mean())
    area = by_octave(recipe.area, octave)
    wanted = max(filters.sizes) // 2 if isinstance(filters, Bank) else int(np.sqrt(area + 1e-6))
    if (radius := _radius_limit(scales, framed, wanted)) < 0:
        return None
    if isinstance(filters, Bank):
        given = _embed(filters, radius)
        support = given.any(0)
        support[:, support.shape[1] // 2, support.shape[1] // 2] = True
    else:
        support = _disc(channels, min(area, radius * (radius + 1) + 0.5), recipe.colour_area)
    sources = [_Windows.of(one, support, framed) for one in scales]

    group = recipe.group + max(0, channels - 3)
    count = max(1, round(by_octave(recipe.filters, octave) / group)) * (group - channels)
    portions = np.array(
        [
            one.weight if one.weight is not None else s.counted.sum()
            for one, s in zip(scales, sources, strict=True)
        ],
        float,
    )
    total = max(2000, count * recipe.windows_per_filter)
    samples = [
        s.sample(int(np.ceil(total * part / portions.sum())), rng)
        for s, part in zip(sources, portions, strict=True)
    ]
    windows = np.concatenate(samples)
    mean = windows.mean(0)
    centred = windows - mean
    covariance = centred.T @ centred / len(windows)

    def deviations(rows: np.ndarray) -> np.ndarray:
        return np.sqrt(np.vecdot(rows @ covariance, rows).clip(0))

    def standardized(rows: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(rows, axis=1)
        deviation = deviations(rows)
        alive = deviation > _FLAT * lengths
        return rows[alive] / deviation[alive, None]

    centres = np.zeros((channels, *support.shape), np.float32)
    centres[range(channels), range(channels), support.shape[1] // 2, support.shape[1] // 2] = 1
    pixels = centres[:, support]
    if deviations(pixels).max() <= _FLAT:
        return None
    # Every channel keeps its pixel filter, even where flat, so that no conditional is unbounded.
    pixels /= np.maximum(deviations(pixels), 0.01 * deviations(pixels).max())[:, None]
    learned = given[:, support] if isinstance(filters, Bank) else _learn(filters, windows, count, recipe, rng)
    size = group - channels if filters == "kmeans" else 2 * group
    weights = np.ascontiguousarray(_group(standardized(learned), pixels, size, rng), np.float32)

    rows = weights.reshape(-1, weights.shape[2])
    probes = np.concatenate(
        [s.sample(_SPAN_WINDOWS, rng) for s in sources] if len(sources) > 1 else [windows[:_SPAN_WINDOWS]]
    )
    responses = (probes - mean) @ rows.T
    reach = _SPAN_MARGIN * np.maximum(responses.max(0), -responses.min(0)).clip(1)
    spans = np.stack([rows @ mean, reach], 1).reshape(*weights.shape[:2], 2).astype(np.float32)
    counts = np.array([source.count(weights, spans, rng) for source in sources])
    if scales[0].weight is None:
        shares = frequencies(np.tensordot(portions, frequencies(counts), 1))
    else:
        flat = frequencies(counts).reshape(len(counts), -1, BINS)
        shares = blend(flat, bin_edges(spans).reshape(-1, BINS + 1), portions).reshape(counts.shape[1:])
    return Level(scale, support, weights, spans, shares, noise)
