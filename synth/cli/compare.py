"""``synth compare``."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import common, exemplars
from synth.tables import csv_text

if TYPE_CHECKING:
    from synth import Comparison


@click.command("compare", cls=common.Command)
@click.argument("first", metavar="A", type=common.IN_FILE)
@click.argument("others", metavar="B...", nargs=-1, required=True, type=common.IN_PATH)
@click.option(
    "--filters",
    metavar="KIND|BANK.npz",
    help="Learn kmeans, ica or pca filters from A, or use the classic set or a saved bank.  "
    "[default: the held-out filters]",
)
@click.option("--levels", type=int, metavar="N", help="Use --filters at N sizes, each half the one before.")
@click.option("--wrap/--no-wrap", help="Let the windows of B go on across its edges, so that a seam counts.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the tidy table even for one image.")
@common.json_option
@common.threads_option
@common.quiet_option
def command(
    first: Path, others: tuple[Path, ...], as_csv: bool, as_json: bool, quiet: bool, **options: Any
) -> None:
    """Measure how far images' histograms lie from those of A, level by level and filter by filter.

    A may be a model. For an exemplar A and its sample B, the mean L1 distance is the histogram error that
    sampling printed. Several images or a folder are measured with one bank, and give a tidy table in CSV,
    with a row for each image, level and filter.

    \b
    synth compare example:gravel example:grass
    synth compare exemplar.png samples > distances.csv
    """
    from synth.images import list_images

    if as_csv and as_json:
        raise click.UsageError("choose one of --csv and --json")
    for path in filter(exemplars.is_model, others):
        raise click.UsageError(f"B must be an image; give the model {path} first")
    files, several = list_images(others), len(others) > 1 or others[0].is_dir()
    reference = synth.Model.load(first) if exemplars.is_model(first) else synth.read_image(first)
    with common.announcing_compilation(quiet):
        results = list(zip(files, synth.compare(reference, files, **options), strict=True))
    if as_json:
        answers = [{"image": str(file)} | result.to_dict() for file, result in results]
        click.echo(json.dumps(answers if several else answers[0], indent=2))
    elif as_csv or several:
        _print_tidy(results, quiet)
    else:
        _print_one(results[0][1])


def _print_tidy(results: list[tuple[Path, Comparison]], quiet: bool) -> None:
    rows = [{"image": file} | row for file, result in results for row in result.to_table()]
    click.echo(csv_text([rows[0], *map(dict.values, rows)]).encode(errors="backslashreplace"), nl=False)
    for file, result in results:
        common.say(f"{file}: mean L1 distance {result.mean['l1']:.4f}", quiet)


def _print_one(result: Comparison) -> None:
    def row(label: str, cells: Iterable[object], style: str = ".5f") -> None:
        click.echo(f"{label:<14}" + "".join(f"{cell:>13{style}}" for cell in cells))

    row(f"{'level':<7}filter", result.total, "")
    for level, number, *distances in map(dict.values, result.to_table()):
        row(f"{level:<7}{number}", distances)
    row("total", result.total.values())
    row("mean", result.mean.values())
    if result.halves is not None:
        click.echo(f"Mean L1 distance between the halves of A: {result.halves:.5f}")
    rms = "none; it needs two images of one size" if result.rms is None else f"{result.rms:.6g}"
    click.echo(f"RMS pixel distance: {rms}")
