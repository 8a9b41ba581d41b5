"""``synth analyze``."""

from pathlib import Path

import click

import synth
from synth.cli import common, exemplars, sampling
from synth.files import check_output


@click.command("analyze")
@click.argument("images", nargs=-1, required=True, type=common.IN_PATH)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="MODEL.npz", help="The model to write."
)
@exemplars.border_option
@exemplars.fixed_option
@exemplars.mask_option
@exemplars.even_lighting_option
@sampling.quality_option
@sampling.filters_option
@sampling.levels_option
@click.option("--seed", type=int, expose_value=False, hidden=True)  # For scripts that seed every command.
@common.threads_option
@common.quiet_option
def command(
    images: tuple[Path, ...],
    output: Path,
    border: int | None,
    fixed: Path | None,
    masks: tuple[Path, ...],
    even_lighting: bool,
    quality: str,
    filters: str | None,
    levels: int | None,
    threads: int | None,
    quiet: bool,
) -> None:
    """Save an image's filters and histograms as a model, which then serves in its place.

    With --border or --fixed the model is for `synth object --model`. Without, it is for `synth texture`,
    and may pool several IMAGES. The same images always give the same model.
    """
    from synth.images import list_images

    files = list_images(images)
    check_output(output, [*files, *masks, fixed, filters], [".npz"])
    pictures = exemplars.read_exemplars(files, bool(masks))
    with common.announcing_compilation(quiet):
        model = synth.analyze(
            pictures,
            border=border,
            fixed=None if fixed is None else synth.read_mask(fixed, pictures[0].pixels.shape),
            mask=exemplars.read_masks(masks),
            even_lighting=even_lighting,
            quality=quality,
            filters=filters,
            levels=levels,
            threads=threads,
        )
    model.save(output)
    common.say(f"{output}: {model}", quiet)
