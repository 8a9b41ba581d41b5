"""A picture of a result tiled 2x2, in which a seam or a repeating blemish is easy to see."""

import numpy as np

from synth.errors import InputError
from synth.files import PathLike, check_output
from synth.images import Image, check_writable, write_image
from synth.images.thumbnails import on_screen


def check_preview(path: PathLike, like: Image, size: tuple[int, int] | None = None) -> None:
    """Refuse a preview that could not be written, of an image that is `like` this one but of this `size`."""
    height, width = size or like.pixels.shape[:2]
    corner = like.sample(like.pixels[:1, :1])
    check_writable(check_output(path), _held_by(path, corner), (2 * height, 2 * width))


def write_preview(path: PathLike, image: Image) -> None:
    """Write `image` tiled 2x2: exactly if the format can hold it, or else as a screen would show it."""
    shown = _held_by(path, image)
    write_image(path, shown.sample(np.tile(np.atleast_3d(shown.pixels), (2, 2, 1))))


def _held_by(path: PathLike, image: Image) -> Image:
    try:
        check_writable(path, image)
    except InputError:
        return on_screen(image)
    return image
