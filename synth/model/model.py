"""An exemplar's spectral representation: all that the sampler is told about it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from synth.archive import save_archive
from synth.files import PathLike
from synth.guides.lattice import Lattice
from synth.images import Image, Metadata, read_image
from synth.model.channels import Channels
from synth.model.file import KIND, VERSION, read_fields
from synth.model.grid import Grid
from synth.model.held_out import HeldOut
from synth.model.level import Level
from synth.model.palette import Palette


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Filters and the histograms of their responses, made by `synth.analyze`.

    Attributes
    ----------
    shape
        The exemplar's height and width.
    channels
        Its dtype and colour axes.
    levels
        What each scale must match, coarsest first.
    grid
        The values that saved pixels may take.
    tones, palette
        How common each of those values is; or, if the exemplar has only a few colours, those.
    fixed
        For an object, which pixels were to stay fixed. ``None`` for a texture.
    has_alpha, icc_profile, linear, metadata
        What the exemplar's file said about its channels.
    period
        Only from a file of format 1: the size of an exact pattern's cell, which the levels describe.
    lattice
        The exemplar's lattice, which guides the levels. An exact pattern has a lattice and no levels.
    held_out
        Histograms that no run sees, by which a sample's error is measured. ``None`` for a flat exemplar.
    """

    shape: tuple[int, int]
    channels: Channels
    levels: tuple[Level, ...]
    grid: Grid
    fixed: np.ndarray | None = None
    has_alpha: bool = False
    icc_profile: bytes | None = None
    period: tuple[int, int] | None = None
    linear: bool = False
    metadata: Metadata = field(default_factory=Metadata)
    tones: np.ndarray | None = None
    palette: Palette | None = None
    held_out: HeldOut | None = None
    lattice: Lattice | None = None

    def __repr__(self) -> str:
        filters = sum(len(level.weights) * level.weights.shape[1] for level in self.levels)
        kind = "texture" if self.fixed is None else "object"
        return f"Model({self.shape[1]}x{self.shape[0]} {kind}, {len(self.levels)} levels, {filters} filters)"

    @property
    def blank(self) -> Image:
        """A black image like the exemplar, which takes no memory."""
        shape = (*self.shape, len(self.channels.source))[: self.channels.ndim]
        pixels = np.broadcast_to(np.zeros((), self.channels.dtype), shape)
        return Image(pixels, self.has_alpha, self.icc_profile, linear=self.linear, metadata=self.metadata)

    @property
    def keeps_proportions(self) -> bool:
        """Whether a sample has as much of each colour as the exemplar. Guides and exact cells overrule it."""
        own_guides = 0 if self.lattice is None else self.lattice.guide_count
        return bool(self.levels) and self.levels[-1].guides == own_guides and self.period is None

    def in_range(self, planes: np.ndarray) -> np.ndarray:
        """The units of some planes, clipped to the exemplar's range."""
        return self.grid.clip(self.channels.from_planes(planes))

    def arrays(self) -> dict[str, np.ndarray]:
        """The model's arrays, by their names in the file."""
        channels = self.channels
        arrays = {
            name: getattr(channels, name) for name in ("source", "offset", "scale", "mean", "axes", "inverse")
        }
        arrays["grid"] = np.array(self.grid)
        arrays |= {f"curve_{channel}": np.array(curve) for channel, curve in channels.curves.items()}
        if channels.phases is not None:
            arrays["phases"] = channels.phases
        if self.tones is not None:
            arrays["tones"] = self.tones
        if self.palette is not None:
            arrays["palette"], arrays["contacts"] = self.palette
        if self.held_out is not None:
            arrays |= self.held_out.to_arrays()
        if self.fixed is not None:
            arrays["fixed"] = self.fixed
        if self.period is not None:
            arrays["period"] = np.array(self.period, np.int64)
        if self.lattice is not None:
            arrays |= {"lattice_waves": self.lattice.waves, "lattice_cell": self.lattice.cell}
            if self.lattice.wobble is not None:
                arrays["lattice_wobble"] = self.lattice.wobble
        if self.icc_profile is not None:
            arrays["icc_profile"] = np.frombuffer(self.icc_profile, np.uint8)
        for index, level in enumerate(self.levels):
            parts = {
                name: np.asarray(getattr(level, name))
                for name in ("scale", "support", "weights", "spans", "shares", "means")
                if getattr(level, name) is not None
            }
            arrays |= {
                f"level_{index}_{name}": array for name, array in (parts | level.noise._asdict()).items()
            }
        return arrays

    def save(self, path: PathLike) -> None:
        """Save the model as a versioned ``.npz`` file."""
        metadata = {
            "height": self.shape[0],
            "width": self.shape[1],
            "dtype": self.channels.dtype.name,
            "ndim": self.channels.ndim,
            "levels": len(self.levels),
            "has_alpha": self.has_alpha,
            "linear": self.linear,
            "metadata": self.metadata.to_json(),
        }
        save_archive(path, KIND, VERSION, metadata, self.arrays())

    @staticmethod
    def load(path: PathLike) -> "Model":
        """Load a model written by `save` or by ``synth analyze``."""
        return Model(**read_fields(path))


def opened(source: Any) -> Any:
    """The model or the image in the file that ``source`` names. Anything but a path is returned as it is."""
    if not isinstance(source, str | os.PathLike):
        return source
    return Model.load(source) if Path(source).suffix.lower() == ".npz" else read_image(source, allow_nan=True)
