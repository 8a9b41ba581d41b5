"""Choose the part of a hole's surroundings that looks like its rim.

A hole must hold the histograms that it is given. If a tripod stands near a hole in the grass, and counts,
then a piece of tripod grows in the hole.
"""

import numpy as np
from scipy import ndimage

from synth.sampler.canvas import grow
from synth.spectral.pyramid import resize, scaled, spread

_LEAST_RIM = 5
_MOST_PIXELS = 320**2
_BLUR = 2.0
_BINS, _BIN_DEVIATIONS = 16, 0.85
_LEAST_DEVIATIONS = (0.03, 0.25)
"""Of colour, in deviations of the surroundings, and of the logarithm of roughness."""
_RARITY = 0.08
"""A look is foreign if it is this much rarer at the rim than in the surroundings."""
_LARGEST_SPECK = 60


def _looks(planes: np.ndarray, known: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Each place's mean colour, in two axes, and the logarithm of its roughness."""
    planes = spread(planes[:2], known)
    detail = np.abs(planes[0] - ndimage.uniform_filter(planes[0], 3))
    fields = resize(np.concatenate([planes, [detail], [np.ones_like(detail)]]) * known, shape)
    *means, detail, cover = ndimage.gaussian_filter(fields, _BLUR, axes=(1, 2))
    roughness = np.log(detail.clip(0) / cover.clip(1e-3) + 0.1 * detail.mean() + 1e-9)
    return np.array([*(mean / cover.clip(1e-3) for mean in means), roughness])


def _resampled(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return mask[np.ix_(*(np.arange(new) * old // new for new, old in zip(shape, mask.shape, strict=True)))]


def _rare(looks: np.ndarray, rim: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known places whose looks the rim lacks, by the ratio of two smoothed joint histograms."""
    colour, roughness = _LEAST_DEVIATIONS
    widths = _BIN_DEVIATIONS * np.maximum(looks[:, rim].std(1), [colour] * (len(looks) - 1) + [roughness])
    bins = ((looks.T - looks[:, rim].mean(1)) / widths + _BINS / 2).T.clip(0, _BINS - 1).astype(int)
    grid = (_BINS,) * len(looks)
    codes = np.ravel_multi_index(tuple(bins), grid)
    counts = [np.bincount(codes[where], minlength=_BINS ** len(looks)) for where in (rim, known)]
    near, far = (ndimage.gaussian_filter(part.reshape(grid) / part.sum(), 0.7) for part in counts)
    return (near < _RARITY * far).ravel()[codes] & known


def like_rim(planes: np.ndarray, known: np.ndarray, hole: np.ndarray, depth: int) -> np.ndarray:
    """The ``known`` pixels whose local colour and roughness also occur at the rim of the ``hole``."""
    shape = scaled(known.shape, min(1, (_MOST_PIXELS / known.size) ** 0.5))
    rim = grow(hole, max(_LEAST_RIM, depth // 4), wrap=False) & known
    if not (len(planes) and _resampled(rim, shape).any()):
        return known
    rare = _rare(_looks(planes, known, shape), _resampled(rim, shape), _resampled(known, shape))
    # Specks are the texture's own extremes. Larger things go, with their blurred outlines.
    large = np.bincount((labels := ndimage.label(rare)[0]).ravel(), rare.ravel()) > _LARGEST_SPECK
    return known & ~_resampled(grow(large[labels], 3, wrap=False), known.shape) | rim
