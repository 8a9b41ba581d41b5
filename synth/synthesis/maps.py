"""A set of aligned maps as the channels of one image, and the way back to maps that fit each other."""

import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from synth.errors import InputError
from synth.images import Image, ImageLike, as_image, check_image, check_size
from synth.model.channels import fit_channels
from synth.model.exemplar import MIN_SIDE, Exemplar, with_data
from synth.model.palette import find_palette
from synth.synthesis.normals import encoding_of, is_normal_map
from synth.synthesis.relief import measure_relief
from synth.synthesis.trace import Trace

Maps = Mapping[str, ImageLike] | Sequence[ImageLike]
Normals = Collection[str | int] | None

_log = logging.getLogger("synth")


def _label(key: str | int) -> str:
    return key if isinstance(key, str) else f"map {key}"


def _grey_channels(pixels: np.ndarray) -> int:
    """How many of a map's first channels hold one quantity; 0 if it has more than a trace of colour."""
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return 1
    some = np.nan_to_num(pixels[:: len(pixels) // 256 + 1, :: pixels.shape[1] // 256 + 1, :3].astype(float))
    tints = np.ptp(some, axis=2)
    return 3 if tints.mean() <= 0.02 * some.std() and tints.max() <= 0.03 * np.ptp(some) else 0


class MapSet:
    """Attributes
    ----------
    maps
        By their keys or indices.
    greys
        For each map of one quantity, how many channels repeat it.
    image
        All their channels, in a dtype that holds the values of each.
    usable
        The pixels that have data in every map.
    """

    def __init__(self, maps: Any, normals: Normals) -> None:
        if not isinstance(maps, Mapping | list | tuple) or not maps:
            raise InputError("give the maps as a list or a dictionary, with at least one image")
        self.keyed = isinstance(maps, Mapping)
        items = maps.items() if isinstance(maps, Mapping) else enumerate(maps)
        self.maps = {key: as_image(one, _label(key), MIN_SIDE, allow_nan=True) for key, one in items}
        (first, (height, width)), *others = ((key, one.pixels.shape[:2]) for key, one in self.maps.items())
        for key, shape in others:
            if shape != (height, width):
                raise InputError(
                    f"{_label(key)} is {shape[1]}x{shape[0]} but {_label(first)} is {width}x{height}; "
                    "aligned maps must have one size"
                )
        self.ends = np.cumsum([one.channels for one in self.maps.values()])
        check_size(height, width, self.ends[-1])
        self.normals = self._normal_keys(normals)
        self.greys = {key: count for key, one in self.maps.items() if (count := _grey_channels(one.pixels))}
        self.image = Image(np.dstack([one.pixels for one in self.maps.values()]))
        self.usable = np.ones((height, width), bool)
        for one in self.maps.values():
            self.usable = with_data(one, self.usable)

    def _normal_keys(self, normals: Normals) -> Collection[str | int]:
        if normals is None:
            normals = [key for key, one in self.maps.items() if is_normal_map(one.pixels, str(key))]
            _log.info("Taken as normals: %s.", ", ".join(map(_label, normals)) or "no map")
        for key in normals:
            if key not in self.maps or self.maps[key].channels < 2:
                raise InputError(
                    f"normals must be one of the maps, with two or three channels; {_label(key)} is not"
                )
        return normals

    def texture(self, seen: np.ndarray) -> Exemplar:
        """A copy of the image, in which only the ``seen`` pixels that have data count."""
        usable = self.usable & seen
        if not usable.any():
            raise InputError("no pixel has data in every map")
        pixels = self.image.pixels.copy()
        pixels[~usable] = pixels[np.unravel_index(usable.argmax(), usable.shape)]
        for key, part in zip(self.maps, np.split(pixels, self.ends[:-1], axis=2), strict=True):
            check_image(part, _label(key))
            part[..., 1 : self.greys.get(key, 0)] = part[..., :1]
        return Exemplar(Image(pixels), usable)

    def _parts(self, pixels: np.ndarray) -> dict[Any, np.ndarray]:
        parts = zip(self.maps.items(), np.split(pixels, self.ends[:-1], axis=2), strict=True)
        return {key: part.astype(one.pixels.dtype) for (key, one), part in parts}

    def show_first(self, trace: Trace | None) -> None:
        """Keep only the first map in a trace's pictures."""
        if trace is not None:
            trace.frames = [next(iter(self._parts(frame).values())) for frame in trace.frames]

    def split(
        self,
        pixels: np.ndarray,
        taught: Exemplar,
        new: np.ndarray | None = None,
        wrap: bool = True,
        kept: np.ndarray | None = None,
    ) -> dict[str, np.ndarray] | list[np.ndarray]:
        """The maps in ``pixels``, whose ``new`` part is mended to be like the maps in ``taught``.

        A map of a few values keeps to those, normals have unit length, and heights agree with them.
        The other pixels come from ``kept``, if it is given.
        """
        parts, olds = self._parts(pixels), self._parts(taught.image.pixels)
        where, heights = np.s_[:, :] if new is None else new, []
        for key, part in parts.items() if new is None or new.any() else ():
            old = Exemplar(Image(olds[key]), taught.usable)
            if key in self.normals:
                part[where] = encoding_of(old.values[None]).normalize(part[where])
            elif (palette := find_palette([old])) is not None:
                channels, some = fit_channels([palette.pixels], 3), part if new is None else part[new][None]
                part[where] = palette.choose(channels.to_units(some), channels, wrap, new is None)
            elif key in self.greys:
                heights.append(key)
        for key, normals in product(heights, list(self.normals)[:1]):
            greys = np.s_[..., : self.greys[key]]
            if (relief := measure_relief(olds[key][..., 0], olds[normals], taught.usable)) is not None:
                parts[key][greys] = relief.impose(parts[key][..., 0], parts[normals], new, wrap)[..., None]
        if kept is not None and new is not None:
            for part, own in zip(parts.values(), self._parts(kept).values(), strict=True):
                np.copyto(part, own, where=~new[..., None])
        shaped = {key: one if self.maps[key].pixels.ndim == 3 else one[..., 0] for key, one in parts.items()}
        return shaped if self.keyed else list(shaped.values())
