"""Check output paths before the long work, and write files whole or not at all.

An output that the user named goes through `check_output`, and may replace any file but an input. One whose
name synth made up goes through `claim_outputs`, and may replace only what synth wrote there before. An
output of either kind that lies in a folder of its own inputs is never listed among them afterwards.
"""

import hashlib
import io
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from synth.errors import InputError

PathLike = str | os.PathLike[str]

LEDGER = ".synth-written"
"""A hidden file with a digest of each output that synth must know again, in that output's folder.

A digest followed by ``+N`` marks a file that was made from the folder N levels above it.
"""

_marks: dict[Path, set[str]] = {}
"""The outputs that `atomic_write` is to note in a ledger, and the marks to put after their digests."""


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
        Files and folders that the command reads. Links to them count too. ``None`` entries are ignored.
    suffixes : collection of str, optional
        The extensions allowed, in lower case with their dot.
    """
    path, inputs = Path(path), list(inputs)
    if suffixes is not None and not path.is_dir() and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.exists():
        _check_replaceable(path)
    check_distinct([path], inputs)
    folder = _real(path).parent
    if not folder.is_dir():
        raise InputError(f"{path}: the folder {folder} does not exist; create it first")
    _check_folder_writable(folder)
    if marks := _source_marks(_real(path), _folders(inputs)):
        _note_on_writing(_real(path), marks)
    return path


def check_distinct(outputs: Iterable[PathLike], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse an output that is, under any name, an input or another output."""
    read = {_identity(path) for path in inputs if path is not None and os.path.exists(path)}
    written = set()
    for path in outputs:
        identity = _identity(path)
        if identity in read:
            raise InputError(f"{path} is also an input and would be overwritten; choose another name")
        if identity in written:
            raise InputError(f"{path} is named for two outputs; give each its own name")
        written.add(identity)


def claim_outputs(paths: Iterable[PathLike], inputs: Iterable[PathLike | None] = ()) -> None:
    """Check outputs whose names synth made up, such as the files in an output folder.

    Each must be new, or be a file that synth wrote and nobody has changed since. From now on `atomic_write`
    notes it in its folder's `LEDGER`, so that a later run may replace it. Its folder need not exist yet.
    """
    outputs, inputs = [Path(path) for path in paths], list(inputs)
    check_distinct(outputs, inputs)
    for path in filter(Path.exists, outputs):
        _check_replaceable(path)
        if not written_by_synth(path):
            raise InputError(
                f"{path} would be overwritten, but synth did not write it, or it has been changed since; "
                "move it away or choose another output"
            )
    folders = _folders(inputs)
    for real in map(_real, outputs):
        _note_on_writing(real, _source_marks(real, folders))


def adopt_outputs(paths: Iterable[Path]) -> None:
    """Note files as synth's own that an earlier release wrote, before there was a `LEDGER`."""
    for file in map(_real, paths):
        append_line(file.with_name(LEDGER), _digest(file, file.name))


def release_outputs() -> None:
    """End all claims, so that what this process later writes under those names is the user's."""
    _marks.clear()


def written_by_synth(path: PathLike) -> bool:
    """Whether a file was a claimed output, and still has the contents that synth gave it."""
    return _is_noted(_real(path), "")


def made_from(folder: PathLike, file: Path) -> bool:
    """Whether a `file` below `folder` is an output of a run that had this folder for its input."""
    if not file.with_name(LEDGER).exists():
        return False
    return any(_is_noted(_real(file), mark) for mark in _source_marks(_real(file), {_real(folder)}))


def _note_on_writing(file: Path, marks: Iterable[str]) -> None:
    _marks.setdefault(file, {""}).update(marks)


def _folders(inputs: Iterable[PathLike | None]) -> set[Path]:
    return {_real(path) for path in inputs if path is not None and os.path.isdir(path)}


def _source_marks(file: Path, sources: Collection[Path]) -> list[str]:
    return [f"+{level}" for level, parent in enumerate(file.parents) if parent in sources]


def _is_noted(file: Path, mark: str) -> bool:
    try:
        status = (file.parent / LEDGER).stat()
        lines = _read_ledger(file.parent, status.st_size, status.st_mtime_ns)
        return file.is_file() and _digest(file, file.name) + mark in lines
    except OSError:
        return False


@lru_cache(maxsize=8)
def _read_ledger(folder: Path, *version: int) -> frozenset[str]:
    return frozenset((folder / LEDGER).read_text("ascii", "replace").split())


def _digest(path: Path, name: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(name))).hexdigest()


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: PathLike) -> object:
    """Equal for two names of one file."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return _real(path)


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
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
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
    target = _real(path)
    partial = target.with_name(f".synth-{os.urandom(6).hex()}.partial")
    try:
        with _CheckedFile(io.FileIO(partial, "x+")) as file:
            if target.exists():
                _check_replaceable(target)
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.raw.fileno())
        if target in _marks:  # Noted first, so that a kill leaves no output that synth would disown.
            digest = _digest(partial, target.name)
            append_line(target.with_name(LEDGER), " ".join(digest + mark for mark in sorted(_marks[target])))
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


def append_line(path: PathLike, line: str) -> None:
    """Add a line to a record. Its line break comes first, so that one cut short by a kill spoils no other."""
    with open(path, "a", encoding="ascii") as record:
        record.write(f"\n{line}")
