"""The options that say where things go in a texture: a lattice, a guide, a draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from synth import parallel
from synth.errors import InputError, check_choice, check_number
from synth.guides.clusters import some_pixels
from synth.guides.drawings import read_drawings
from synth.guides.following import Following, wrapping_of
from synth.guides.lattice import Wrapping
from synth.guides.transfer import transfer_planes
from synth.images import Image, ImageLike, as_image, full_scale, to_grey, to_planes
from synth.model.analysis import build_model
from synth.model.exemplar import MIN_SIDE, Exemplar, alike, convert, listed
from synth.model.model import Model
from synth.model.recipes import Recipe
from synth.spectral.pyramid import resize
from synth.synthesis.fill.edges import edges_meet
from synth.synthesis.plans import Plan

LatticeChoice = Literal["auto", "off"]
Guides = ImageLike | Sequence[ImageLike] | None


def _drawn(image: Image) -> np.ndarray:
    """A guide's planes. What is transparent is a colour of its own, whatever lies hidden under it."""
    planes = to_planes(image.pixels)
    if image.has_alpha:
        planes[:-1] *= planes[-1] / max(planes[-1].max(), 1)
    return planes


def _lightness(image: Image) -> np.ndarray:
    """A picture's lightness, as it would look on white paper."""
    grey = to_grey(to_planes(image.colour))
    if image.has_alpha:
        opacity = to_planes(image.pixels[..., -1])
        grey += (1 - opacity / max(opacity.max(), 1)) * (max(grey.max(), 1) - grey)
    return grey


def _worded(like: Image, value: np.ndarray) -> str:
    """One value of a guide, as a paint program shows it."""
    value = value * full_scale(like.pixels.dtype)
    if like.has_alpha and value[-1] == 0:
        return "transparency"
    value = value[: len(value) - like.has_alpha]
    value = value if like.pixels.dtype.kind == "f" else np.rint(value)
    if np.ptp(value) == 0:
        return f"the value {value[0]:.5g}"
    return f"the colour ({', '.join(f'{part:.5g}' for part in value)})"


