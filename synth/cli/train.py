"""``synth train``"""

from pathlib import Path
from typing import Any

import click

from synth.cli import common
from synth.cli.recognition_options import batch_options, recipe_options


@click.command("train", cls=common.Command)
@click.argument("dataset", type=common.IN_PATH)
@common.output_option("MODEL.npz", "model")
@click.option("--good-only", is_flag=True, help="DATASET holds images without defects, for `synth inspect`.")
@click.option(
    "--scribbles",
    type=common.IN_PATH,
    metavar="FOLDER|FILE",
    help="DATASET holds images, and this holds strokes named like some of them, for `synth segment`.",
)
@recipe_options
@common.fixed_seed_option
@batch_options
def command(dataset: Path, output: Path, seed: int, quiet: bool, **options: Any) -> None:
    """Train a classifier on DATASET, a folder with a sub-folder of images for each class.

    One image a class is enough. A damaged image is named and left out. With --good-only or --scribbles,
    DATASET is an image or a plain folder of images.
    """
    from synth.files import check_output
    from synth.recognition.classify.training import train

    check_output(output, suffixes=(".npz",))
    with common.announcing_compilation(quiet), common.progress_bar("Training", quiet) as update:
        model = train(dataset, rng=seed, progress=update, **options)
    model.save(output)
    if options["good_only"]:
        what = f"a model of {model.images:,} good image(s)"
    elif options["scribbles"]:
        what = f"a pixel classifier of {model.finds}, with the labels {', '.join(map(str, model.labels))},"
    else:
        what = f"a {model.preset} model of {len(model.classes):,} classes"
    skipped = len(getattr(model, "skipped", ()))
    note = f", without {skipped:,} unusable image(s)" if skipped else ""
    common.say(f"Wrote {what} to {output}{note}", quiet)
