"""What a fill works on: one image, or a set of maps that is treated as one."""

from dataclasses import replace
from typing import Any

import numpy as np

from synth.errors import InputError, check_choice
from synth.images import as_image
from synth.model.channels import fit_channels
from synth.model.exemplar import NEARLY_OPAQUE, Exemplar, texture_in, with_data
from synth.synthesis.maps import MapSet, Normals
from synth.synthesis.trace import Trace

Filled = np.ndarray | dict[str, np.ndarray] | list[np.ndarray]


class Subject:
    """Attributes
    ----------
    image
        As it was given, or else the channels of all the maps.
    lattice
        Whether to look for one.
    """

    def __init__(self, image: Any, maps: bool, normals: Normals, lattice: str, min_side: int = 1) -> None:
        check_choice("lattice", lattice, ("auto", "off"))
        if normals is not None and not maps:
            raise InputError("normals names maps of a set; give the set, with maps=True")
        self.lattice = lattice == "auto"
        self.maps = MapSet(image, normals) if maps else None
        self.image = (
            as_image(image, min_side=min_side, allow_nan=True) if self.maps is None else self.maps.image
        )
        self.shape = self.image.pixels.shape[0], self.image.pixels.shape[1]

    def has_data(self) -> np.ndarray:
        return with_data(self.image, np.ones(self.shape, bool)) if self.maps is None else self.maps.usable

    def gaps(self) -> np.ndarray:
        """The pixels that have no data, are not finite, or are transparent."""
        gaps = ~self.has_data()
        for image in [self.image] if self.maps is None else self.maps.maps.values():
            pixels = np.atleast_3d(image.pixels)
            gaps |= ~np.isfinite(pixels).all(2)
            if image.has_alpha:
                gaps |= pixels[..., -1] < NEARLY_OPAQUE * pixels[~gaps, -1].max(initial=0)
        return gaps

    def texture(self, seen: np.ndarray) -> tuple[Exemplar, np.ndarray | None]:
        """A copy to fill in, with the ``seen`` pixels that are texture; and any flat frame, which is not."""
        if self.maps is not None:
            return self.maps.texture(seen), None
        pixels = self.image.pixels.copy()
        pixels[~seen] = 0
        return texture_in(replace(self.image, pixels=pixels), seen, "the image")

    def planes(self, texture: Exemplar) -> np.ndarray:
        """The principal axes of some of this subject's texture."""
        pixels = texture.image.pixels
        channels = fit_channels([texture.values], pixels.ndim, self.maps is not None)
        return channels.to_planes(channels.to_units(pixels))

    def result(
        self, filled: Exemplar, kept: np.ndarray, new: np.ndarray, wrap: bool, trace: Trace | None
    ) -> Filled:
        """The ``new`` pixels of a ``filled`` texture among the ``kept`` ones, in the form that was given."""
        pixels = filled.image.pixels
        if self.maps is None:
            result = kept.copy()
            result[new] = pixels[new]
            return result
        self.maps.show_first(trace)
        return self.maps.split(pixels, filled, new, wrap, kept)
