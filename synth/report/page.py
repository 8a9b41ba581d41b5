"""Static pages that open from disk, and CSV that spreadsheets take as plain text."""

import csv
import io
import os
from collections.abc import Iterable
from functools import cache
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

import jinja2

from synth.files import PathLike, write_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def url(path: PathLike) -> str:
    """Return a relative path as a link to that very file, whatever characters its name holds."""
    return quote(os.fsencode(PurePath(path).as_posix()))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("synth.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["url"] = url
    return environment


def write_page(path: PathLike, template: str, /, **context: Any) -> None:
    """Fill in a template from ``synth/report/templates``, escaping every value, and write it to `path`."""
    write_text(path, _templates().get_template(template).render(context))


def write_csv(path: PathLike, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    write_text(path, text.getvalue())


def _cell(value: object) -> object:
    if isinstance(value, str | PurePath) and str(value).lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
