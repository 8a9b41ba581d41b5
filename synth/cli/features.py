"""``synth features``"""

from pathlib import Path
from typing import Any

import click

from synth.cli.common import (
    IN_FILE,
    IN_PATH,
    Command,
    announcing_compilation,
    output_option,
    progress_bar,
    say,
)
from synth.cli.recognition_options import batch_options, rotation_option
from synth.recognition.choices import PRESETS


@click.command("features", cls=Command)
@click.argument("images", nargs=-1, required=True, type=IN_PATH)
@output_option("FILE", ".npz or .csv file")
@click.option("--preset", type=click.Choice(PRESETS), help="The kind of image.  [default: texture]")
@click.option("--model", type=IN_FILE, metavar="MODEL.npz", help="Use this trained model's features.")
@rotation_option
@batch_options
def command(images: tuple[Path, ...], output: Path, quiet: bool, **options: Any) -> None:
    """Write a feature vector for each of IMAGES, which may be files or folders.

    An .npz file holds the arrays `features` and `paths`. A .csv file has a row for each image.
    """
    import numpy as np

    from synth.files import atomic_write, check_output
    from synth.recognition.classify.vectors import features

    check_output(output, [*images, options["model"]], (".npz", ".csv"))
    with announcing_compilation(quiet), progress_bar("Describing", quiet) as update:
        values, paths, _ = features(images, progress=update, **options)
    if output.suffix.lower() == ".csv":
        from synth.report.page import write_csv

        header = ["path", *(f"feature_{index}" for index in range(values.shape[1]))]
        # Rounding drops digits that float32 never had.
        rows = (
            [path, *row.astype(np.float64).round(9).tolist()] for path, row in zip(paths, values, strict=True)
        )
        write_csv(output, header, rows)
    else:
        with atomic_write(output) as file:
            np.savez(file, features=values, paths=np.array(paths))
    say(f"Wrote {values.shape[1]:,} features of {len(paths):,} image(s) to {output}", quiet)
