"""Sample a whole new picture along what is settled beforehand: its lattice, its guide and its draft."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from synth.guides.exact import tiled
from synth.guides.lattice import VISIBLE_STRAIN, Wrapping
from synth.model.model import Model
from synth.model.recipes import TEXTURE, Recipe
from synth.sampler.canvas import Canvas
from synth.synthesis.run import sample_canvas
from synth.synthesis.settings import Settings

_GUIDED_DETAIL = 0.5
_SQUEEZES, _SQUEEZED_OCTAVE = (0.75, 1.35), 0.7
REDRAWN_OCTAVES = 1.0

_log = logging.getLogger("synth")


def _with_sampled_cell(model: Model, period: tuple[int, int], recipe: Recipe, settings: Settings) -> Model:
    """A model of format 1 holds the histograms of an exact pattern, and its cell must be drawn from them."""
    # Those histograms have one solution, which small steps reach from the best of several starts.
    schedule = replace(recipe.schedule, gain=0.6, detail=0, drift=0, restarts=12, trial_levels=10)
    recipe = replace(recipe, schedule=schedule) if max(period) <= 128 else recipe
    cell = sample_canvas(model, Canvas(period), recipe, replace(settings, checkpoint=None, progress=None))
    return replace(model, levels=(), lattice=tiled(model.channels.to_planes(model.channels.to_units(cell))))


def _unstrained(model: Model, squeeze: np.ndarray) -> Model:
    """Give the coarse levels the sizes at which the output's cells are as large as the exemplar's.

    Their windows span whole cells, and would fight the stretch. Those of the finest levels hardly see it.
    """
    scales = (
        lv.scale * squeeze.clip(*_SQUEEZES) ** min(lv.octave / _SQUEEZED_OCTAVE, 1) for lv in model.levels
    )
    pairs = zip(model.levels, scales, strict=True)
    return replace(model, levels=tuple(replace(level, scale=tuple(scale.tolist())) for level, scale in pairs))


@dataclass(frozen=True, eq=False)
class Plan:
    """All that the samples of one command share, whatever their seeds.

    Attributes
    ----------
    guides, expected, stencil
        The output's side of a guide, from `Following`.
    draft
        The model's planes of a picture whose layout is to be kept.
    redrawn
        Over how many octaves the draft's finest detail is drawn anew.
    """

    model: Model
    shape: tuple[int, int]
    wrapping: Wrapping = (True, True)
    guides: np.ndarray | None = None
    expected: np.ndarray | None = None
    stencil: np.ndarray | None = None
    draft: np.ndarray | None = None
    redrawn: float = REDRAWN_OCTAVES

    def announce(self) -> None:
        """Say which lattice is kept, and if the size strains it."""
        if (lattice := self.model.lattice) is None:
            return
        _log.info(f"Keeping the exemplar's lattice: {lattice}.")
        if (strain := lattice.strain(self.shape, self.wrapping)) > VISIBLE_STRAIN and self.draft is None:
            height, width = np.where(self.wrapping, lattice.nearest_size(self.shape), self.shape)
            _log.warning(
                f"To tile at {self.shape[1]}x{self.shape[0]}, the lattice is stretched by {strain:.0%}. "
                f"The nearest size without a visible stretch is {width}x{height}."
            )

    def sample(self, settings: Settings) -> np.ndarray:
        model, recipe = self.model, settings.recipe(TEXTURE)
        if model.period is not None and model.levels:
            model = _with_sampled_cell(model, model.period, recipe, settings)
        expected, guides, sketch = self.expected, self.guides, None
        if (lattice := model.lattice) is not None:
            if self.draft is None:
                phases = lattice.phases_on(self.shape, self.wrapping, settings.generator().spawn(1)[0])
            else:
                phases = lattice.phases_like(self.draft, self.wrapping)
            model = _unstrained(model, lattice.squeeze(phases))
            cells, own = lattice.guides(phases)
            expected = cells if expected is None else cells + expected
            guides = own if guides is None else np.concatenate([own, guides])
            del phases, cells, own
        if self.draft is not None and model.levels:
            expected, sketch = self.draft - (0 if self.stencil is None else self.stencil), self.redrawn
        if expected is not None:
            schedule = replace(recipe.schedule, detail=min(_GUIDED_DETAIL, recipe.schedule.detail))
            recipe = replace(recipe, schedule=schedule)
        canvas = Canvas.whole(
            self.shape, self.wrapping, planes=expected, guides=guides, sketch=sketch, stencil=self.stencil
        )
        return sample_canvas(model, canvas, recipe, settings)
