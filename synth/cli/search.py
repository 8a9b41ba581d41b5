"""``synth search``."""

import json
from pathlib import Path

import click

from synth.cli.common import (
    IN_FILE,
    IN_PATH,
    OUT_PATH,
    Command,
    Number,
    announcing_compilation,
    json_option,
    quiet_option,
    threads_option,
)
from synth.files import check_output
from synth.recognition.retrieval.choices import INDEX_NAME


@click.command("search", cls=Command)
@click.argument("index", type=IN_PATH, metavar="INDEX.npz")
@click.argument("image", type=IN_FILE)
@click.option("--top", type=Number(int, 1), default=10, metavar="K", help="Matches.  [default: 10]")
@click.option("-o", "--sheet", type=OUT_PATH, metavar="FILE", help="Also draw them as a contact sheet.")
@json_option
@threads_option
@quiet_option
def command(
    index: Path, image: Path, top: int, sheet: Path | None, as_json: bool, threads: int | None, quiet: bool
) -> None:
    """Find the indexed images nearest to IMAGE, and print their distances and paths.

    `synth categories` writes the index; its folder may be given instead.
    """
    from synth import parallel
    from synth.images import read_image, write_image
    from synth.recognition.retrieval.index import ImageIndex, search

    loaded = ImageIndex.load(index / INDEX_NAME if index.is_dir() else index)
    if sheet is not None:
        check_output(sheet, [image, *loaded.paths], [".png", ".jpg", ".jpeg", ".webp"])
    with parallel.threads(threads), announcing_compilation(quiet):
        matches = search(loaded, image, top)
        if sheet is not None:
            from synth.report.categories import contact_sheet

            write_image(sheet, contact_sheet(read_image(image, allow_nan=True), matches))
    if as_json:
        click.echo(
            json.dumps([{"path": str(path), "distance": distance} for path, distance in matches], indent=2)
        )
    else:
        for path, distance in matches:
            click.echo(f"{distance:.4f}  {click.format_filename(path)}")
