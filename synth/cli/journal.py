"""A record of the work already done in a folder of outputs."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import synth
from synth.files import PathLike, adopt_outputs, append_line

NAME = ".synth-done"


def _digest(paths: Iterable[PathLike], *facts: object) -> str:
    """Of some facts and the contents of some files, which need not exist."""
    contents: list[bytes | None] = []
    for path in paths:
        contents.append(None)
        with suppress(OSError), open(path, "rb") as file:
            contents[-1] = hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(repr((facts, contents)).encode()).hexdigest()


def adopt_first_release(folder: Path, outputs: Iterable[Path]) -> None:
    """Let a batch replace the PNGs that 0.1.0 wrote in `folder`, which kept no digests of them.

    They name it as their software, and have not been changed since its last line in the journal.
    """
    journal = folder / NAME
    if journal.is_file() and journal.read_bytes().rpartition(b" ")[2].isdigit():
        for path in filter(Path.is_file, outputs):
            with suppress(synth.InputError):
                is_older = path.stat().st_mtime <= journal.stat().st_mtime
                if is_older and synth.read_image(path).text.get("Software") == "synth 0.1.0":
                    adopt_outputs([path])


class Journal:
    """A hidden file with a line for each finished input: a digest of its files and settings, then JSON.

    `settings` and the contents of the `shared` files apply to all inputs.
    """

    def __init__(self, folder: Path, settings: object, shared: Iterable[PathLike]) -> None:
        self.path = folder / NAME
        self.settings = _digest(shared, settings, synth.__version__)
        lines = self.path.read_text("ascii", "replace").splitlines() if self.path.is_file() else []
        self.entries = dict(line.partition(" ")[::2] for line in lines)

    def find(self, files: Iterable[Path], seed: int | None) -> tuple[int, list[Any]] | None:
        """The seed and figures of the run that left an input's files and outputs as they are, if any.

        With no `seed`, any will do.
        """
        entry = self.entries.get(_digest(files, self.settings), "") if self.entries else ""
        with suppress(ValueError, TypeError):  # There is no entry, or a kill cut it short.
            saved, figures = json.loads(entry)
            if seed in (None, saved):
                return saved, figures
        return None

    def add(self, files: Iterable[Path], seed: int, figures: list[Any]) -> None:
        append_line(self.path, f"{_digest(files, self.settings)} {json.dumps([seed, figures])}")
