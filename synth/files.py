"""Check output paths before the long work, and write files whole or not at all."""

import io
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from synth.errors import InputError

PathLike = str | os.PathLike[str]


def open_input(path: PathLike) -> io.BufferedReader:
    """Open a file for reading, or raise an `InputError` that names it."""
    try:
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def check_output(
    path: PathLike, inputs: Iterable[PathLike | None] = (), suffixes: Collection[str] | None = None
) -> Path:
    """Refuse an output file that cannot be written or would replace an input.

    Parameters
    ----------
    path : path
        The file to be written.
    inputs : iterable of path or None
        Files that the command reads. Links to them count too. ``None`` entries are ignored.
    suffixes : collection of str, optional
        The extensions allowed, in lower case with their dot.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    if suffixes is not None and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.exists():
        _check_replaceable(path)
        for source in inputs:
            if source is not None and os.path.exists(source) and path.samefile(source):
                raise InputError(f"{path} is also an input and would be overwritten; choose another name")
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise InputError(f"{path}: the folder {folder} does not exist; create it first")
    _check_folder_writable(folder)
    return path


def check_output_folder(path: PathLike) -> Path:
    """Create the folder `path` if need be, and refuse one that cannot be written to."""
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; give the name of a folder to write to")
    path.mkdir(parents=True, exist_ok=True)
    _check_folder_writable(path)
    return path


def _check_folder_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"the folder {folder} is read-only; choose another")


def _check_replaceable(path: Path) -> None:
    # Renaming over a device, a pipe or a write-protected file would succeed, and destroy it.
    if not path.is_file():
        raise InputError(f"{path} is not a regular file; choose another name")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only; choose another name")


class _CheckedFile(io.BufferedRandom):
    """Hides its descriptor. Pillow and NumPy would write to it directly, and miss that the disk is full."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only once the block has ended well.

    An older file keeps its contents until then, and passes on its permissions. A link is followed.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".synth-{os.urandom(6).hex()}.partial")
    try:
        with _CheckedFile(io.FileIO(partial, "x+")) as file:
            if target.exists():
                _check_replaceable(target)
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.raw.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.filename in (None, partial, os.fspath(partial)):
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write `data` to `path`, whole or not at all."""
    with atomic_write(path) as file:
        file.write(data)


def write_text(path: PathLike, text: str) -> None:
    """Write `text` as UTF-8, whole or not at all. Undecodable bytes of file names become escapes."""
    write_bytes(path, text.encode("utf-8", "backslashreplace"))
