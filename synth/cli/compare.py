"""``synth compare``."""

import json
from collections.abc import Iterable
from pathlib import Path

import click

import synth
from synth.cli import common, exemplars


@click.command("compare")
@click.argument("first", metavar="A", type=common.IN_FILE)
@click.argument("second", metavar="B", type=common.IN_FILE)
@click.option(
    "--filters",
    metavar="KIND|BANK.npz",
    help="Learn kmeans, ica or pca filters from A, or use the classic set or a saved bank.  "
    "[default: the ICA filters that finish a sample of A]",
)
@click.option(
    "--wrap/--no-wrap",
    default=None,
    help="Let the windows of B wrap around its edges.  [default: if it tiles]",
)
@common.json_option
@common.threads_option
@common.quiet_option
def command(
    first: Path,
    second: Path,
    filters: str | None,
    wrap: bool | None,
    as_json: bool,
    threads: int | None,
    quiet: bool,
) -> None:
    """Measure the distance between two images' histograms, filter by filter.

    A may be a model. For an exemplar A and its sample B, the mean L1 distance is the histogram error that
    sampling printed.
    """
    if exemplars.is_model(second):
        raise click.UsageError(f"B must be an image; give the model {second} first")
    reference = synth.Model.load(first) if exemplars.is_model(first) else synth.read_image(first)
    with common.announcing_compilation(quiet):
        result = synth.compare(
            reference, synth.read_image(second), filters=filters, wrap=wrap, threads=threads
        )
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2))
        return

    def row(label: object, cells: Iterable[object], style: str = ".5f") -> None:
        click.echo(f"{label!s:<14}" + "".join(f"{cell:>13{style}}" for cell in cells))

    row(f"{result.kind} filter", result.total, "")
    for index, *distances in zip(result.indices, *result.per_filter.values(), strict=True):
        row(index, distances)
    row("total", result.total.values())
    row("mean", result.mean.values())
    rms = "none; it needs two images of one size" if result.rms is None else f"{result.rms:.6g}"
    click.echo(f"RMS pixel distance: {rms}")
