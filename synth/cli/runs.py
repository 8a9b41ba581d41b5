"""What every sampling command does around its `Task`: check the outputs, run it, save and report."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth import parallel
from synth.cli import common
from synth.cli.names import numbered
from synth.cli.tasks import Drawn, Task
from synth.files import check_distinct, check_output, check_output_folder, claim_outputs
from synth.report.figures import FIGURE_SUFFIXES

if TYPE_CHECKING:
    from synth import Image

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
    manifest: Path | None = None

    def make(self, task: Task) -> None:
        """Write the task's images at `output`, once for each of `count` seeds."""
        from synth.synthesis.batches import map_runs

        if self.checkpoint is not None and (self.count > 1 or self.scheduler):
            raise click.UsageError(
                "--checkpoint is for one sample on this machine; drop --count and --scheduler"
            )
        self._check(task)
        frames = _ANIMATION_FRAMES if self.animate else 2 if self.report else 0
        with self.listing(task.files) as list_output, self.sampling() as (seeds, options):
            draw = partial(task.analysed(options).draw, frames=frames)
            for index, drawn in enumerate(map_runs(draw, seeds, options, self.scheduler)):
                paths = self._paths(task, index)
                self.save(paths, drawn, seeds[index], task.tileable)
                for path, trace in zip(paths, drawn.traces, strict=True):
                    list_output(path, task.files, seeds[index], trace.figures())
                self._save_extras(task, index, drawn)
        if self.checkpoint is not None:
            self.checkpoint.unlink(missing_ok=True)

    def _paths(self, task: Task, index: int) -> list[Path]:
        """Where the images of one seed go."""
        output = numbered(self.output, index, self.count)
        if task.map_names:
            return [output / name for name in task.map_names]
        return [numbered(output, step, len(task.likes)) for step in range(len(task.likes))]

    def _check(self, task: Task) -> None:
        """Refuse any file that could not be written, is an input or someone else's, or is named twice."""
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
        check_distinct(filter(None, [*outputs, self.manifest]), inputs)
        named = (self.output, self.preview, self.report, self.animate, self.checkpoint)
        claim_outputs([path for path in outputs if path not in named], inputs)
        for path, like in zip(images, task.likes, strict=False):
            self._check_format(path, like, task.size)
        if self.preview is not None:
            check_preview(numbered(self.preview, 0, self.count), task.likes[task.main], task.size)
        for folder in {path.parent for path in images if task.map_names}:
            check_output_folder(folder)

    def _check_format(self, path: Path, like: Image, size: tuple[int, int] | None) -> None:
        from synth.images import check_writable

        format = check_writable(path, like, size)
        if format.lossy and self.record.keys() & {"luminance", "contrast"}:
            raise synth.InputError(
                f"{path}: {format.name} changes pixels, so the luminance and contrast would not be exact; "
                "use .png or .tif"
            )

    @contextmanager
    def listing(self, inputs: Sequence[Path]) -> Iterator[Callable[..., None]]:
        """Yield the function that adds a saved output to the manifest, if there is to be one."""
        if self.manifest is None:
            yield lambda *_: None
            return
        from synth.cli.manifest import Manifest

        path = check_output(self.manifest, [*self.inputs, *inputs], [".csv"])
        with closing(Manifest(path, self.record)) as manifest:
            yield manifest.add

    @contextmanager
    def sampling(self) -> Iterator[tuple[range, dict[str, Any]]]:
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

    def settings(self, **more: str) -> str:
        """The command and its `record` as JSON, in which files appear without their folders."""
        settings = {"command": click.get_current_context().command.name, **self.record, **more}
        return json.dumps(settings, sort_keys=True, default=os.path.basename)

    def save(self, paths: Sequence[Path], drawn: Drawn, seed: int, tileable: bool) -> None:
        """Write the images, with their seed and settings as their only text, and print the error."""
        for path, image in zip(paths, drawn.images, strict=True):
            height, width = image.pixels.shape[:2]
            text = {"Software": f"synth {synth.__version__}", "seed": str(seed)}
            text |= {"tileable": "yes"} if tileable else {}
            text["settings"] = self.settings(size=f"{width}x{height}")
            synth.write_image(path, replace(image, text=text))
        for trace, group in groupby(zip(drawn.traces, paths, strict=True), itemgetter(0)):
            name = ", ".join(str(path) for _, path in group)
            if not self.quiet:
                click.echo(f"{name}: {trace.summary()}")
            elif trace.clipped:
                common.say(f"{name}: {100 * trace.clipped:.3g}% of the pixels clipped")

    def _save_extras(self, task: Task, index: int, drawn: Drawn) -> None:
        from synth.synthesis.preview import write_preview

        if self.preview is not None:
            write_preview(numbered(self.preview, index, self.count), drawn.images[task.main])
        if self.report is not None:
            synth.plot_run(drawn.traces[task.main], numbered(self.report, index, self.count), task.shown)
        if self.animate is not None:
            path = numbered(self.animate, index, self.count)
            synth.animate_run(drawn.traces[task.main], path, exemplar=drawn.images[task.main])
