"""Give a patchwork new detail: keep its layout and its edges, and sample its grain from its histograms."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from synth.images import Image
from synth.model.analysis import build_model, can_teach
from synth.model.exemplar import Exemplar
from synth.model.recipes import TEXTURE, Recipe
from synth.model.schedule import Schedule
from synth.sampler.canvas import Canvas, grow
from synth.spectral.noise import measure_noise
from synth.spectral.pyramid import resize, scaled
from synth.spectral.stack import Stack
from synth.synthesis.fill.looks import blur
from synth.synthesis.run import sample_canvas
from synth.synthesis.settings import Settings

REACH = 5
"""Windows that hold a free pixel lie within this distance of the hole."""
_FULL_BANK_SIDE = 96
"""A smaller hole gets fewer filters, in proportion to its side."""
_NEW_OCTAVES = {"whole": 0.6, "mixed": 1.1, "new": 2.5}
"""By ``motifs``: how many of the finest octaves start again from noise."""
_NOISE = 0.8
_EDGE_COHERENCE = 0.2, 0.65
"""Between these shares of the gradients that point one way, grain turns into an edge."""


def _recipe(quality: str, sweeps: tuple[int, ...], filters: tuple[int, ...], steps: float) -> Recipe:
    # The guess brings its own noise. Whitening more than for a texture scored better on holes in colour.
    schedule = Schedule(sweeps, temperature=0, momentum=0.85, detail=0)
    return replace(
        TEXTURE[quality], schedule=schedule, filters=filters, levels_per_octave=steps, whitening=0.38
    )


RECIPES = {
    "draft": _recipe("draft", (10, 16), (100, 150), 1),
    "normal": _recipe("normal", (20, 30, 40), (200, 300), 1.5),
    "best": _recipe("best", (120, 200), (1000, 1500), 3),
}


def _guided(stacks: list[Stack]) -> list[Stack]:
    """With the blurred patchwork as a guide, each place keeps to the detail that goes with its colours."""
    (stack,) = stacks
    guides = blur(stack.planes[:3], 3)
    return [replace(stack, planes=np.concatenate([stack.planes, guides]), guides=len(guides))]


def _edginess(plane: np.ndarray) -> np.ndarray:
    """From 0 in grain to 1 along an edge or a line, by the structure tensor."""
    down, across = (ndimage.sobel(plane, axis) for axis in (0, 1))
    power, *oriented = blur(np.array([down**2 + across**2, down**2 - across**2, 2 * down * across]), 5)
    low, high = _EDGE_COHERENCE
    return ((np.hypot(*oriented) / power.clip(1e-9) - low) / (high - low)).clip(0, 1)


def _without_grain(planes: np.ndarray, free: np.ndarray, settings: Settings) -> np.ndarray:
    """Put noise in place of the finest octaves, but for their edges, which belong to the layout.

    The noise is as strong as what it replaces, place by place, so a sky stays smooth.
    """
    layout = resize(resize(planes, scaled(free.shape, 2 ** -_NEW_OCTAVES[settings.motifs])), free.shape)
    detail = planes - layout
    strength = np.sqrt(blur(np.square(detail).sum(0, keepdims=True), 5).clip(1e-12))
    noise = measure_noise(detail / strength, free).draw(free.shape, settings.generator(), waves=False)
    kept = _edginess(planes[0]) * (settings.motifs != "new")
    return np.where(free, layout + kept * detail + _NOISE * np.sqrt(1 - kept**2) * strength * noise, planes)


def redraw(patchwork: Image, free: np.ndarray, balance: bool, settings: Settings) -> np.ndarray:
    """Return the pixels of a ``patchwork`` with the ``free`` ones sampled anew."""
    near = grow(free, REACH, wrap=False)
    if not can_teach(near) and not can_teach(near := np.ones_like(free)):
        return patchwork.pixels
    recipe, share = settings.recipe(RECIPES), float(np.clip(free.sum() ** 0.5 / _FULL_BANK_SIDE, 1 / 8, 1))
    filters = tuple(max(count * share, recipe.group) for count in recipe.filters)
    octaves = _NEW_OCTAVES[settings.motifs]
    recipe = replace(
        recipe, filters=filters, octaves=max(octaves - _NEW_OCTAVES["mixed"], (recipe.levels or 1) - 1)
    )
    model = build_model([Exemplar(patchwork, near)], recipe, balance=balance, guide=_guided)
    units = model.channels.to_units(patchwork.pixels)
    planes = model.channels.to_planes(units)
    guides = _guided([Stack(planes)])[0].planes[len(planes) :]
    if len(planes):
        planes = _without_grain(planes, free, settings)
    canvas = Canvas(free.shape, "open", free, planes, guides, sketch=recipe.octaves + 1)
    return sample_canvas(model, canvas, recipe, settings, units)
