"""One output for each image of a folder, past bad files and work already done."""

import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from synth.cli import common
from synth.cli.journal import Journal, adopt_first_release
from synth.cli.names import lossless_names, numbered, paths_among
from synth.cli.runs import Run
from synth.cli.tasks import Outcome, Task, draw_from_files
from synth.errors import InputError
from synth.examples import with_example_names
from synth.files import check_output_folder, claim_outputs


def is_batch(sources: Sequence[Path], output: Path) -> bool:
    """Whether each image among `sources` is to have its own output, in the folder `output`."""
    if len(sources) > 1 or sources[0].is_dir():
        return _names_folder(output)
    is_folder = output.is_dir() or common.ends_in_slash(output)
    return is_folder and output.resolve() != sources[0].parent.resolve()


def _names_folder(path: Path) -> bool:
    """A new name that ends like an image's is meant for one, even if it is misspelt."""
    suffix = path.suffix[1:]
    return path.is_dir() or common.ends_in_slash(path) or not (suffix.isalpha() and len(suffix) in (3, 4))


def make_each(run: Run, read: Callable[..., Task], sources: Sequence[Path], masks: Sequence[Path]) -> None:
    """Make ``read(file)`` for each image among `sources` that is not one of `masks`.

    If one of `masks` is a folder, each call also gets its file's own mask from there.
    """
    if run.report or run.animate or run.checkpoint:
        raise click.UsageError("--report, --animate and --checkpoint need OUT to be an image, not a folder")
    if run.preview and not _names_folder(run.preview):
        raise click.UsageError(f"OUT is a folder, so --preview must be one too, not {run.preview}")
    names = lossless_names(sources, run.output, [*masks, *filter(None, [run.preview])])
    inputs = _with_masks(list(names), masks)
    outputs = {
        file: [numbered(names[file], index, run.count) for index in range(run.count)] for file in inputs
    }
    previews = {file: [_preview(run, path) for path in outputs[file] if run.preview] for file in inputs}
    adopt_first_release(run.output, _flattened(outputs))
    claim_outputs([*_flattened(outputs), *_flattened(previews)], [*run.inputs, *names, *_flattened(inputs)])
    involved = {file: inputs[file] + outputs[file] + previews[file] for file in inputs}
    shared = [path for path in paths_among(run.record) if not path.is_dir()]
    journal = Journal(check_output_folder(run.output), (run.settings(), run.count), shared)
    done = {file: journal.find(involved[file], run.seed) for file in inputs}
    waiting, made = [file for file in inputs if done[file] is None], 0
    outcomes = _draw_each(run, read, {file: inputs[file] for file in waiting})
    with run.listing([]) as list_output, closing(outcomes):

        def list_outputs(file: Path, seed: int, figures: Sequence[Any]) -> None:
            for index, path in enumerate(outputs[file]):
                list_output(path, [file], seed + index, figures[index])

        for file, entry in done.items():
            if entry is not None:
                list_outputs(file, *entry)
        for file, seed, outcome in outcomes:
            if problem := outcome.problem or _save(run, outputs[file], seed, outcome):
                common.say(f"Error: {problem}")
            else:
                figures = [drawn.trace.figures() for drawn in outcome.drawn]
                journal.add(involved[file], seed, figures)
                list_outputs(file, seed, figures)
                made += 1
    summary = f"{made} made, {len(inputs) - len(waiting)} already done"
    if failures := len(names) - len(inputs) + len(waiting) - made:
        raise click.ClickException(f"{failures} of {len(names)} images failed; {summary}")
    common.say(summary, run.quiet)


def _draw_each(
    run: Run, read: Callable[..., Task], inputs: Mapping[Path, Sequence[Path]]
) -> Generator[tuple[Path, int, Outcome], None, None]:
    """Yield each file with the first seed and its outcome, having told what its run had to say."""
    from synth.synthesis.batches import map_runs

    if not inputs:
        return
    items = [[path.absolute() if run.scheduler else path for path in paths] for paths in inputs.values()]
    with run.sampling() as (seeds, options):
        outcomes = map_runs(partial(draw_from_files, read, seeds), items, options, run.scheduler)
        for file, outcome in zip(inputs, outcomes, strict=True):
            for level, message in outcome.messages:
                logging.getLogger("synth").log(level, "%s: %s", with_example_names(str(file)), message)
            yield file, seeds[0], outcome


def _save(run: Run, paths: Sequence[Path], seed: int, outcome: Outcome) -> str | None:
    """Save one file's results, or return what went wrong."""
    from synth.synthesis.preview import write_preview

    try:
        check_output_folder(paths[0].parent)
        for index, drawn in enumerate(outcome.drawn):
            run.save([paths[index]], drawn, seed + index, outcome.tileable)
            if run.preview:
                check_output_folder(_preview(run, paths[index]).parent)
                write_preview(_preview(run, paths[index]), drawn.images[0])
    except InputError as error:
        return str(error)
    return None


def _preview(run: Run, output: Path) -> Path:
    assert run.preview is not None
    path = run.preview / output.relative_to(run.output)
    return path if path.suffix.lower() == ".png" else path.with_name(f"{path.name}.png")


def _with_masks(files: Sequence[Path], masks: Sequence[Path]) -> dict[Path, list[Path]]:
    """Each file, followed by its namesake in any folder among `masks`. One without is named and left out."""
    from synth.images.mask_folders import mask_finder

    finders, found = [mask_finder(folder) for folder in masks if folder.is_dir()], {}
    for file in files:
        try:
            found[file] = [file, *(find(file) for find in finders)]
        except InputError as error:
            common.say(f"Error: {error}")
    return found


def _flattened(lists: Mapping[Path, list[Path]]) -> list[Path]:
    return [path for paths in lists.values() for path in paths]
