"""``synth mix``."""

from functools import partial
from pathlib import Path

import click

import synth
from synth.cli import common, exemplars, sampling


@click.command("mix")
@click.argument("first", metavar="A", type=common.IN_FILE)
@click.argument("second", metavar="B", type=common.IN_FILE)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="OUT", help="The image to write."
)
@click.option(
    "--weight", type=float, default=0.5, show_default=True, metavar="W", help="From 0, all A, to 1, all B."
)
@click.option("--size", type=common.SIZE, help="The size to make.  [default: that of A]")
@sampling.options
def command(
    first: Path, second: Path, output: Path, weight: float, size: tuple[int, int] | None, run: sampling.Run
) -> None:
    """Make a tileable texture between two exemplars."""
    from synth.model.exemplar import alike

    pictures = exemplars.read_exemplars([first, second], masked=False)
    sample = partial(synth.mix, pictures[0], pictures[1], weight, size)
    run.make(output, sample, alike(pictures)[0], [first, second], size=size, weight=weight, tileable=True)
