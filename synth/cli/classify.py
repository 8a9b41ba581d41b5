"""``synth classify``"""

import json
from pathlib import Path
from typing import Any

import click

from synth.cli.common import (
    IN_FILE,
    IN_PATH,
    Command,
    Number,
    announcing_compilation,
    json_option,
    progress_bar,
)
from synth.cli.recognition_options import batch_options


@click.command("classify", cls=Command)
@click.argument("model", type=IN_FILE, metavar="MODEL.npz")
@click.argument("images", nargs=-1, required=True, type=IN_PATH)
@click.option("--top", type=Number(int, 1), default=1, metavar="K", help="List the K likeliest classes.")
@json_option
@batch_options
def command(model: Path, images: tuple[Path, ...], as_json: bool, quiet: bool, **options: Any) -> None:
    """Label IMAGES, which may be files or folders, with a MODEL from `synth train`.

    Prints each path, label, confidence, "known" or "unknown", and novelty, separated by tabs. An unknown
    image belongs to none of the classes, and has a novelty above 1. A damaged image is named and gets
    no label.
    """
    from synth.errors import InputError
    from synth.recognition.classify.model import classify

    with announcing_compilation(quiet), progress_bar("Classifying", quiet) as update:
        predictions = classify(model, images, progress=update, **options)
    if all(prediction.error for prediction in predictions):
        raise InputError("no image could be read")
    if as_json:
        click.echo(json.dumps([_entry(prediction) for prediction in predictions], indent=2))
        return
    for prediction in predictions:
        if prediction.error is None:
            fields = [prediction.path, *(f"{label}\t{share:.3f}" for label, share in prediction.top)]
            if prediction.novelty is not None:
                fields += ["known" if prediction.known else "unknown", f"{prediction.novelty:.3f}"]
            click.echo(click.format_filename("\t".join(fields)))


def _entry(prediction: Any) -> dict[str, Any]:
    entry = {name: getattr(prediction, name) for name in ("path", "label", "confidence", "novelty", "known")}
    if prediction.error:
        return entry | {"error": prediction.error}
    return entry | {"top": [{"label": label, "confidence": share} for label, share in prediction.top]}
