"""New tileable textures, and the models that they are drawn from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, ImageLike, check_size
from synth.model.exemplar import Exemplar, Masks, as_exemplars, listed
from synth.model.model import Model, opened
from synth.model.scaling import rescaled
from synth.synthesis.guide_images import Guides
from synth.synthesis.layouts import LatticeChoice, Layout
from synth.synthesis.lighting import evenly_lit
from synth.synthesis.options import Options, takes_options
from synth.synthesis.plans import Plan
from synth.synthesis.settings import Settings
from synth.synthesis.stimuli.stimulus import Control, Sampler, Stimulus

Size = int | Sequence[int]

_STAND_IN_SIDES = 64, 512
_LARGE_EXEMPLAR = 4_000_000


def as_size(size: Size | None, default: tuple[int, ...], channels: int = 1) -> tuple[int, int]:
    """A height and width within the limits, from one number or two."""
    given = np.array(default[:2] if size is None else size, object)
    sides = given.repeat(2) if given.ndim == 0 else given
    if sides.shape != (2,) or not all(isinstance(side, Integral) for side in sides):
        raise InputError(f"size must be a whole number or (height, width), not {size!r}")
    height, width = map(int, sides)
    check_size(height, width, channels)
    return height, width


def refuse_relearning(settings: Settings) -> None:
    if settings.filters is not None or settings.levels is not None:
        raise InputError("a model has its own filters and levels; give those options to analyze")
    if settings.motifs == "whole":
        raise InputError("whole motifs need the exemplar's pixels, and a model holds none; give the image")


@dataclass(frozen=True, eq=False)
class Reading:
    """The arguments of `texture` that say how its exemplars are to be read."""

    mask: Masks = None
    even_lighting: bool = False
    scale: float = 1

    def prepare(self, exemplar: Exemplar) -> Exemplar:
        exemplar = rescaled(exemplar, self.scale)
        return evenly_lit(exemplar) if self.even_lighting else exemplar

    def exemplars(self, images: Sequence[Any]) -> list[Exemplar]:
        """The parts of some images that count, not yet prepared."""
        if any(isinstance(image, Model) for image in images):
            raise InputError("a model can only serve alone; analyze several images together to pool them")
        return as_exemplars(images, self.mask)

    def check_model(self, model: Model, settings: Settings) -> None:
        refuse_relearning(settings)
        if model.fixed is not None:
            raise InputError("this is an object's model; analyze the image without a border or fixed pixels")
        if self.mask is not None or self.even_lighting or self.scale != 1:
            raise InputError(
                "a model has no pixels to mask, to scale or to light evenly; give those options to analyze"
            )


def suggest_scale(size: tuple[int, ...], shape: tuple[int, int], scale: float) -> None:
    """A small sample of a large photograph shows one detail of it, which is seldom what was meant."""
    if scale == 1 and size[0] * size[1] > _LARGE_EXEMPLAR and (ratio := max(shape) / max(size[:2])) < 0.5:
        logging.getLogger("synth").info(
            f"The output covers a small part of the exemplar. A scale of {ratio:.2g} would show all of it."
        )


def _stand_in(model: Model, settings: Settings) -> Image:
    """A sample that serves as a model's exemplar. It is the same for every seed."""
    plan = Plan(model, as_size(np.clip(model.shape, *_STAND_IN_SIDES).tolist(), ()))
    return model.blank.sample(plan.sample(Settings.of({"quality": settings.quality, "rng": 0})))


def texture_plan(
    exemplar: ImageLike | Sequence[ImageLike] | Model,
    size: Size | None,
    settings: Settings,
    reading: Reading,
    layout: Layout,
) -> Plan:
    """Analyze one exemplar or several, or take a texture's model as it is, for an output of this size."""
    if isinstance(exemplar, Model):
        reading.check_model(exemplar, settings)
        shape = as_size(size, layout.shape or exemplar.shape, len(exemplar.channels.source))
        if not layout.needs_pixels(shape):
            return layout.plan_of_model(exemplar, shape)
        exemplar, size = _stand_in(exemplar, settings), shape
    exemplars = reading.exemplars(images := listed(exemplar))
    sizes = [Image.of(image).pixels.shape for image in images]
    shape = as_size(size, layout.shape or sizes[0], exemplars[0].image.channels)
    suggest_scale(sizes[0], shape, reading.scale)
    plan = layout.plan(exemplars, sizes, shape, settings, reading.prepare)
    return replace(plan, model=replace(plan.model, shape=sizes[0][:2]))


