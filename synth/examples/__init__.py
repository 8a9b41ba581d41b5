"""The exemplars included with synth. CREDITS.md says where they come from."""

import os
from pathlib import Path

from synth.errors import InputError
from synth.files import PathLike

NAMES = (
    *("brick", "grass", "gravel", "stones", "wall", "wood", "fur", "galaxies"),
    *("face", "cup", "tripod", "tower", "mosaic"),
    *("stones-height", "stones-normal", "stones-mask", "tripod-mask", "tower-mask"),
)
PREFIX = "example:"


def example_path(name: str) -> Path:
    """Return the file of an included exemplar."""
    if name not in NAMES:
        raise InputError(f"there is no example {name!r}; choose from {', '.join(NAMES)}")
    return Path(__file__).with_name(f"{name}.png")


def resolve_example(path: PathLike) -> Path:
    """Return the file that a name such as ``example:gravel`` stands for, and any other path as it is."""
    name = os.fspath(path)
    if name.startswith(PREFIX) and not os.path.exists(name):
        return example_path(name.removeprefix(PREFIX))
    return Path(name)
