"""Teach a model to follow one guide: attach the exemplars' guides, and weight their windows to suit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from synth.guides.clusters import nearest, pooled_pixels, some_pixels, spaced_centres
from synth.guides.lattice import Wrapping
from synth.guides.weights import weighted
from synth.spectral.pyramid import resize, scaled
from synth.spectral.stack import Stack

_CLUSTERS = 48
_CLUSTER_REACH, _COLOUR_REACH = 0.15, 0.25
"""In the units of guide planes, whose variance is about 1."""
_SURROUNDINGS = 7
_SLOPE = (-1.5, 0, 0, 0, 1.5)
_SHARP, _SAME_WAY = 0.8, 0.4
"""The least slope of an edge between labels; and in radians, how alike two edges must face."""
_MOST_STENCIL, _STENCIL_BLUR = 0.9, 0.7
_MARGIN = 3
_LEAST_MEMBERS = 6
_BAND_PIXELS = 2**16

Paired = tuple[list[Stack], list[np.ndarray], np.ndarray]
"""Some exemplars as they are to be learned, their guide planes, and those of the output."""
Pairing = Callable[[list[Stack]], Paired]


def wrapping_of(planes: np.ndarray) -> Wrapping:
    """Whether a drawing goes on from its bottom to its top, and from its right edge to its left."""

    def wraps(lines: np.ndarray) -> bool:
        if lines.shape[1] < 4:
            return True
        steps = np.abs(np.diff(lines[:, np.arange(-3, 3)], axis=1)).mean((0, 2))
        return bool(steps[2] <= 1.5 * np.delete(steps, 2).max() + 0.01 * np.ptp(planes, axis=(1, 2)).max())

    return wraps(planes), wraps(planes.swapaxes(1, 2))


def _described(guides: np.ndarray, directed: bool) -> np.ndarray:
    """A window at the edge of a region is unlike one inside it, so the guide around a pixel counts too.

    If ``directed``, so does the way that the edge faces: the last two parts are slopes, down and across.
    """
    around = ndimage.uniform_filter(guides, _SURROUNDINGS, axes=(1, 2))
    slopes = [ndimage.correlate1d(around, _SLOPE, axis) for axis in (1, 2) if directed]
    return np.concatenate([guides, around, *slopes])


def _untaught_edges(sources: list[np.ndarray], target: np.ndarray) -> float:
    """The share of the output's edges that face a way, or join labels, as none of the exemplars' does."""

    def edges(guides: np.ndarray) -> np.ndarray:
        slopes = _described(guides, True)[2 * len(guides) :]
        steepness = np.linalg.norm(slopes, axis=0)
        return some_pixels(slopes / steepness.clip(_SHARP), steepness > _SHARP)

    wanted, taught = edges(target), np.concatenate([edges(source) for source in sources])
    if not len(wanted) or not len(taught):
        return float(len(wanted) > 0)
    ways = spaced_centres(taught, _CLUSTERS, _SAME_WAY / 2)
    counts = np.bincount(nearest(taught.T, ways))
    ways = ways[counts >= counts.mean() / 4]
    return float(np.mean(np.linalg.norm(wanted - ways[nearest(wanted.T, ways)], axis=1) > _SAME_WAY))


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

    Parameters
    ----------
    drawn
        Whether the guide is a drawing, in which the way that an edge faces matters.
    may_stencil
        A horizon teaches no upright edge, and the sampler would rather leave the guide than draw one. So if
        edges are untaught, most of each label's colour is kept from the model, and laid under its sample.

    Attributes
    ----------
    guides
        The output's guide planes, or ``None`` if the exemplar was flat and had nothing to guide.
    expected, stencil
        What they say of the output's own planes: the part that the model knows of, and any that it does not.
    """

    def __init__(
        self, pairing: Pairing, strength: float, drawn: bool = False, may_stencil: bool = False
    ) -> None:
        self.pairing, self.strength, self.drawn, self.may_stencil = (
            pairing,
            float(strength),
            drawn,
            may_stencil,
        )
        self.guides: np.ndarray | None = None
        self.expected: np.ndarray | None = None
        self.stencil: np.ndarray | None = None

    def attach(self, stacks: list[Stack]) -> list[Stack]:
        stacks, sources, target = self.pairing(stacks)
        colours = pooled_pixels([stack.surprise for stack in stacks], stacks)
        colour_of = _colour_by_guide(pooled_pixels(sources, stacks), colours)
        *expected, self.expected = map(colour_of, [*sources, target])
        untaught = _untaught_edges(sources, target) * self.strength if self.may_stencil else 0
        if share := float(np.interp(untaught, (0.05, 0.5), (0, _MOST_STENCIL))):
            *stencils, self.stencil = (
                share * ndimage.gaussian_filter(one, _STENCIL_BLUR, axes=(1, 2))
                for one in (*expected, self.expected)
            )
            self.expected -= self.stencil
            for stack, own, stencil in zip(stacks, expected, stencils, strict=True):
                stack.planes[: stack.channels] -= stencil
                own -= stencil
        self.guides = self.strength * target
        return [
            s.guided(own, self.strength * source)
            for s, own, source in zip(stacks, expected, sources, strict=True)
        ]

    def weigh(self, stacks: list[Stack], scale: tuple[float, float]) -> list[Stack]:
        """Make each value of the guide as common in one level of the exemplars as in the output's."""
        assert self.guides is not None
        target = _described(resize(self.guides, scaled(self.guides.shape, scale)), self.drawn)
        stacks = [_mirrored(stack) for stack in stacks]
        sources = [_described(stack.planes[-len(self.guides) :], self.drawn) for stack in stacks]
        taught = pooled_pixels(sources, stacks)
        centres = spaced_centres(taught, _CLUSTERS, _CLUSTER_REACH * self.strength)
        members = np.bincount(nearest(taught.T, centres))
        centres = centres[members >= min(_LEAST_MEMBERS, members.max())]
        wanted = np.bincount(nearest(some_pixels(target).T, centres), minlength=len(centres))
        return weighted(stacks, [nearest(source, centres) for source in sources], wanted)
