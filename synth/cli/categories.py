"""``synth categories``."""

from pathlib import Path

import click

from synth.cli.common import (
    IN_PATH,
    OUT_PATH,
    Command,
    announcing_compilation,
    fixed_seed_option,
    progress_bar,
    quiet_option,
    say,
    scheduler_option,
    threads_option,
)
from synth.examples import resolve_example
from synth.files import check_output_folder
from synth.recognition.retrieval import choices


@click.command("categories", cls=Command)
@click.argument("folder", type=IN_PATH)
@click.option("-o", "--output", type=OUT_PATH, required=True, metavar="DIR", help="The folder to write to.")
@click.option("--preset", type=click.Choice(choices.PRESETS), help="The features.  [default: scene]")
@click.option(
    "--statistic",
    type=click.Choice(choices.STATISTICS),
    default="histogram",
    show_default=True,
    help="What the paper's features keep of each filter.",
)
@click.option(
    "--method",
    type=click.Choice(choices.METHODS),
    default="ica",
    show_default=True,
    help="Independent or principal components.",
)
@click.option(
    "--components", type=int, default=50, show_default=True, metavar="N", help="The most attributes."
)
@fixed_seed_option
@threads_option
@scheduler_option
@quiet_option
def command(
    folder: Path,
    output: Path,
    preset: str | None,
    statistic: str,
    method: str,
    components: int,
    seed: int,
    threads: int | None,
    scheduler: str | None,
    quiet: bool,
) -> None:
    """Index a folder and find its scene attributes, without labels.

    Writes DIR/index.html, which shows the images at both ends of each attribute, DIR/scores.csv, and
    DIR/index.npz for `synth search`. Another run into DIR featurizes only new and changed images.
    """
    from synth import parallel
    from synth.recognition.retrieval.categories import categories
    from synth.report.categories import write_categories
    from synth.report.page import claim_page

    if not (folder := resolve_example(folder)).is_dir():
        raise click.BadParameter(f"{folder} is not a folder", param_hint="FOLDER")
    claim_page(output / choices.PAGE_NAME, [choices.INDEX_NAME, choices.CACHE_NAME, choices.SCORES_NAME])
    check_output_folder(output)
    with parallel.threads(threads), announcing_compilation(quiet), progress_bar("Indexing", quiet) as update:
        index = categories(
            folder,
            preset=preset,
            statistic=statistic,
            method=method,
            components=components,
            cache=output / choices.CACHE_NAME,
            rng=seed,
            scheduler=scheduler,
            progress=update,
        )
        page = write_categories(index, output)
    counts = f"{index.featurized:,} featurized" + f", {len(index.skipped):,} skipped" * bool(index.skipped)
    say(
        f"Indexed {len(index.names):,} images ({counts}) with {index.scores.shape[1]} attribute(s): {page}",
        quiet,
    )