def texture_sampler(
    exemplar: Any,
    size: Size | None,
    settings: Settings,
    *,
    mask: Masks = None,
    even_lighting: bool = False,
    scale: float = 1,
    luminance: float | None = None,
    contrast: float | None = None,
    control: Control | None = None,
    **placing: Any,
) -> Sampler:
    """Do the work of `texture` that all seeds share, and return the function that does the rest."""
    as_size(size, (1, 1))
    exemplar = opened(exemplar)
    reading, layout = Reading(mask, even_lighting, scale), Layout(**placing)
    stimulus, images = Stimulus(luminance, contrast, control), listed(exemplar)
    if control is not None and layout.shape is None and not isinstance(exemplar, Model):
        exemplars = parallel.thread_map(reading.prepare, reading.exemplars(images))
        shape = as_size(size, Image.of(images[0]).pixels.shape, exemplars[0].image.channels)
        return stimulus.control_of(exemplars, shape)
    plan = texture_plan(exemplar, size, settings, reading, layout)
    plan.announce()
    return stimulus.after(plan.sample, plan.model)


@takes_options
def texture(
    exemplar: ImageLike | Sequence[ImageLike] | Model | PathLike,
    size: Size | None = None,
    *,
    mask: Masks = None,
    even_lighting: bool = False,
    scale: float = 1,
    lattice: LatticeChoice = "auto",
    guide: ImageLike | None = None,
    exemplar_guide: Guides = None,
    guide_strength: float = 1,
    draft: ImageLike | None = None,
    luminance: float | None = None,
    contrast: float | None = None,
    control: Control | None = None,
    **options: Unpack[Options],
) -> np.ndarray:
    """Make a new tileable texture with the statistics of an exemplar.

    Parameters
    ----------
    exemplar : ndarray, Image, a list of them, Model or path
        At least 16x16, shaped (height, width) or (height, width, channels). Transparent pixels are left out.
        Several exemplars pool their windows; the result has the depth of the deepest, and colour if any has.
    size : int or (height, width), optional
        By default the guide's, the draft's or else the (first) exemplar's.
    mask : array_like, optional
        Learn only from the exemplar's pixels that are white here. One for all exemplars, or a list.
    even_lighting : bool
        First remove slow changes of brightness across each exemplar, such as a slope or a vignette.
    scale : float
        Make the exemplar's features this many times as large.
    lattice : {"auto", "off"}
        Whether to find the rows of bricks, tiles or a weave, and keep them.
    guide : ndarray or Image, optional
        A picture for the output to follow. The output then wraps only along the axes on which this does.
    exemplar_guide : ndarray or Image, or one for each exemplar, optional
        Where the guide's colours or values lie in the exemplar, at its size. Without it, the guide's
        lightness chooses among the exemplar's light and dark parts.
    guide_strength : float
        From 0.1 to 10: how closely to follow the guide.
    draft : ndarray or Image, optional
        An earlier sample whose layout to keep, at another quality or size.
    luminance, contrast : float, optional
        Give the result this mean luminance and RMS contrast, on a scale of 0 to 1. See `synth.equalize`.
    control : {"spectrum", "pixels", "original"}, optional
        In place of a sample: noise with the exemplar's spectrum, its pixels shuffled, or its middle.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray
        With the exemplar's dtype and channels.

    Examples
    --------
    >>> synth.texture(synth.example("gravel"), size=(200, 300), rng=0).shape
    (200, 300)
    """
    settings = Settings.of(options)
    with parallel.threads(settings.threads):
        sampler = texture_sampler(
            exemplar,
            size,
            settings,
            mask=mask,
            even_lighting=even_lighting,
            scale=scale,
            lattice=lattice,
            guide=guide,
            exemplar_guide=exemplar_guide,
            guide_strength=guide_strength,
            draft=draft,
            luminance=luminance,
            contrast=contrast,
            control=control,
        )
        return sampler(settings)
