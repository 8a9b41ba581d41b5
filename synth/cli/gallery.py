"""``synth gallery``. It runs the very commands that its page prints."""

from __future__ import annotations

import io
import itertools
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import common, sampling
from synth.examples import resolve_example, with_example_names
from synth.files import check_output_folder, claim_outputs

if TYPE_CHECKING:
    from synth.images import Image
    from synth.report.gallery import Exhibit, Step

_LARGEST_SIDE = 512


@click.command("gallery", cls=common.Command)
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
    "--count", type=common.Number(int, 1, 100), default=2, help="Samples of each image.  [default: 2]"
)
@common.fixed_seed_option
@sampling.option("quality")
@sampling.option("filters")
@sampling.option("distance")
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
    # Everything is made aside, so that an older gallery stays whole until the new one is ready.
    with parallel.threads(threads), tempfile.TemporaryDirectory(prefix="synth-") as scratch:
        if images:
            read_filters(filters)
            options += [] if filters is None else ["--filters", filters]
            options += [] if distance == "wasserstein" else ["--distance", distance]
            _show_images(images, output, Path(scratch), size, range(seed, seed + count), options, quiet)
        else:
            _show_project(output, Path(scratch), options, quiet)
    if not quiet:
        click.echo(output / "index.html")


def _show_project(folder: Path, scratch: Path, options: Sequence[str], quiet: bool) -> None:
    from synth.report import gallery, views

    claim_outputs(folder / name for name in gallery.showcase_files())
    check_output_folder(folder)
    plan, pictures = gallery.read_showcase(), scratch / "pictures"
    sections = {
        heading: [_showcase_exhibit(entry, pictures, options, quiet) for entry in entries]
        for heading, entries in plan["sections"].items()
    }
    columns = [
        (label, synth.read_image(pictures / given), synth.read_image(pictures / made))
        for label, given, made in plan["opening"]
    ]
    views.save_small(pictures / gallery.OPENING, views.before_and_after(columns))
    gallery.write_showcase(folder, pictures, sections)


def _showcase_exhibit(entry: dict[str, Any], pictures: Path, options: Sequence[str], quiet: bool) -> Exhibit:
    from synth.report.gallery import Exhibit, Figure
    from synth.report.views import VIEWS, save_small

    with chdir(tempfile.mkdtemp(dir=pictures.parent)):
        steps = [_run(shlex.split(line), options, quiet) for line in entry["commands"]]
        for name, _, recipe in entry["pictures"]:
            view, *sources = recipe.split()
            check_output_folder((pictures / name).parent)
            if sources:
                save_small(pictures / name, VIEWS[view](*map(synth.read_image, sources)))
            else:
                shutil.copyfile(resolve_example(recipe), pictures / name)
    figures = [Figure(name, caption) for name, caption, _ in entry["pictures"]]
    lines = steps[-1].printed.splitlines() if entry.get("prints") else []
    printed = "\n".join(lines if len(lines) < 10 else [*lines[:3], "...", *lines[-4:]])
    return Exhibit(entry["title"], figures, steps, entry["note"], entry["manual"], printed)


def _show_images(
    images: Sequence[Path],
    folder: Path,
    scratch: Path,
    size: tuple[int, int] | None,
    seeds: range,
    options: Sequence[str],
    quiet: bool,
) -> None:
    from synth.images.folders import list_images, short_names
    from synth.report.gallery import PAGE, write_gallery
    from synth.report.page import claim_page

    ignored: list[Path] = []
    files = list(dict.fromkeys(list_images(images, ignored)))
    claim_page(folder / PAGE, inputs=files)
    check_output_folder(folder)
    exhibits, skipped = [], []
    for number, (file, title) in enumerate(zip(files, short_names(files), strict=True)):
        try:
            own = check_output_folder(scratch / str(number))
            exhibits.append(_exhibit_of(file, title, own, size, seeds, options, quiet))
        except synth.InputError as error:
            reason = str(error).replace(str(file), title, 1)
            skipped.append(reason if reason.startswith(title) else f"{title}: {reason}")
            common.say(f"Skipped: {skipped[-1]}")
    if not exhibits:
        raise synth.InputError("none of the images could serve as an exemplar")
    unread = [f"{name} is in a format that synth cannot read" for name in short_names(ignored)]
    write_gallery(folder, exhibits, skipped + unread)
    if skipped:
        raise synth.InputError(f"{folder / PAGE} lacks {len(skipped)} of the {len(files)} images")


