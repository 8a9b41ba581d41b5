"""What is to be sampled: a size, the pixels that are fixed, and what lies past the edges."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from synth.model.level import frame
from synth.spectral.noise import Noise
from synth.spectral.pyramid import resize, shrink_mask, spread
from synth.spectral.stack import whole_windows

Edges = Literal["wrap", "open", "frame"]
"""Past an edge lies the opposite side, or more texture, or a plain frame that places an object."""


def grow(mask: np.ndarray, radius: int, wrap: bool) -> np.ndarray:
    """The pixels within ``radius`` of a mask, along both axes."""
    outside = np.pad(~mask, radius, "wrap") if wrap else np.pad(~mask, radius, constant_values=True)
    return ~whole_windows(outside, 2 * radius + 1)


@dataclass(frozen=True, eq=False)
class Canvas:
    """Attributes
    ----------
    shape
        Height and width.
    free
        The pixels to sample. ``None`` for all.
    planes
        The fixed pixels, and a guess at the free ones. Each level starts from the detail that the guess adds
        there, plus noise. ``None`` if nothing is fixed or guessed.
    guides
        (guides, height, width) planes that the filters see beside the picture, if the model has guides.
    sketch
        If the guess is a picture in its own right, the octave at which to begin: 0 for the full size, 1 for
        half of it. Coarser levels are skipped.
    stencil
        Planes that the model knows nothing of, which are added to the sampled ones.
    round_axis
        The one axis along which an open canvas wraps all the same, if there is one.
    """

    shape: tuple[int, int]
    edges: Edges = "wrap"
    free: np.ndarray | None = None
    planes: np.ndarray | None = None
    guides: np.ndarray | None = None
    sketch: float | None = None
    stencil: np.ndarray | None = None
    round_axis: int | None = None

    @classmethod
    def whole(cls, shape: tuple[int, int], wrapping: tuple[bool, bool], **parts: Any) -> "Canvas":
        """A canvas without fixed pixels, which wraps down, across, both ways or neither."""
        axis = wrapping.index(True) if sum(wrapping) == 1 else None
        return cls(shape, "wrap" if all(wrapping) else "open", round_axis=axis, **parts)

    @classmethod
    def around(cls, planes: np.ndarray, free: np.ndarray, edges: Edges) -> "Canvas":
        """A canvas that keeps ``planes`` outside ``free``, and forgets them inside."""
        return cls(free.shape, edges, free, spread(planes, ~free))

    @property
    def wraps(self) -> bool:
        return self.edges == "wrap"

    @property
    def wrapping(self) -> tuple[bool, bool]:
        return self.wraps or self.round_axis == 0, self.wraps or self.round_axis == 1

    def at(self, shape: tuple[int, int]) -> "Canvas":
        """The canvas at a coarser level."""
        planes, guides = (
            None if one is None else resize(one, shape, self.wrapping) for one in (self.planes, self.guides)
        )
        # An object can match exactly, so its coarse pixels are fixed only where their values are sure.
        cover = 0.05 if self.edges == "frame" else 0.5
        free = None if self.free is None else shrink_mask(self.free, shape, self.wraps, cover)
        return replace(self, shape=shape, free=free, planes=planes, guides=guides)

    def impose(self, planes: np.ndarray) -> np.ndarray:
        """``planes`` with the fixed pixels put in."""
        return (
            planes if self.free is None or self.planes is None else np.where(self.free, planes, self.planes)
        )

    def start(
        self, noise: Noise, coarser: np.ndarray | None, detail: float, drift: float, rng: np.random.Generator
    ) -> np.ndarray:
        """What a level starts from: noise, or else the ``coarser`` level and some of the detail it lacks."""
        # Waves of random phase, or a drifting grid, would fight whatever has a place already.
        unplaced = self.free is None and self.planes is None and self.guides is None
        planes = noise.draw(self.shape, rng, waves=unplaced)
        guess = None if self.edges == "frame" else self.planes
        if coarser is not None or self.sketch is not None:
            planes *= np.float32(detail)
        if coarser is not None:
            if guess is not None:
                coarser = coarser - resize(guess, (coarser.shape[1], coarser.shape[2]), self.wrapping)
            shift = rng.uniform(-drift, drift) if unplaced and self.wraps else 0.0
            planes += resize(coarser, self.shape, self.wrapping, shift)
        return self.impose(planes if guess is None else planes + guess)

    def on_torus(self, planes: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The planes and guides, free pixels and counted windows of a torus around the canvas.

        Edges that do not wrap are held apart by margins, so no counted window sees both.
        An object's histograms are those of all its windows. A texture's need only hold where it can change.
        """
        planes = planes if self.guides is None else np.concatenate([planes, self.guides])
        free = np.ones(self.shape, bool) if self.free is None else self.free
        everywhere = self.free is None or self.edges == "frame"
        counted = np.ones(self.shape, bool) if everywhere else grow(free, radius, self.wraps)
        if self.wraps:
            return planes, free, counted
        if self.edges == "frame":
            return frame(planes, radius), np.pad(free, radius), np.pad(counted, radius)
        # A hole goes on past an open edge, so that its last pixels lie in as many windows as any.
        margins = np.array([(0, 0) if wraps else (radius, radius) for wraps in self.wrapping])
        counted = np.pad(counted, margins) | np.pad(free, margins, "edge")
        return (
            np.pad(planes, [(0, 0), *(2 * margins)], "symmetric"),
            np.pad(free, 2 * margins, "edge"),
            np.pad(counted, margins),
        )

    def crop(self, planes: np.ndarray) -> np.ndarray:
        """The canvas's part of a torus."""
        top, left = ((outer - inner) // 2 for outer, inner in zip(planes.shape[1:], self.shape, strict=True))
        return planes[:, top : top + self.shape[0], left : left + self.shape[1]]
