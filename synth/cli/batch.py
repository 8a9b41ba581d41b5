"""One output for each image of a folder, past bad files and work already done."""

import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from synth.cli import common
from synth.cli.journal import Journal
from synth.cli.names import lossless_names, numbered, paths_among
from synth.cli.runs import Run
from synth.cli.tasks import Outcome, Task, draw_from_files
from synth.errors import InputError
from synth.files import check_output_folder, claim_outputs


def is_batch(sources: Sequence[Path], output: Path) -> bool:
    """Whether each image among `sources` is to have its own output, in the folder `output`."""
    if len(sources) > 1 or sources[0].is_dir():
        # A new name that ends like an image's is meant for one, even if it is misspelt.
        suffix = output.suffix[1:]
        return output.is_dir() or not (suffix.isalpha() and len(suffix) in (3, 4))
    return output.is_dir() and output.resolve() != sources[0].parent.resolve()


def make_each(run: Run, read: Callable[..., Task], sources: Sequence[Path], masks: Sequence[Path]) -> None:
    """Make ``read(file)`` for each image among `sources` that is not one of `masks`.

    If one of `masks` is a folder, each call also gets its file's own mask from there.
    """
    if run.preview or run.report or run.animate or run.checkpoint:
        raise click.UsageError(
            "--preview, --report, --animate and --checkpoint need OUT to be an image, not a folder"
        )
    names = lossless_names(sources, run.output, masks)
    inputs = _with_masks(list(names), masks)
    outputs = {
        file: [numbered(names[file], index, run.count) for index in range(run.count)] for file in names
    }
    claim_outputs(_flattened(outputs), [*run.inputs, *_flattened(inputs)])
    shared = [path for path in paths_among(run.record) if not path.is_dir()]
    journal = Journal(check_output_folder(run.output), (run.settings(), run.count), shared)
    done = {file: journal.find(inputs[file] + outputs[file], run.seed) for file in names}
    waiting, failures = [file for file in names if done[file] is None], 0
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
                failures += 1
            else:
                figures = [drawn.trace.figures() for drawn in outcome.drawn]
                journal.add(inputs[file] + outputs[file], seed, figures)
                list_outputs(file, seed, figures)
    summary = f"{len(waiting) - failures} made, {len(names) - len(waiting)} already done"
    if failures:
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
                logging.getLogger("synth").log(level, "%s: %s", file, message)
            yield file, seeds[0], outcome


def _save(run: Run, paths: Sequence[Path], seed: int, outcome: Outcome) -> str | None:
    """Save one file's results, or return what went wrong."""
    try:
        check_output_folder(paths[0].parent)
        for index, drawn in enumerate(outcome.drawn):
            run.save([paths[index]], drawn, seed + index, outcome.tileable)
    except InputError as error:
        return str(error)
    return None


def _with_masks(files: Sequence[Path], masks: Sequence[Path]) -> dict[Path, list[Path]]:
    """Each file, followed by its namesake in any folder among `masks`."""
    from synth.images.mask_folders import find_masks

    found = [find_masks(files, folder) for folder in masks if folder.is_dir()]
    return {paths[0]: list(paths) for paths in zip(files, *found, strict=True)}


def _flattened(lists: Mapping[Path, list[Path]]) -> list[Path]:
    return [path for paths in lists.values() for path in paths]
