"""The exemplars of ``synth texture`` and ``synth analyze``: their options, and reading them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import synth
from synth.cli import common

if TYPE_CHECKING:
    from synth import Image

mask_option = click.option(
    "--mask",
    "masks",
    type=common.IN_FILE,
    multiple=True,
    metavar="MASK",
    help="Learn only from the pixels that are white in MASK. Give it once, or once for each exemplar.",
)
even_lighting_option = click.option(
    "--even-lighting", is_flag=True, help="First remove uneven lighting, such as a slope or a vignette."
)
border_option = click.option("--border", type=int, metavar="N", help="An object's fixed border, in pixels.")
fixed_option = click.option(
    "--fixed", type=common.IN_FILE, metavar="MASK", help="An object's fixed pixels: those white in MASK."
)


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def read_exemplars(files: Sequence[Path], masked: bool) -> list[Image]:
    """Read images, naming any that cannot be an exemplar."""
    from synth.model.exemplar import MIN_SIDE, as_image

    for path in filter(is_model, files):
        raise synth.InputError(
            f"{path} is a model, but an image is needed here; a model can only serve alone"
        )
    return [
        as_image(synth.read_image(path, allow_nan=masked), str(path), MIN_SIDE, allow_nan=masked)
        for path in files
    ]


def read_masks(masks: Sequence[Path]) -> list[Image] | None:
    return [synth.read_image(path) for path in masks] or None
