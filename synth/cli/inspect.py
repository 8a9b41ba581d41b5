"""``synth inspect``"""

import json
from pathlib import Path
from typing import Any

import click

from synth.cli import common
from synth.cli.names import namesakes, outputs_in
from synth.cli.recognition_options import batch_options, false_alarms_option


@click.command("inspect", cls=common.Command)
@click.argument("model", type=common.IN_FILE)
@click.argument("images", nargs=-1, required=True, type=common.IN_PATH)
@false_alarms_option
@click.option("--maps", type=common.OUT_PATH, metavar="DIR", help="Write each image's float map as STEM.tif.")
@click.option(
    "--overlays", type=common.OUT_PATH, metavar="DIR", help="Write each image, marked, as STEM.png."
)
@click.option("--page", type=common.OUT_PATH, metavar="FILE.html", help="Write a page with the worst first.")
@common.json_option
@batch_options
def command(
    model: Path,
    images: tuple[Path, ...],
    maps: Path | None,
    overlays: Path | None,
    page: Path | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Look for defects in IMAGES, which may be files or folders, with a MODEL from `synth train --good-only`.

    Prints each path, verdict and score, separated by tabs. A damaged image is named, and its verdict is
    "unreadable".
    """
    import synth
    from synth.files import check_output
    from synth.images import list_images
    from synth.parallel import thread_map, threads

    trained = synth.Inspector.load(model)
    names = namesakes(images, [options["masks"], maps, overlays])
    inputs = [model, *images, *(list_images(options["masks"]) if options["masks"] else ())]
    map_paths = outputs_in(maps, names, ".tif", inputs) if maps else []
    overlay_paths = outputs_in(overlays, names, ".png", inputs) if overlays else []
    if page is not None:
        check_output(page, [*inputs, *names], (".html", ".htm"))
    with common.announcing_compilation(quiet), common.progress_bar("Inspecting", quiet) as update:
        found = synth.inspect(trained, list(names), progress=update, **options)
    usable = [index for index, finding in enumerate(found) if finding.error is None]
    if not usable:
        raise synth.InputError("no image could be inspected")

    def write(index: int) -> None:
        if maps:
            synth.write_image(map_paths[index], found[index].map)
        if overlays:
            image = synth.read_image(found[index].path, allow_nan=True)
            synth.write_image(overlay_paths[index], synth.overlay_defects(image, found[index]))

    with threads(options["threads"]):
        thread_map(write, usable)
        if page is not None:
            synth.write_inspection(page, found)
    if as_json:
        click.echo(json.dumps([finding.to_dict() for finding in found], indent=2))
        return
    for finding in found:
        verdict = "defective" if finding.defective else "good"
        fields = "unreadable" if finding.error else f"{verdict}\t{finding.score:.3f}"
        click.echo(click.format_filename(f"{finding.path}\t{fields}"))
    common.say(
        f"{sum(bool(finding.defective) for finding in found):,} of {len(usable):,} above "
        f"{found[0].threshold:.3f}, which about {100 * options['false_alarms']:g}% of good images pass",
        quiet,
    )
