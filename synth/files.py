"""Check output paths before the long work, and write files whole or not at all.

An output that the user named goes through `check_output`, and may replace any file but an input. One whose
name synth made up goes through `claim_outputs`, and may replace only what synth wrote there before.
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
"""A hidden file with a digest of each claimed output that synth has written in its folder."""

_claimed: set[Path] = set()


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
    if suffixes is not None and not path.is_dir() and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    check_distinct([path], inputs)
    if path.exists():
        _check_replaceable(path)
    folder = _real(path).parent
    if not folder.is_dir():
        raise InputError(f"{path}: the folder {folder} does not exist; create it first")
    _check_folder_writable(folder)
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
    outputs = [Path(path) for path in paths]
    check_distinct(outputs, inputs)
    for path in filter(Path.exists, outputs):
        _check_replaceable(path)
        if not written_by_synth(path):
            raise InputError(
                f"{path} would be overwritten, but synth did not write it, or it has been changed since; "
                "move it away or choose another output"
            )
    _claimed.update(map(_real, outputs))


def written_by_synth(path: PathLike) -> bool:
    """Whether a file was a claimed output, and still has the contents that synth gave it."""
    real = _real(path)
    try:
        status = (real.parent / LEDGER).stat()
        digests = _read_ledger(real.parent, status.st_size, status.st_mtime_ns)
        return real.is_file() and _digest(real, real.name) in digests
    except OSError:
        return False


def without_own_outputs(files: Iterable[Path], output: PathLike) -> list[Path]:
    """Leave out what an earlier run wrote in the folder `output`, which may lie in a folder of inputs."""
    folder = _real(output)
    return [file for file in files if not (_real(file).is_relative_to(folder) and written_by_synth(file))]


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
        if target in _claimed:  # Noted first, so that a kill leaves no output that synth would disown.
            append_line(target.with_name(LEDGER), _digest(partial, target.name))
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
