"""OpenEXR. Values pass through as stored, so colour stays premultiplied by any alpha."""

import sys
import threading
from contextlib import redirect_stdout
from typing import Any, BinaryIO

import numpy as np
import OpenEXR

from synth.errors import InputError
from synth.images.arrays import check_size
from synth.images.formats import Decoded
from synth.images.image import Image

_redirection = threading.Lock()


class _MutedThread:
    """Standard output without this thread's words. OpenEXR prints a warning there when a file is damaged."""

    def __init__(self) -> None:
        self.stream, self.thread = sys.stdout, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def read(file: BinaryIO, name: str) -> Decoded:
    pixel_count = 0
    for part in OpenEXR.File(file, header_only=True).parts:
        low, high = part.header["dataWindow"]
        width, height = (int(last) - int(first) + 1 for first, last in zip(low, high, strict=True))
        check_size(height, width, len(part.header["channels"]))
        pixel_count += width * height
    check_size(1, max(pixel_count, 1))  # The library decodes every part.
    file.seek(0)
    with _redirection, redirect_stdout(_MutedThread()):
        exr = OpenEXR.File(file, separate_channels=True)
    if not exr.parts:
        raise EOFError("the pixels end early")
    channels = exr.channels()
    names = _choose_channels(list(channels))
    pixels = np.dstack([channels[channel].pixels for channel in names])
    has_alpha = len(names) > 1 and names[-1].rpartition(".")[2] == "A"
    return Decoded(Image(pixels, has_alpha, linear=True), more_frames=len(exr.parts) > 1)


def _choose_channels(names: list[str]) -> list[str]:
    """Return the channels that make the picture: those outside any layer, or else of the only layer."""
    layers = {name[: name.rfind(".") + 1] for name in names}
    layer = "" if len(layers) > 1 else layers.pop()
    if len(names) == 1:
        return names
    for letters in ("RGB", "XYZ", "RG", "Y"):
        chosen = [layer + letter for letter in letters]
        if set(chosen) <= set(names) and layer + "RY" not in names:
            return chosen + [layer + "A"] * (layer + "A" in names)
    raise InputError(
        f"its channels are {', '.join(names):.100}; save it with R, G and B, or with one channel"
    )


def write(file: BinaryIO, image: Image, name: str) -> None:
    letters = ("RGB" if image.channels > 2 else "Y") + "A" * image.has_alpha
    planes = np.moveaxis(np.atleast_3d(image.pixels), 2, 0)
    channels = {letter: np.ascontiguousarray(plane) for letter, plane in zip(letters, planes, strict=True)}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(
        file
    )
