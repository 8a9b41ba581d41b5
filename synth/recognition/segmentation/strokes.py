"""Find the colours of brush strokes in a drawing, through soft edges and compression.

A soft brush mixes its colour with the background. Seen from the background, all those mixtures lie in one
direction in colour space, and a thin stroke may never get all the way. So strokes are told apart by
direction, and two colours in one direction (pink and red) only where both are painted solid.
"""

from typing import NamedTuple

import numpy as np

from synth.recognition.segmentation.grids import dilated

Colour = tuple[int, ...]

MAX_LABELS = 64
NOISE = 40
"""The most that compression moves a colour, out of 255."""

_SAME_DIRECTION = np.cos(np.radians(20))
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)


class Strokes(NamedTuple):
    """Each pixel's place among `colours`, counted from 1, or 0. `exact` strokes have hard edges."""

    numbers: np.ndarray
    colours: list[Colour]
    exact: bool


def find_strokes(rgb: np.ndarray, opacity: np.ndarray | None, photo: np.ndarray) -> Strokes:
    """Find strokes on a clear or plain background, or on a copy of `photo`. Both are int16 RGB, 0 to 255."""
    if opacity is not None and np.mean(opacity > 0.5) < 0.5:
        marked = (opacity > 0.05) & (opacity >= dilated(opacity, 3) / 2)
        if len(_by_frequency(rgb[marked])[0]) <= 16:
            return _hard_strokes(rgb, marked)
        # As a fourth channel, opacity sets even black strokes apart from the background.
        mixed = (np.dstack([rgb, np.full(marked.shape, 255)]) * opacity[..., None]).astype(np.int16)
        return _soft_strokes(mixed, np.zeros(4, np.int16))
    background = _background(rgb, photo)
    contrast = distance(rgb, background)
    if _has_soft_edges(rgb, contrast, background):
        return _soft_strokes(rgb, background)
    return _hard_strokes(rgb, contrast > 0)


def distance(colours: np.ndarray, other: np.ndarray | Colour) -> np.ndarray:
    """The greatest difference in any channel."""
    return np.maximum.reduce(list(np.moveaxis(np.abs(colours - np.asarray(other, np.int16)), -1, 0)))


