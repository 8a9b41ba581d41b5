"""``synth classify``"""

import json
from pathlib import Path
from typing import Any

import click

from synth.cli.common import IN_FILE, IN_PATH, announcing_compilation, json_option, progress_bar
from synth.cli.recognition_options import batch_options


@click.command("classify")
@click.argument("model", type=IN_FILE)
@click.argument("images", nargs=-1, required=True, type=IN_PATH)
@click.option(
    "--top", type=click.IntRange(min=1), default=1, metavar="K", help="List the K likeliest classes."
)
@json_option
@batch_options
def command(model: Path, images: tuple[Path, ...], as_json: bool, quiet: bool, **options: Any) -> None:
    """Label IMAGES, which may be files or folders, with a MODEL from `synth train`.

    Prints each path, label and confidence, separated by tabs. A damaged image is named and gets no label.
    """
    from synth.errors import InputError
    from synth.recognition.classify.model import classify

    with announcing_compilation(quiet), progress_bar("Classifying", quiet) as update:
        predictions = classify(model, images, progress=update, **options)
    if all(prediction.error for prediction in predictions):
        raise InputError("no image could be read")
    if as_json:
        entries = []
        for path, label, confidence, top, error in predictions:
            ranked = [{"label": name, "confidence": share} for name, share in top]
            more = {"error": error} if error else {"top": ranked}
            entries.append({"path": path, "label": label, "confidence": confidence} | more)
        click.echo(json.dumps(entries, indent=2))
        return
    for prediction in predictions:
        if prediction.error is None:
            fields = [prediction.path, *(f"{label}\t{share:.3f}" for label, share in prediction.top)]
            click.echo(click.format_filename("\t".join(fields)))
