"""A table of a set of stimuli: what each was made from, what it measures, and how to make it again."""

import codecs
import csv
import hashlib
import io
import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

import synth
from synth.cli.common import Size
from synth.errors import InputError
from synth.examples import resolve_example, with_example_names
from synth.files import open_input, write_bytes

COLUMNS = (
    "file",
    "kind",
    "exemplar",
    "exemplar_sha256",
    "seed",
    "luminance",
    "contrast",
    "clipped",
    "error",
    "halves_error",
    "version",
    "options",
    "option_files_sha256",
    "command",
    "sha256",  # Last, so that a row which a kill cut short can be told by it.
)
_DIGITS = 7
_DIGEST = re.compile("[0-9a-f]{64}")


class Manifest:
    """A CSV file with one row for each output, which several commands may add to.

    Rows are appended as their outputs are saved, so a killed batch loses none. `close` then drops the rows
    that later ones replace. `options` are those of the running command that decide the result.
    """

    def __init__(self, path: Path, options: Mapping[str, Any]) -> None:
        self.path, self.options = path, options
        self._digest = cache(_sha256)
        self.close()

    def add(self, output: Path, exemplars: Sequence[Path], seed: int, figures: Mapping[str, Any]) -> None:
        """Record a saved output. `figures` are those of its `Trace`."""
        from synth.synthesis.stimuli.luminance import luminance_and_contrast

        luminance, contrast = luminance_and_contrast(synth.read_image(output, allow_nan=True))
        files = [one for value in self.options.values() for one in _each(value) if isinstance(one, Path)]
        numbers = {"luminance": luminance, "contrast": contrast, **figures}
        row = {name: None if value is None else f"{value:.{_DIGITS}g}" for name, value in numbers.items()} | {
            "file": self._name(output),
            "kind": self.options.get("control", "sample"),
            "exemplar": "\n".join(map(self._name, exemplars)),
            "exemplar_sha256": "\n".join(map(self._digest, exemplars)),
            "seed": str(seed),
            "version": synth.__version__,
            "options": json.dumps(self.options, sort_keys=True, default=self._name),
            "option_files_sha256": json.dumps({self._name(file): self._digest(file) for file in files}),
            "command": self._command(output, exemplars, seed),
            "sha256": _sha256(output),
        }
        with open(self.path, "ab") as file:
            file.write(_as_csv([[row.get(column) for column in self._columns]], self._delimiter))

    def close(self) -> None:
        """Leave one row for each file: the latest, in the place of the first. What the user added stays."""
        before = b""
        if self.path.exists():
            with open_input(self.path) as file:
                before = file.read()
        mark = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8)
        rows, start = self._parse(before or ",".join(COLUMNS).encode())
        kept, places = rows[: start + 1], dict[str, int]()
        for row in rows[start + 1 :]:
            given = defaultdict(str, zip(self._columns, map(str.strip, row), strict=False))
            if _DIGEST.fullmatch(given["sha256"]):
                if (place := places.setdefault(given["file"], len(kept))) < len(kept):
                    cells = zip_longest(self._columns, kept[place], row, fillvalue="")
                    kept[place] = [new if column in COLUMNS else old for column, old, new in cells]
                    continue
            elif given["kind"] and row is rows[-1] and not before.endswith((b"\n", b"\r")):
                continue  # A kill cut it short.
            kept.append(row)
        if (after := mark + _as_csv(kept, self._delimiter)) != before:
            write_bytes(self.path, after)

    def _parse(self, content: bytes) -> tuple[list[list[str]], int]:
        """The rows, and which is the header. A spreadsheet may have changed its delimiter and columns."""
        text = content.decode("utf-8-sig", "surrogateescape")
        for self._delimiter in ",;\t":
            with suppress(csv.Error):
                rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=self._delimiter))
                for start, row in enumerate(rows):
                    self._columns = ["_".join(cell.lower().split()) for cell in row]
                    if set(COLUMNS) <= set(self._columns):
                        return rows, start
        raise InputError(
            f"{self.path} exists and is not a manifest of synth's; choose another name, "
            f"or save it as UTF-8 CSV with the columns {', '.join(COLUMNS)}"
        )

    def _name(self, path: Path) -> str:
        """A path as it must be typed in the manifest's folder. A full one that lies elsewhere stays full."""
        path, folder = resolve_example(path), self.path.parent.resolve()
        real = path.parent.resolve() / path.name
        if path.is_absolute():
            named = with_example_names(str(path))
            if named != str(path) or folder not in real.parents:
                return named
        name = Path(os.path.relpath(real, folder)).as_posix()
        # After ./ no name is a formula to a spreadsheet, or an option to the command.
        return name if name[0].isalnum() or name.startswith("../") else f"./{name}"

    def _command(self, output: Path, exemplars: Sequence[Path], seed: int) -> str:
        """The command line that makes this one output again, under another name."""
        command = click.get_current_context().command
        words = ["synth", str(command.name), *map(self._name, exemplars), "-o", f"remade{output.suffix}"]
        words += ["--seed", str(seed)]
        for parameter in command.params:
            value, flag = self.options.get(str(parameter.name)), parameter.opts[0]
            if value is True:
                words.append(flag)
            elif isinstance(parameter.type, Size) and value:
                words += [flag, f"{value[1]}x{value[0]}"]
            elif value is not None:
                for one in _each(value):
                    words += [flag, self._name(one) if isinstance(one, Path) else str(one)]
        return shlex.join(words)


def _each(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _sha256(path: Path) -> str:
    with open_input(resolve_example(path)) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _as_csv(rows: Iterable[Iterable[object]], delimiter: str) -> bytes:
    """Unlike `synth.tables`, this changes no cell, so that every name still leads to its file."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode("utf-8", "surrogateescape")
