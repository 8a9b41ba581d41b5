"""``synth train``"""

from pathlib import Path
from typing import Any

import click

from synth.cli.common import IN_PATH, OUT_PATH, announcing_compilation, progress_bar, say
from synth.cli.recognition_options import batch_options, recipe_options


@click.command("train")
@click.argument("dataset", type=IN_PATH)
@click.option("-o", "--output", required=True, type=OUT_PATH, help="The .npz model to write.")
@recipe_options
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Random seed.  [default: 0]")
@batch_options
def command(dataset: Path, output: Path, seed: int, quiet: bool, **options: Any) -> None:
    """Train a classifier on DATASET, a folder with a sub-folder of images for each class.

    One image a class is enough. A damaged image is named and left out.
    """
    from synth.files import check_output
    from synth.recognition.classify.training import train

    check_output(output, suffixes=(".npz",))
    with announcing_compilation(quiet), progress_bar("Training", quiet) as update:
        model = train(dataset, rng=seed, progress=update, **options)
    model.save(output)
    skipped = f", without {len(model.skipped):,} unusable image(s)" if model.skipped else ""
    say(f"Wrote a {model.preset} model of {len(model.classes):,} classes to {output}{skipped}", quiet)
