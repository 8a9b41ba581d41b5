"""The exemplars included with synth. CREDITS.md says where they come from."""

import os
import re
from pathlib import Path

from synth.errors import InputError
from synth.files import PathLike

NAMES = (
    *("brick", "grass", "gravel", "stones", "wall", "wood", "fur", "galaxies"),
    *("face", "cup", "tripod", "tower", "mosaic"),
    *("stones-height", "stones-normal", "stones-mask", "tripod-mask", "tower-mask"),
    *("pavers", "phases", "mosaic-strokes", "flawed"),
    *("pavers-mask", "garden", "garden-labels", "garden-plan", "galaxies-strokes", "cloth-flawed"),
)
FOLDERS = ("surfaces", "good", "cloth")
PREFIX = "example:"

_HERE = Path(__file__).parent


def example_path(name: str) -> Path:
    """Return an included image's file, an included folder, or a file in it such as ``"good/1"``."""
    if name in FOLDERS:
        return _HERE / name
    path = _HERE / f"{name}.png"
    if name not in NAMES and not (name.partition("/")[0] in FOLDERS and path.is_file()):
        raise InputError(f"there is no example {name!r}; choose from {', '.join(NAMES + FOLDERS)}")
    return path


def with_example_names(text: str) -> str:
    """Return `text` with the paths of included images spelled as users type them."""
    return re.sub(re.escape(f"{_HERE}{os.sep}") + r"([\w/-]+)(\.png)?", PREFIX + r"\1", text)


def resolve_example(path: PathLike) -> Path:
    """Return the file that a name such as ``example:gravel`` stands for, and any other path as it is."""
    name = os.fspath(path)
    if name.startswith(PREFIX) and not os.path.exists(name):
        return example_path(name.removeprefix(PREFIX))
    return Path(name)
