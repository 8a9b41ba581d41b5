"""Give a patchwork new detail: keep its coarse layout, and sample the finer levels from its histograms."""

from dataclasses import replace

import numpy as np

from synth.images import Image
from synth.model.analysis import build_model, can_teach
from synth.model.exemplar import Exemplar
from synth.model.recipes import TEXTURE, Recipe
from synth.model.schedule import Schedule
from synth.sampler.canvas import Canvas, grow
from synth.spectral.noise import measure_noise
from synth.spectral.pyramid import resize, scaled
from synth.spectral.stack import Stack
from synth.synthesis.fill.gaussian import K
from synth.synthesis.fill.layout import blur
from synth.synthesis.run import sample_canvas
from synth.synthesis.settings import Settings

REACH = 5
"""Windows that hold a free pixel lie within this distance of the hole."""
_FULL_BANK_SIDE = 96
"""A smaller hole gets fewer filters, in proportion to its side."""


def _recipe(quality: str, sweeps: tuple[int, ...], filters: tuple[int, ...], steps: float) -> Recipe:
    # The guess brings its own noise. Whitening more than for a texture scored better on holes in colour.
    schedule = Schedule(sweeps, temperature=0, momentum=0.85, detail=0)
    return replace(
        TEXTURE[quality], schedule=schedule, filters=filters, levels_per_octave=steps, whitening=0.38
    )


RECIPES = {
    "draft": _recipe("draft", (10, 16), (100, 150), 1),
    "normal": _recipe("normal", (20, 30, 40), (200, 300), 1.5),
    "best": _recipe("best", (120, 200), (1500, 2000), 3),
}


def redraw(patchwork: Image, free: np.ndarray, depth: int, balance: bool, settings: Settings) -> np.ndarray:
    """Return the pixels of a ``patchwork`` with the ``free`` ones sampled anew."""
    near = grow(free, REACH, wrap=False)
    if not can_teach(near) and not can_teach(near := np.ones_like(free)):
        return patchwork.pixels
    recipe, share = settings.recipe(RECIPES), float(np.clip(free.sum() ** 0.5 / _FULL_BANK_SIDE, 1 / 8, 1))
    filters = tuple(max(count * share, recipe.group) for count in recipe.filters)
    recipe = replace(recipe, filters=filters, octaves=K["oct"])
    guides = np.zeros((0, *free.shape), np.float32)

    def with_guides(stacks: list[Stack]) -> list[Stack]:
        nonlocal guides
        lightness = stacks[0].planes[:1]
        guides = K["gs"] * blur(lightness, 5)
        if K["gr"]:
            rough = np.sqrt(blur(np.abs(lightness - blur(lightness, 3)), 7).clip(0))
            guides = np.concatenate([guides, K["gr"] * rough / (rough[:, near].mean() + 1e-9)])
        return [replace(stacks[0], planes=np.concatenate([stacks[0].planes, guides]), guides=len(guides))]

    model = build_model([Exemplar(patchwork, near)], recipe, balance=balance, guide=with_guides)
    units = model.channels.to_units(patchwork.pixels)
    planes = model.channels.to_planes(units)
    if len(planes):
        layout = resize(resize(planes, scaled(free.shape, K["cut"])), free.shape)
        # The noise is as strong as the detail that it replaces, place by place, so a sky stays smooth.
        strength = np.sqrt(blur(np.square(planes - layout).sum(0, keepdims=True), 5).clip(1e-12))
        noise = measure_noise((planes - layout) / strength, free).draw(
            free.shape, settings.generator(), waves=False
        )
        planes = np.where(free, layout + K["amp"] * strength * noise, planes)
    canvas = Canvas(free.shape, "open", free, planes, guides, sketch=recipe.octaves + 1)
    return sample_canvas(model, canvas, recipe, settings, units)
