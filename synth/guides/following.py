"""Teach a model to follow one guide: attach the exemplars' guides, and weight their windows to suit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from synth.guides.clusters import nearest, some_pixels, spaced_centres
from synth.guides.lattice import Wrapping
from synth.guides.weights import weighted
from synth.spectral.pyramid import resize, scaled
from synth.spectral.stack import Stack

_CLUSTERS = 48
_CLUSTER_REACH, _COLOUR_REACH = 0.15, 0.25
"""In the units of guide planes, whose variance is about 1."""
_SURROUNDINGS = 7
_MARGIN = 3
_LEAST_MEMBERS = 6
_BAND_PIXELS = 2**16

Pairing = Callable[[list[Stack]], tuple[list[Stack], list[np.ndarray], np.ndarray]]
"""Given some exemplars, returns them as they are to be learned, their guide planes, and the output's."""


def wrapping_of(planes: np.ndarray) -> Wrapping:
    """Whether a drawing goes on from its bottom to its top, and from its right edge to its left."""

    def wraps(lines: np.ndarray) -> bool:
        if lines.shape[1] < 4:
            return True
        steps = np.abs(np.diff(lines[:, np.arange(-3, 3)], axis=1)).mean((0, 2))
        return bool(steps[2] <= 1.5 * np.delete(steps, 2).max() + 0.01 * np.ptp(planes, axis=(1, 2)).max())

    return wraps(planes), wraps(planes.swapaxes(1, 2))


def _with_surroundings(guides: np.ndarray) -> np.ndarray:
    """A window at the edge of a region is unlike one inside it, so the guide around a pixel counts too."""
    return np.concatenate([guides, ndimage.uniform_filter(guides, _SURROUNDINGS, axes=(1, 2))])


def _mirrored(stack: Stack) -> Stack:
    """With margins, so that a value that lies only along the exemplar's edge has windows too."""

    def padded(planes: np.ndarray) -> Any:
        return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(_MARGIN, _MARGIN)] * 2, "symmetric")

    parts: dict[str, Any] = {name: getattr(stack, name) for name in ("planes", "usable", "weights")}
    return replace(stack, **{name: padded(part) for name, part in parts.items() if part is not None})


def _colour_by_guide(guides: np.ndarray, colours: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Fit the mean of (pixels, channels) colours as a smooth function of (pixels, guides) values."""
    centres = spaced_centres(guides, _CLUSTERS // 2, _COLOUR_REACH)
    width = max(_COLOUR_REACH**2, np.square(guides - centres[nearest(guides.T, centres)]).sum(1).max())

    def memberships(values: np.ndarray) -> np.ndarray:
        likeness = (values @ centres.T - np.vecdot(centres, centres) / 2) * np.float32(2 / width)
        likeness = np.exp((likeness - likeness.max(1, keepdims=True)).clip(-40))
        return likeness / likeness.sum(1, keepdims=True)

    members = memberships(guides)
    means = members.T @ colours / members.sum(0)[:, None]

    def expected(planes: np.ndarray) -> np.ndarray:
        bands = np.array_split(planes.reshape(len(planes), -1), planes[0].size // _BAND_PIXELS + 1, axis=1)
        return np.hstack([means.T @ memberships(band.T).T for band in bands]).reshape(-1, *planes.shape[1:])

    return expected


class Following:
    """The two steps that `build_model` takes for a guide. After them it holds the output's side of the guide.

    Attributes
    ----------
    guides
        The output's guide planes, or ``None`` if the exemplar was flat and had nothing to guide.
    expected
        What they say of the output's own planes.
    """

    def __init__(self, pairing: Pairing, strength: float) -> None:
        self.pairing, self.strength = pairing, float(strength)
        self.guides: np.ndarray | None = None
        self.expected: np.ndarray | None = None

    def attach(self, stacks: list[Stack]) -> list[Stack]:
        stacks, sources, target = self.pairing(stacks)
        pairs = list(zip(stacks, sources, strict=True))
        guides = np.concatenate([some_pixels(source, stack.usable) for stack, source in pairs])
        colours = np.concatenate([some_pixels(stack.surprise, stack.usable) for stack in stacks])
        expected = _colour_by_guide(guides, colours)
        self.guides, self.expected = self.strength * target, expected(target)
        return [stack.guided(expected(source), self.strength * source) for stack, source in pairs]

    def weigh(self, stacks: list[Stack], scale: tuple[float, float]) -> list[Stack]:
        """Make each value of the guide as common in one level of the exemplars as in the output's."""
        assert self.guides is not None
        target = _with_surroundings(resize(self.guides, scaled(self.guides.shape, scale)))
        stacks = [_mirrored(stack) for stack in stacks]
        sources = [_with_surroundings(stack.planes[-len(self.guides) :]) for stack in stacks]
        taught = np.concatenate(
            [some_pixels(*pair) for pair in zip(sources, (s.usable for s in stacks), strict=True)]
        )
        centres = spaced_centres(taught, _CLUSTERS, _CLUSTER_REACH * self.strength)
        members = np.bincount(nearest(taught.T, centres))
        centres = centres[members >= min(_LEAST_MEMBERS, members.max())]
        wanted = np.bincount(nearest(some_pixels(target).T, centres), minlength=len(centres))
        return weighted(stacks, [nearest(source, centres) for source in sources], wanted)