def _by_frequency(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct colours, commonest first, and their counts."""
    shifts = 8 * np.arange(colours.shape[-1])[::-1]
    codes, counts = np.unique(colours.reshape(-1, len(shifts)) @ (1 << shifts), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return ((codes[order, None] >> shifts) & 255).astype(np.int16), counts[order]


def _background(rgb: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """One colour, or `photo`."""
    step = max(1, int(rgb[..., 0].size ** 0.5) // 500)
    sample = rgb[::step, ::step]
    colours = _by_frequency(sample)[0]
    plain = np.mean(distance(sample, colours[0]) <= 2)
    copied = np.mean(distance(sample, photo[::step, ::step]) <= 2)
    if copied > plain or (plain < 0.5 and len(colours) > MAX_LABELS + 1):
        return photo
    # In a densely painted map the commonest colour is a label, and black is unmarked however rare it is.
    dense = plain < 0.75 and distance(colours[0], _WHITE) > NOISE and distance(colours[0], _BLACK) > NOISE
    return np.zeros(3, np.int16) if dense else colours[0]


def _has_soft_edges(rgb: np.ndarray, contrast: np.ndarray, background: np.ndarray) -> bool:
    """Whether there are too many colours for labels, or several that lie only beside a stronger one."""
    colours = _by_frequency(rgb[contrast > 0])[0]
    if len(colours) > MAX_LABELS or background.ndim > 1:
        return True
    on_crests = _by_frequency(rgb[(contrast > 0) & (contrast == dilated(contrast, 1))])[0]
    return len(colours) - len(on_crests) > 1


def _hard_strokes(rgb: np.ndarray, marked: np.ndarray) -> Strokes:
    codes, places = np.unique(rgb[marked] @ [1 << 16, 1 << 8, 1], return_inverse=True)
    numbers = np.zeros(marked.shape, np.int16)
    numbers[marked] = places + 1
    return Strokes(numbers, [tuple(int(code).to_bytes(3)) for code in codes], True)


class _Paint(NamedTuple):
    """The painted pixels of a drawing, as rows: each one's colour, and the background's colour under it."""

    where: np.ndarray
    colours: np.ndarray
    under: np.ndarray

    def grid(self, chosen: np.ndarray) -> np.ndarray:
        grid = np.zeros(self.where.shape, bool)
        grid[self.where] = chosen
        return grid

    def toward(self, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's cosine with the way from the background to `colour`, and how far along it has come."""
        offsets, way = (
            (self.colours - self.under).astype(np.float32),
            (colour - self.under).astype(np.float32),
        )
        along, length = np.vecdot(offsets, way), np.vecdot(way, way) + 1e-3
        return along / np.sqrt(length * np.vecdot(offsets, offsets)), along / length

    def is_solid(self, colour: np.ndarray) -> bool:
        """Whether some stroke is flat at this colour for much of its width, unlike a blurred thin line."""
        from scipy import ndimage

        cosines, shares = self.toward(colour)
        flat = distance(self.colours, colour) <= 0.05 * distance(self.under, colour)
        inner = ~dilated(~self.grid(flat), 1)[self.where]
        strokes = ndimage.label(self.grid((cosines > _SAME_DIRECTION) & (shares > 0.5) & (shares < 1.1)))[0]
        strokes = strokes[self.where]
        return bool((np.bincount(strokes, inner)[1:] > 0.35 * np.bincount(strokes)[1:]).any())

    def at_full_strength(self, chosen: np.ndarray) -> np.ndarray:
        """Where the way from the background through the `chosen` pixels leaves the cube of colours."""
        under = self.under[chosen]
        offsets = self.colours[chosen] - under
        room = np.where(offsets > 0, 255 - under, under) + 8  # Noise must not stop it at a wall nearby.
        reach = (room / np.maximum(np.abs(offsets), 1e-3)).min(1, keepdims=True)
        return np.median(under + reach * offsets, 0).clip(0, 255).round().astype(np.int16)


def _soft_strokes(drawing: np.ndarray, background: np.ndarray) -> Strokes:
    from scipy import ndimage

    contrast = distance(drawing, background)
    pieces = ndimage.label(contrast > NOISE, np.ones((3, 3)))[0]
    where = (pieces > 0) & (np.bincount(pieces.ravel()) >= 8)[pieces]  # Smaller specks are compression noise.
    paint = _Paint(where, drawing[where], np.broadcast_to(background, drawing.shape)[where])
    strength = contrast[where] / dilated(contrast, 4)[where]
    colours = sorted(_soft_colours(paint, strength >= 0.9), key=tuple)
    best, places = np.full(len(strength), np.inf), np.zeros(len(strength), np.int16)
    for number, colour in enumerate(colours, 1):
        cosines, shares = paint.toward(colour)
        # The second term decides between two colours in one direction, by the stroke's strongest part.
        misfit = 1 - cosines + 0.02 * np.abs(shares / strength - 1)
        better = (misfit < best) & (cosines > _SAME_DIRECTION) & (strength >= 0.5)
        best[better], places[better] = misfit[better], number
    numbers = np.zeros(where.shape, np.int16)
    numbers[where] = places
    return Strokes(numbers, [tuple(colour[:3].tolist()) for colour in colours], False)


def _soft_colours(paint: _Paint, crests: np.ndarray) -> list[np.ndarray]:
    """Keep the solid colours, and then those of thin strokes that no colour kept so far explains."""
    candidates, left = list[tuple[bool, float, np.ndarray, np.ndarray]](), crests.copy()
    while np.count_nonzero(left) >= 4 and len(candidates) < 4 * MAX_LABELS:
        colours = _by_frequency(paint.colours[left])[0]
        contrast = np.median(distance(paint.under[left], colours[0]))
        near = left & (distance(paint.colours, colours[0]) <= min(0.35 * contrast, 2 * NOISE))
        left &= ~near
        if np.count_nonzero(near) >= 4:
            candidates.append(
                (paint.is_solid(colours[0]), np.count_nonzero(near) * contrast**2, colours[0], near)
            )
    kept, explained = [], np.zeros(len(crests), bool)
    for solid, _, colour, near in sorted(candidates, key=lambda candidate: candidate[:2], reverse=True):
        unexplained = near & ~explained
        if not solid:
            if np.count_nonzero(unexplained) < max(4, np.count_nonzero(near) / 3):
                continue
            colour = paint.at_full_strength(unexplained)
        kept.append(colour)
        # The margin takes in the fringes of compression, and the mixtures where strokes cross.
        explained |= dilated(paint.grid(paint.toward(colour)[0] > _SAME_DIRECTION), 3)[paint.where]
    return kept
