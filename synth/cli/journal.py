"""A folder of outputs: their names, and a record of the work already done there."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import synth
from synth.errors import InputError
from synth.files import PathLike

NAME = ".synth-done"
_SAVED_AS_PNG = (".jpg", ".jpeg", ".jpe", ".jfif", ".gif", ".pbm", ".iml", ".imc")
"""Formats that would blur a sample's histograms, or that cannot be written."""


def lossless_names(sources: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Each image among some files and folders, and its namesake in ``folder``."""
    from synth.images import list_images

    inside, names = folder.resolve(), {}
    for source in sources:
        if source.resolve() == inside:
            raise InputError(f"{folder} is also an input; choose another folder for the outputs")
        # Earlier outputs are no exemplars, even if their folder lies within the exemplars' own.
        nested = inside.is_relative_to(source.resolve())
        for file in list_images(source):
            if not (nested and file.parent.resolve().is_relative_to(inside)):
                names[file] = folder / (file.relative_to(source) if source.is_dir() else file.name)
    converted = {file: path for file, path in names.items() if path.suffix.lower() in _SAVED_AS_PNG}
    names |= {file: path.with_suffix(".png") for file, path in converted.items()}
    uses = Counter(str(path).casefold() for path in names.values())
    for file, path in converted.items():
        if uses[str(names[file]).casefold()] > 1:
            names[file] = path.with_name(f"{path.name}.png")
    return names


def _digest(paths: Iterable[PathLike | None], *facts: object) -> str:
    """Of some facts and the contents of some files, which need not exist."""
    contents: list[bytes | None] = []
    for path in paths:
        contents.append(None)
        with suppress(OSError), open(path or "", "rb") as file:
            contents[-1] = hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(repr((facts, contents)).encode()).hexdigest()


class Journal:
    """A hidden file with a line for each finished input: a digest of its files and settings, and its seed.

    ``outputs`` lists what each input makes. ``settings`` and the ``shared`` files apply to all inputs.
    """

    def __init__(
        self,
        folder: Path,
        outputs: Mapping[Path, Sequence[Path]],
        settings: object,
        shared: Sequence[PathLike | None],
    ) -> None:
        _refuse_clashes(outputs, shared)
        self.path, self.outputs = folder / NAME, outputs
        self.settings = _digest(shared, settings, synth.__version__)
        lines = self.path.read_text("ascii", "replace").splitlines() if self.path.is_file() else []
        self.seeds = dict(line.partition(" ")[::2] for line in lines)

    def _key(self, file: Path) -> str:
        return _digest([file, *self.outputs[file]], self.settings)

    def is_done(self, file: Path, seed: int | None) -> bool:
        """Whether the outputs are those of this input and these settings. With no seed, any will do."""
        saved = self.seeds.get(self._key(file)) if self.seeds else None
        return saved is not None and (seed is None or saved == str(seed))

    def add(self, file: Path, seed: int | None) -> None:
        # The line break comes first, so that a line cut short by a kill spoils no other.
        with open(self.path, "a", encoding="ascii") as journal:
            journal.write(f"\n{self._key(file)} {seed}")


def _refuse_clashes(outputs: Mapping[Path, Sequence[Path]], shared: Sequence[PathLike | None]) -> None:
    inputs = {_identity(path) for path in [*outputs, *shared] if path is not None}
    makers: dict[object, Path] = {}
    for file, paths in outputs.items():
        for path in paths:
            if (identity := _identity(path)) in inputs:
                raise InputError(f"{path} is also an input and would be overwritten; choose another folder")
            if makers.setdefault(identity, file) != file:
                raise InputError(f"{makers[identity]} and {file} would both make {path}; rename one")


def _identity(path: PathLike) -> object:
    """Equal for two names of one file."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.realpath(path)
