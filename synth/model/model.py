"""An exemplar's spectral representation: all that the sampler is told about it."""

from dataclasses import dataclass

import numpy as np

from synth.files import PathLike
from synth.images import Image
from synth.model.channels import Channels
from synth.model.level import Level
from synth.spectral.target import Grid, Target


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
    finishing
        The ICA filters and histograms that the saved pixels must match.
    grid
        The values that those pixels may take.
    fixed
        For an object, which pixels were to stay fixed. ``None`` for a texture.
    has_alpha, icc_profile
        What the exemplar's file said about its channels.
    period
        The height and width of the cell that the exemplar repeats, if it repeats exactly.
    """

    shape: tuple[int, int]
    channels: Channels
    levels: tuple[Level, ...]
    finishing: Target
    grid: Grid
    fixed: np.ndarray | None = None
    has_alpha: bool = False
    icc_profile: bytes | None = None
    period: tuple[int, int] | None = None

    def __repr__(self) -> str:
        filters = sum(len(level.weights) * level.weights.shape[1] for level in self.levels)
        kind = "texture" if self.fixed is None else "object"
        return f"Model({self.shape[1]}x{self.shape[0]} {kind}, {len(self.levels)} levels, {filters} filters)"

    @property
    def blank(self) -> Image:
        """A black image like the exemplar, which takes no memory."""
        shape = (*self.shape, len(self.channels.source))[: self.channels.ndim]
        return Image(
            np.broadcast_to(np.zeros((), self.channels.dtype), shape), self.has_alpha, self.icc_profile
        )

    def save(self, path: PathLike) -> None:
        """Save the model as a versioned ``.npz`` file."""
        from synth.model.file import save_model

        save_model(self, path)

    @staticmethod
    def load(path: PathLike) -> "Model":
        """Load a model written by `save` or by ``synth analyze``."""
        from synth.model.file import load_model

        return load_model(path)
