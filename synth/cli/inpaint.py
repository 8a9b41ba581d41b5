"""``synth inpaint``."""

from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import common, exemplars, fills, sampling
from synth.cli.runs import Run


@click.command("inpaint", cls=sampling.SamplingCommand, epilog=fills.EPILOG)
@fills.images_and_output
@click.option(
    "--mask",
    type=common.IN_PATH,
    metavar="MASK|FOLDER",
    help="Fill the pixels that are white in MASK, or in each image's namesake in FOLDER.  "
    "[default: the transparent ones]",
)
@click.option("--invert-mask", is_flag=True, help="Fill the pixels that are black instead.")
@click.option("--grow", type=int, metavar="N", help="Widen the holes by this many pixels.")
@click.option(
    "--source",
    type=common.IN_FILE,
    metavar="EXEMPLAR",
    help="Fill with this image's or model's texture instead.",
)
@click.option(
    "--source-mask", type=common.IN_FILE, metavar="MASK", help="Take texture only from where MASK is white."
)
@click.option(
    "--tile/--no-tile",
    default=None,
    help="Fill across the edges, as in a tiling.  [default: if the image tiles]",
)
@fills.options
def command(sources: tuple[Path, ...], run: Run, **given: Any) -> None:
    """Fill holes with the texture around them. Every other pixel stays as it is.

    Let the mask cover all of the thing to remove, with its outline and its shadow.

    \b
    synth inpaint example:tripod --mask example:tripod-mask -o filled.png
    synth inpaint photos --mask masks -o filled
    """
    if "source" in given:
        given["source"] = exemplars.read_image_or_model(given["source"])
    fills.fill(synth.inpaint, sources, run, given)
