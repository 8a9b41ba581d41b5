"""Turn a picture of brush strokes into labels, however it was painted and saved."""

from typing import NamedTuple

import numpy as np

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, read_image, to_display
from synth.images.formats.pillow import open_header
from synth.recognition.segmentation.grids import dilated

_EXACT_COLOURS = 65  # A drawing with more has soft edges or compression noise.
_NOISE = 40  # The most that compression moves a colour, out of 255.


class Scribbles(NamedTuple):
    """A label for each pixel, 0 where unmarked, and each label's colour if the strokes have colours."""

    labels: np.ndarray
    colours: dict[int, tuple[int, ...]]


def read_scribbles(path: PathLike, image: Image | np.ndarray) -> Scribbles:
    """Read strokes painted on a plain or transparent background, or on a copy of `image`.

    Each colour is a label. Grey values and palette indices from 1 to 255 are kept as the labels; other
    colours are numbered from 1 in the order of their hexadecimal codes.
    """
    drawing, image = read_image(path), Image.of(image)
    if drawing.pixels.shape[:2] != image.pixels.shape[:2]:
        sizes = ["{1}x{0}".format(*each.pixels.shape) for each in (drawing, image)]
        raise InputError(f"the scribbles {path} are {sizes[0]} but the image is {sizes[1]}; they must match")
    rgb = _rgb(drawing, keep_labels=True)
    marked, firm, tolerance = _strokes(rgb, drawing.visible, _rgb(image))
    colours = _stroke_colours(rgb[firm], tolerance)
    if not 2 <= len(colours) < _EXACT_COLOURS:
        raise InputError(
            f"{path} has strokes of {len(colours)} colour(s); paint 2 to {_EXACT_COLOURS - 1} colours on a "
            "plain or transparent background, or on a copy of the image"
        )
    nearest = np.zeros(np.count_nonzero(marked), np.int16)
    strokes = rgb[marked]
    for number, colour in enumerate(colours, 1):
        nearest[_distance(strokes, colour) <= tolerance] = number
    labels = np.zeros(marked.shape, np.int16)
    labels[marked] = nearest
    grey = all(len(set(colour)) == 1 for colour in colours)
    own = _palette_indices(path, colours) or [colour[0] for colour in colours if grey]
    numbers = own if own and min(own) > 0 else list(range(1, len(colours) + 1))
    return Scribbles(
        np.array([0, *numbers], np.int16)[labels], {} if grey else dict(zip(numbers, colours, strict=True))
    )


def _rgb(image: Image, keep_labels: bool = False) -> np.ndarray:
    pixels = image.colour
    are_labels = keep_labels and pixels.dtype.kind in "ui" and 0 <= pixels.min() <= pixels.max() <= 255
    shown = np.atleast_3d(pixels if are_labels else to_display(pixels))[..., :3].astype(np.int16)
    return shown if shown.shape[2] == 3 else np.broadcast_to(shown[..., :1], (*shown.shape[:2], 3))


def _distance(rgb: np.ndarray, other: np.ndarray | tuple[int, ...]) -> np.ndarray:
    red, green, blue = np.moveaxis(np.abs(rgb - np.asarray(other, np.int16)), -1, 0)
    return np.maximum(np.maximum(red, green), blue)


def _by_frequency(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, counts = np.unique(rgb.reshape(-1, 3) @ [1 << 16, 1 << 8, 1], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return (codes[order, None] >> [16, 8, 0]) & 255, counts[order]


def _strokes(
    rgb: np.ndarray, visible: np.ndarray | None, photo: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the marked pixels, those of them that show a stroke's true colour, and the colours' noise."""
    if visible is not None and visible.mean() < 0.5:
        return visible, visible, 0 if len(_by_frequency(rgb[visible])[0]) <= 16 else _NOISE
    step = max(1, int(rgb[..., 0].size ** 0.5) // 500)
    sample = rgb[::step, ::step]
    colours = _by_frequency(sample)[0]
    plain = np.mean(_distance(sample, tuple(colours[0])) <= 2)
    copied = np.mean(_distance(sample, photo[::step, ::step]) <= 2)
    if copied > plain or (plain < 0.5 and len(colours) > _EXACT_COLOURS):
        marked = _without_specks(_distance(rgb, photo) > _NOISE)
        # Soft edges and compression mix the picture in, which dulls a colour.
        saturation = _distance(rgb, np.roll(rgb, 1, 2)) * marked
        return marked, marked & (saturation == dilated(saturation, 4)), _NOISE
    # In a map of small numbers, 0 means unmarked however rare it is.
    rare_black = plain < 0.5 and not colours.any(1).all()
    background = (0, 0, 0) if rare_black or colours.max() < _EXACT_COLOURS else colours[0]
    contrast = _distance(rgb, background)
    exact = len(_by_frequency(rgb[contrast > 0])[0]) < _EXACT_COLOURS
    marked = contrast > (0 if exact else _NOISE)
    # A soft edge always lies beside a stronger colour.
    return marked, marked & (contrast == dilated(contrast, 1 if exact else 3)), 0 if exact else _NOISE


def _without_specks(marked: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    blobs = ndimage.label(marked, np.ones((3, 3)))[0]
    return marked & (np.bincount(blobs.ravel()) >= 8)[blobs]


def _stroke_colours(rgb: np.ndarray, tolerance: int) -> list[tuple[int, ...]]:
    """The commonest colours, each standing for those near it."""
    colours, counts = _by_frequency(rgb)
    found: list[tuple[int, ...]] = []
    least = 0.01 * len(rgb) if tolerance else 0
    while counts.sum() > least and len(found) < _EXACT_COLOURS:
        near = _distance(colours, colours[0]) <= 2 * tolerance
        if counts[near].sum() > least:
            found.append(tuple(colours[0].tolist()))
        colours, counts = colours[~near], counts[~near]
    return sorted(found)


def _palette_indices(path: PathLike, colours: list[tuple[int, ...]]) -> list[int]:
    """Where a palette PNG lists these colours; nothing for any other file."""
    with open(path, "rb") as file:
        if not file.peek(4).startswith(b"\x89PNG"):
            return []
        picture = open_header(file, "PNG")
        entries = list(map(tuple, np.reshape(picture.getpalette() or [], (-1, 3)).tolist()))
    return [entries.index(colour) for colour in colours] if set(colours) <= set(entries) else []
