"""Find what lies around a picture and is no part of its texture: a transparent surround, or a flat frame."""

import numpy as np
from scipy import ndimage

_LEAST_GAPS, _LEAST_GAP_SHARE, _LEAST_CELLS = 4, 0.02, 6
"""A pattern has this many gaps, on this share of its area, in this many cells of a 3x3 grid."""
_DEEPER = 2.5
"""A margin is this much deeper than any gap of the pattern. A gap cut by an edge can seem twice as deep."""
_NOISE, _FLATNESS = 0.12, 0.025
"""How far a frame's pixels, and a third of them, may stray from its colour, as shares of the range."""
_LEAST_BORDER, _LEAST_PICTURE, _RARE = 0.15, 0.4, 0.1
_FEW_PIXELS = 400
"""So few may be nearly flat by chance, and must be exactly so."""
_SCREENED_SIDE = 512
_FRINGE = 2
"""Pixels in which resampling has mixed a frame with the picture."""


def convex_hull(mask: np.ndarray) -> np.ndarray:
    """The least convex region that holds a mask, which must not be empty."""
    from scipy.spatial import ConvexHull

    height, width = mask.shape
    rows = np.flatnonzero(mask.any(1))
    ends = mask[rows].argmax(1) - 0.5, width - 0.5 - mask[rows, ::-1].argmax(1)
    corners = np.vstack([np.c_[rows + side, end] for side in (-0.01, 0.01) for end in ends])
    # Each edge is a half plane, down * y + across * x + offset <= 0, which bounds every row on one side.
    down, across, offset = ConvexHull(corners).equations.T
    with np.errstate(divide="ignore"):
        limits = -(np.outer(np.arange(height), down) + offset) / np.abs(across)
    left, right = -limits[:, across <= 0].min(1), limits[:, across > 0].min(1)
    return (left[:, None] <= np.arange(width)) & (np.arange(width) <= right[:, None])


def _is_margin(blank: np.ndarray, inside: np.ndarray) -> bool:
    """Whether the ``blank`` around a pattern is too deep to be one of the gaps ``inside`` it."""
    depths = ndimage.distance_transform_cdt(blank)
    return bool(depths[~inside].max(initial=0) > _DEEPER * depths[inside].max())


def _recurs(gaps: np.ndarray, solid: np.ndarray) -> bool:
    """Whether gaps are many and everywhere, as in a mesh, and not a few erased places or dents."""
    (box,) = ndimage.find_objects(solid.view(np.uint8))
    gaps = gaps[box]
    cells = [cell.any() for band in np.array_split(gaps, 3) for cell in np.array_split(band, 3, axis=1)]
    if sum(cells) < _LEAST_CELLS or gaps.mean() < _LEAST_GAP_SHARE:
        return False
    pieces = max(ndimage.label(solid)[1], ndimage.label(~solid)[1])
    gaps_a_line = max(np.diff(gaps, axis=axis).sum(axis).mean() / 2 for axis in (0, 1))
    return bool(max(pieces, gaps_a_line) >= _LEAST_GAPS)


def pattern_of_gaps(clear: np.ndarray, seen: np.ndarray) -> np.ndarray | None:
    """The ``seen`` pixels that a cut-out pattern covers, gaps and all. None if ``clear`` is no pattern."""
    solid = seen & ~clear
    inside = convex_hull(solid)
    if not _recurs(clear & seen & inside, solid):
        return None
    return seen & inside if _is_margin(clear & seen, inside) else seen


def flat_frame(pixels: np.ndarray, seen: np.ndarray) -> np.ndarray | None:
    """Where a frame or a straightened photograph's corners lie, or None. Only ``seen`` pixels are read.

    A frame has one colour, holds the image's corners, and leaves a convex picture.
    """
    pixels, corners = np.atleast_3d(pixels), np.ix_([0, -1], [0, -1])
    step = max(seen.shape) // 256 + 1
    colours, sample = pixels[corners][seen[corners]], pixels[::step, ::step][seen[::step, ::step]]
    if len(colours) < 2 or not len(sample) or not (extent := np.ptp(sample.astype(float), axis=0).max()):
        return None
    colour = np.sort(colours, axis=0)[len(colours) // 2].astype(float)

    def strays(values: np.ndarray) -> np.ndarray:
        return np.mean([np.abs(values[..., c] - colour[c]) for c in range(len(colour))], axis=0) / extent

    border = np.concatenate([pixels[edge][seen[edge]] for edge in (0, -1, np.s_[:, 0], np.s_[:, -1])])
    if np.count_nonzero(strays(colours) < _NOISE) < min(len(colours), 3):
        return None
    if np.mean(strays(border) < _FLATNESS) < _LEAST_BORDER:
        return None
    if max(seen.shape) > 2 * _SCREENED_SIDE:  # Most large pictures can be ruled out at a small size.
        lines = np.ix_(
            *(np.linspace(0, side - 1, min(side, _SCREENED_SIDE)).astype(int) for side in seen.shape)
        )
        if flat_frame(pixels[lines], seen[lines]) is None:
            return None
    flat = seen & (strays(pixels) < _NOISE)
    if not (picture := seen & ~flat).any():
        return None
    # JPEG leaves specks in the frame. They go, unless the picture itself is made of thin lines.
    opened = ndimage.maximum_filter(ndimage.minimum_filter(picture, 5), 5)
    inside = convex_hull(opened if opened.sum() > 0.8 * picture.sum() else picture)
    frame, kept = ~inside & seen, inside & seen
    if frame.mean() < 0.01 or inside.mean() < _LEAST_PICTURE:
        return None
    if np.mean(strays(pixels[frame]) <= _FLATNESS * (frame.sum() > _FEW_PIXELS)) < 1 / 3:
        return None
    if (pixels[kept] == pixels[kept][0]).all() or (
        flat[kept].mean() > _RARE and not _is_margin(flat, inside)
    ):
        return None
    # The hull cuts across the thin ends of the corners.
    tips = flat & ndimage.maximum_filter(~inside, 2 * _FRINGE + 1, mode="constant", cval=True)
    return ndimage.maximum_filter(~inside | tips & (flat[kept].mean() <= _RARE), 2 * _FRINGE + 1)
