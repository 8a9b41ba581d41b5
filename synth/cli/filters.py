"""``synth filters``."""

from pathlib import Path

import click

from synth.cli import common
from synth.files import check_output
from synth.report.figures import FIGURE_SUFFIXES


def _parse_sizes(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(size) for size in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of sizes such as 3,5,7") from None


@click.command("filters", cls=common.Command)
@click.argument("images", nargs=-1, type=common.IN_PATH)
@click.option("-o", "--output", type=common.OUT_PATH, metavar="BANK.npz", help="Where to save the bank.")
@click.option(
    "--kind",
    type=click.Choice(["ica", "pca", "kmeans", "classic"]),
    default="ica",
    show_default=True,
    help="Independent or principal components, k-means centres, or the fixed classic set.",
)
@click.option(
    "--sizes", callback=_parse_sizes, metavar="N,N...", help="Filter sides.  [default: 3,5,...,25; kmeans: 5]"
)
@click.option(
    "--count", type=int, metavar="N", help="Filters at each size.  [default: 483 in all; kmeans: 512]"
)
@click.option("--windows", default=40_000, show_default=True, metavar="N", help="Windows drawn at each size.")
@click.option("--orthonormal", is_flag=True, help="Orthonormalize the ICA filters.")
@click.option("--grey", "--gray", is_flag=True, help="Learn grey filters from colour images.")
@click.option("--plot", type=common.OUT_PATH, metavar="FILE", help="Draw the bank as PNG, PDF or SVG.")
@common.seed_option
@common.threads_option
@common.quiet_option
def command(
    images: tuple[Path, ...],
    output: Path | None,
    kind: str,
    sizes: list[int] | None,
    count: int | None,
    windows: int,
    orthonormal: bool,
    grey: bool,
    plot: Path | None,
    seed: int | None,
    threads: int | None,
    quiet: bool,
) -> None:
    """Learn, save and plot a bank of filters.

    IMAGES are files or folders. The classic kind needs none. Give a saved bank instead to plot it. Any
    sampling command takes the bank as --filters BANK.npz.
    """
    from synth.filters import Bank, learn_filters
    from synth.images import list_images

    if output is None and plot is None:
        raise click.UsageError("give -o BANK.npz, --plot FILE or both")
    files = list_images(images)
    if output is not None:
        check_output(output, files, [".npz"])
    if plot is not None:
        check_output(plot, files, FIGURE_SUFFIXES)

    if len(files) == 1 and files[0].suffix.lower() == ".npz":
        bank = Bank.load(files[0])
    else:
        seed = common.resolve_seed(seed, quiet or kind == "classic")
        with common.progress_bar("Learning filters", quiet) as update:
            bank = learn_filters(
                files,
                kind,
                sizes=sizes,
                count=count,
                windows=windows,
                orthonormal=orthonormal,
                grey=grey,
                rng=seed,
                threads=threads,
                progress=update,
            )
    if output is not None:
        bank.save(output)
    if plot is not None:
        from synth.report.filters import plot_filters

        plot_filters(bank, plot)
    split = ", ".join(
        f"{len(stack)} of {size}x{size}" for stack, size in zip(bank.stacks, bank.sizes, strict=True)
    )
    common.say(f"{len(bank)} {bank.kind} filters: {split}", quiet)
