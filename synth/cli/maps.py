"""A set of aligned maps on the command line, for ``material`` and for ``--maps``."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import exemplars
from synth.cli.names import list_inputs
from synth.cli.runs import Run
from synth.cli.tasks import Task

_COLOUR_MAP = re.compile("colou?r|diff|albedo", re.IGNORECASE)

normals_option = click.option(
    "--normal",
    "normals",
    multiple=True,
    metavar="NAME",
    help="The file name of a normal map, or none.  [default: told by name and contents]",
)


def task_of_maps(
    function: Callable[..., Any], sources: Sequence[Path], run: Run, normals: Sequence[str], **fields: Any
) -> Task:
    """The task that calls `function` on the maps among some files and folders, with more `fields`."""
    from synth.images.formats import BY_SUFFIX

    others = [path for path in [*run.inputs, run.output] if path not in sources]
    maps, files = {}, []
    for source in sources:
        found = list_inputs(source, others)
        files += found
        images = {str(file): exemplars.read_exemplar(file, masked=True) for file in found}
        for path, image in images.items():
            if (name := Path(path).name) in maps:
                raise synth.InputError(f"two maps are named {name}, and one output would replace the other")
            maps[name] = image
    named = [Path(name).name for name in normals if name != "none"] if normals else None
    likes = list(maps.values())
    main = next((index for index, name in enumerate(maps) if _COLOUR_MAP.search(name)), 0)
    read_only = tuple(suffix for suffix, format in BY_SUFFIX.items() if format.dtypes == ())
    names = [f"{Path(name).stem}.png" if name.lower().endswith(read_only) else name for name in maps]
    sample = partial(function, maps, normals=named)
    return Task(sample, likes, shown=likes[0], map_names=names, main=main, files=files, **fields)
