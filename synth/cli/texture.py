"""``synth texture``."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import common, exemplars, sampling
from synth.cli.journal import Journal, lossless_names
from synth.files import check_output_folder

if TYPE_CHECKING:
    from synth import Image, Model
    from synth.synthesis.batches import Sample

_EXTENSION = re.compile(r"\.[a-zA-Z]{3,4}")
"""A new name that ends so is meant for an image, even if it is misspelt."""


@click.command("texture")
@click.argument("sources", metavar="EXEMPLAR...", nargs=-1, required=True, type=common.IN_PATH)
@click.option(
    "-o", "--output", type=common.OUT_PATH, required=True, metavar="OUT", help="The image or folder to write."
)
@click.option("--size", type=common.SIZE, help="The size to make.  [default: the exemplar's]")
@click.option(
    "--count",
    type=click.IntRange(1, 100_000),
    default=1,
    metavar="N",
    help="Make OUT-1, OUT-2 and so on, with the seed, the seed plus 1 and so on.",
)
@exemplars.mask_option
@exemplars.even_lighting_option
@common.scheduler_option
@sampling.options
def command(sources: tuple[Path, ...], output: Path, **given: Any) -> None:
    """Make a new tileable texture from an exemplar.

    EXEMPLAR is an image, a folder of images, or a model from `synth analyze`. If OUT names an image, several
    exemplars make one texture together. If it names a folder, each makes its own there; bad files are
    reported and passed over, and work already done is skipped.

    \b
    synth texture example:gravel -o gravel.png --size 640x480
    synth texture photos -o textures --even-lighting
    """
    order = Order(**given)
    several = len(sources) > 1 or sources[0].is_dir()
    if several and (output.is_dir() or not _EXTENSION.fullmatch(output.suffix)):
        order.make_each(sources, output)
    else:
        order.make_one(sources, output)


@dataclass
class Order:
    """What the command line asks to be made."""

    size: tuple[int, int] | None
    count: int
    masks: tuple[Path, ...]
    even_lighting: bool
    scheduler: str | None
    run: sampling.Run

    @property
    def record(self) -> dict[str, Any]:
        return {"mask": self.masks or None, "even_lighting": self.even_lighting or None, "tileable": True}

    def make_one(self, sources: Sequence[Path], output: Path) -> None:
        """Make the samples of one model, or of all the exemplars together."""
        from synth import parallel
        from synth.images import list_images
        from synth.model.exemplar import alike
        from synth.synthesis import batches, textures
        from synth.synthesis.settings import Settings

        if self.run.checkpoint is not None and (self.count > 1 or self.scheduler):
            raise click.UsageError(
                "--checkpoint is for one sample on this machine; drop --count and --scheduler"
            )
        files = list_images(sources)
        source: Model | list[Image]
        if len(files) == 1 and exemplars.is_model(files[0]):
            source = synth.Model.load(files[0])
            like, shown = source.blank, None
        else:
            source = exemplars.read_exemplars(files, bool(self.masks))
            like = shown = alike(source)[0]
        mask = exemplars.read_masks(self.masks)
        for index in range(self.count):
            self._run_of(index).check({self._name(output, index): like}, [*files, *self.masks], self.size)
        with self.run.sampling() as given, parallel.threads(self.run.threads):
            settings = Settings.of({**given, "trace": self.run.new_trace()})
            model = textures.texture_model(source, settings, mask, self.even_lighting)
            draw, seeds = partial(batches.draw, model, self.size), self._seeds()
            for index, sample in enumerate(batches.map_runs(draw, seeds, settings, self.scheduler)):
                self._save(output, index, sample, shown)

    def make_each(self, sources: Sequence[Path], folder: Path) -> None:
        """Make the samples of every exemplar, in a folder."""
        from synth import parallel
        from synth.synthesis import batches
        from synth.synthesis.settings import Settings

        run = self.run
        if run.report or run.animate or run.checkpoint or len(self.masks) > 1:
            raise click.UsageError(
                "--report, --animate, --checkpoint and a second --mask need OUT to be an image, not a folder"
            )
        outputs = lossless_names(sources, folder)
        names = {file: [self._name(path, i) for i in range(self.count)] for file, path in outputs.items()}
        settings = (self.size, self.count, self.even_lighting, sorted(run.settings.items()))
        journal = Journal(folder, names, settings, [*self.masks, run.settings.get("filters")])
        mask = exemplars.read_masks(self.masks)
        check_output_folder(folder)
        waiting = [file for file in outputs if not journal.is_done(file, run.seed)]
        failures = 0
        if waiting:
            with run.sampling() as given, parallel.threads(run.threads):
                shared: dict[str, Any] = {
                    "size": self.size,
                    "mask": mask,
                    "even_lighting": self.even_lighting,
                }
                draw = partial(batches.draw_from_file, seeds=self._seeds(), **shared)
                paths = [Path(os.path.abspath(file)) if self.scheduler else file for file in waiting]
                results = batches.map_runs(draw, paths, Settings.of(given), self.scheduler)
                for file, samples in zip(waiting, results, strict=True):
                    if problem := self._save_all(outputs[file], samples):
                        common.say(f"Error: {problem}")
                        failures += 1
                    else:
                        journal.add(file, run.seed)
        summary = f"{len(waiting) - failures} made, {len(outputs) - len(waiting)} already done"
        if failures:
            raise click.ClickException(f"{failures} of {len(outputs)} exemplars failed; {summary}")
        common.say(summary, run.quiet)

    def _seeds(self) -> range:
        assert self.run.seed is not None
        return range(self.run.seed, self.run.seed + self.count)

    def _name(self, path: Path, index: int) -> Path:
        if self.count == 1 or not path.name:
            return path
        return path.with_stem(f"{path.stem}-{index + 1:0{len(str(self.count))}}")

    def _run_of(self, index: int) -> sampling.Run:
        run = self.run
        report, animate = (path and self._name(path, index) for path in (run.report, run.animate))
        return replace(run, seed=(run.seed or 0) + index, report=report, animate=animate)

    def _save(self, output: Path, index: int, sample: Sample, shown: Image | None = None) -> None:
        run, path, (image, trace) = self._run_of(index), self._name(output, index), sample
        run.write(path, image, self.record)
        run.conclude(str(path), trace, shown)

    def _save_all(self, output: Path, samples: list[Sample] | str) -> str | None:
        """Save one exemplar's samples, or return what went wrong with it."""
        if isinstance(samples, str):
            return samples
        try:
            check_output_folder(output.parent)
            for index, sample in enumerate(samples):
                self._save(output, index, sample)
        except synth.InputError as error:
            return str(error)
        return None
