"""OpenEXR. Values are read as stored, so colour stays premultiplied by any alpha."""

import logging
import sys
import threading
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import OpenEXR

from synth.errors import InputError
from synth.images.arrays import check_size
from synth.images.colour import with_alpha
from synth.images.formats import Decoded
from synth.images.image import Image
from synth.images.metadata import Metadata, Place

_PICTURES = ("RGB", "XYZ", "RG", "GB", "XY", "UV", "Y")
_MAIN_LAYERS = ("", "composite.combined", "combined", "beauty", "image", "rgba", "rgb")  # Best first.
_LETTERS = {"RED": "R", "GREEN": "G", "BLUE": "B", "ALPHA": "A"}
_USUAL = ("Y", "RG", "RGB")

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
    owners = {channel: part for part in reversed(exr.parts) for channel in part.channels}
    names, has_alpha = _choose_channels(sorted(owners))
    part = owners[names[0]]
    names = [channel for channel in names if channel in part.channels]
    if len(names) < len(owners):
        logging.getLogger("synth").info("Using the channels %s of %s", ", ".join(names), file.name)
    pixels = np.dstack([part.channels[channel].pixels for channel in names])
    letters = [_letter(channel) for channel in names]
    has_alpha = has_alpha and letters[-1] == "A"
    metadata, place = _describe(part.header, pixels.shape[:2], has_alpha)
    colours = "".join(letters[: len(letters) - has_alpha])
    if colours not in _USUAL and len(set(colours)) == len(colours) == len(letters) - has_alpha:
        metadata = replace(metadata, exr_letters=colours)
    image = Image(pixels, has_alpha, linear=True, metadata=metadata, place=place)
    return Decoded(image, more_frames=sum(names[0] in other.channels for other in exr.parts) > 1)


def _letter(name: str) -> str:
    """A channel's name without its layer, in capitals."""
    ending = name.rpartition(".")[2].upper()
    return _LETTERS.get(ending, ending)


def _choose_channels(names: list[str]) -> tuple[list[str], bool]:
    """Return the channels that make the picture, and whether the last one is alpha."""
    layers: dict[str, dict[str, str]] = {}
    for name in names:
        layers.setdefault(name.rpartition(".")[0].lower(), {})[_letter(name)] = name
    main = [layer for best in _MAIN_LAYERS for layer in layers if f".{layer}".endswith(f".{best}")]
    in_colour = [layer for layer in layers if set("RGB") <= set(layers[layer])]
    for layer in main + (in_colour if len(in_colour) == 1 else []) + [*layers] * (len(layers) == 1):
        channels = layers[layer]
        others = [letter for letter in channels if letter != "A"]
        lone = [others] if len(others) == len(layers) == 1 else []
        for letters in [*_PICTURES, *lone]:
            if set(letters) <= set(channels) and "RY" not in channels:  # RY would make Y part of a colour.
                return [channels[letter] for letter in [*letters, "A"] if letter in channels], "A" in channels
    if len(names) <= 2:
        return names, False
    raise InputError(
        f"its channels are {', '.join(names):.100}; save it with R, G and B, or with one or two channels"
    )


def _describe(
    header: dict[str, Any], shape: tuple[int, ...], has_alpha: bool
) -> tuple[Metadata, Place | None]:
    density = header.get("xDensity")
    metadata = Metadata(
        dpi=density and (density, density * header["pixelAspectRatio"]),
        chromaticities=header.get("chromaticities"),
        premultiplied=has_alpha or None,
    )
    window, frame = (np.ravel(header[key]).tolist() for key in ("dataWindow", "displayWindow"))
    if window == frame and window[:2] == [0, 0]:
        return metadata, None
    return metadata, Place(shape, origin=(window[0], window[1]), frame=tuple(frame))


def write(file: BinaryIO, image: Image, name: str) -> None:
    image = with_alpha(image, premultiplied=True)
    metadata, place = image.metadata, image.place
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    if metadata.chromaticities:
        header["chromaticities"] = metadata.chromaticities
    if metadata.dpi:
        header |= {"xDensity": metadata.dpi[0], "pixelAspectRatio": metadata.dpi[1] / metadata.dpi[0]}
    if place and place.frame:
        origin, frame = np.array(place.origin, np.int32), np.array(place.frame, np.int32)
        header["dataWindow"] = origin, origin + np.array(place.shape[::-1], np.int32) - 1
        header["displayWindow"] = frame[:2], frame[2:]
    usual, own = _USUAL[image.channels - image.has_alpha - 1], metadata.exr_letters or ""
    letters = (own if len(own) == len(usual) else usual) + "A" * image.has_alpha
    planes = np.moveaxis(np.atleast_3d(image.pixels), 2, 0)
    channels = {letter: np.ascontiguousarray(plane) for letter, plane in zip(letters, planes, strict=True)}
    OpenEXR.File(header, channels).write(file)
