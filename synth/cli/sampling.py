"""The options that every sampling command takes, and what each does before and after its one call."""

from __future__ import annotations

import dataclasses
import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synth
from synth.cli import common
from synth.errors import InputError
from synth.files import check_output
from synth.report.figures import FIGURE_SUFFIXES

if TYPE_CHECKING:
    import numpy as np

    from synth import Image, Trace

_ANIMATION_FRAMES = 60

quality_option = click.option(
    "--quality",
    type=click.Choice(["draft", "normal", "best"]),
    default="normal",
    show_default=True,
    help="How many filters and sweeps to spend.",
)
filters_option = click.option(
    "--filters",
    metavar="KIND|BANK.npz",
    help="Learn kmeans, ica or pca filters at each level, or use the classic set or a saved bank.  "
    "[default: kmeans]",
)
distance_option = click.option(
    "--distance",
    type=click.Choice(["wasserstein", "l1", "l2"]),
    default="wasserstein",
    show_default=True,
    help="Between histograms. l1 and l2 run the exact sampler alone.",
)
levels_option = click.option("--levels", type=int, metavar="N", help="Scales; 1 is the full size alone.")

_OPTIONS = [
    common.seed_option,
    quality_option,
    common.threads_option,
    common.quiet_option,
    filters_option,
    distance_option,
    levels_option,
    click.option("--sweeps", type=int, metavar="N", help="Sweeps at each level."),
    click.option("--temperature", type=float, metavar="T", help="Where the first level starts."),
    click.option("--cooling", type=float, metavar="F", help="Each level starts F times as hot as the last."),
    click.option("--final-temperature", type=float, metavar="T", help="Where every level ends."),
    click.option("--bins", type=int, metavar="N", help="Bins of a histogram, for l1 and l2."),
    click.option(
        "--grey-levels", "--gray-levels", type=int, metavar="N", help="Values of a pixel, for l1 and l2."
    ),
    click.option(
        "--match", type=float, metavar="TOL", help="Go on until every histogram's L1 error is within TOL."
    ),
    click.option("--report", type=common.OUT_PATH, metavar="FILE", help="Draw the run as PNG, PDF or SVG."),
    click.option("--animate", type=common.OUT_PATH, metavar="FILE", help="Save the run as a GIF or WebP."),
    click.option(
        "--checkpoint",
        type=common.OUT_PATH,
        metavar="FILE",
        help="Save the run here as it goes. The same command then resumes it.",
    ),
]


