"""Sample a whole new picture along what is settled beforehand: its lattice, its guide and its draft."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from synth.guides.lattice import Wrapping
from synth.guides.learning import tiled
from synth.model.model import Model
from synth.model.recipes import TEXTURE, Recipe
from synth.sampler.canvas import Canvas
from synth.spectral.pyramid import resize
from synth.synthesis.run import sample_canvas
from synth.synthesis.settings import Settings

_VISIBLE_STRAIN = 0.06
_REDRAWN_OCTAVES = 1.0
"""A draft's finest detail is drawn anew, over this many octaves."""

_log = logging.getLogger("synth")


def _with_sampled_cell(model: Model, period: tuple[int, int], recipe: Recipe, settings: Settings) -> Model:
    """A model of format 1 holds the histograms of an exact pattern, and its cell must be drawn from them."""
    # Those histograms have one solution, which small steps reach from the best of several starts.
    schedule = replace(recipe.schedule, gain=0.6, detail=0, drift=0, restarts=12, trial_levels=10)
    recipe = replace(recipe, schedule=schedule) if max(period) <= 128 else recipe
    cell = sample_canvas(model, Canvas(period), recipe, replace(settings, checkpoint=None, progress=None))
    return replace(model, levels=(), lattice=tiled(model.channels.to_planes(model.channels.to_units(cell))))


@dataclass(frozen=True, eq=False)
class Plan:
    """All that the samples of one command share, whatever their seeds.

    Attributes
    ----------
    guides, expected
        The planes of a drawn guide, and what they say of the model's planes.
    draft
        The model's planes of a picture whose layout is to be kept, at that picture's own size.
    """

    model: Model
    shape: tuple[int, int]
    wrapping: Wrapping = (True, True)
    guides: np.ndarray | None = None
    expected: np.ndarray | None = None
    draft: np.ndarray | None = None

    def announce(self) -> None:
        """Say which lattice is kept, and if the size strains it."""
        if (lattice := self.model.lattice) is None:
            return
        _log.info(f"Keeping the exemplar's lattice: {lattice}.")
        if (strain := lattice.strain(self.shape, self.wrapping)) > _VISIBLE_STRAIN and self.draft is None:
            height, width = np.where(self.wrapping, lattice.nearest_size(self.shape), self.shape)
            _log.warning(
                f"To tile at {self.shape[1]}x{self.shape[0]}, the lattice is stretched by {strain:.0%}. "
                f"The nearest size without a stretch is {width}x{height}."
            )

    def canvas(self, rng: np.random.Generator) -> Canvas:
        expected, guides, sketch = self.expected, self.guides, None
        draft = None if self.draft is None else resize(self.draft, self.shape, self.wrapping)
        if (lattice := self.model.lattice) is not None:
            if self.draft is None:
                phases = lattice.phases_on(self.shape, self.wrapping, rng)
            else:
                phases = lattice.phases_like(self.draft, self.shape, self.wrapping)
            cells, own = lattice.guides(phases)
            expected = cells if expected is None else cells + expected
            guides = own if guides is None else np.concatenate([own, guides])
        if self.draft is not None and self.model.levels:
            enlargement = np.log2(np.divide(self.shape, self.draft.shape[1:])).mean()
            expected, sketch = draft, max(enlargement, 0) + _REDRAWN_OCTAVES
        return Canvas.whole(self.shape, self.wrapping, planes=expected, guides=guides, sketch=sketch)

    def sample(self, settings: Settings) -> np.ndarray:
        plan, recipe = self, settings.recipe(TEXTURE)
        if self.model.period is not None and self.model.levels:
            plan = replace(self, model=_with_sampled_cell(self.model, self.model.period, recipe, settings))
        return sample_canvas(plan.model, plan.canvas(settings.generator()), recipe, settings)
