"""``synth expand``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import common, fills, sampling
from synth.cli.runs import Run

if TYPE_CHECKING:
    import numpy as np

    from synth import Image


@click.command("expand", cls=sampling.SamplingCommand, epilog=fills.EPILOG)
@fills.images_and_output
@click.option("--size", type=common.SIZE, required=True, help="The size to grow to.")
@click.option("--tile", is_flag=True, help="Make the result tile.")
@fills.options
def command(sources: tuple[Path, ...], run: Run, **given: Any) -> None:
    """Grow an image outward. It stays in the middle, unchanged.

    \b
    synth expand example:wood -o larger.png --size 320x256
    """
    fills.fill(
        synth.expand, sources, run, given, size=given["size"], as_image=_around, tileable="tile" in given
    )


def _around(image: Image, pixels: np.ndarray) -> Image:
    top, left = ((pixels.shape[axis] - image.pixels.shape[axis]) // 2 for axis in (0, 1))
    return image.expanded(pixels, top, left)