def options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command, which receives them as ``run``. It goes just above ``def``."""

    @functools.wraps(command)
    def with_run(**given: Any) -> None:
        from synth.synthesis.settings import Settings

        own = {field.name: given.pop(field.name) for field in dataclasses.fields(Run)[1:]}
        shared = {name: given.pop(name) for name in synth.Options.__annotations__ if name in given}
        settings = {name: value for name, value in shared.items() if value is not None}
        Settings.of(settings)
        with common.announcing_compilation(own["quiet"]):
            command(**given, run=Run(settings, **own))

    for option in reversed(_OPTIONS):
        with_run = option(with_run)
    return with_run


@dataclasses.dataclass
class Run:
    """The shared options of one command line. `make` is all that most commands need."""

    settings: dict[str, Any]
    """Those of `synth.Options` that decide the result, the seed aside."""
    seed: int | None
    threads: int | None
    quiet: bool
    report: Path | None
    animate: Path | None
    checkpoint: Path | None

    def make(
        self,
        output: Path,
        sample: Callable[..., np.ndarray],
        like: Image,
        inputs: Iterable[Path | None],
        *,
        size: tuple[int, int] | None = None,
        exemplar: Image | None = None,
        **record: Any,
    ) -> None:
        """Check the outputs, call ``sample(**options)``, and save the result and whatever else was asked for.

        The result must have the dtype and channels of ``like``, whose profile it gets, and its size unless
        ``size`` is given. The report shows ``exemplar``. ``record`` adds to the settings kept in a PNG;
        ``tileable=True`` there tells ``synth compare`` to let the windows wrap.
        """
        self.make_several(
            {output: like}, lambda **given: [sample(**given)], inputs, size=size, exemplar=exemplar, **record
        )

    def make_several(
        self,
        outputs: Mapping[Path, Image],
        sample: Callable[..., Sequence[np.ndarray]],
        inputs: Iterable[Path | None],
        *,
        size: tuple[int, int] | None = None,
        exemplar: Image | None = None,
        **record: Any,
    ) -> None:
        """As `make`, for one run that gives several images. ``outputs`` says what each must be like."""
        self.check(outputs, inputs, size)
        trace = self.new_trace()
        with self.sampling() as given:
            results = sample(**given, trace=trace)
        for (path, like), pixels in zip(outputs.items(), results, strict=True):
            self.write(path, dataclasses.replace(like, pixels=pixels), record)
        self.conclude(", ".join(map(str, outputs)), trace, exemplar)

    def check(
        self, outputs: Mapping[Path, Image], inputs: Iterable[Path | None], size: tuple[int, int] | None
    ) -> None:
        """Refuse any file that could not be written, is an input, or is named twice."""
        from synth.examples import resolve_example
        from synth.images import check_writable
        from synth.images.write import ANIMATION_SUFFIXES

        read = [resolve_example(path) for path in [*inputs, self.settings.get("filters")] if path]
        extras = [(self.report, FIGURE_SUFFIXES), (self.animate, ANIMATION_SUFFIXES), (self.checkpoint, None)]
        seen = set()
        for path, suffixes in [*((path, None) for path in outputs), *extras]:
            if path is not None:
                real = os.path.realpath(check_output(path, read, suffixes))
                if real in seen:
                    raise InputError(f"{path} is named for two outputs; give each its own name")
                seen.add(real)
        for path, like in outputs.items():
            check_writable(path, like, size)

    def new_trace(self) -> Trace:
        return synth.Trace(_ANIMATION_FRAMES if self.animate else 2 if self.report else 0)

    @contextmanager
    def sampling(self) -> Iterator[dict[str, Any]]:
        """Settle the seed, and yield the keyword arguments of a sampling function under a progress bar."""
        from synth.sampler.checkpoint import saved_seed

        if self.checkpoint is not None and (saved := saved_seed(self.checkpoint)) is not None:
            self.seed = saved if self.seed is None else self.seed
            common.say(f"Resuming from {self.checkpoint} with seed {self.seed}", self.quiet)
        self.seed = common.resolve_seed(self.seed, self.quiet)
        given = {
            "rng": self.seed,
            "threads": self.threads,
            "checkpoint": self.checkpoint,
            "keep_checkpoint": True,
        }
        with common.progress_bar("Sampling", self.quiet) as update:
            yield {**self.settings, **given, "progress": update}

    def write(self, path: Path, image: Image, record: Mapping[str, Any]) -> None:
        """Write an image with its seed and settings, but none of its input's text and no folder names."""
        height, width = image.pixels.shape[:2]
        command = click.get_current_context().command.name
        settings = {"command": command, "size": f"{width}x{height}", **self.settings, **record}
        if "filters" in settings:
            settings["filters"] = os.path.basename(settings["filters"])
        settings = {name: value for name, value in settings.items() if value is not None}
        text = {"Software": f"synth {synth.__version__}", "seed": str(self.seed)}
        text |= {"tileable": "yes"} if settings.pop("tileable", False) else {}
        text["settings"] = json.dumps(settings, sort_keys=True, default=os.path.basename)
        synth.write_image(path, dataclasses.replace(image, text=text))

    def conclude(self, name: str, trace: Trace, exemplar: Image | None) -> None:
        """Once the outputs are safe: print the error, save the report and animation, end the checkpoint."""
        if not self.quiet and not len(trace.errors):
            click.echo(f"{name}: no histogram error, as the exemplar is flat or the sampled part too thin")
        elif not self.quiet:
            worst = trace.errors.max()
            click.echo(f"{name}: histogram error {trace.error:.4f} (mean L1; worst filter {worst:.4f})")
        if self.report is not None:
            synth.plot_run(trace, self.report, exemplar)
        if self.animate is not None:
            synth.animate_run(trace, self.animate)
        if self.checkpoint is not None:
            self.checkpoint.unlink(missing_ok=True)
