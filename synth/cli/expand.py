"""``synth expand``."""

from functools import partial
from pathlib import Path

import click

import synth
from synth.cli import common, sampling


@click.command("expand")
@click.argument("image", type=common.IN_FILE)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="OUT", help="The image to write."
)
@click.option("--size", type=common.SIZE, required=True, help="The size to grow to.")
@click.option("--tile", is_flag=True, help="Make the result tile.")
@sampling.options
def command(image: Path, output: Path, size: tuple[int, int], tile: bool, run: sampling.Run) -> None:
    """Grow an image outward. It stays in the middle, unchanged."""
    picture = synth.read_image(image)
    sample = partial(synth.expand, picture, size, tile=tile)
    run.make(output, sample, picture, [image], size=size, exemplar=picture, tileable=tile)
