"""``synth seamless``."""

from functools import partial
from pathlib import Path

import click

import synth
from synth.cli import common, sampling


@click.command("seamless")
@click.argument("image", type=common.IN_FILE)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="OUT", help="The image to write."
)
@click.option(
    "--band",
    type=int,
    metavar="N",
    help="Pixels to change at each edge.  [default: an eighth of the side, at most 128]",
)
@click.option(
    "--direction",
    type=click.Choice(["both", "horizontal", "vertical"]),
    default="both",
    show_default=True,
    help="The way in which copies are to be laid.",
)
@sampling.options
def command(image: Path, output: Path, band: int | None, direction: str, run: sampling.Run) -> None:
    """Make an image tile by resampling a band along its edges. The rest stays as it is."""
    picture = synth.read_image(image)
    sample = partial(synth.seamless, picture, band=band, direction=direction)
    run.make(
        output,
        sample,
        picture,
        [image],
        exemplar=picture,
        band=band,
        direction=direction,
        tileable=direction == "both",
    )
