"""Read two drawn guides, the exemplar's and the output's, as painted labels or as continuous values."""

import logging
from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import fft, ndimage

from synth.errors import InputError
from synth.guides.clusters import nearest, some_pixels, spaced_centres

_MOST_LABELS = 12
_CORE, _HALO = 0.02, 0.1
"""As shares of a guide's range. Most pixels near a painted colour are very near it, unlike a ramp's."""
_LEAST_SHARE = 0.002
_PAINTED_SHARE = 0.8
"""A guide holds labels if this share of it is in flat colours."""
_SAME_LABEL = 0.25
"""A colour stands for a label within this share of the way to the next label."""
_SOFT_EDGE = 6
"""A blend of two labels that is more pixels than this from both becomes patches of each."""
_PATCH_SIDE = 8
_STRAY_SHARE = 0.02
_CLOSE, _FAR = 0.1, 0.35
"""As shares of the range: a value that the exemplar lacks by more is reported, or refused."""

Naming = Callable[[np.ndarray], str]


def _flat_colours(values: np.ndarray, extent: float) -> tuple[np.ndarray, float]:
    """The painted colours among (pixels, channels) values, commonest first, and the share that has them."""
    colours: list[np.ndarray] = []
    painted, left = 0.0, values
    while len(left) > _LEAST_SHARE * len(values) and len(colours) <= _MOST_LABELS:
        cubes = np.rint(left / (2 * _CORE * extent))
        _, cube, counts = np.unique(cubes, axis=0, return_inverse=True, return_counts=True)
        colour = np.median(left[cube == counts.argmax()], axis=0)
        gaps = np.linalg.norm(values - colour, axis=1) / extent
        core, halo = np.mean(gaps < _CORE), np.mean(gaps < _HALO)
        if core > _LEAST_SHARE and core > halo / 2:
            colours.append(colour)
            painted += halo
        left = left[np.linalg.norm(left - colour, axis=1) > _HALO * extent]
    return np.reshape(colours, (-1, values.shape[1])), painted


