"""The options that say where things go in a texture: a lattice, a guide, a draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np

from synth import parallel
from synth.errors import InputError, check_choice, check_number
from synth.guides.enlarging import cells_grow, draft_planes
from synth.guides.following import Following, Paired, Pairing, wrapping_of
from synth.guides.lattice import Wrapping
from synth.guides.transfer import transfer_planes
from synth.images import Image, ImageLike, as_image, to_grey, to_planes
from synth.model.analysis import build_model
from synth.model.exemplar import MIN_SIDE, Exemplar
from synth.model.model import Model
from synth.model.recipes import TEXTURE
from synth.model.scaling import SCALES, rescaled
from synth.spectral.pyramid import resize
from synth.spectral.stack import Stack
from synth.synthesis.fill.edges import edges_meet
from synth.synthesis.guide_images import (
    Guides,
    cropped_guides,
    drawn_planes,
    lightness_of,
    planes_of_draft,
    planes_of_drawings,
    stretched,
    with_gaps_filled,
)
from synth.synthesis.plans import Plan
from synth.synthesis.settings import Settings

LatticeChoice = Literal["auto", "off"]

_SAME_SIZE = 0.12
"""In octaves. The sampler absorbs so small a change of a draft's size."""
_LEAST_REDRAWN = 0.6
_DRAFT_STRENGTH = 1.5


@dataclass(frozen=True, eq=False)
class Layout:
    """The arguments of `synth.texture` of the same names, checked."""

    lattice: LatticeChoice = "auto"
    guide: ImageLike | None = None
    exemplar_guide: Guides = None
    guide_strength: float = 1.0
    draft: ImageLike | None = None

    def __post_init__(self) -> None:
        check_choice("lattice", self.lattice, get_args(LatticeChoice))
        check_number("guide strength", self.guide_strength, float, 0.1, 10)
        if self.guide is None and (self.exemplar_guide is not None or self.guide_strength != 1):
            raise InputError("an exemplar's guide and a guide strength need a guide for the output to follow")

    @cached_property
    def _guide(self) -> Image | None:
        return None if self.guide is None else with_gaps_filled(as_image(self.guide, "the guide"))

    @cached_property
    def _draft(self) -> Image | None:
        return None if self.draft is None else with_gaps_filled(as_image(self.draft, "the draft", MIN_SIDE))

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The size that the output has by default, if a guide or a draft gives one."""
        picture = self._guide or self._draft
        return None if picture is None else picture.pixels.shape[:2]

    @cached_property
    def wrapping(self) -> Wrapping:
        """An output wraps along the axes on which its guide does, or else its draft."""
        if self._guide is not None:
            return wrapping_of(drawn_planes(self._guide))
        if self._draft is None:
            return True, True
        # Both tests miss now and then, and an output should not lose its tiling by chance.
        smooth, pixels = wrapping_of(drawn_planes(self._draft)), self._draft.pixels
        down, across = (smooth[a] or edges_meet(pixels, np.ones(pixels.shape[:2], bool), a) for a in (0, 1))
        return down, across

    def _enlargement(self, shape: tuple[int, int]) -> float | None:
        """How many times as large as the draft the output is, if their sizes differ enough to matter."""
        octaves = np.log2(np.divide(shape, shape if self._draft is None else self._draft.pixels.shape[:2]))
        return float(2 ** octaves.max()) if np.abs(octaves).max() > _SAME_SIZE else None

    def needs_pixels(self, shape: tuple[int, int]) -> bool:
        """Whether windows must be weighted for this layout, which a saved model's cannot be."""
        if self.exemplar_guide is not None:
            raise InputError(
                "a model has no pixels for an exemplar's guide to lie over; give the image itself"
            )
        return self.guide is not None or self._enlargement(shape) is not None

    def plan_of_model(self, model: Model, shape: tuple[int, int]) -> Plan:
        if self.lattice == "off" and model.lattice is not None:
            raise InputError("this model was made with a lattice; analyze the image with the lattice off")
        return self._with_draft(Plan(model, shape, self.wrapping), model.blank, 0)

    def plan(
        self,
        exemplars: Sequence[Exemplar],
        sizes: Sequence[tuple[int, ...]],
        shape: tuple[int, int],
        settings: Settings,
        prepare: Callable[[Exemplar], Exemplar] = lambda exemplar: exemplar,
        shown: tuple[Image, int] | None = None,
    ) -> Plan:
        """Analyze exemplars, cropped from images of these ``sizes``, for an output of this ``shape``.

        Each goes through ``prepare`` first, which may resample it.
        For a set of maps, ``shown`` is the one that pictures are compared with, and its first channel.
        """
        (like, first), recipe = shown or (exemplars[0].image, 0), settings.recipe(TEXTURE)
        drawings = (
            [] if self.exemplar_guide is None else cropped_guides(self.exemplar_guide, exemplars, sizes)
        )
        exemplars = parallel.thread_map(prepare, exemplars)
        colours, wrapping = slice(first, first + like.channels - like.has_alpha), self.wrapping

        def greys() -> list[np.ndarray]:
            return [to_grey(to_planes(np.atleast_3d(one.image.pixels)[..., colours])) for one in exemplars]

        lattice, strength, redrawn = self.lattice == "auto", self.guide_strength, Plan.redrawn
        pairing: Pairing | None = None
        if self._draft is not None and (enlargement := self._enlargement(shape)) is not None:
            # Its rows and regions are no longer of the exemplar's size, so the draft alone lays them out.
            picture = to_grey(to_planes(self._draft.colour))
            if lattice and cells_grow(greys()[0], exemplars[0].usable, picture, enlargement):
                exemplars = [rescaled(one, min(enlargement, SCALES[1])) for one in exemplars]
            pairing = partial(draft_planes, greys(), resize(picture, shape, wrapping), enlargement, wrapping)
            lattice, strength, redrawn = (
                False,
                _DRAFT_STRENGTH,
                max(np.log2(enlargement) - 0.3, _LEAST_REDRAWN),
            )
            recipe = replace(recipe, octaves=redrawn - 0.05)
        elif self._guide is not None and drawings:
            planes = planes_of_drawings(self._guide, drawings, exemplars, shape, wrapping)
            pairing = partial(_as_drawn, *planes)
        elif self._guide is not None:
            picture = stretched(lightness_of(self._guide), shape, wrapping)
            pairing = partial(transfer_planes, greys(), picture, strength)
        build = partial(build_model, exemplars, recipe, lattice=lattice, balance=shown is not None)
        if pairing is None:
            return self._with_draft(Plan(build(), shape, wrapping), like, first)
        drawn = bool(drawings) and self._enlargement(shape) is None
        # A tolerance is met on the finished pixels, so then the model must describe those.
        following = Following(pairing, strength, drawn, may_stencil=drawn and settings.match is None)
        model = build(guide=following.attach, weigh=following.weigh)
        plan = Plan(
            model, shape, wrapping, following.guides, following.expected, following.stencil, redrawn=redrawn
        )
        return self._with_draft(plan, like, first)

    def _with_draft(self, plan: Plan, like: Image, first: int) -> Plan:
        if self._draft is None or not len(plan.model.channels.axes):
            return plan
        planes = planes_of_draft(self._draft, plan.model.channels, like, first)
        return replace(plan, draft=resize(planes, plan.shape, plan.wrapping))


def _as_drawn(sources: list[np.ndarray], target: np.ndarray, stacks: list[Stack]) -> Paired:
    return stacks, sources, target
