"""CSV that spreadsheets take as plain text."""

import csv
import io
from collections.abc import Iterable
from itertools import chain
from pathlib import PurePath

from synth.files import PathLike, write_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def write_csv(path: PathLike, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Write `csv_text` as UTF-8."""
    write_text(path, csv_text(chain([header], rows)))


def _cell(value: object) -> object:
    if isinstance(value, str | PurePath) and str(value).lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
