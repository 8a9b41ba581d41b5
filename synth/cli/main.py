"""The ``synth`` command: a table of subcommands, each imported only when it runs."""

import errno
import re
from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem, get_completion_class

import synth
from synth.__main__ import INTERRUPTED
from synth.errors import InputError

# The command NAME is the attribute `command` of the module synth.cli.NAME.
SECTIONS = {
    "Synthesis": {
        "texture": "Make a new tileable texture from an exemplar.",
        "object": "Redraw an object from its statistics and a few fixed pixels.",
        "inpaint": "Fill a hole with the texture around it.",
        "expand": "Grow an image outward.",
        "seamless": "Make an image tile by resampling its edges.",
        "mix": "Make a texture between two exemplars.",
        "material": "Synthesize a set of aligned maps together.",
        "gallery": "Write a page of exemplars and their samples.",
    },
    "Analysis": {
        "analyze": "Save an image's filters and histograms as a model.",
        "compare": "Measure how far images' histograms lie from another's.",
        "filters": "Learn, save and plot a bank of filters.",
    },
    "Recognition": {
        "features": "Write the feature vectors of images.",
        "train": "Train on classes, on good images, or on scribbles.",
        "classify": "Label images with a trained classifier.",
        "inspect": "Find defects with a model of good images.",
        "evaluate": "Measure accuracy over random splits of a data set.",
        "segment": "Label each pixel by its texture.",
        "categories": "Index a folder and find its scene attributes.",
        "search": "Find the indexed images nearest to a query.",
    },
    "Set-up": {
        "completion": "Print the script that completes commands in a shell.",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}

_LEAST_KIB = 1_000_000
_NO_MEMORY = re.compile("can't start new thread|failed to map segment|cannot allocate memory", re.IGNORECASE)


class Commands(click.Group):
    """Imports a subcommand on demand, and turns expected failures into one line without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        return self.commands.get(cmd_name) or import_module(f"synth.cli.{cmd_name}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click suggests only among the commands already imported.
            raise click.NoSuchCommand(error.command_name, possibilities=SUMMARIES, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUMMARIES))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [
            CompletionItem(name, help=SUMMARIES[name]) for name in SUMMARIES if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        from synth.files import release_outputs
        from synth.parallel import address_space

        ctx.call_on_close(release_outputs)
        # With less, the libraries fail to load, abort or hang, and no error could be caught.
        if (limit := address_space() // 1024) < _LEAST_KIB:
            raise click.ClickException(
                f"out of memory: `ulimit -v` is {limit}, but synth needs at least {_LEAST_KIB}"
            )
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # As in `synth ... | head`, which click ends quietly.
                raise
            named = error.filename is not None and error.strerror
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if named else str(error)
            ) from error
        except (MemoryError, RuntimeError, ImportError) as error:
            if not (isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))):
                raise
            raise click.ClickException("out of memory; try a smaller size or fewer --threads") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group("synth", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(synth.__version__, prog_name="synth", message="%(prog)s %(version)s")
def main() -> None:
    """Synthesize, recognize and segment images by the histograms of their filter responses.

    To begin, try:  synth texture example:gravel -o gravel.png
    """


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    bash, in ~/.bashrc:       eval "$(synth completion bash)"
    zsh, in ~/.zshrc:         eval "$(synth completion zsh)"
    fish, in config.fish:     synth completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(main, {}, "synth", "_SYNTH_COMPLETE").source())
