"""A set of aligned maps on the command line, for ``material`` and for ``--maps``."""

from __future__ import annotations

import logging
import re
import string
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import exemplars
from synth.cli.names import list_inputs
from synth.cli.runs import Run
from synth.cli.tasks import Task

_COLOUR_MAP = re.compile("colou?r|diff|albedo", re.IGNORECASE)
_OTHER_MAP = re.compile(
    "nor|nrm|rough|gloss|height|disp|bump|metal|spec|occl|opac|alpha|emis|(?<![a-z])(ao|arm|orm)(?![a-z])",
    re.IGNORECASE,
)
_PREVIEW = re.compile("(?<![a-z])(preview|thumb|thumbnail)(?![a-z])", re.IGNORECASE)

normals_option = click.option(
    "--normal",
    "normals",
    multiple=True,
    metavar="NAME",
    help="The file name of a normal map, or none.  [default: told by name and contents]",
)


def _without_previews(images: dict[str, synth.Image]) -> dict[str, synth.Image]:
    """The maps in a downloaded folder. A preview is named as one, or else is unlike the named maps."""
    stems = {path: Path(path).stem for path in images}
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*stems.values(), strict=False))))
    # Only what tells the files apart counts, since the material itself may be called metal.
    ends = {path: stem[len(stem[:shared].rstrip(string.ascii_letters)) :] for path, stem in stems.items()}
    named = [path for path, end in ends.items() if _COLOUR_MAP.search(end) or _OTHER_MAP.search(end)]
    has_colour = any(_COLOUR_MAP.search(end) for end in ends.values())
    shapes = {images[path].pixels.shape[:2] for path in named}

    def is_preview(path: str) -> bool:
        image = images[path]
        is_ball = image.has_alpha and not image.pixels[[0, 0, -1, -1], [0, -1, 0, -1], -1].any()
        is_unlike = image.pixels.shape[:2] not in shapes or (is_ball and has_colour)
        return bool(_PREVIEW.search(ends[path]) or (named and path not in named and is_unlike))

    maps = {path: image for path, image in images.items() if not is_preview(path)}
    for path in sorted(images.keys() - maps.keys()):
        logging.getLogger("synth").info("%s is taken for a preview, and left out.", path)
    return maps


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
        for path, image in (_without_previews(images) if source.is_dir() else images).items():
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
