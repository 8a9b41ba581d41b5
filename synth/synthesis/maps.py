"""A set of aligned maps as the channels of one image, and the way back to maps that fit each other."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from synth.errors import InputError
from synth.images import Image, ImageLike, as_image, check_image, check_size
from synth.model.channels import fit_channels
from synth.model.exemplar import MIN_SIDE, Exemplar, with_data
from synth.model.palette import find_palette
from synth.synthesis.normals import encoding_of, is_normal_map
from synth.synthesis.relief import MARGIN, measure_relief, measured_part
from synth.synthesis.trace import Trace

Maps = Mapping[str, ImageLike] | Sequence[ImageLike]
Normals = Collection[str | int] | None

_log = logging.getLogger("synth")


def _label(key: str | int) -> str:
    return key if isinstance(key, str) else f"map {key}"


class MapSet:
    """Attributes
    ----------
    maps
        By their keys or indices.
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
        for key, part in self._parts(pixels).items():
            check_image(part, _label(key))
        return Exemplar(Image(pixels), usable)

    def _parts(self, pixels: np.ndarray) -> dict[Any, np.ndarray]:
        parts = zip(self.maps.items(), np.split(pixels, self.ends[:-1], axis=2), strict=True)
        return {key: part.astype(one.pixels.dtype) for (key, one), part in parts}

    def show_first(self, trace: Trace | None) -> None:
        """Keep only the first map in a trace's pictures."""
        if trace is not None:
            trace.frames = [next(iter(self._parts(frame).values())) for frame in trace.frames]

    def split(
        self, pixels: np.ndarray, taught: Exemplar, new: np.ndarray | None = None, wrap: bool = True
    ) -> dict[str, np.ndarray] | list[np.ndarray]:
        """The maps in ``pixels``, whose ``new`` part is mended to be like the maps in ``taught``.

        A map of a few values keeps to those, normals have unit length, and heights agree with them.
        """
        usable = np.ones(taught.image.pixels.shape[:2], bool) if taught.usable is None else taught.usable
        parts, olds = self._parts(pixels), self._parts(taught.image.pixels)
        where = np.s_[:, :] if new is None else new
        smooth = []
        for key, part in parts.items():
            old = Exemplar(Image(olds[key]), taught.usable)
            if key in self.normals:
                part[where] = encoding_of(old.values[None]).normalize(part[where])
            elif (palette := find_palette([old])) is not None:
                channels, some = fit_channels([palette.pixels], 3), part if new is None else part[new][None]
                part[where] = palette.choose(channels.to_units(some), channels, wrap, new is None)
            else:
                smooth.append(key)
        box = measured_part(usable)
        for key in smooth if self.normals and (new is None or new.any()) else ():
            normals = next(iter(self.normals))
            pair = olds[key][box], olds[normals][box]
            _mend_heights(parts[key], parts[normals], *pair, usable[box], new, wrap)
        shaped = {
            key: part if self.maps[key].pixels.ndim == 3 else part[..., 0] for key, part in parts.items()
        }
        return shaped if self.keyed else list(shaped.values())


def _mend_heights(
    heights: np.ndarray,
    normals: np.ndarray,
    old_heights: np.ndarray,
    old_normals: np.ndarray,
    usable: np.ndarray,
    new: np.ndarray | None,
    wrap: bool,
) -> None:
    """Bring a map into agreement with the normals in place, if the old one is a height map."""
    greys = np.s_[..., : 1 if heights.shape[2] < 3 else 3]
    values, encoding = old_heights[greys][usable].astype(float), encoding_of(old_normals[usable][None])
    # A lossy format leaves a trace of colour in a grey map.
    if np.ptp(values, axis=1).mean() > 0.2 * values.std():
        return
    if (relief := measure_relief(old_heights[greys].mean(2), encoding.slopes(old_normals), usable)) is None:
        return
    new = np.ones(heights.shape[:2], bool) if new is None else new
    spans = (np.flatnonzero(new.any(axis)) for axis in (1, 0))
    box = tuple(slice(max(span[0] - MARGIN, 0), span[-1] + 1 + MARGIN) for span in spans)
    part, inside = heights[box][greys], new[box]
    # Pixels without data must not count as cliffs.
    before = np.nan_to_num(part.mean(2, dtype=float)).clip(
        *np.quantile(part[inside], [0, 1]) + [-1, 1] * values.std(keepdims=True)[0]
    )
    after = relief.impose(
        before, np.nan_to_num(encoding.slopes(normals[box])), inside, wrap and inside.shape == new.shape
    )
    mended = part[inside] + (after - before)[inside, None]
    mended = mended.clip(part[inside].min(), part[inside].max())
    part[inside] = mended if heights.dtype.kind == "f" else np.rint(mended)
