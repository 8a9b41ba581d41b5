"""Turn pictures of brush strokes into labels, however they were painted and saved."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, ImageLike, as_image, read_image, to_display
from synth.recognition.segmentation.strokes import MAX_LABELS, NOISE, Colour, distance, find_strokes

MAX_VALUE = 32_000


class Scribbles(NamedTuple):
    """A label for each pixel, 0 where unmarked, and each label's colour if the strokes have colours."""

    labels: np.ndarray
    colours: dict[int, Colour]


class Drawing(NamedTuple):
    """One picture's marks: where they are, and each one's place among `keys`.

    A key is a label's own value, or a colour that has no number yet. `blur` is how far a colour may be off.
    """

    marked: np.ndarray
    places: np.ndarray
    keys: list[int] | list[Colour]
    colours: dict[int, Colour]
    blur: int = 0


def read_scribbles(path: PathLike | ImageLike, image: ImageLike) -> Scribbles:
    """Read strokes painted on a plain or transparent background, or on a copy of `image`.

    Each colour is a label. Grey values and palette indices are kept as the labels; other colours are
    numbered from 1 in the order of their hexadecimal codes.

    Parameters
    ----------
    path : path, array_like, Image or Pillow image
        The strokes.
    image : array_like, Image or Pillow image
        The image that they mark.
    """
    image = Image.of(image)
    drawing = read_drawing(path, image)
    (values,), colours = number_labels([drawing], _name_of(path))
    labels = np.zeros(image.pixels.shape[:2], np.int16)
    labels.flat[drawing.marked] = values
    return Scribbles(labels, colours)


def read_drawing(source: PathLike | ImageLike, image: Image) -> Drawing:
    """Find the marks in one picture of strokes, which may have any number of colours."""
    name = _name_of(source)
    picture = read_image(source) if isinstance(source, str | os.PathLike) else as_image(source, name)
    if picture.pixels.shape[:2] != image.pixels.shape[:2]:
        sizes = ["{1}x{0}".format(*each.pixels.shape) for each in (picture, image)]
        raise InputError(f"{name} are {sizes[0]} but the image is {sizes[1]}; they must match")
    # A bare plane of integers is a map of labels whatever they are, while a file may be a painting.
    if (
        isinstance(source, np.ndarray | list)
        and picture.pixels.ndim == 2
        and picture.pixels.dtype.kind in "ui"
    ):
        return _from_values(picture.pixels, name)
    if (values := _label_values(picture)) is not None:
        return _from_values(values, name)
    alpha = picture.pixels[..., -1] if picture.has_alpha else None
    opacity = None if alpha is None else alpha / np.float32(alpha.max() or 1)
    numbers, colours, exact = find_strokes(_rgb(picture), opacity, _rgb(image))
    marked = np.flatnonzero(numbers)
    indices = _palette_indices(source) if exact else None
    if indices is not None and indices.shape == numbers.shape and indices.flat[marked].all():
        shown = dict(zip(indices.flat[marked].tolist(), numbers.flat[marked].tolist(), strict=True))
        drawing = _from_values(np.where(numbers, indices, 0), name)
        return drawing._replace(colours={index: colours[number - 1] for index, number in shown.items()})
    places = numbers.flat[marked] - 1
    if all(0 < min(colour) == max(colour) for colour in colours):
        return Drawing(marked, places, [colour[0] for colour in colours], {}, 0 if exact else NOISE)
    return Drawing(marked, places, colours, {}, 0 if exact else 2 * NOISE)


def number_labels(drawings: Sequence[Drawing], name: str) -> tuple[list[np.ndarray], dict[int, Colour]]:
    """Return the label of each mark of each drawing, alike for like strokes, and the labels' colours."""
    coloured = any(isinstance(key, tuple) for drawing in drawings for key in drawing.keys)
    known: list[Colour] = []
    found, blur = [], max(drawing.blur for drawing in drawings)
    for drawing in drawings:
        own: list[Colour] = []
        for key in drawing.keys:
            if isinstance(key, int):
                key = drawing.colours.get(key, (key,) * 3) if coloured else (key,)
            gaps = [(distance(np.array(other), key), other) for other in known if other not in own]
            own.append(min(gaps)[1] if gaps and min(gaps)[0] <= blur else key)
        known += [key for key in own if key not in known]
        found.append(own)
    if not 2 <= len(known) <= MAX_LABELS:
        raise InputError(
            f"{name} have strokes of {len(known)} colour(s); paint 2 to {MAX_LABELS} colours on a plain or "
            "transparent background, or on a copy of the image"
        )
    labels = {key: number if coloured else key[0] for number, key in enumerate(sorted(known), 1)}
    colours = {label: key for key, label in labels.items()} if coloured else {}
    for drawing in [] if coloured else drawings:
        colours |= drawing.colours
    tables = [np.array([labels[key] for key in own], np.int16) for own in found]
    return [table[drawing.places] for table, drawing in zip(tables, drawings, strict=True)], colours


def _name_of(source: object) -> str:
    return f"the scribbles {source}" if isinstance(source, str | os.PathLike) else "the scribbles"


def _from_values(values: np.ndarray, name: str) -> Drawing:
    if values.min() < 0 or values.max() > MAX_VALUE:
        raise InputError(f"{name} must be 0 where unmarked, and elsewhere from 1 to {MAX_VALUE:,}")
    marked = np.flatnonzero(values)
    keys, places = np.unique(values.flat[marked], return_inverse=True)
    return Drawing(marked, places, [int(key) for key in keys], {})


def _label_values(picture: Image) -> np.ndarray | None:
    """The values of a grey picture of whole numbers that are too dark or too large to be shades of paint."""
    pixels = np.atleast_3d(_whole_bytes(picture.colour))
    values, peak = pixels[..., 0], pixels.max()
    if picture.visible is not None or (pixels != pixels[..., :1]).any() or not peak <= MAX_VALUE:
        return None
    if values.dtype == np.uint8:
        return values if peak <= MAX_LABELS else None
    return values if not (values % 1).any() and len(np.unique(values)) <= MAX_LABELS + 1 else None


def _whole_bytes(pixels: np.ndarray) -> np.ndarray:
    """Undo a conversion of 8-bit values to a wider type."""
    if pixels.dtype == np.uint16 and not (pixels % 257).any():
        return (pixels // 257).astype(np.uint8)
    fits = pixels.dtype.kind != "f" or (pixels.max() > 1 and not (pixels % 1).any())
    return (
        pixels.astype(np.uint8, copy=False) if fits and 0 <= pixels.min() <= pixels.max() <= 255 else pixels
    )


def _rgb(image: Image) -> np.ndarray:
    shown = np.atleast_3d(to_display(_whole_bytes(image.colour)))[..., :3].astype(np.int16)
    return shown if shown.shape[2] == 3 else np.broadcast_to(shown[..., :1], (*shown.shape[:2], 3))


def _palette_indices(source: object) -> np.ndarray | None:
    """The indices of a palette PNG, TIFF or Pillow image. Those of a GIF are the encoder's choice."""
    if isinstance(source, PIL.Image.Image):
        return np.asarray(source) if source.mode == "P" and source.format != "GIF" else None
    if isinstance(source, str | os.PathLike):
        try:
            with PIL.Image.open(source, formats=["PNG", "TIFF"]) as picture:
                return _palette_indices(picture)
        except OSError:
            pass
    return None
