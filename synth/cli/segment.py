"""``synth segment``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from synth.cli import common
from synth.cli.names import namesakes, outputs_in
from synth.errors import InputError
from synth.files import check_distinct, check_output, claim_outputs


class _Files(NamedTuple):
    """One image's inputs and outputs."""

    image: Path
    mask: Path | None
    labels: Path
    overlay: Path | None
    probabilities: Path | None


@click.command("segment", cls=common.Command)
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=common.IN_PATH)
@common.output_option("LABELS.png|DIR", "label image or folder")
@click.option("--model", type=common.IN_FILE, metavar="MODEL.npz", help="A model from `synth train`.")
@click.option(
    "--scribbles", type=common.IN_FILE, metavar="IMAGE", help="Strokes, in one colour for each label."
)
@click.option("--regions", type=int, metavar="K", help="Find this many textures, without examples.")
@click.option("--window", type=int, metavar="N", help="Side of about the smallest region, in pixels.")
@click.option("--mask", type=common.IN_PATH, metavar="MASK|FOLDER", help="Label only where this is white.")
@click.option(
    "--overlay", type=common.OUT_PATH, metavar="FILE|DIR", help="Also write the image tinted by its labels."
)
@click.option(
    "--probabilities",
    type=common.OUT_PATH,
    metavar="FILE.tif|DIR",
    help="Also write each label's probability, as a channel of floats.",
)
@common.fixed_seed_option
@common.threads_option
@common.json_option
@common.quiet_option
def command(
    images: tuple[Path, ...],
    output: Path,
    model: Path | None,
    scribbles: Path | None,
    mask: Path | None,
    overlay: Path | None,
    probabilities: Path | None,
    seed: int,
    threads: int | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Label each pixel, from a model, from scribbles or from the number of regions.

    LABELS.png is a palette image whose indices are the labels. Its legend is printed, and written beside it
    as LABELS.legend.json. For several images or a folder, the outputs are folders.
    """
    if sum(way is not None for way in (model, scribbles, options["regions"])) != 1:
        raise click.UsageError("give exactly one of --model, --scribbles and --regions")
    many = len(images) > 1 or images[0].is_dir()
    if many and scribbles:
        raise click.UsageError("--scribbles marks one image; for more, `synth train --scribbles` a --model")
    from synth import parallel
    from synth.recognition.segmentation.segment import load_model

    trained = model and load_model(model)
    jobs = _plan(images, output, overlay, probabilities, mask, [model, scribbles])

    def attempt(files: _Files) -> dict[str, Any]:
        try:
            legend = _segment(files, trained, scribbles, rng=seed, **options)
        except InputError as error:
            if not many:
                raise
            return {
                "path": str(files.image),
                "error": f"{files.image}: {str(error).removeprefix(f'{files.image}: ')}",
            }
        return {"path": str(files.image), "labels": str(files.labels), "legend": legend}

    results = []
    with (
        parallel.threads(threads),
        common.announcing_compilation(quiet),
        common.progress_bar("Segmenting", quiet or not many) as update,
    ):
        for result in parallel.map_jobs(attempt, jobs):
            results.append(result)
            update(len(results), len(jobs))
    if as_json:
        click.echo(json.dumps(results if many else results[0]["legend"], indent=2))
    elif not quiet:
        _print(results, many)
    if errors := [result["error"] for result in results if "error" in result]:
        common.say("\n".join(f"Error: {error}" for error in errors))
        raise click.ClickException(f"{len(errors)} of {len(results)} images failed")


def _plan(
    images: Sequence[Path],
    output: Path,
    overlay: Path | None,
    probabilities: Path | None,
    mask: Path | None,
    others: Sequence[Path | None],
) -> list[_Files]:
    """Name and check all the outputs."""
    from synth.cli.batch import is_batch
    from synth.images.mask_folders import find_masks
    from synth.report.segmentation import legend_path

    names = namesakes(images, [mask, output, overlay, probabilities])
    masks = list(find_masks(names, mask)) if mask and mask.is_dir() else [mask] * len(names)
    inputs = [*images, *names, *masks, *others]

    def paths(given: Path | None, suffix: str, suffixes: list[str] | None) -> list[Any]:
        if given is None:
            return [None] * len(names)
        if is_batch(images, given) or not given.suffix:
            return outputs_in(given, names, suffix, inputs)
        if len(names) > 1:
            raise click.UsageError(f"several images need a folder for their outputs, not {given}")
        return [check_output(given, inputs, suffixes)]

    labels, overlays = paths(output, ".png", [".png"]), paths(overlay, ".png", None)
    weights = paths(probabilities, ".tif", [".tif", ".tiff", ".npy"])
    claim_outputs(map(legend_path, labels), inputs)
    check_distinct(filter(None, labels + overlays + weights))
    return list(map(_Files, names, masks, labels, overlays, weights))


def _segment(files: _Files, model: Any, scribbles: Path | None, **options: Any) -> list[dict[str, Any]]:
    """Label one image, write its outputs, and return its legend."""
    import numpy as np

    import synth
    from synth.images import check_writable

    image = synth.read_image(files.image, allow_nan=True)
    height, width = image.pixels.shape[:2]
    if files.overlay is not None:
        check_writable(files.overlay, np.zeros((1, 1, 3), np.uint8), (height, width))
    strokes, colours = (None, getattr(model, "colours", {}))
    if scribbles is not None:
        strokes, colours = synth.read_scribbles(scribbles, image)
    labels = synth.segment(
        image,
        model=model,
        scribbles=strokes,
        mask=None if files.mask is None else synth.read_mask(files.mask, (height, width), allow_full=True),
        probabilities=files.probabilities is not None,
        **options,
    )
    if files.probabilities is not None:
        labels, probabilities = labels
        synth.write_image(files.probabilities, synth.Image(probabilities))
    if files.overlay is not None:
        synth.write_image(files.overlay, synth.overlay_labels(image, labels, colours))
    names = dict(enumerate(getattr(model, "classes", ())))
    return synth.write_segmentation(files.labels, labels, names, colours)


def _print(results: Sequence[dict[str, Any]], many: bool) -> None:
    for result in results:
        if many and "legend" in result:
            click.echo(click.format_filename(result["labels"]))
        for entry in result.get("legend", ()):
            name = click.format_filename(entry["name"])
            click.echo(f"{entry['label']:3}  {entry['colour']}  {entry['share']:6.1%}  {name}")
