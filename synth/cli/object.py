"""``synth object``."""

from functools import partial
from pathlib import Path

import click

import synth
from synth.cli import common, exemplars, sampling, stimuli
from synth.cli.runs import Run
from synth.cli.tasks import Task


@click.command("object", cls=sampling.SamplingCommand)
@click.argument("image", type=common.IN_FILE)
@common.output_option("OUT", "image")
@exemplars.border_option
@exemplars.fixed_option
@click.option(
    "--model",
    type=common.IN_FILE,
    metavar="MODEL.npz",
    help="Take the histograms from this model, and only the fixed pixels from IMAGE.",
)
@stimuli.manifest_option
@sampling.batch_options
@sampling.options
def command(
    image: Path, run: Run, border: int | None = None, fixed: Path | None = None, model: Path | None = None
) -> None:
    """Redraw an object from noise, given its histograms and a few fixed pixels.

    The fixed pixels come out as they went in. By default they are a border of 3, or those of the model.

    \b
    synth object example:face -o face.png --border 3
    """
    picture = synth.read_image(image, allow_nan=model is not None)
    sample = partial(
        synth.object,
        picture,
        border=border,
        fixed=None if fixed is None else synth.read_mask(fixed, picture.pixels.shape),
        model=None if model is None else synth.Model.load(model),
    )
    run.make(Task(sample, [picture], shown=picture if model is None else None, files=[image]))