def _blends(values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each value: the two labels that blend most nearly to it, the second's share, and the miss."""
    pairs, shares = np.zeros((len(values), 2), int), np.zeros(len(values))
    costs, misses = np.full((2, len(values)), np.inf)
    for pair in combinations(range(len(labels)), 2):
        offsets, way = values - labels[pair[0]], labels[pair[1]] - labels[pair[0]]
        share = (offsets @ way / (way @ way)).clip(0, 1)
        miss = np.linalg.norm(offsets - share[:, None] * way, axis=1)
        # Of three labels in a line, neighbours blend.
        better = (cost := miss + 0.05 * np.linalg.norm(way)) < costs
        pairs[better], shares[better], misses[better], costs[better] = (
            pair,
            share[better],
            miss[better],
            cost[better],
        )
    return pairs, shares, misses


def _painted(colours: np.ndarray, planes: list[np.ndarray], labels: np.ndarray, extent: float) -> np.ndarray:
    """The ``colours`` that are more than the smoothed edge between two other ``labels``."""

    def is_edge(colour: np.ndarray) -> bool:
        others = labels[np.linalg.norm(labels - colour, axis=1) > _HALO * extent]
        if _blends(colour[None], others)[2].item() > _HALO * extent:
            return False
        masks = [np.linalg.norm(one - colour[:, None, None], axis=0) < 2 * _CORE * extent for one in planes]
        return sum(ndimage.minimum_filter(mask, 3).sum() - mask.sum() / 5 for mask in masks) < 0

    return colours[[not is_edge(colour) for colour in colours]]


def _reaches(labels: np.ndarray) -> np.ndarray:
    gaps = np.linalg.norm(labels[:, None] - labels, axis=2)
    return _SAME_LABEL * np.where(gaps > 0, gaps, np.inf).min(1)


def _patches(shape: tuple[int, ...]) -> np.ndarray:
    """Smooth noise that tiles, with values spread evenly from 0 to 1."""
    white = fft.rfft2(np.random.default_rng(0).standard_normal(shape, np.float32))
    smooth = fft.irfft2(ndimage.fourier_gaussian(white, _PATCH_SIDE, shape[1]), shape)
    return 0.5 + 0.5 * np.tanh(0.85 * (smooth - smooth.mean()) / smooth.std())


def _labelled(planes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each pixel's label. Soft edges and a lossy format's noise take that of the nearest sure pixel."""
    numbers, reaches = nearest(planes, labels), _reaches(labels)
    sure = np.square(planes - np.moveaxis(labels[numbers], 2, 0)).sum(0) < reaches[numbers] ** 2
    for number, label in enumerate(labels):
        # The soft edge between black and white passes through the colour of a grey label.
        if _blends(label[None], np.delete(labels, number, 0))[2].item() < reaches[number]:
            own = numbers == number
            sure &= ~own | ndimage.grey_opening(own & sure, 4)
    if sure.all() or not sure.any():
        return numbers
    depths, places = ndimage.distance_transform_edt(~sure, return_indices=True)
    numbers = numbers[*places]
    if (wide := depths > _SOFT_EDGE).any():
        pairs, shares, _ = _blends(planes[:, wide].T, labels)
        shares = (shares - _SAME_LABEL) / (1 - 2 * _SAME_LABEL)
        numbers[wide] = np.where(shares > _patches(wide.shape)[wide], pairs[:, 1], pairs[:, 0])
    return numbers


def _check_labels(target: np.ndarray, labels: np.ndarray, extent: float, name: Naming) -> None:
    """Refuse a painted colour that is no label, and a region that is no blend of two."""
    values, reaches = some_pixels(target), _reaches(labels)
    lacking = [
        colour
        for colour in _painted(_flat_colours(values, extent)[0], [target], labels, extent)
        if (np.linalg.norm(labels - colour, axis=1) > reaches).all()
    ]
    if np.mean((misses := _blends(values, labels)[2]) > reaches.max()) > _STRAY_SHARE:
        lacking.append(values[misses.argmax()])
    if lacking:
        raise InputError(
            f"the guide has {name(lacking[0])}, which the exemplar's guide lacks; "
            f"paint with {' or '.join(map(name, labels))}"
        )


def _within(target: np.ndarray, taught: np.ndarray, extent: float, name: Naming) -> np.ndarray:
    """The target, with the nearest ``taught`` value in place of any that is not among them."""
    centres, values = spaced_centres(taught, 128, _CORE * extent), some_pixels(target)
    misses = np.linalg.norm(values - centres[nearest(values.T, centres)], axis=1) / extent
    if (miss := np.quantile(misses, 1 - _STRAY_SHARE)) > _CLOSE:
        worst = values[misses.argmax()]
        closest = centres[nearest(worst[:, None], centres).item()]
        fault = f"guide has {name(worst)}, which the exemplar's guide lacks; its nearest is {name(closest)}"
        if miss > _FAR:
            raise InputError(f"the {fault}")
        logging.getLogger("synth").warning(f"The {fault}, and stands in.")
    if misses.max() <= 2 * _CORE:
        return target
    closest = np.moveaxis(centres[nearest(target, centres)], 2, 0)
    return np.where(np.linalg.norm(target - closest, axis=0) > 2 * _CORE * extent, closest, target)


def read_drawings(
    sources: list[np.ndarray], taught: np.ndarray, target: np.ndarray, name: Naming
) -> tuple[list[np.ndarray], np.ndarray]:
    """Turn the exemplars' guides and the output's into guide planes of about unit variance.

    All come as (channels, height, width) planes. ``taught`` holds (pixels, channels) values from the parts of
    ``sources`` that count, and ``name`` words a value for the user.
    """
    if (extent := float(np.linalg.norm(np.ptp(taught, axis=0)))) == 0:
        raise InputError(f"the exemplar's guide has only {name(taught[0])}; paint at least two parts in it")
    labels, painted = _flat_colours(taught, extent)
    labels, planes = _painted(labels, sources, labels, extent), [*sources, target]
    if 2 <= len(labels) <= _MOST_LABELS and painted >= _PAINTED_SHARE:
        _check_labels(target, labels, extent, name)
        # Each label is equally far from every other, whatever their colours.
        count = len(labels)
        corners = 2**0.5 * np.linalg.svd(np.eye(count) - 1 / count)[2][: count - 1].astype(np.float32)
        planes = [corners[:, _labelled(one, labels)] for one in planes]
    else:
        planes[-1] = _within(target, taught, extent, name)
        mean = taught.mean(0)
        _, sizes, axes = np.linalg.svd(taught - mean, full_matrices=False)
        axes = axes[sizes > 0.1 * sizes[0]] * np.float32(3 / extent)
        planes = [np.tensordot(axes, one - mean[:, None, None], 1) for one in planes]
    return planes[:-1], planes[-1]
