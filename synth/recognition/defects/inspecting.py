"""Inspect images with a model of good ones."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.files import PathLike
from synth.recognition.batches import Progress, map_runs, report_skipped
from synth.recognition.choices import FALSE_ALARMS
from synth.recognition.datasets import Images, Masks, as_sources
from synth.recognition.defects.describing import CELL, cell_starts
from synth.recognition.defects.model import Inspector, load_picture
from synth.recognition.pictures import Source, in_units
from synth.recognition.segmentation.grids import Tile
from synth.spectral.pyramid import resize


@dataclass(frozen=True, eq=False)
class Finding:
    """What `inspect` says of one image.

    Attributes
    ----------
    path : str
        The image's file, or its position in the list.
    score : float or None
        The highest value of `map`.
    defective : bool or None
        Whether the score is above `threshold`.
    threshold : float
        The score that good images pass at the chosen rate of false alarms.
    peak : (row, column) or None
        The strangest place.
    error : str or None
        Why a file could not be inspected. Its score, verdict and peak are then None.
    """

    path: str
    score: float | None
    defective: bool | None
    threshold: float
    peak: tuple[int, int] | None = None
    error: str | None = None
    _cells: "_CellMap | None" = field(default=None, repr=False)

    @property
    def map(self) -> np.ndarray:
        """Float32 of the image's size, higher where stranger. It is made on demand, from 1/64 the memory."""
        if self._cells is None:
            raise InputError(f"there is no map, since {self.error}")
        return self._cells.enlarged()

    def to_dict(self) -> dict[str, Any]:
        """Return the entry that ``synth inspect --json`` prints."""
        entry = {name: getattr(self, name) for name in ("path", "score", "defective", "threshold")}
        return entry | (
            {"error": self.error} if self.peak is None else {"x": self.peak[1], "y": self.peak[0]}
        )


@dataclass(frozen=True, eq=False)
class _CellMap:
    """The strangeness of the cells that cover `box` of an image of this `shape`."""

    grid: np.ndarray
    box: Tile
    shape: tuple[int, ...]

    def enlarged(self) -> np.ndarray:
        low, high = self.grid.min(), self.grid.max()
        pixels = np.full(self.shape, low, np.float32)
        smooth = resize(self.grid[None], pixels[self.box].shape)[0]
        middle = np.median(self.grid)
        # Interpolation overshoots or falls short. This keeps the peak between cells, and its value the score.
        stretch = (high - middle) / max(smooth.max() - middle, 1e-6)
        pixels[self.box] = np.maximum(high - (smooth.max() - smooth) * stretch, low)
        return pixels

    def peak(self) -> tuple[int, int]:
        cell = np.unravel_index(self.grid.argmax(), self.grid.shape)
        y, x = (
            int(span.start + cell_starts(span.stop - span.start)[at] + CELL // 2)
            for span, at in zip(self.box, cell, strict=True)
        )
        return y, x


def inspect(
    model: Inspector | PathLike,
    images: Images,
    *,
    false_alarms: float = FALSE_ALARMS,
    masks: Masks = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> list[Finding]:
    """Score images by their strangest place, and say which are defective.

    Parameters
    ----------
    model : Inspector or path
        From ``train(images, good_only=True)``.
    images : path, ndarray, Pillow image or Image, or an iterable of them
        A folder stands for the images below it. A damaged file is logged and gets an ``error``.
    false_alarms : float
        The share of good images that may be called defective, up to 0.5.
    masks : path, or an iterable of ndarray, path or None, optional
        Only white pixels are inspected. In a folder, a mask has its image's name.
    threads : int, optional
        Threads to use; by default every core. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler whose workers inspect the images.
    progress : callable, optional
        Called with the images done and the total.

    Examples
    --------
    >>> model = synth.train("example:good", good_only=True)
    >>> synth.inspect(model, synth.example("flawed"))[0].defective
    True
    """
    model = as_inspector(model)
    with parallel.threads(threads):
        return list(findings(model, as_sources(images, masks), false_alarms, scheduler, progress))


def as_inspector(model: Inspector | PathLike) -> Inspector:
    if isinstance(model, str | os.PathLike):
        return Inspector.load(model)
    if not isinstance(model, Inspector):
        raise InputError(f"inspection needs a model from train(images, good_only=True), not {model!r:.60}")
    return model


def findings(
    model: Inspector,
    sources: Sequence[Source],
    false_alarms: float,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Iterator[Finding]:
    """Yield each source's finding in turn."""
    job = partial(_inspect_run, model, model.alarms.threshold(false_alarms))
    for run in map_runs(job, in_units(sources, model.units), scheduler, progress):
        report_skipped(finding.error for finding in run if finding.error)
        yield from run


def _inspect_run(model: Inspector, threshold: float, sources: Sequence[Source], start: int) -> list[Finding]:
    found = []
    for source in sources:
        try:
            cells = _cell_map(model, source)
        except InputError as error:
            if not source.is_file:
                raise
            found.append(Finding(source.name, None, None, threshold, error=str(error)))
        else:
            score = float(cells.grid.max())
            found.append(Finding(source.name, score, score > threshold, threshold, cells.peak(), None, cells))
    return found


def _cell_map(model: Inspector, source: Source) -> _CellMap:
    picture, box, shape = load_picture(source)
    try:
        return _CellMap(model.grid(picture), box, shape)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
