"""An image as filters see it: planes of floats, and which of their pixels count."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from synth.spectral.pyramid import resize, scaled, shrink_mask


def whole_windows(usable: np.ndarray, size: int, dilation: int = 1, stride: int = 1) -> np.ndarray:
    """Which windows hold only ``usable`` pixels, shaped like the responses."""
    span = (size - 1) * dilation + 1
    inside = ndimage.minimum_filter(usable, span, mode="constant", origin=-(span // 2))
    return inside[
        : max(0, inside.shape[0] - span + 1) : stride, : max(0, inside.shape[1] - span + 1) : stride
    ]


@dataclass(frozen=True, eq=False)
class Stack:
    """Attributes
    ----------
    planes
        Float32 (channels, height, width).
    usable
        The pixels that a window may hold. ``None`` for all.
    wraps
        Whether windows go on across the edges. Otherwise only whole ones count.
    weights
        (height, width): how much the window around each pixel counts. ``None`` if all count alike.
    guides
        How many of the last planes are guides, which filters see and no sampler changes.
    expected
        (channels, height, width): what the guides alone say of the image's own planes, if anything.
    clusters
        (height, width) labels. Each keeps its share of the weights, though windows at the edges are left out.
    """

    planes: np.ndarray
    usable: np.ndarray | None = None
    wraps: bool = False
    weights: np.ndarray | None = None
    guides: int = 0
    expected: np.ndarray | None = None
    clusters: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[1], self.planes.shape[2]

    @property
    def channels(self) -> int:
        """How many planes belong to the image itself."""
        return len(self.planes) - self.guides

    @property
    def surprise(self) -> np.ndarray:
        """The image's own planes, less what the guides lead one to expect."""
        planes = self.planes[: self.channels]
        return planes if self.expected is None else planes - self.expected

    @property
    def counted(self) -> np.ndarray:
        """`usable` as a mask in every case."""
        return np.broadcast_to(True, self.shape) if self.usable is None else self.usable

    @property
    def area(self) -> int:
        return self.planes[0].size if self.usable is None else int(np.count_nonzero(self.usable))

    @property
    def values(self) -> np.ndarray:
        """The usable pixels, (planes, pixels)."""
        planes = self.planes
        return planes.reshape(len(planes), -1) if self.usable is None else planes[:, self.usable]

    def window_count(self, radius: int) -> int:
        if self.wraps:
            return self.area
        if self.usable is not None:
            return int(whole_windows(self.usable, 2 * radius + 1).sum())
        rows, columns = (max(side - 2 * radius, 0) for side in self.shape)
        return rows * columns

    def guided(self, expected: np.ndarray, guides: np.ndarray) -> "Stack":
        """With more guide planes, and with what they add to the expected picture."""
        return replace(
            self,
            planes=np.concatenate([self.planes, guides]),
            guides=self.guides + len(guides),
            expected=expected if self.expected is None else self.expected + expected,
        )

    def shrunk(self, scale: float | tuple[float, float]) -> "Stack":
        """The level of the pyramid whose sides are ``scale`` times these."""
        shape = scaled(self.shape, scale)
        return replace(
            self,
            planes=resize(self.planes, shape, self.wraps),
            usable=None if self.usable is None else shrink_mask(self.usable, shape),
            weights=None if self.weights is None else resize(self.weights[None], shape)[0].clip(0),
            expected=None if self.expected is None else resize(self.expected, shape, self.wraps),
        )
