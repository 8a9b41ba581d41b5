"""What ``inpaint``, ``expand`` and ``seamless`` share: each changes one image, a folder, or a set of maps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import batch, common, exemplars, sampling
from synth.cli.maps import normals_option, task_of_maps
from synth.cli.runs import Run
from synth.cli.tasks import Task

if TYPE_CHECKING:
    import numpy as np

    from synth import Image

EPILOG = """IMAGE may be several images or a folder, and OUT then a folder. Bad files are reported and
passed over, and work already done is skipped. With --maps they are one aligned set, and keep their names."""

images_and_output = sampling.stacked(
    click.argument("sources", metavar="IMAGE...", nargs=-1, required=True, type=common.IN_PATH),
    common.output_option("OUT", "image or folder"),
)
options = sampling.stacked(
    exemplars.lattice_option,
    click.option(
        "--maps", is_flag=True, help="Treat the images as one set, such as colour, normals and height."
    ),
    normals_option,
    sampling.batch_options,
    sampling.options,
)


def same_picture(like: Image, pixels: np.ndarray) -> Image:
    return replace(like, pixels=pixels)


def fill(
    function: Callable[..., Any], sources: Sequence[Path], run: Run, given: dict[str, Any], **fields: Any
) -> None:
    """Call `function` with the `given` options on the images among `sources`. `fields` are its task's."""
    normals, mask = given.pop("normals", ()), given.get("mask")
    masks = [given[name] for name in ("mask", "source_mask") if name in given]
    mask_each = mask is not None and mask.is_dir()
    if mask_each:
        del given["mask"]
    function = partial(function, **exemplars.with_images_read(given))
    fields = {"as_image": same_picture, **fields}
    read = partial(_task, function, fields)
    if given.get("maps"):
        if mask_each:
            raise click.UsageError(f"--maps takes one mask for the whole set, but {mask} is a folder")
        run.make(task_of_maps(function, sources, run, normals, **fields))
    elif normals:
        raise click.UsageError("--normal names a map of a set; add --maps")
    elif batch.is_batch(sources, run.output):
        batch.make_each(run, read, sources, masks)
    elif len(sources) > 1 or sources[0].is_dir():
        raise click.UsageError(f"several images need OUT to be a folder, not {run.output}")
    else:
        from synth.images.mask_folders import find_masks

        run.make(read(sources[0], *(find_masks(sources, masks[0]) if mask_each else ())))


def _task(function: Callable[..., Any], fields: dict[str, Any], file: Path, *mask: Path) -> Task:
    image = synth.read_image(file, allow_nan=True)
    sample = partial(function, image, *map(synth.read_image, mask))
    return Task(sample, [image], shown=image, files=mask, **fields)
