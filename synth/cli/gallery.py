"""``synth gallery``. It runs the very commands that its page prints."""

from __future__ import annotations

import io
import re
import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

import synth
from synth.cli import common, sampling
from synth.files import check_output, check_output_folder

if TYPE_CHECKING:
    from synth.report.gallery import Entry, Step
    from synth.report.showcase import Exhibit

_PICTURES = "pictures"
_NO_QUALITY = ("filters", "segment")


@click.command("gallery")
@click.argument("images", nargs=-1, type=common.IN_PATH)
@click.option(
    "-o",
    "--output",
    type=common.OUT_PATH,
    default="gallery",
    show_default=True,
    metavar="DIR",
    help="The folder to write to.",
)
@click.option("--size", type=common.SIZE, help="The samples' size.  [default: the exemplar's, up to 512]")
@click.option(
    "--count",
    type=click.IntRange(1, 100),
    default=2,
    metavar="N",
    help="Samples of each image.  [default: 2]",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The first seed.  [default: 0]"
)
@sampling.quality_option
@sampling.filters_option
@sampling.distance_option
@common.threads_option
@common.quiet_option
def command(
    images: tuple[Path, ...],
    output: Path,
    size: tuple[int, int] | None,
    count: int,
    seed: int,
    quality: str,
    filters: str | None,
    distance: str,
    threads: int | None,
    quiet: bool,
) -> None:
    """Write DIR/index.html: each image with its samples, a tiling, times, errors and commands.

    IMAGES are files or folders. Without any, it builds the project's own gallery from the included images,
    and then only --quality applies.
    """
    from synth import parallel
    from synth.filters.learn import read_filters

    options = [] if quality == "normal" else ["--quality", quality]
    with parallel.threads(threads):
        if images:
            read_filters(filters)
            options += [] if filters is None else ["--filters", filters]
            options += [] if distance == "wasserstein" else ["--distance", distance]
            _show_images(images, output, size, range(seed, seed + count), options, quiet)
        else:
            _show_project(output, options, quiet)
    if not quiet:
        click.echo(output / "index.html")


def _show_project(folder: Path, options: Sequence[str], quiet: bool) -> None:
    from synth.report.gallery import write_gallery
    from synth.report.showcase import SHOWCASE, credits

    readme = check_output_folder(folder) / "README.md"
    # The pictures have common names, so only an earlier gallery of the project's may be written over.
    ours = readme.is_file() and b"`synth gallery" in readme.read_bytes()[:100]
    names = [
        "index.html",
        readme.name,
        *(p.file for part in SHOWCASE.values() for e in part for p in e.pictures),
    ]
    for path in () if ours else filter(Path.exists, map(folder.joinpath, names)):
        raise synth.InputError(f"{path} is not a gallery's, and would be overwritten; choose another folder")
    if not ours:  # So that a build that is interrupted can be repeated.
        write_gallery(folder, {}, credits())
    with chdir(folder):
        sections = {
            heading: [_make(e, Path(), options, quiet) for e in part] for heading, part in SHOWCASE.items()
        }
    write_gallery(folder, sections, credits())


def _show_images(
    images: Sequence[Path],
    folder: Path,
    size: tuple[int, int] | None,
    seeds: range,
    options: Sequence[str],
    quiet: bool,
) -> None:
    from synth.images import list_images
    from synth.report.gallery import write_gallery

    # An earlier gallery may lie inside a folder of images.
    own = (folder / _PICTURES).resolve()
    files = [file for file in list_images(images) if file in images or file.resolve().parent != own]
    check_output_folder(folder)
    check_output_folder(own)
    page, entries = check_output(folder / "index.html"), []
    for number, file in enumerate(files, 1):
        try:
            exhibit = _exhibit_of(file, number, folder, size, seeds)
            for picture in exhibit.pictures:
                check_output(folder / picture.file, files)
            entries.append(_make(exhibit, folder, options, quiet))
        except synth.InputError as error:
            common.say(f"Skipped {file}: {error}")
    if not entries:
        raise synth.InputError("none of the images could serve as an exemplar")
    write_gallery(folder, {"Textures": entries})
    if len(entries) < len(files):
        raise synth.InputError(f"{page} lacks {len(files) - len(entries)} of the {len(files)} images")


def _exhibit_of(file: Path, number: int, folder: Path, size: tuple[int, int] | None, seeds: range) -> Exhibit:
    from synth.examples import resolve_example
    from synth.report.gallery import LARGEST_SIDE, shown, tiled
    from synth.report.showcase import Exhibit, Picture

    pixels = synth.read_image(file).pixels
    height, width = size or (min(side, LARGEST_SIDE) for side in pixels.shape[:2])
    viewable = pixels.dtype == "uint8" and pixels.shape[2:] in ((), (2,), (3,), (4,))
    stem = f"{_PICTURES}/{number}"
    commands, pictures = [], [Picture(f"{stem}-exemplar.png", "Exemplar", shown, [str(file)])]
    for seed in seeds:
        name = f"{stem}-{seed}.png"
        # Browsers cannot show every depth, so such samples get a picture beside them.
        sample = str(folder / name) if viewable else str(folder / f"{stem}-{seed}.tif")
        source = f"./{file}" if str(file).startswith("-") else str(file)
        commands.append(["texture", source, "-o", sample, "--size", f"{width}x{height}", "--seed", str(seed)])
        pictures.append(Picture(name, f"Seed {seed}", None if viewable else shown, [sample]))
    pictures.append(Picture(f"{stem}-tiled.png", "Tiled 2x2", tiled, pictures[1].sources))
    return Exhibit(resolve_example(file).name, "", commands, pictures)


def _run(arguments: Sequence[str], quiet: bool) -> Step:
    from synth.cli.main import main
    from synth.report.gallery import Step

    name, *rest = arguments
    subcommand, line = main.get_command(click.get_current_context(), name), shlex.join(["synth", *arguments])
    assert subcommand is not None
    common.say(line, quiet)
    printed, started = io.StringIO(), time.perf_counter()
    with (
        redirect_stdout(printed),
        redirect_stderr(printed if quiet else sys.stderr),
        subcommand.make_context(name, rest) as context,
    ):
        subcommand.invoke(context)
    seconds, found = time.perf_counter() - started, re.search(r"error ([\d.]+) \(mean L1", printed.getvalue())
    return Step(line, seconds, None if found is None else float(found[1]))


def _make(exhibit: Exhibit, folder: Path, options: Sequence[str], quiet: bool) -> Entry:
    from synth.report.gallery import Entry, Figure

    steps = [_run([*line, *(() if line[0] in _NO_QUALITY else options)], quiet) for line in exhibit.commands]
    for file, _, view, sources in exhibit.pictures:
        if view is not None:
            synth.write_image(folder / file, view(*map(synth.read_image, sources)))
    return Entry(exhibit.title, exhibit.note, [Figure(*picture[:2]) for picture in exhibit.pictures], steps)
