"""Static pages that open from disk."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import jinja2

from synth.files import (
    LEDGER,
    PathLike,
    adopt_outputs,
    check_output_folder,
    claim_outputs,
    write_bytes,
    write_text,
    written_by_synth,
)
from synth.parallel import thread_map
from synth.tables import write_csv as write_csv

_FIRST_STYLE = b"system-ui, sans-serif; max-width: 80rem; margin: 0 auto; padding: 1rem 1.5rem 4rem; }"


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


def claim_page(page: Path, beside: Sequence[str] = (), inputs: Iterable[PathLike] = ()) -> None:
    """Claim a page and the files `beside` it, also where release 0.1.0 wrote them and left no ledger."""
    files = [page, *map(page.with_name, beside)]
    if page.is_file() and not page.with_name(LEDGER).exists() and _FIRST_STYLE in page.read_bytes():
        written = page.stat().st_mtime  # The page came last, so anything newer has been changed since.
        adopt_outputs(file for file in files if file.is_file() and file.stat().st_mtime <= written)
    claim_outputs(files, inputs)


def content_name(data: bytes, suffix: str) -> str:
    """Return a file name that no other contents get."""
    return f"synth-{hashlib.sha256(data).hexdigest()[:24]}{suffix}"


@contextmanager
def replacing_pictures(folder: Path, pictures: Mapping[str, PathLike | bytes]) -> Iterator[None]:
    """Write a page's pictures, let the block write the page, and only then delete the older page's pictures.

    `pictures` maps each `content_name` to the bytes, or to a file that holds them. So the older page stays
    whole until the new one has replaced it.
    """

    def put(name: str) -> None:
        data = pictures[name]
        write_bytes(folder / name, data if isinstance(data, bytes) else Path(data).read_bytes())

    present = {path.name for path in check_output_folder(folder).glob("synth-*")}
    missing = [name for name in pictures if name not in present]
    claim_outputs(folder / name for name in missing)
    thread_map(put, missing)
    yield
    for path in filter(written_by_synth, map(folder.joinpath, present.difference(pictures))):
        path.unlink()
