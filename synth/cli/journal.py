"""A folder of outputs: their names, and a record of the work already done there."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import synth
from synth.errors import InputError
from synth.files import PathLike, append_line

NAME = ".synth-done"
_SAVED_AS_PNG = (".jpg", ".jpeg", ".jpe", ".jfif", ".gif", ".avif", ".pbm", ".iml", ".imc")
"""Formats that would blur a sample's histograms, or that cannot be written."""


def numbered(path: Path, index: int, count: int) -> Path:
    """The name of one of `count` outputs: OUT-1, OUT-2 and so on, padded to one width. A lone one is OUT."""
    if count == 1 or not path.name:
        return path
    return path.with_stem(f"{path.stem}-{index + 1:0{len(str(count))}}")


def list_inputs(source: Path, others: Iterable[Path]) -> list[Path]:
    """A file, or the images in a folder but for any that is, or lies in, one of `others`, such as a mask."""
    from synth.images import list_images

    files = list_images(source)
    if not source.is_dir():
        return files
    inner = {path for path in map(Path.resolve, others) if source.resolve() in path.parents}
    if inner and not (
        files := [one for one in files if inner.isdisjoint([one.resolve(), *one.resolve().parents])]
    ):
        raise InputError(f"the folder {source} holds no images but masks and outputs")
    return files


def lossless_names(sources: Sequence[Path], folder: Path, masks: Sequence[Path]) -> dict[Path, Path]:
    """Each image among some files and folders, and its namesake in `folder`."""
    names = {}
    for source in sources:
        if source.resolve() == folder.resolve():
            raise InputError(f"{folder} is also an input; choose another folder for the outputs")
        for file in list_inputs(source, [folder, *masks]):
            names[file] = folder / (file.relative_to(source) if source.is_dir() else file.name)
    converted = {file: path for file, path in names.items() if path.suffix.lower() in _SAVED_AS_PNG}
    names |= {file: path.with_suffix(".png") for file, path in converted.items()}
    uses = Counter(str(path).casefold() for path in names.values())
    for file, path in converted.items():
        if uses[str(names[file]).casefold()] > 1:
            names[file] = path.with_name(f"{path.name}.png")
    makers: dict[Path, Path] = {}
    for file, path in names.items():
        if makers.setdefault(path, file) != file:
            raise InputError(f"{makers[path]} and {file} would both make {path}; rename one")
    return names


def _digest(paths: Iterable[PathLike], *facts: object) -> str:
    """Of some facts and the contents of some files, which need not exist."""
    contents: list[bytes | None] = []
    for path in paths:
        contents.append(None)
        with suppress(OSError), open(path, "rb") as file:
            contents[-1] = hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(repr((facts, contents)).encode()).hexdigest()


class Journal:
    """A hidden file with a line for each finished input: a digest of its files and settings, and its seed.

    `settings` and the contents of the `shared` files apply to all inputs.
    """

    def __init__(self, folder: Path, settings: object, shared: Iterable[PathLike]) -> None:
        self.path = folder / NAME
        self.settings = _digest(shared, settings, synth.__version__)
        lines = self.path.read_text("ascii", "replace").splitlines() if self.path.is_file() else []
        self.seeds = dict(line.partition(" ")[::2] for line in lines)

    def is_done(self, files: Iterable[Path], seed: int | None) -> bool:
        """Whether an input's files and outputs are as a run left them. With no seed, any will do."""
        saved = self.seeds.get(_digest(files, self.settings)) if self.seeds else None
        return saved is not None and (seed is None or saved == str(seed))

    def add(self, files: Iterable[Path], seed: int) -> None:
        append_line(self.path, f"{_digest(files, self.settings)} {seed}")
