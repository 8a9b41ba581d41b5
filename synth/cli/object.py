"""``synth object``."""

from functools import partial
from pathlib import Path

import click

import synth
from synth.cli import common, exemplars, sampling


@click.command("object")
@click.argument("image", type=common.IN_FILE)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="OUT", help="The image to write."
)
@exemplars.border_option
@exemplars.fixed_option
@click.option(
    "--model",
    type=common.IN_FILE,
    metavar="MODEL.npz",
    help="Take the histograms from this model, and only the fixed pixels from IMAGE.",
)
@sampling.options
def command(
    image: Path, output: Path, border: int | None, fixed: Path | None, model: Path | None, run: sampling.Run
) -> None:
    """Redraw an object from noise, given its histograms and a few fixed pixels.

    The fixed pixels come out as they went in. By default they are a border of 3, or those of the model.
    """
    picture = synth.read_image(image, allow_nan=model is not None)
    sample = partial(
        synth.object,
        picture,
        border=border,
        fixed=None if fixed is None else synth.read_mask(fixed, picture.pixels.shape),
        model=None if model is None else synth.Model.load(model),
    )
    shown = picture if model is None else None
    run.make(output, sample, picture, [image, fixed, model], exemplar=shown, border=border, fixed=fixed)
