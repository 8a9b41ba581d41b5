"""What every sampling command does around its `Task`: check the outputs, run it, save and report."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import synth
from synth import parallel
from synth.cli import common
from synth.cli.journal import Journal, lossless_names, numbered
from synth.cli.tasks import Drawn, Task, draw_from_files
from synth.files import check_distinct, check_output, check_output_folder, claim_outputs
from synth.report.figures import FIGURE_SUFFIXES

_ANIMATION_FRAMES = 60


@dataclass
class Run:
    """One command line: what it shares with every sampling command, and a record of the rest."""

    options: dict[str, Any]
    """Those of `synth.Options` that decide the result, the seed aside."""
    record: dict[str, Any]
    """Every given option that decides the result, the command's own included."""
    inputs: list[Path]
    """Every file and folder that the command line names to be read."""
    output: Path
    seed: int | None
    threads: int | None
    quiet: bool
    preview: Path | None
    report: Path | None
    animate: Path | None
    checkpoint: Path | None
    count: int = 1
    scheduler: str | None = None

    def make(self, task: Task) -> None:
        """Write the task's images at `output`, once for each of `count` seeds."""
        from synth.synthesis.batches import map_runs

        if self.checkpoint is not None and (self.count > 1 or self.scheduler):
            raise click.UsageError(
                "--checkpoint is for one sample on this machine; drop --count and --scheduler"
            )
        self._check(task)
        frames = _ANIMATION_FRAMES if self.animate else 2 if self.report else 0
        with self._sampling() as (seeds, options):
            draw = partial(task.analysed(options).draw, frames=frames)
            for index, drawn in enumerate(map_runs(draw, seeds, options, self.scheduler)):
                self._save(self._paths(task, index), drawn, seeds[index], task.tileable)
                self._save_extras(task, index, drawn)
        if self.checkpoint is not None:
            self.checkpoint.unlink(missing_ok=True)

    def is_batch(self, sources: Sequence[Path]) -> bool:
        """Whether each image among `sources` is to have its own output, in the folder `output`."""
        if len(sources) > 1 or sources[0].is_dir():
            # A new name that ends like an image's is meant for one, even if it is misspelt.
            suffix = self.output.suffix[1:]
            return self.output.is_dir() or not (suffix.isalpha() and len(suffix) in (3, 4))
        return self.output.is_dir() and self.output.resolve() != sources[0].parent.resolve()

    def make_each(
        self, read: Callable[..., Task], sources: Sequence[Path], masks: Sequence[Path] = ()
    ) -> None:
        """Make ``read(file)`` for each image among `sources`, past bad files and work already done.

        If `masks` holds a folder, each call also gets its file's own mask from there.
        """
        from synth.synthesis.batches import map_runs

        if self.preview or self.report or self.animate or self.checkpoint:
            raise click.UsageError(
                "--preview, --report, --animate and --checkpoint need OUT to be an image, not a folder"
            )
        names = lossless_names(sources, self.output, masks)
        outputs = {file: [numbered(names[file], i, self.count) for i in range(self.count)] for file in names}
        inputs = _with_masks(list(names), masks)
        claim_outputs(
            (path for paths in outputs.values() for path in paths),
            [*self.inputs, *(path for paths in inputs.values() for path in paths)],
        )
        shared = [path for path in self.inputs if path not in names and not path.is_dir()]
        journal = Journal(check_output_folder(self.output), (self._settings(), self.count), shared)
        waiting = [file for file in names if not journal.is_done(inputs[file] + outputs[file], self.seed)]
        failures = 0
        if waiting:
            items = [[path.absolute() if self.scheduler else path for path in inputs[one]] for one in waiting]
            with self._sampling() as (seeds, options):
                outcomes = map_runs(partial(draw_from_files, read, seeds), items, options, self.scheduler)
                for file, outcome in zip(waiting, outcomes, strict=True):
                    for level, message in outcome.messages:
                        logging.getLogger("synth").log(level, "%s: %s", file, message)
                    try:
                        if outcome.problem:
                            raise synth.InputError(outcome.problem)
                        check_output_folder(names[file].parent)
                        for path, drawn, seed in zip(outputs[file], outcome.drawn, seeds, strict=True):
                            self._save([path], drawn, seed, outcome.tileable)
                        journal.add(inputs[file] + outputs[file], seeds[0])
                    except synth.InputError as error:
                        common.say(f"Error: {error}")
                        failures += 1
        summary = f"{len(waiting) - failures} made, {len(names) - len(waiting)} already done"
        if failures:
            raise click.ClickException(f"{failures} of {len(names)} images failed; {summary}")
        common.say(summary, self.quiet)

    def _paths(self, task: Task, index: int) -> list[Path]:
        """Where the images of one seed go."""
        output = numbered(self.output, index, self.count)
        if task.map_names:
            return [output / name for name in task.map_names]
        return [numbered(output, step, len(task.likes)) for step in range(len(task.likes))]

    def _check(self, task: Task) -> None:
        """Refuse any file that could not be written, is an input or someone else's, or is named twice."""
        from synth.images import check_writable
        from synth.images.write import ANIMATION_SUFFIXES
        from synth.synthesis.preview import check_preview

        inputs = [*self.inputs, *task.files]
        images = [path for index in range(self.count) for path in self._paths(task, index)]
        extras = [
            (numbered(path, index, self.count), suffixes)
            for path, suffixes in [
                (self.preview, None),
                (self.report, FIGURE_SUFFIXES),
                (self.animate, ANIMATION_SUFFIXES),
                (self.checkpoint, None),
            ]
            if path is not None
            for index in range(self.count)
        ]
        for path, suffixes in [*((path, None) for path in images if not task.map_names), *extras]:
            check_output(path, inputs, suffixes)
        outputs = [*images, *(path for path, _ in extras)]
        check_distinct(outputs, inputs)
        named = (self.output, self.preview, self.report, self.animate, self.checkpoint)
        claim_outputs([path for path in outputs if path not in named], inputs)
        for path, like in zip(images, task.likes, strict=False):
            check_writable(path, like, task.size)
        if self.preview is not None:
            check_preview(numbered(self.preview, 0, self.count), task.likes[task.main], task.size)
        for folder in {path.parent for path in images if task.map_names}:
            check_output_folder(folder)

    @contextmanager
    def _sampling(self) -> Iterator[tuple[range, dict[str, Any]]]:
        """Settle the seeds, and yield them with a sampling function's options, under a progress bar."""
        from synth.sampler.checkpoint import saved_seed

        seed = self.seed
        if self.checkpoint is not None and (saved := saved_seed(self.checkpoint)) is not None:
            seed = saved if seed is None else seed
            common.say(f"Resuming from {self.checkpoint} with seed {seed}", self.quiet)
        seed = common.resolve_seed(seed, self.quiet)
        with parallel.threads(self.threads), common.progress_bar("Sampling", self.quiet) as update:
            running = {"checkpoint": self.checkpoint, "keep_checkpoint": True, "progress": update}
            yield range(seed, seed + self.count), self.options | running

    def _settings(self, **more: str) -> str:
        """The command and its `record` as JSON, in which files appear without their folders."""
        settings = {"command": click.get_current_context().command.name, **self.record, **more}
        return json.dumps(settings, sort_keys=True, default=os.path.basename)

    def _save(self, paths: Sequence[Path], drawn: Drawn, seed: int, tileable: bool) -> None:
        """Write the images, with their seed and settings as their only text, and print the error."""
        for path, image in zip(paths, drawn.images, strict=True):
            height, width = image.pixels.shape[:2]
            text = {"Software": f"synth {synth.__version__}", "seed": str(seed)}
            text |= {"tileable": "yes"} if tileable else {}
            text["settings"] = self._settings(size=f"{width}x{height}")
            synth.write_image(path, replace(image, text=text))
        name, trace = ", ".join(map(str, paths)), drawn.trace
        if not self.quiet and not len(trace.errors):
            click.echo(f"{name}: no histogram error, as the exemplar is flat or the sampled part too thin")
        elif not self.quiet:
            worst = trace.errors.max()
            click.echo(f"{name}: histogram error {trace.error:.4f} (mean L1; worst filter {worst:.4f})")

    def _save_extras(self, task: Task, index: int, drawn: Drawn) -> None:
        from synth.synthesis.preview import write_preview

        if self.preview is not None:
            write_preview(numbered(self.preview, index, self.count), drawn.images[task.main])
        if self.report is not None:
            synth.plot_run(drawn.trace, numbered(self.report, index, self.count), task.shown)
        if self.animate is not None:
            synth.animate_run(drawn.trace, numbered(self.animate, index, self.count))


def _with_masks(files: Sequence[Path], masks: Sequence[Path]) -> Mapping[Path, list[Path]]:
    """Each file, followed by its namesake in any folder among `masks`."""
    from synth.images.mask_folders import find_masks

    found = [find_masks(files, folder) for folder in masks if folder.is_dir()]
    return {paths[0]: list(paths) for paths in zip(files, *found, strict=True)}
