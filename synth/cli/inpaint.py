"""``synth inpaint``."""

from functools import partial
from pathlib import Path

import click

import synth
from synth.cli import common, exemplars, sampling


@click.command("inpaint")
@click.argument("image", type=common.IN_FILE)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="OUT", help="The image to write."
)
@click.option(
    "--mask",
    type=common.IN_FILE,
    metavar="MASK",
    help="Fill the pixels that are white in MASK.  [default: the transparent ones]",
)
@click.option(
    "--source",
    type=common.IN_FILE,
    metavar="EXEMPLAR",
    help="Fill with this image's or model's texture instead.",
)
@sampling.options
def command(image: Path, output: Path, mask: Path | None, source: Path | None, run: sampling.Run) -> None:
    """Fill holes with the texture around them. Every other pixel stays as it is.

    Let the mask cover all of the thing to remove, with its outline and its shadow.
    """
    picture = synth.read_image(image, allow_nan=True)
    hole = None if mask is None else synth.read_mask(mask, picture.pixels.shape)
    texture = None
    if source is not None:
        texture = synth.Model.load(source) if exemplars.is_model(source) else synth.read_image(source)
    sample = partial(synth.inpaint, picture, hole, source=texture)
    run.make(output, sample, picture, [image, mask, source], mask=mask, source=source)
