"""``synth seamless``."""

from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import fills, sampling
from synth.cli.runs import Run


@click.command("seamless", cls=sampling.SamplingCommand, epilog=fills.EPILOG)
@fills.images_and_output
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
@click.option("--trim", is_flag=True, help="First cut the image to whole periods of its pattern.")
@fills.options
def command(sources: tuple[Path, ...], run: Run, **given: Any) -> None:
    """Make an image tile by resampling a band along its edges. The rest stays as it is.

    \b
    synth seamless example:grass -o tile.png --preview tiled.png
    """
    fills.fill(synth.seamless, sources, run, given, tileable=given["direction"] == "both")
