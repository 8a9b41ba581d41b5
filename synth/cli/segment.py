"""``synth segment``."""

import json
from pathlib import Path

import click

from synth.cli.common import (
    IN_FILE,
    OUT_PATH,
    announcing_compilation,
    json_option,
    quiet_option,
    threads_option,
)
from synth.errors import InputError
from synth.files import check_output, claim_outputs


@click.command("segment")
@click.argument("image", type=IN_FILE)
@click.option("-o", "--output", type=OUT_PATH, required=True, metavar="LABELS.png", help="The label image.")
@click.option("--model", type=IN_FILE, metavar="MODEL.npz", help="A texture model from `synth train`.")
@click.option("--scribbles", type=IN_FILE, metavar="IMAGE", help="Strokes, in one colour for each label.")
@click.option("--regions", type=int, metavar="K", help="Find this many textures, without examples.")
@click.option("--window", type=int, metavar="N", help="Side of about the smallest region, in pixels.")
@click.option("--mask", type=IN_FILE, metavar="MASK", help="Label only where this image is white.")
@click.option("--overlay", type=OUT_PATH, metavar="FILE", help="Also write the image tinted by its labels.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Random seed.  [default: 0]")
@threads_option
@json_option
@quiet_option
def command(
    image: Path,
    output: Path,
    model: Path | None,
    scribbles: Path | None,
    regions: int | None,
    window: int | None,
    mask: Path | None,
    overlay: Path | None,
    seed: int,
    threads: int | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Label each pixel by its texture, from a model, from scribbles or from the number of regions.

    LABELS.png is a palette image whose indices are the labels. Its legend is printed, and written beside it
    as LABELS.legend.json.
    """
    if sum(way is not None for way in (model, scribbles, regions)) != 1:
        raise click.UsageError("give exactly one of --model, --scribbles and --regions")
    import numpy as np

    from synth.images import check_writable, read_image, read_mask, write_image
    from synth.recognition.segmentation.scribbles import read_scribbles
    from synth.recognition.segmentation.segment import segment
    from synth.report.segmentation import legend_path, overlay_labels, write_segmentation

    inputs = [image, model, scribbles, mask]
    check_output(output, inputs, [".png"])
    claim_outputs([legend_path(output)], inputs)
    picture = read_image(image, allow_nan=True)
    height, width = picture.pixels.shape[:2]
    if overlay is not None:
        if check_output(overlay, inputs).resolve() == output.resolve():
            raise InputError(f"--overlay and --output are both {output}; choose another name")
        check_writable(overlay, np.zeros((1, 1, 3), np.uint8), (height, width))

    trained, names = None, {}
    if model is not None:
        from synth.recognition.classify.model import Recognizer

        trained = Recognizer.load(model)
        names = dict(enumerate(map(str, trained.classes)))
    strokes, colours = (None, {}) if scribbles is None else read_scribbles(scribbles, picture)
    with announcing_compilation(quiet):
        labels = segment(
            picture,
            model=trained,
            scribbles=strokes,
            regions=regions,
            window=window,
            mask=None if mask is None else read_mask(mask, (height, width), allow_full=True),
            rng=seed,
            threads=threads,
        )
    legend = write_segmentation(output, labels, names, colours)
    if overlay is not None:
        write_image(overlay, overlay_labels(picture, labels, colours))
    if as_json:
        click.echo(json.dumps(legend, indent=2))
    elif not quiet:
        for entry in legend:
            name = click.format_filename(entry["name"])
            click.echo(f"{entry['label']:3}  {entry['colour']}  {entry['share']:6.1%}  {name}")
