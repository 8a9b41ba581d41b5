"""Find the images in folders that hold other things too."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from synth.errors import InputError
from synth.examples import resolve_example
from synth.files import PathLike, made_from
from synth.images.formats import BY_SUFFIX

THUMBNAIL_FOLDER, PICTURE_FOLDER = "synth-thumbnails", "synth-pictures"
"""Where pages keep their pictures. They must not pass for images, or for a class of a data set."""

_SYSTEM_FOLDERS = {
    THUMBNAIL_FOLDER,
    PICTURE_FOLDER,
    "__MACOSX",
    "__pycache__",
    "@eaDir",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
}
_OTHER_IMAGES = {".arw", ".cr2", ".cr3", ".dng", ".heic", ".heif", ".jp2", ".nef", ".psd"}


def list_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the files among `paths` as they are, and in place of each folder the images below it, sorted.

    Hidden files, those without an image's extension, and what synth made from that folder are passed over.

    Raises
    ------
    InputError
        If a path does not exist, or a folder holds no image.
    """
    images = []
    for path in map(resolve_example, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
        found = (
            [file for file in _images_below(path) if not made_from(path, file)] if path.is_dir() else [path]
        )
        if not found:
            raise InputError(f"the folder {path} holds no images ({' '.join(BY_SUFFIX)})")
        images += found
    return images


def list_classes(folder: PathLike) -> dict[str, list[Path]]:
    """Return the images of a data set, by the sorted names of its sub-folders.

    Raises
    ------
    InputError
        If there are fewer than two classes, or one is empty.
    """
    layout = "a data set is a folder with a sub-folder of images for each of at least two classes"
    if not os.path.isdir(folder := resolve_example(folder)):
        raise InputError(f"{folder} is not a folder; {layout}")
    entries = _entries(folder)
    classes = [entry for entry in entries if entry.is_dir()]
    if len(classes) < 2:
        raise InputError(f"{folder} has {'only one class' if classes else 'no classes'}; {layout}")
    if loose := [entry for entry in entries if _is_image(entry)]:
        logging.getLogger("synth").warning(
            "Ignoring %d image(s) outside any class folder, such as %s", len(loose), loose[0].path
        )
    return {entry.name: list_images(entry.path) for entry in classes}


def _entries(folder: PathLike) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        shown = [entry for entry in entries if entry.name[0] != "." and entry.name not in _SYSTEM_FOLDERS]
    return sorted(shown, key=lambda entry: entry.name)


def _is_image(entry: os.DirEntry[str]) -> bool:
    # A broken link counts, so that it is reported when read.
    return _suffix(entry) in BY_SUFFIX and (entry.is_file() or not os.path.exists(entry))


def _suffix(entry: os.DirEntry[str]) -> str:
    return os.path.splitext(entry.name)[1].lower()


def _images_below(folder: Path, ancestors: tuple[str, ...] = ()) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in ancestors:  # A link back up the tree.
        return
    unreadable = []
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _images_below(folder / entry.name, (*ancestors, real))
        elif _is_image(entry):
            yield folder / entry.name
        elif _suffix(entry) in _OTHER_IMAGES:
            unreadable.append(entry.path)
    if unreadable:
        logging.getLogger("synth").warning(
            "Ignoring %d image(s) in formats that synth cannot read, such as %s",
            len(unreadable),
            unreadable[0],
        )
