"""``synth material``."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import common, exemplars, maps, sampling
from synth.cli.runs import Run


@click.command("material", cls=sampling.SamplingCommand)
@click.argument("sources", metavar="MAP...", nargs=-1, required=True, type=common.IN_PATH)
@common.output_option("DIR", "folder")
@click.option("--size", type=common.SIZE, help="The size to make.  [default: the maps']")
@maps.normals_option
@exemplars.scale_option
@exemplars.lattice_option
@exemplars.guide_options
@sampling.batch_options
@sampling.options
def command(
    sources: tuple[Path, ...],
    run: Run,
    size: tuple[int, int] | None = None,
    normals: tuple[str, ...] = (),
    **given: Any,
) -> None:
    """Synthesize a set of aligned maps together, such as colour, normals, roughness and height.

    The new maps tile, stay aligned, and keep their file names, depths and channels.
    A folder stands for the maps in it, without any preview picture.

    \b
    synth material example:stones example:stones-normal -o material --size 512
    """
    keywords = exemplars.with_images_read(given)
    function = partial(synth.material, size=size, **keywords)
    size = exemplars.size_of(size, keywords)
    tileable = exemplars.is_on_torus(given)
    run.make(maps.task_of_maps(function, sources, run, normals, size=size, tileable=tileable))
