"""The container of every saved bank, model and index: a versioned ``.npz`` that never runs code."""

import json
import math
import zipfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import synth
from synth.errors import InputError
from synth.files import PathLike, atomic_write, open_input

MAX_BYTES = 4 * 2**30
"""The most that an archive may hold once unpacked."""

MAX_HEADER_BYTES = 256 * 2**20
"""The most JSON that an archive may hold."""

_HEADER = "header.json"
_MAX_EXTRA_BYTES = 45  # Less than one entry of the directory.

T = TypeVar("T")


@dataclass(frozen=True)
class Archive:
    """The contents of a saved file, with accessors that turn any surprise into an `InputError`."""

    path: PathLike
    kind: str
    version: int
    metadata: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def __contains__(self, name: str) -> bool:
        return name in self.arrays or self.metadata.get(name) is not None

    def damaged(self, reason: str) -> InputError:
        """Return the error to raise when the contents make no sense."""
        return InputError(f"{self.path} is damaged: {reason}")

    def array(self, name: str, dtype: DTypeLike, shape: Sequence[int | None] | None = None) -> np.ndarray:
        """Return a finite, C-ordered array of this dtype and shape. ``None`` stands for any length."""
        if name not in self.arrays:
            raise self.damaged(f"it lacks the array {name!r}")
        array = self.arrays[name]
        if array.dtype.newbyteorder("=") != np.dtype(dtype):
            raise self.damaged(f"{name!r} holds {array.dtype}, not {np.dtype(dtype)}")
        if shape is not None and (
            len(shape) != array.ndim
            or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
        ):
            wanted = ", ".join("any" if length is None else str(length) for length in shape)
            raise self.damaged(f"{name!r} has the shape {array.shape}, not ({wanted})")
        if array.dtype.kind in "fc" and not np.isfinite(array).all():
            raise self.damaged(f"{name!r} holds NaN or infinity")
        return np.asarray(array, dtype, order="C")

    def value(
        self,
        key: str,
        expected: type[T],
        *,
        choices: Collection[T] | None = None,
        low: float | None = None,
        high: float | None = None,
    ) -> T:
        """Return a metadata value of the `expected` JSON type, among `choices` or from `low` to `high`."""
        value: Any = self.metadata.get(key)
        if expected is float and type(value) is int and abs(value) < 2**63:
            value = float(value)
        if type(value) is not expected:
            raise self.damaged(f"{key!r} is missing or is no {expected.__name__}")
        number: Any = value
        if (
            (choices is not None and value not in choices)
            or (low is not None and number < low)
            or (high is not None and number > high)
        ):
            raise self.damaged(f"{key!r} cannot be {value!r:.60}")
        return value

    def strings(self, key: str) -> list[str]:
        """Return a metadata value that is a list of strings."""
        values = self.value(key, list)
        if not all(isinstance(value, str) for value in values):
            raise self.damaged(f"{key!r} is not a list of strings")
        return values


def save_archive(
    path: PathLike, kind: str, version: int, metadata: Mapping[str, Any], arrays: Mapping[str, ArrayLike]
) -> None:
    """Save arrays and JSON metadata. The same contents always give the same bytes.

    Parameters
    ----------
    path : path
        The file to write, under exactly this name.
    kind : str
        What the file holds, in the words that error messages should use, such as ``"filter bank"``.
    version : int
        The version of this kind's layout.
    metadata : mapping
        JSON values. NumPy scalars are converted.
    arrays : mapping
        Arrays of any dtype but ``object``.
    """
    fields = {"kind": kind, "version": version, "written_by": synth.__version__, "metadata": dict(metadata)}
    header = json.dumps(fields, sort_keys=True, allow_nan=False, default=lambda value: value.tolist())
    members = {f"{name}.npy": np.asarray(arrays[name], order="C") for name in sorted(arrays)}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as container:
        # A bare ZipInfo carries a fixed date, where numpy.savez would record the time.
        container.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in members.items():
            with container.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
        _check_limits(container, path)


def load_archive(path: PathLike, kind: str, version: int) -> Archive:
    """Load a file of this `kind` whose layout is no newer than `version`.

    Raises
    ------
    InputError
        If the file is damaged, too large, of another kind, or from a newer release.
    """
    with open_input(path) as file:
        if file.read(2) != b"PK":
            raise _foreign(path, kind)
        try:
            return _unpack(file, path, kind, version)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy each have their own errors.
            raise InputError(f"{path} is damaged or incomplete: {error!s:.200}") from error


def saved_kind(path: PathLike) -> object:
    """What a file claims to hold, or None. `load_archive` says what is wrong with it."""
    with suppress(Exception), zipfile.ZipFile(path) as container:
        _check_limits(container, path)
        return json.loads(container.read(_HEADER))["kind"]
    return None


def _unpack(file: BinaryIO, path: PathLike, kind: str, version: int) -> Archive:
    with zipfile.ZipFile(file) as container:
        # A zip's directory has no checksum, and a damaged length in it can swallow the later members.
        if any(info.comment or len(info.extra) > _MAX_EXTRA_BYTES for info in container.infolist()):
            raise ValueError("its directory is not valid")
        if _HEADER not in container.namelist():
            raise _foreign(path, kind)
        _check_limits(container, path)
        with container.open(_HEADER) as member:
            text = member.read(MAX_HEADER_BYTES)
        header = json.loads(text, parse_float=_finite_float, parse_constant=_finite_float)
        if header["kind"] != kind:
            raise InputError(f"{path} holds a {header['kind']!s:.60}, but a {kind} is needed here")
        if type(header["version"]) is not int or header["version"] < 1:
            raise ValueError("its version is not a positive integer")
        if header["version"] > version:
            raise InputError(
                f"{path} has format version {header['version']}, newer than the version {version} that "
                f"synth {synth.__version__} reads; upgrade with `pip install -U gibbs-synth`"
            )
        arrays = {
            info.filename.removesuffix(".npy"): _read_array(container, info)
            for info in container.infolist()
            if info.filename != _HEADER
        }
    return Archive(path, kind, header["version"], dict(header["metadata"]), arrays)


def _read_array(container: zipfile.ZipFile, info: zipfile.ZipInfo) -> np.ndarray:
    with container.open(info) as member:
        # NumPy allocates whatever the array's own header asks for, so hold that to the member's size.
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError(f"{info.filename} has an unknown layout")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.hasobject or member.tell() + math.prod(shape) * dtype.itemsize != info.file_size:
            raise ValueError(f"{info.filename} is not the plain array that it claims to be")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _check_limits(container: zipfile.ZipFile, path: PathLike) -> None:
    members = container.infolist()
    # zipfile unpacks the other methods without a bound, whatever size the directory declares.
    if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in members):
        raise ValueError("it uses an unknown compression")
    for what, size, limit in (
        ("data", sum(info.file_size for info in members), MAX_BYTES),
        ("metadata", container.getinfo(_HEADER).file_size, MAX_HEADER_BYTES),
    ):
        if size > limit:
            raise InputError(f"{path}: {size >> 20:,} MiB of {what} is past the limit of {limit >> 20:,} MiB")


def _finite_float(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError("its metadata holds NaN or infinity")
    return value


def _foreign(path: PathLike, kind: str) -> InputError:
    return InputError(f"{path} is not a {kind} saved by synth")
