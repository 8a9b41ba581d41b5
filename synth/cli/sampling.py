"""The options that the sampling commands share, and the sections in which their help lists them."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import click

from synth.cli import common
from synth.cli.names import paths_among
from synth.cli.runs import Run
from synth.synthesis.options import OPTIONS, kind_of

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class SamplingCommand(common.Command):
    """An option stands under one title in every sampling command."""

    sections: ClassVar = {
        "Exemplar": ["even_lighting", "lattice"],
        "Guides": ["guide", "exemplar_guide", "guide_strength", "draft"],
        "Sets of maps": ["maps", "normals"],
        "Stimuli": ["luminance", "contrast", "control", "manifest"],
        **common.Command.sections,
        "Research": [*(name for name in OPTIONS if OPTIONS[name].group == "research"), "report", "animate"],
    }


def option(name: str) -> Decorator:
    """The command line's form of one of `synth.Options`."""
    declared, kind = OPTIONS[name], kind_of(name)
    flag = f"--{name.replace('_', '-')}"
    return click.option(
        *dict.fromkeys([flag, flag.replace("grey", "gray")]),
        type=click.Choice(kind) if isinstance(kind, tuple) else kind if kind in (int, float) else str,
        metavar="KIND|BANK.npz" if name == "filters" else {int: "N", float: "F"}.get(kind),
        default=declared.default,
        show_default=True,
        help=declared.help,
    )


def stacked(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), decorators[::-1], command)


def file_option(*names: str, help: str, metavar: str = "FILE") -> Decorator:
    """An option that names a file to write."""
    return click.option(*names, type=common.OUT_PATH, metavar=metavar, help=help)


batch_options = stacked(
    click.option(
        "--count",
        type=common.Number(int, 1, 100_000),
        default=1,
        help="Make OUT-1, OUT-2 and so on, with the seed, the seed plus 1 and so on.",
    ),
    common.scheduler_option,
)

_shared_options = stacked(
    common.seed_option,
    *(option(name) for name, declared in OPTIONS.items() if declared.group),
    file_option("--preview", help="Also write the result tiled 2x2. For a batch, name a folder."),
    file_option("--report", help="Draw the run as PNG, PDF or SVG."),
    file_option("--animate", help="Save the run as a GIF or WebP."),
    file_option("--checkpoint", help="Save the run here as it goes. The same command then resumes it."),
    common.threads_option,
    common.quiet_option,
)


def options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command, which receives them as ``run``. It goes just above ``def``.

    Of its own options the command receives only those that have a value, so that it can pass them on as
    keywords and leave the defaults to the function.
    """

    @functools.wraps(command)
    def with_run(**given: Any) -> None:
        from synth.synthesis.settings import Settings

        parameters = click.get_current_context().command.params
        shared = {
            field.name: given.pop(field.name) for field in dataclasses.fields(Run) if field.name in given
        }
        switches = {one.name for one in parameters if one.secondary_opts}  # As --tile/--no-tile.
        given = {name: value for name, value in given.items() if not _is_blank(value, name in switches)}
        arguments = {one.name for one in parameters if isinstance(one, click.Argument)}
        record = {name: value for name, value in given.items() if name not in arguments}
        sampling = {name: given.pop(name) for name in OPTIONS if name in given}
        inputs = paths_among(given)
        if not isinstance(filters := Settings.of(sampling).filters, str | None):
            record["filters"] = Path(sampling["filters"])
            inputs.append(record["filters"])
            sampling["filters"] = filters
        with common.announcing_compilation(shared["quiet"]):
            command(**given, run=Run(sampling, record, inputs, **shared))

    return _shared_options(with_run)


def _is_blank(value: object, can_be_off: bool) -> bool:
    return value is None or value == () or (value is False and not can_be_off)
