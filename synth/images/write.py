"""Write images whole or not at all, and never at less than their depth."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from synth.errors import InputError
from synth.files import PathLike, atomic_write, check_output
from synth.images.arguments import ImageLike, as_image, is_pillow
from synth.images.arrays import check_size, to_display
from synth.images.formats import BY_SUFFIX, FORMATS, Format
from synth.images.image import Image

ANIMATION_SUFFIXES = (".gif", ".webp")


def check_writable(path: PathLike, like: ImageLike, size: tuple[int, int] | None = None) -> Format:
    """Return the format that `path` names, or say why it cannot hold the image and which formats can.

    Parameters
    ----------
    path : path
        The file to be written.
    like : Image or ndarray
        An image with the dtype and channels of the one to be written.
    size : (height, width), optional
        The size to be written, if not that of `like`.
    """
    like = _as_written(like, path)
    height, width = size or like.pixels.shape[:2]
    check_size(height, width, like.channels)
    dtype = "uint8" if like.pixels.dtype == bool else like.pixels.dtype.name
    colours = like.channels - like.has_alpha

    def obstacle(format: Format) -> str | None:
        if format.dtypes is not None and dtype not in format.dtypes:
            return f"{dtype} pixels"
        if format.layouts is not None and (colours, like.has_alpha) not in format.layouts:
            return "transparency" if (colours, False) in format.layouts else f"{colours} channels"
        if max(height, width) > format.max_side:
            return f"more than {format.max_side} pixels a side"
        return None

    suffix = Path(path).suffix
    format = BY_SUFFIX.get(suffix.lower())
    if format is None:
        problem = f"{suffix} is not a known image extension" if suffix else "the name has no extension"
    elif format.dtypes == ():
        problem = f"{format.name} files can only be read"
    elif obstacle(format):
        problem = f"{format.name} cannot hold {obstacle(format)}"
    else:
        return format
    raise InputError(f"{path}: {problem}; use {', '.join(f.suffixes[0] for f in FORMATS if not obstacle(f))}")


def write_image(path: PathLike, image: ImageLike) -> None:
    """Write an image in the format that its extension names. The same image always gives the same bytes.

    Parameters
    ----------
    path : path
        The file to write. An older one is replaced only once the new one is complete.
    image : Image or ndarray
        In a bare array, the last of 2 or 4 channels is alpha. Booleans are written as 0 and 255.

    Raises
    ------
    InputError
        If the format cannot hold the image's depth, channels or size.
    """
    image = _as_written(image, path)
    pixels = image.pixels
    format = check_writable(path, image)
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    image = replace(image, pixels=pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    with atomic_write(path) as file:
        format.codec.write(file, image, format.name)


def _as_written(image: ImageLike, path: PathLike) -> Image:
    checked = as_image(image, str(path), allow_nan=True)
    if isinstance(image, Image) or is_pillow(image):
        return checked
    return replace(checked, has_alpha=checked.channels in (2, 4))


def write_labels(
    path: PathLike, labels: np.ndarray, palette: ArrayLike, text: Mapping[str, str] | None = None
) -> None:
    """Write a palette PNG whose indices are `labels`. `palette` holds an 8-bit RGB row for each label."""
    from PIL import Image as pillow
    from PIL import PngImagePlugin

    colours = np.asarray(palette, np.uint8)
    if not 0 <= labels.min() <= labels.max() < len(colours) <= 256:
        raise InputError(f"{path}: a label image holds at most 256 labels, each with a colour")
    picture = pillow.fromarray(labels.astype(np.uint8))
    picture.putpalette(colours.tobytes())
    info = PngImagePlugin.PngInfo()
    for key, value in (text or {}).items():
        info.add_text(key, value.encode("utf-8", "backslashreplace").decode())
    with atomic_write(check_output(path, suffixes=[".png"])) as file:
        picture.save(file, "PNG", pnginfo=info, bits=8)


def write_animation(path: PathLike, frames: Iterable[np.ndarray], seconds: float = 5.0) -> None:
    """Write a looping GIF or WebP that plays `frames` in about `seconds`, then rests on the last."""
    from PIL import Image as pillow

    path = check_output(path, suffixes=ANIMATION_SUFFIXES)
    pictures = [pillow.fromarray(to_display(frame)) for frame in frames]
    if not pictures:
        raise InputError(f"{path}: an animation needs at least one frame")
    # Browsers slow down frames shorter than 20 ms.
    durations = [max(20, round(1000 * seconds / len(pictures)))] * (len(pictures) - 1) + [1500]
    with atomic_write(path) as file:
        pictures[0].save(
            file, path.suffix[1:], save_all=True, append_images=pictures[1:], duration=durations, loop=0
        )
