"""Make a model to keep."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from synth import parallel
from synth.errors import InputError
from synth.files import PathLike
from synth.filters import Bank
from synth.images import ImageLike
from synth.model.exemplar import MIN_SIDE, Masks, as_image, listed
from synth.model.model import Model
from synth.synthesis.layouts import LatticeChoice, Layout
from synth.synthesis.objects import fixed_pixels, object_model
from synth.synthesis.settings import Settings
from synth.synthesis.textures import Reading, texture_plan


def analyze(
    image: ImageLike | Sequence[ImageLike],
    *,
    border: int | None = None,
    fixed: ArrayLike | None = None,
    mask: Masks = None,
    even_lighting: bool = False,
    scale: float = 1,
    lattice: LatticeChoice = "auto",
    quality: str = "normal",
    filters: str | Bank | PathLike | None = None,
    levels: int | None = None,
    threads: int | None = None,
) -> Model:
    """Measure an image's spectral representation, which can then stand in for it.

    A model and a seed give the same bytes as the image and that seed, at the same quality.

    Parameters
    ----------
    image : ndarray or Image, or for a texture a list of them
        The exemplar.
    border, fixed : optional
        Either makes this an object's model, for `synth.object`. Without them it is a texture's.
    mask, even_lighting, scale, lattice
        As in `synth.texture`.
    quality, filters, levels, threads
        As in `synth.Options`.
    """
    settings = Settings.of({"quality": quality, "filters": filters, "levels": levels})
    with parallel.threads(threads):
        if border is None and fixed is None:
            return texture_plan(
                image, None, settings, Reading(mask, even_lighting, scale), Layout(lattice)
            ).model
        first, *others = listed(image)
        if others or mask is not None or even_lighting or scale != 1:
            raise InputError(
                "an object is one whole image; leave out other images, masks, even lighting and a scale"
            )
        checked = as_image(first, min_side=MIN_SIDE)
        return object_model(checked, fixed_pixels(checked.pixels.shape, border, fixed), settings)
