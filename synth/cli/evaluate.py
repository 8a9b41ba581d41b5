"""``synth evaluate``"""

import json
from pathlib import Path
from typing import Any

import click

from synth.cli.common import (
    IN_FILE,
    IN_PATH,
    OUT_PATH,
    Command,
    announcing_compilation,
    json_option,
    progress_bar,
    resolve_seed,
    seed_option,
)
from synth.cli.recognition_options import batch_options, false_alarms_option, recipe_options


@click.command("evaluate", cls=Command)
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
@click.option("--model", type=IN_FILE, metavar="MODEL.npz", help="Measure this model of good images instead.")
@click.option("--good-only", is_flag=True, help="The same, for a model trained now on DATASET/train.")
@false_alarms_option
@seed_option
@json_option
@batch_options
def command(
    dataset: Path,
    model: Path | None,
    good_only: bool,
    false_alarms: float,
    plot: Path | None,
    seed: int | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Measure accuracy on DATASET, a folder with a sub-folder of images for each class.

    Each trial trains on a random part of each class and tests on the rest.

    For a model of good images, DATASET has a sub-folder named good. All others hold defective images, except
    train, and masks or ground_truth, which may hold the defects' outlines under their images' names.
    """
    if model or good_only:
        shared = {name: options.pop(name) for name in ("masks", "threads", "scheduler")}
        _refuse([*options, "plot", *(["good_only"] if model else [])], "with --model or --good-only")
        _evaluate_inspector(dataset, model, as_json, quiet, false_alarms=false_alarms, **shared)
        return
    _refuse(["false_alarms"], "without --model or --good-only")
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


def _refuse(names: list[str], when: str) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} has no meaning {when}")


def _evaluate_inspector(dataset: Path, model: Any, as_json: bool, quiet: bool, **options: Any) -> None:
    from synth.recognition.defects.evaluation import evaluate_inspector, split_folder
    from synth.recognition.defects.training import train_inspector

    parts = split_folder(dataset)
    if model is None and not parts.train:
        raise click.UsageError(f"{dataset} has no sub-folder named train; add one, or give a --model")
    with announcing_compilation(quiet), progress_bar("Evaluating", quiet) as update:
        model = model or train_inspector(parts.train, options["masks"], options["threads"], update)
        found = evaluate_inspector(
            model, parts.good, parts.defective, outlines=parts.outlines, progress=update, **options
        )
    if as_json:
        click.echo(json.dumps(found._asdict()))
        return
    click.echo(
        f"Image AUROC {found.image_auroc:.3f}, on {found.good:,} good and {found.defective:,} defective"
    )
    click.echo(f"Caught {found.caught:.0%}, with {found.false_alarms:.0%} false alarms")
    if found.located is not None:
        click.echo(f"Pixel AUROC {found.pixel_auroc:.3f}; located {found.located:.0%}")


def _images_in(dataset: Path, masks: Path | None) -> list[Path]:
    from synth.images import list_classes, list_images

    images = [path for paths in list_classes(dataset).values() for path in paths]
    return images + (list_images(masks) if masks else [])
