"""``synth evaluate``"""

import json
from pathlib import Path
from typing import Any

import click

from synth.cli.common import (
    IN_PATH,
    OUT_PATH,
    announcing_compilation,
    json_option,
    progress_bar,
    resolve_seed,
    seed_option,
)
from synth.cli.recognition_options import batch_options, recipe_options


@click.command("evaluate")
@click.argument("dataset", type=IN_PATH)
@click.option(
    "--train",
    type=float,
    default=0.5,
    show_default=True,
    metavar="N",
    help="Training images in each class, or below 1 their share.",
)
@click.option("--trials", type=int, default=10, show_default=True, metavar="T", help="Random splits.")
@recipe_options
@click.option("--plot", type=OUT_PATH, metavar="FILE", help="Draw the confusion matrix: .png, .pdf or .svg.")
@seed_option
@json_option
@batch_options
def command(
    dataset: Path, plot: Path | None, seed: int | None, as_json: bool, quiet: bool, **options: Any
) -> None:
    """Measure accuracy on DATASET, a folder with a sub-folder of images for each class.

    Each trial trains on a random part of each class and tests on the rest.
    """
    from synth.files import check_output
    from synth.recognition.classify.evaluation import evaluate
    from synth.report.figures import FIGURE_SUFFIXES

    if plot is not None:
        check_output(plot, _images_in(dataset, options["masks"]) if plot.exists() else (), FIGURE_SUFFIXES)
    seed = resolve_seed(seed, quiet)
    with announcing_compilation(quiet), progress_bar("Evaluating", quiet) as update:
        result = evaluate(dataset, rng=seed, progress=update, **options)
    if as_json:
        click.echo(json.dumps(result.to_dict() | {"preset": options["preset"], "seed": seed}))
    else:
        click.echo(
            f"Accuracy over {len(result.accuracies)} trial(s): "
            f"mean {result.mean:.2%}, best {result.best:.2%}, worst {result.worst:.2%}"
        )
        for name, accuracy in result.per_class.items():
            click.echo(f"{accuracy:9.2%}  {click.format_filename(name)}")
    if plot is not None:
        from synth.report.confusion import plot_confusion

        plot_confusion(result, plot)


def _images_in(dataset: Path, masks: Path | None) -> list[Path]:
    from synth.images import list_classes, list_images

    images = [path for paths in list_classes(dataset).values() for path in paths]
    return images + (list_images(masks) if masks else [])
