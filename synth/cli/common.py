"""Option types, shared options, messages and the progress bar."""

import logging
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import click

from synth.errors import InputError, check_number
from synth.examples import resolve_example


class Size(click.ParamType):
    """``512`` or ``640x480`` (width first), converted to ``(height, width)``."""

    name = "N|WxH"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, int]:
        from synth.images import check_size

        if isinstance(value, tuple):
            return value
        match = re.fullmatch(r"(\d{1,18})(?:\s*[xX\u00d7]\s*(\d{1,18}))?", str(value).strip())
        if match is None:
            self.fail(f"{value!r} is not a size; write 512, or 640x480 for width by height", param, ctx)
        height, width = int(match[2] or match[1]), int(match[1])
        try:
            check_size(height, width)
        except InputError as error:
            self.fail(str(error), param, ctx)
        return height, width


SIZE = Size()


class Number(click.ParamType):
    """An ``int`` or ``float`` within limits. Unlike click's ranges it refuses NaN and keeps help short."""

    def __init__(self, kind: type, low: float, high: float = math.inf) -> None:
        self.kind, self.low, self.high = kind, low, high
        self.name = "N" if kind is int else "F"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with suppress(ValueError):
            value = self.kind(value)
        try:
            check_number("it", value, self.kind, self.low, self.high)
        except InputError as error:
            self.fail(str(error), param, ctx)
        return value


class _FileOrFolder(click.Path):
    """Turns the name of an included folder, such as ``example:surfaces``, into its path."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        return found if (found := resolve_example(path)).is_dir() else path


class _Output(click.Path):
    """Remembers which names end in a slash, since a `Path` does not."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if ctx is not None and os.fspath(value).endswith(("/", os.sep)):
            ctx.meta.setdefault(__name__, []).append(path)
        return path


def ends_in_slash(output: Path) -> bool:
    return output in click.get_current_context().meta.get(__name__, ())


# The readers report missing files themselves, and know names such as example:gravel that are no files.
IN_FILE = click.Path(dir_okay=False, path_type=Path)
IN_PATH = _FileOrFolder()
OUT_PATH = _Output(readable=False, path_type=Path)


class Command(click.Command):
    """Lists its options in sections. The unlisted ones, which most people need, come first."""

    sections: ClassVar[dict[str, list[str]]] = {
        "Running": ["threads", "scheduler", "checkpoint", "quiet", "help"]
    }

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [one for one in self.get_params(ctx) if isinstance(one, click.Option)]
        records = {one.name: record for one in options if (record := one.get_help_record(ctx))}
        sections = {
            title: [records.pop(name) for name in names if name in records]
            for title, names in self.sections.items()
        }
        for title, rows in {"Options": list(records.values()), **sections}.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def output_option(metavar: str, what: str) -> Callable[..., Any]:
    return click.option(
        "-o", "--output", type=OUT_PATH, required=True, metavar=metavar, help=f"The {what} to write."
    )


class _LogPrinter(logging.Handler):
    """Says what the library logs. Several samples of one exemplar log the same lines, which are said once."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            say(message)


def _show_log(ctx: click.Context, param: click.Parameter, quiet: bool) -> bool:
    """Print the ``synth`` logger's messages until the command ends."""
    log = logging.getLogger("synth")
    handlers, level = log.handlers, log.level

    @ctx.call_on_close
    def restore() -> None:
        log.handlers = handlers
        log.setLevel(level)

    log.handlers = [_LogPrinter()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    return quiet


seed_option = click.option("--seed", type=Number(int, 0), help="Random seed.  [default: drawn and printed]")
fixed_seed_option = click.option(
    "--seed", type=Number(int, 0), default=0, show_default=True, help="Random seed."
)
threads_option = click.option("--threads", type=Number(int, 1), help="Threads to use.  [default: every core]")
quiet_option = click.option(
    "-q", "--quiet", is_flag=True, callback=_show_log, help="Print no progress, and no messages but warnings."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the jobs on the Dask cluster with this scheduler."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def say(message: str, quiet: bool = False) -> None:
    """Print a message on standard error, which keeps standard output for results."""
    if not quiet:
        click.echo(message, err=True)


def resolve_seed(seed: int | None, quiet: bool = False) -> int:
    """Return `seed`, or draw one and print it so that the run can be repeated."""
    if seed is None:
        seed = int.from_bytes(os.urandom(4)) >> 1
        say(f"Seed: {seed}", quiet)
    return seed


@contextmanager
def progress_bar(label: str, quiet: bool = False) -> Iterator[Callable[[float, float], None]]:
    """Yield ``update(done, total)``, which moves a bar with the time left if standard error is a terminal."""
    if quiet or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        "left",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def announcing_compilation(quiet: bool = False) -> Iterator[None]:
    """Say so, once, if a kernel has to be compiled inside the block."""
    from numba.core import event

    from synth.jit import cache_folder

    class Announcer(event.Listener):
        silent = quiet

        def on_start(self, event: Any) -> None:
            if (folder := cache_folder()) is None or not os.access(folder, os.W_OK):
                later = "to keep the result, set NUMBA_CACHE_DIR to a writable folder"
            else:
                later = "later runs will start at once"
            say(f"Compiling for this machine; {later}.", self.silent)
            self.silent = True

        def on_end(self, event: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
