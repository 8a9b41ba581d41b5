"""Guide a sample by a draft of another size, which has the shapes but not the grain of the result."""

import numpy as np
from scipy import ndimage

from synth.guides.cells import period_of
from synth.guides.clusters import pooled_pixels
from synth.guides.finding import find_lattice
from synth.guides.following import Paired
from synth.guides.lattice import Wrapping
from synth.spectral.stack import Stack

_BLUR, _LEAST_BLUR = 0.9, 1.5
"""In the draft's pixels, and in the output's."""
_STEEPNESS = 1.5


def _shapes(grey: np.ndarray, sigma: float, wrapping: Wrapping) -> np.ndarray:
    """Coarse lightness and its steepness, which tells a light brick from the edge of a joint."""
    modes = ["wrap" if wraps else "reflect" for wraps in wrapping]
    coarse, down, across = (
        ndimage.gaussian_filter(grey[0], sigma, order, mode=modes) for order in ((0, 0), (1, 0), (0, 1))
    )
    return np.array(
        [coarse, _STEEPNESS * sigma * ndimage.gaussian_filter(np.hypot(down, across), sigma, mode=modes)]
    )


def cells_grow(grey: np.ndarray, usable: np.ndarray | None, draft: np.ndarray, enlargement: float) -> bool:
    """Whether an exemplar has a lattice whose cells the resized draft will outgrow.

    Stones of twice the size can take the exemplar's grain, but a joint of twice the width cannot.
    """
    if enlargement < 1 or (fit := find_lattice(grey, usable)) is None:
        return False
    drafted = find_lattice(draft)
    return drafted is None or period_of(drafted.basis) * enlargement**0.5 > period_of(fit.basis)


def draft_planes(
    greys: list[np.ndarray], draft: np.ndarray, enlargement: float, wrapping: Wrapping, stacks: list[Stack]
) -> Paired:
    """The exemplars, their guides and the output's, given their lightness and that of the resized draft."""
    sigma = max(_BLUR * enlargement, _LEAST_BLUR)
    sources = [_shapes(grey, sigma, (False, False)) for grey in greys]
    taught = pooled_pixels(sources, stacks)
    mean, deviation = taught.mean(0)[:, None, None], taught[:, 0].std() + 1e-20
    target = _shapes(draft, sigma, wrapping).clip(
        *np.quantile(taught, [0.002, 0.998], 0).astype(np.float32)[..., None, None]
    )
    return stacks, [(source - mean) / deviation for source in sources], (target - mean) / deviation
