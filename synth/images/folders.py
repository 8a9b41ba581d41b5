"""Find the images in folders that hold other things too."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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


def list_images(paths: PathLike | Iterable[PathLike], ignored: list[Path] | None = None) -> list[Path]:
    """Return the files among `paths` as they are, and in place of each folder the images below it, sorted.

    Hidden files, those without an image's extension, and what synth made from that folder are passed over.
    So are images in formats that synth cannot read, which are added to `ignored`.

    Raises
    ------
    InputError
        If a path does not exist, or a folder holds no image.
    """
    images = []
    for path in map(resolve_example, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
        found = [path]
        if path.is_dir():
            below = [file for file in _images_below(path) if not made_from(path, file)]
            found = [file for file in below if file.suffix.lower() not in _OTHER_IMAGES]
            if others := [file for file in below if file.suffix.lower() in _OTHER_IMAGES]:
                logging.getLogger("synth").warning(
                    "Ignoring %d image(s) in formats that synth cannot read, such as %s",
                    len(others),
                    others[0],
                )
            if ignored is not None:
                ignored += others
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


def short_names(files: Sequence[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    endings = [
        ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
        for parts in (Path(os.path.abspath(file)).parts for file in files)
    ]
    uses = Counter(ending for own in endings for ending in own)
    return [next((ending for ending in own if uses[ending] == 1), own[0]) for own in endings]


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
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _images_below(folder / entry.name, (*ancestors, real))
        elif _is_image(entry) or _suffix(entry) in _OTHER_IMAGES:
            yield folder / entry.name
