"""New tileable textures, and the models that they are drawn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Literal, Unpack, get_args

import numpy as np

from synth import parallel
from synth.errors import InputError, check_choice
from synth.images import Image, check_size
from synth.model.analysis import build_model
from synth.model.exemplar import Exemplar, Masks, Picture, as_exemplars, listed
from synth.model.model import Model
from synth.model.recipes import TEXTURE
from synth.synthesis.lighting import evenly_lit
from synth.synthesis.options import Options, takes_options
from synth.synthesis.settings import Settings
from synth.synthesis.stimuli.stimulus import Control, Sampler, Stimulus
from synth.synthesis.torus import sample_torus

Size = int | Sequence[int]
LatticeChoice = Literal["auto", "off"]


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


def texture_model(
    exemplar: Picture | Sequence[Picture] | Model,
    settings: Settings,
    mask: Masks = None,
    even_lighting: bool = False,
    lattice: LatticeChoice = "auto",
) -> Model:
    """The model of one exemplar or several, or a texture's model as it is."""
    check_choice("lattice", lattice, get_args(LatticeChoice))
    if isinstance(exemplar, Model):
        refuse_relearning(settings)
        if exemplar.fixed is not None:
            raise InputError("this is an object's model; analyze the image without a border or fixed pixels")
        if mask is not None or even_lighting:
            raise InputError(
                "a model has no pixels to mask or to light evenly; give those options to analyze"
            )
        if lattice == "off" and exemplar.lattice is not None:
            raise InputError("this model was made with a lattice; analyze the image with the lattice off")
        return exemplar
    images = listed(exemplar)
    if any(isinstance(image, Model) for image in images):
        raise InputError("a model can only serve alone; analyze several images together to pool them")
    exemplars = _exemplars(images, mask, even_lighting)
    model = build_model(exemplars, settings.recipe(TEXTURE), lattice=lattice == "auto")
    return replace(model, shape=Image.of(images[0]).pixels.shape[:2])


def _exemplars(images: Sequence[Picture], mask: Masks, even_lighting: bool) -> list[Exemplar]:
    exemplars = as_exemplars(images, mask)
    return parallel.thread_map(evenly_lit, exemplars) if even_lighting else exemplars


def sample_texture(model: Model, size: Size | None, settings: Settings) -> np.ndarray:
    shape = as_size(size, model.shape, len(model.channels.source))
    return sample_torus(model, shape, settings.recipe(TEXTURE), settings)


def texture_sampler(
    exemplar: Picture | Sequence[Picture] | Model,
    size: Size | None,
    settings: Settings,
    *,
    mask: Masks = None,
    even_lighting: bool = False,
    lattice: LatticeChoice = "auto",
    luminance: float | None = None,
    contrast: float | None = None,
    control: Control | None = None,
) -> Sampler:
    """Do the work of `texture` that all seeds share, and return the function that does the rest."""
    as_size(size, (1, 1))
    stimulus, images = Stimulus(luminance, contrast, control), listed(exemplar)
    if control is not None and not any(isinstance(image, Model) for image in images):
        exemplars = _exemplars(images, mask, even_lighting)
        shape = as_size(size, Image.of(images[0]).pixels.shape, exemplars[0].image.channels)
        return stimulus.control_of(exemplars, shape)
    model = texture_model(exemplar, settings, mask, even_lighting, lattice)
    return stimulus.after(partial(sample_texture, model, size), model)


@takes_options
def texture(
    exemplar: Picture | Sequence[Picture] | Model,
    size: Size | None = None,
    *,
    mask: Masks = None,
    even_lighting: bool = False,
    lattice: LatticeChoice = "auto",
    luminance: float | None = None,
    contrast: float | None = None,
    control: Control | None = None,
    **options: Unpack[Options],
) -> np.ndarray:
    """Make a new tileable texture with the statistics of an exemplar.

    Parameters
    ----------
    exemplar : ndarray, Image, a list of them, or Model
        At least 16x16, shaped (height, width) or (height, width, channels). Transparent pixels are left out.
        Several exemplars pool their windows; the result has the depth of the deepest, and colour if any has.
    size : int or (height, width), optional
        By default the (first) exemplar's.
    mask : array_like, optional
        Learn only from the exemplar's pixels that are white here. One for all exemplars, or a list.
    even_lighting : bool
        First remove slow changes of brightness across each exemplar, such as a slope or a vignette.
    lattice : {"auto", "off"}
        Whether to find the rows of bricks, tiles or a weave, and keep them.
    luminance, contrast : float, optional
        Give the result this mean luminance and RMS contrast, on a scale of 0 to 1. See `synth.equalize`.
    control : {"spectrum", "pixels"}, optional
        In place of a sample, make noise with the exemplar's amplitude spectrum, or shuffle its pixels.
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
            lattice=lattice,
            luminance=luminance,
            contrast=contrast,
            control=control,
        )
        return sampler(settings)
