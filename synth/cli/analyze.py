"""``synth analyze``."""

from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import common, exemplars, sampling
from synth.cli.names import list_inputs
from synth.files import check_output


@click.command("analyze", cls=sampling.SamplingCommand)
@click.argument("images", nargs=-1, required=True, type=common.IN_PATH)
@common.output_option("MODEL.npz", "model")
@exemplars.border_option
@exemplars.fixed_option
@exemplars.mask_option
@exemplars.even_lighting_option
@exemplars.scale_option
@exemplars.lattice_option
@sampling.option("quality")
@sampling.option("filters")
@sampling.option("levels")
@click.option("--seed", type=int, expose_value=False, hidden=True)  # For scripts that seed every command.
@common.threads_option
@common.quiet_option
def command(
    images: tuple[Path, ...],
    output: Path,
    fixed: Path | None,
    mask: tuple[Path, ...],
    quiet: bool,
    **given: Any,
) -> None:
    """Save an image's filters and histograms as a model, which then serves in its place.

    With --border or --fixed the model is for `synth object --model`. Without, it is for `synth texture`,
    and may pool several IMAGES. The same images always give the same model.
    """
    files = [file for source in images for file in list_inputs(source, mask)]
    check_output(output, [*files, *mask, fixed, given["filters"]], [".npz"])
    pictures = [exemplars.read_exemplar(file, bool(mask)) for file in files]
    with common.announcing_compilation(quiet):
        model = synth.analyze(
            pictures,
            fixed=None if fixed is None else synth.read_mask(fixed, pictures[0].pixels.shape),
            mask=list(map(synth.read_image, mask)) or None,
            **{name: value for name, value in given.items() if value is not None},
        )
    model.save(output)
    common.say(f"{output}: {model}", quiet)
