"""``synth mix``."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import common, exemplars, sampling, stimuli
from synth.cli.runs import Run
from synth.cli.tasks import Task


@click.command("mix", cls=sampling.SamplingCommand)
@click.argument("first", metavar="A", type=common.IN_FILE)
@click.argument("second", metavar="B", type=common.IN_FILE)
@common.output_option("OUT", "image")
@click.option("--size", type=common.SIZE, help="The size to make.  [default: that of A]")
@click.option("--weight", type=float, metavar="F", help="From 0, all A, to 1, all B.  [default: 0.5]")
@click.option(
    "--steps",
    type=common.Number(int, 2, 1000),
    help="Make OUT-1 to OUT-N, from A to B, with one layout.",
)
@click.option("--ramp", is_flag=True, help="Turn A into B across one image, from left to right.")
@exemplars.scale_option
@exemplars.lattice_option
@stimuli.equalizing_options
@stimuli.manifest_option
@sampling.batch_options
@sampling.options
def command(first: Path, second: Path, run: Run, **given: Any) -> None:
    """Make a tileable texture between two exemplars or models.

    \b
    synth mix example:gravel example:grass -o series.png --steps 5
    """
    if len(given.keys() & {"weight", "steps", "ramp"}) > 1:
        raise click.UsageError("give only one of --weight, --steps and --ramp")
    sources: list[Any] = [exemplars.read_image_or_model(path) for path in (first, second)]
    likes = [exemplars.likeness_of(sources)] * given.get("steps", 1)
    sample = partial(synth.mix, *sources, **given)
    run.make(
        Task(
            sample,
            likes,
            given.get("size"),
            tileable="ramp" not in given,
            main=len(likes) // 2,
            files=[first, second],
        )
    )