def _exhibit_of(
    file: Path,
    title: str,
    scratch: Path,
    size: tuple[int, int] | None,
    seeds: range,
    options: Sequence[str],
    quiet: bool,
) -> Exhibit:
    from synth.images.thumbnails import on_screen
    from synth.report.gallery import Exhibit, Figure
    from synth.report.views import middle, tiled

    exemplar, steps = synth.read_image(file), []
    figures: list[Figure] = []

    def show(image: Image, caption: str) -> None:
        figures.append(Figure(str(scratch / f"figure-{len(figures)}.png"), caption))
        synth.write_image(figures[-1].file, on_screen(image, like=exemplar))

    crop = middle(exemplar, _LARGEST_SIDE)
    is_whole = crop.pixels.shape == exemplar.pixels.shape
    show(crop, "Exemplar" if is_whole else "Exemplar (a crop of its middle)")
    height, width = size or crop.pixels.shape[:2]
    source, suffix = with_example_names(str(file)), _sample_suffix(exemplar)
    source = f"./{source}" if source.startswith("-") else source
    for seed in seeds:
        output = scratch / f"{seed}{suffix}"
        arguments = ["texture", source, "-o", str(output), "--size", f"{width}x{height}", "--seed", str(seed)]
        steps.append(_run([*arguments, *options], (), quiet, (str(output), _free_name(title, seed, suffix))))
        show(synth.read_image(output), f"Seed {seed}")
    show(tiled(synth.read_image(scratch / f"{seeds[0]}{suffix}")), f"Seed {seeds[0]}, tiled 2x2")
    return Exhibit(title, figures, steps)


def _sample_suffix(exemplar: Image) -> str:
    """A lossless format that holds a sample of this exemplar."""
    from synth.images import check_writable

    for suffix in ".png", ".exr" if exemplar.linear else ".tif":
        with suppress(synth.InputError):
            check_writable(f"sample{suffix}", exemplar)
            return suffix
    return ".tif"


def _free_name(title: str, seed: int, suffix: str) -> str:
    """A name for a copied command to write to, which no file here has."""
    stem = re.sub(r"\W+", "-", os.path.splitext(title)[0]).strip("-")[-60:] or "sample"
    names = (f"{stem}-seed{seed}{f'-{number}' * (number > 1)}{suffix}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _run(
    arguments: Sequence[str], options: Sequence[str], quiet: bool, shown_as: tuple[str, str] = ("", "")
) -> Step:
    """Run a command, with `options` if it samples. The page shows the second of `shown_as` for the first."""
    from synth.cli.main import main
    from synth.report.gallery import Step

    subcommand = main.get_command(click.get_current_context(), arguments[0])
    assert subcommand is not None
    takes_options = "--quality" not in arguments and any(one.name == "quality" for one in subcommand.params)
    arguments = [*arguments, *(options if takes_options else ())]
    shown = [shown_as[1] if word == shown_as[0] else word for word in arguments]
    common.say(shlex.join(["synth", *shown]), quiet)
    printed, started, worked = io.StringIO(), time.perf_counter(), time.process_time()
    with (
        redirect_stdout(printed),
        redirect_stderr(io.StringIO() if quiet else sys.stderr),
        subcommand.make_context(arguments[0], arguments[1:]) as context,
    ):
        subcommand.invoke(context)
    # On a busy machine, the processor's time is nearer to what the command needs.
    seconds = min(time.perf_counter() - started, time.process_time() - worked)
    found = re.search(r"error ([\d.]+) \(mean L1", printed.getvalue())
    return Step(
        shown, seconds, None if found is None else float(found[1]), with_example_names(printed.getvalue())
    )
