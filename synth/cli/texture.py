"""``synth texture``."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import batch, common, exemplars, sampling, stimuli
from synth.cli.names import list_inputs, paths_among
from synth.cli.runs import Run
from synth.cli.tasks import Task


@click.command("texture", cls=sampling.SamplingCommand)
@click.argument("sources", metavar="EXEMPLAR...", nargs=-1, required=True, type=common.IN_PATH)
@common.output_option("OUT", "image or folder")
@click.option("--size", type=common.SIZE, help="The size to make.  [default: the exemplar's]")
@sampling.batch_options
@exemplars.mask_option
@exemplars.even_lighting_option
@exemplars.scale_option
@exemplars.lattice_option
@exemplars.guide_options
@stimuli.equalizing_options
@stimuli.control_option
@stimuli.manifest_option
@sampling.options
def command(sources: tuple[Path, ...], run: Run, size: tuple[int, int] | None = None, **given: Any) -> None:
    """Make a new tileable texture from an exemplar.

    EXEMPLAR is an image, a folder of images, or a model from `synth analyze`. If OUT names an image, several
    exemplars make one texture together. If it names a folder, each makes its own there; bad files are
    reported and passed over, and work already done is skipped.

    \b
    synth texture example:gravel -o gravel.png --size 640x480
    synth texture photos -o textures --even-lighting
    """
    read = partial(_task, size, exemplars.with_images_read(given))
    others = paths_among(given)
    if not batch.is_batch(sources, run.output):
        run.make(read(*(file for source in sources for file in list_inputs(source, others))))
    elif any(len(given.get(name, ())) > 1 for name in ("mask", "exemplar_guide")):
        raise click.UsageError("a second --mask or --exemplar-guide needs OUT to be an image, not a folder")
    else:
        batch.make_each(run, read, sources, others)


def _task(size: tuple[int, int] | None, keywords: dict[str, Any], *files: Path) -> Task:
    """The texture of one model, or of all the exemplars together."""
    from synth.synthesis.batches import analysed_texture

    source: Any
    if len(files) == 1 and exemplars.is_model(files[0]):
        source = synth.Model.load(files[0])
        like, shown = source.blank, None
    else:
        source = [exemplars.read_exemplar(file, "mask" in keywords) for file in files]
        like = shown = exemplars.likeness_of(source)
    return Task(
        partial(analysed_texture, source, size, keywords),
        [like],
        exemplars.size_of(size, keywords),
        shown=shown,
        tileable=exemplars.is_on_torus(keywords),
        files=files,
        analyses=True,
    )
