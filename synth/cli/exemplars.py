"""Exemplars, and the masks and guides that go with them: their options, and reading them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import common, sampling

if TYPE_CHECKING:
    from synth import Image, Model

mask_option = click.option(
    "--mask",
    type=common.IN_FILE,
    multiple=True,
    metavar="MASK",
    help="Learn only from the pixels that are white in MASK. Give it once, or once for each exemplar.",
)
even_lighting_option = click.option(
    "--even-lighting", is_flag=True, help="First remove uneven lighting, such as a slope or a vignette."
)
scale_option = click.option(
    "--scale", type=float, metavar="F", help="Make the exemplar's features F times as large.  [default: 1]"
)
lattice_option = click.option(
    "--lattice",
    type=click.Choice(["auto", "off"]),
    help="Find the rows of bricks, tiles or a weave, and keep them.  [default: auto]",
)
border_option = click.option("--border", type=int, metavar="N", help="An object's fixed border, in pixels.")
fixed_option = click.option(
    "--fixed", type=common.IN_FILE, metavar="MASK", help="An object's fixed pixels: those white in MASK."
)
guide_options = sampling.stacked(
    click.option(
        "--guide",
        type=common.IN_FILE,
        metavar="TARGET",
        help="Follow this picture, and by default take its size.",
    ),
    click.option(
        "--exemplar-guide",
        type=common.IN_FILE,
        multiple=True,
        metavar="SOURCE",
        help="Where TARGET's colours or values lie in the exemplar. Give one for each exemplar.  "
        "[default: its lightness]",
    ),
    click.option("--guide-strength", type=float, metavar="F", help="How closely to follow.  [default: 1]"),
    click.option(
        "--from",
        "draft",
        type=common.IN_FILE,
        metavar="DRAFT",
        help="Keep this earlier sample's layout, at another quality or size.",
    ),
)


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def read_exemplar(path: Path, masked: bool = False) -> Image:
    """Read an image, and name it if it cannot be an exemplar."""
    from synth.images import as_image
    from synth.model.exemplar import MIN_SIDE

    if is_model(path):
        raise synth.InputError(
            f"{path} is a model, but an image is needed here; a model can only serve alone"
        )
    return as_image(synth.read_image(path, allow_nan=masked), str(path), MIN_SIDE, allow_nan=masked)


def read_image_or_model(path: Path) -> Image | Model:
    return synth.Model.load(path) if is_model(path) else read_exemplar(path)


def with_images_read(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A function's keywords, with an image in place of each path, and a list in place of several."""

    def read(value: Any) -> Any:
        if isinstance(value, tuple) and isinstance(value[0], Path):
            return list(map(read, value)) if len(value) > 1 else read(value[0])
        return synth.read_image(value) if isinstance(value, Path) else value

    return {name: read(value) for name, value in keywords.items()}


def size_of(size: tuple[int, int] | None, keywords: Mapping[str, Any]) -> Any:
    """The size that was asked for, or else that of a guide or a draft among the keywords."""
    layout = keywords.get("guide") or keywords.get("draft")
    return size or (layout and layout.pixels.shape[:2])


def is_on_torus(keywords: Mapping[str, Any]) -> bool:
    """Whether a texture made with these keywords is sure to tile."""
    return keywords.keys().isdisjoint({"guide", "draft"}) and keywords.get("control") != "original"


def likeness_of(sources: Sequence[Image | Model]) -> Image:
    """An image with the dtype, channels and metadata of a sample of these exemplars or models."""
    from synth.model.exemplar import alike

    return alike([source.blank if isinstance(source, synth.Model) else source for source in sources])[0]
