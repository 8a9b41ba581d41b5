"""``synth material``."""

from pathlib import Path
from typing import Any

import click

import synth
from synth.cli import common, exemplars, sampling
from synth.files import check_output_folder


@click.command("material")
@click.argument("maps", metavar="MAP...", nargs=-1, required=True, type=common.IN_PATH)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="DIR", help="The folder to write to."
)
@click.option("--size", type=common.SIZE, help="The size to make.  [default: the maps']")
@click.option(
    "--normal",
    "normals",
    multiple=True,
    metavar="NAME",
    help="The file name of a normal map, or none.  [default: told by name and contents]",
)
@sampling.options
def command(
    maps: tuple[Path, ...],
    output: Path,
    size: tuple[int, int] | None,
    normals: tuple[str, ...],
    run: sampling.Run,
) -> None:
    """Synthesize a set of aligned maps together, such as colour, normals, roughness and height.

    The new maps tile, stay aligned, and keep their file names, depths and channels.
    A folder stands for the images in it.
    """
    from synth.examples import resolve_example
    from synth.images import list_images

    files = [
        file
        for path in map(resolve_example, maps)
        for file in (list_images([path]) if path.is_dir() else [path])
    ]
    pictures = {}
    for file, picture in zip(files, exemplars.read_exemplars(files, masked=False), strict=True):
        if file.name in pictures:
            raise synth.InputError(f"two maps are named {file.name}, and one output would replace the other")
        pictures[file.name] = picture
    named = [Path(name).name for name in normals if name != "none"] if normals else None

    def sample(**options: Any) -> list:
        return list(synth.material(pictures, size, normals=named, **options).values())

    folder = check_output_folder(output)
    outputs = {folder / name: picture for name, picture in pictures.items()}
    run.make_several(
        outputs, sample, files, size=size, exemplar=pictures[files[0].name], normals=named, tileable=True
    )
