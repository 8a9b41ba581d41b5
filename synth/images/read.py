"""Read an image file, whatever its format, as an upright array at its full depth."""

import logging
import re
from pathlib import Path

import numpy as np

from synth.errors import InputError
from synth.examples import example_path, resolve_example
from synth.files import PathLike, open_input
from synth.images.arguments import as_image
from synth.images.formats import BY_SUFFIX, FORMATS, Format
from synth.images.image import Image


def read_image(path: PathLike, *, allow_nan: bool = False) -> Image:
    """Read an image at its full depth, upright and in its true colours.

    Parameters
    ----------
    path : path
        A file, whose contents tell its format, or an included exemplar such as ``"example:gravel"``.
    allow_nan : bool
        Let NaN and infinity through.

    Raises
    ------
    InputError
        If the file is missing, damaged, of an unknown format or past the pixel limit.
    """
    path = resolve_example(path)
    with open_input(path) as file:
        format = _identify(path, file.peek(32)[:32])
        try:
            decoded = format.codec.read(file, format.name)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # Each decoder has its own errors for bad data.
            raise InputError(
                f"{path} is a damaged or incomplete {format.name} file: {error!s:.200}"
            ) from error
    if decoded.more_frames:
        logging.getLogger("synth").warning("%s holds several frames; using the first", path)
    return as_image(decoded.upright(), str(path), allow_nan=allow_nan)


def example(name: str) -> np.ndarray:
    """Return an included image, such as the 512x512 grey ``"brick"``, ``"grass"`` or ``"gravel"``."""
    return read_image(example_path(name)).pixels


def _identify(path: Path, start: bytes) -> Format:
    if not start:
        raise InputError(f"{path} is empty")
    named = BY_SUFFIX.get(path.suffix.lower())
    # Formats without a signature come first, since their pixels could begin like any other format.
    if named and named.signature is None:
        return named
    for format in FORMATS:
        if format.signature and re.match(format.signature, start):
            return format
    raise InputError(f"{path} is not an image in a known format ({', '.join(f.name for f in FORMATS)})")