def _stretched(planes: np.ndarray, shape: tuple[int, int], wrapping: Wrapping) -> np.ndarray:
    """A guide at the output's size, without the new values that ringing would bring."""
    return resize(planes, shape, wrapping).clip(
        *(end(planes, (1, 2), keepdims=True) for end in (np.min, np.max))
    )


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

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The size that the output has by default, if a guide or a draft gives one."""
        if self.guide is not None:
            return as_image(self.guide, "the guide").pixels.shape[:2]
        return None if self.draft is None else as_image(self.draft, "the draft").pixels.shape[:2]

    def plan_of_model(self, model: Model, shape: tuple[int, int]) -> Plan:
        if self.guide is not None:
            raise InputError("a model has no pixels for a guide to choose among; give the exemplar itself")
        if self.lattice == "off" and model.lattice is not None:
            raise InputError("this model was made with a lattice; analyze the image with the lattice off")
        return self._with_draft(Plan(model, shape), model.blank, 0)

    def plan(
        self,
        exemplars: Sequence[Exemplar],
        sizes: Sequence[tuple[int, ...]],
        shape: tuple[int, int],
        recipe: Recipe,
        prepare: Callable[[Exemplar], Exemplar] = lambda exemplar: exemplar,
        shown: tuple[Image, int] | None = None,
    ) -> Plan:
        """Analyze exemplars, cropped from images of these ``sizes``, for an output of this ``shape``.

        Each goes through ``prepare`` first, which may resample it.
        For a set of maps, ``shown`` is the one that pictures are compared with, and its first channel.
        """
        like, first = shown or (exemplars[0].image, 0)
        drawings = None if self.exemplar_guide is None else self._drawings(exemplars, sizes)
        exemplars = parallel.thread_map(prepare, exemplars)
        build = partial(build_model, exemplars, recipe, lattice=self.lattice == "auto", balance=bool(shown))
        if self.guide is None:
            return self._with_draft(Plan(build(), shape), like, first)
        guide = as_image(self.guide, "the guide")
        wrapping = wrapping_of(_drawn(guide))
        if drawings is None:
            channels = slice(first, first + like.channels - like.has_alpha)
            greys = [to_grey(to_planes(np.atleast_3d(one.image.pixels)[..., channels])) for one in exemplars]
            picture = _stretched(_lightness(guide), shape, wrapping)
            pairing = partial(transfer_planes, greys=greys, picture=picture)
            following = Following(partial(pairing, strength=self.guide_strength), self.guide_strength)
        else:
            planes = _planes_of_drawings(guide, drawings, exemplars, shape, wrapping)
            following = Following(lambda stacks: (stacks, *planes), self.guide_strength)
        model = build(guide=following.attach, weigh=following.weigh)
        return self._with_draft(
            Plan(model, shape, wrapping, following.guides, following.expected), like, first
        )

    def _drawings(self, exemplars: Sequence[Exemplar], sizes: Sequence[tuple[int, ...]]) -> list[Image]:
        """The exemplars' guides, cropped as they are."""
        if len(given := listed(self.exemplar_guide)) != len(exemplars):
            raise InputError(f"give a guide for each of the {len(exemplars)} exemplars, not {len(given)}")
        drawings = []
        for one, exemplar, size in zip(given, exemplars, sizes, strict=True):
            drawing = as_image(one, "the exemplar's guide")
            if (own := drawing.pixels.shape[:2]) != size[:2]:
                raise InputError(
                    f"the exemplar's guide is {own[1]}x{own[0]} but the exemplar is {size[1]}x{size[0]}; "
                    "it must lie over the exemplar, at the same size"
                )
            (top, left), (height, width) = exemplar.corner, exemplar.image.pixels.shape[:2]
            drawings.append(replace(drawing, pixels=drawing.pixels[top : top + height, left : left + width]))
        return drawings

    def _with_draft(self, plan: Plan, like: Image, first: int) -> Plan:
        """Add the draft, which is a picture ``like`` the model's channels from the ``first`` on."""
        if self.draft is not None and len(plan.model.channels.axes):
            draft = as_image(self.draft, "the draft", MIN_SIDE)
            plan = replace(plan, draft=_planes_of(draft, plan.model, like, first))
            if self.guide is None:
                known = np.ones(draft.pixels.shape[:2], bool)
                plan = replace(
                    plan, wrapping=(edges_meet(draft.pixels, known, 0), edges_meet(draft.pixels, known, 1))
                )
        return plan


def _comparable(guides: list[Image]) -> list[Image]:
    """Guides of one dtype and set of channels. Labels in a dtype without a white keep their numbers."""
    if any(one.pixels.dtype.kind in "iu" and full_scale(one.pixels.dtype) == 1 for one in guides):
        guides = [replace(one, pixels=one.pixels.astype(np.int64)) for one in guides]
    try:
        return alike(guides)
    except InputError as error:
        raise InputError(f"the guide and the exemplar's guide do not match: {error}") from error


def _planes_of_drawings(
    guide: Image,
    drawings: list[Image],
    exemplars: Sequence[Exemplar],
    shape: tuple[int, int],
    wrapping: Wrapping,
) -> tuple[list[np.ndarray], np.ndarray]:
    guide, *drawings = _comparable([guide, *drawings])
    sources = [
        _stretched(_drawn(drawing), exemplar.image.pixels.shape[:2], (False, False))
        for drawing, exemplar in zip(drawings, exemplars, strict=True)
    ]
    taught = np.concatenate([some_pixels(a, one.usable) for a, one in zip(sources, exemplars, strict=True)])
    return read_drawings(sources, taught, _stretched(_drawn(guide), shape, wrapping), partial(_worded, guide))


def _planes_of(draft: Image, model: Model, like: Image, first: int) -> np.ndarray:
    """The planes that come nearest to a picture of some of a model's channels."""
    colours = like.channels - like.has_alpha
    if draft.channels - draft.has_alpha not in (1, colours):
        draft = Image(_lightness(draft)[0])
    channels, given = model.channels, slice(first, first + like.channels)
    pixels = np.zeros((*draft.pixels.shape[:2], len(channels.source)), np.float32)
    pixels[..., given] = np.atleast_3d(convert(draft, like, np.float32))
    known = np.unique(channels.source[given])
    units = channels.to_units(pixels)[known] - channels.mean[known, None, None]
    return np.tensordot(np.linalg.pinv(channels.inverse[known], rtol=1e-3), units, 1)
