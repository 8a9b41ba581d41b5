"""Write docs/commands.md from the commands' help, and docs/api.md from the docstrings.

python scripts/write_reference.py
"""

import inspect
import re
import textwrap
from pathlib import Path

import click

import synth
from synth.cli import sampling
from synth.cli.main import SECTIONS, main
from synth.synthesis.options import OPTIONS

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py. Edit the source and run it again. -->"

COMMANDS_OPENING = """# Commands

`synth COMMAND --help` prints the same, and `synth --version` the version.

- Results go to standard output. Messages go to standard error, and progress only to a terminal.
- The exit status is 0 on success, 1 for bad input or a failed write, 2 for a bad command line and
  130 for Ctrl-C.
- Arguments and outputs are checked before the long work. Outputs are written whole or not at all, and
  never over an input. [A file that you did not name](reproducibility.md#which-files-are-replaced) is
  replaced only if synth wrote it.
- Sizes are width first: `640x480`.
- `example:NAME` stands for an [included image](../synth/examples/CREDITS.md).
- [Formats](formats.md) tells how images, masks and folders are read."""

API_OPENING = """# Python API

Every name is an attribute of `synth`, imported on first use. Images are NumPy arrays shaped (height, width)
or (height, width, channels), or `Image` objects. Sizes are (height, width). No input is modified. Bad input
raises `InputError`. The docstrings add examples."""

API_SECTIONS = {
    "Synthesis": "texture textures object inpaint expand seamless mix material equalize Options Trace",
    "Analysis": "histograms Histograms analyze Model compare Comparison learn_filters Bank",
    "Recognition": "features train classify Recognizer evaluate Evaluation SpectralHistogram "
    "SpectralClassifier SpectralNoveltyDetector segment PixelClassifier read_scribbles "
    "categories search ImageIndex",
    "Inspection": "inspect Inspector Finding evaluate_inspector Detection DefectDetector overlay_defects "
    "write_inspection",
    "Images": "read_image write_image read_mask example Image InputError",
    "Figures and pages": "plot_run animate_run plot_filters plot_confusion overlay_labels write_segmentation "
    "write_categories contact_sheet",
}


def one_line(text):
    return " ".join(text.replace("``", "`").split())


def links(names):
    return ", ".join(f"[`{name}`](#{name.lower()})" for name in names)


def option_table(options, context):
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = [(f"`{names}`", one_line(meaning)) for names, meaning in records]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return ["\n".join(["| Option | Meaning |", "|---|---|", *lines])] if lines else []


def command_blocks(name, shared):
    context = click.Context(main)
    command = main.get_command(context, name)
    samples = set(shared) <= {option.name for option in command.params}
    yield f"### {name}"
    yield f"`synth {name} {' '.join(command.collect_usage_pieces(context))}`"
    for paragraph in [*inspect.cleandoc(command.help).split("\n\n"), command.epilog or ""]:
        yield f"```text{paragraph[1:]}\n```" if paragraph.startswith("\b") else paragraph
    options = [option for option in command.params if isinstance(option, click.Option)]
    yield from option_table([one for one in options if not (samples and one.name in shared)], context)
    if samples:
        yield "It also takes the [sampling options](#sampling-options)."


def commands_page():
    shared = {option.name: option for option in click.command()(sampling.options(lambda: None)).params}
    contents = "\n".join(f"| {title} | {links(section)} |" for title, section in SECTIONS.items())
    blocks = [COMMANDS_OPENING, f"| Topic | Commands |\n|---|---|\n{contents}", "## Sampling options"]
    blocks += option_table(shared.values(), click.Context(main))
    for title, section in SECTIONS.items():
        blocks += [f"## {title}", *(block for name in section for block in command_blocks(name, shared))]
    return blocks


def call(name, function):
    """The signature without annotations, which the docstring gives in words."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    if set(OPTIONS) <= {parameter.name for parameter in parameters}:
        parameters = [parameter for parameter in parameters if parameter.name not in OPTIONS]
        parameters.append(inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD))
    return f"{name}{inspect.Signature(parameters)}".replace("'", '"')


def docstring_blocks(thing):
    """A numpydoc docstring as prose and lists, without its examples."""
    prose, *sections = re.split(r"^(\w[\w ]*)\n-+\n", inspect.cleandoc(thing.__doc__), flags=re.MULTILINE)
    yield prose.strip().replace("``", "`")
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        items = []
        if title in ("References", "Notes"):
            yield f"{title}: " + one_line(re.sub(r"\.\. \[\w+\]", "", body))
            continue
        for head, meaning in re.findall(r"^(\S.*)((?:\n .*)*)", body, re.MULTILINE):
            names, _, kind = head.partition(" : ")
            label = f"{title} {head}" if title in ("Returns", "Raises") else f"`{names}`"
            label += f" ({kind})" * bool(kind and title not in ("Returns", "Raises"))
            items.append(one_line(f"- {label}: {meaning}" if meaning else f"- {label}"))
        if title not in ("Examples", "Other Parameters"):
            yield "\n".join(items)


def member_lines(kind):
    for name, member in vars(kind).items():
        function = getattr(kind, name, None)
        if not name.startswith("_") and (isinstance(member, property) or inspect.isroutine(function)):
            summary = one_line((member.__doc__ or "").split("\n\n")[0])
            if isinstance(member, property) or function.__module__.startswith("synth."):
                label = name if isinstance(member, property) else call(name, function)
                yield f"- `.{label}`: {summary}" if summary else f"- `.{label}`"


def api_blocks(name):
    thing = getattr(synth, name)
    yield f"### {name}"
    if not inspect.isclass(thing) or hasattr(thing, "get_params"):
        yield f"```python\n{textwrap.fill(call(f'synth.{name}', thing), 110, subsequent_indent='    ')}\n```"
    yield from docstring_blocks(thing)
    if inspect.isclass(thing):
        yield "\n".join(member_lines(thing))


def api_page():
    sections = {title: names.split() for title, names in API_SECTIONS.items()}
    if unlisted := set(dir(synth)).difference(*sections.values()):
        raise ValueError(f"add {', '.join(unlisted)} to API_SECTIONS")
    contents = "\n".join(f"| {title} | {links(names)} |" for title, names in sections.items())
    blocks = [API_OPENING, f"| Topic | Names |\n|---|---|\n{contents}"]
    for title, names in sections.items():
        blocks += [f"## {title}", *(block for name in names for block in api_blocks(name))]
    return blocks


def pages():
    """The text of each page, by its path."""
    made = {"commands.md": commands_page(), "api.md": api_page()}
    return {DOCS / name: "\n\n".join(filter(None, [NOTICE, *blocks])) + "\n" for name, blocks in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
