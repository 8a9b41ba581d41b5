"""What a sampling command asks for once its inputs are read, and the jobs that do it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import synth

if TYPE_CHECKING:
    import numpy as np

    from synth import Image, Trace

_log = logging.getLogger("synth")
_held_messages: ContextVar[list[tuple[int, str]] | None] = ContextVar("held_messages", default=None)


class Drawn(NamedTuple):
    """The images of one seed, and the record of their run."""

    images: list[Image]
    trace: Trace

    @property
    def traces(self) -> list[Trace]:
        """The record of each image. The maps of a set share one."""
        return self.trace.steps or [self.trace] * len(self.images)


@dataclass(frozen=True)
class Task:
    """One call of a sampling function, which lacks only its options."""

    sample: Callable[..., Any]
    """Gives an array, or a list or dict of them. If `analyses` is set, it gives the function that does."""
    likes: Sequence[Image]
    """For each array, an image with its dtype, channels and metadata."""
    size: tuple[int, int] | None = None
    """The size of the arrays, if not that of `likes`."""
    as_image: Callable[[Image, np.ndarray], Image] | None = None
    """Joins an array to its like's metadata. By default it is a new picture, which has no place on a map."""
    shown: Image | None = None
    """The exemplar that a report shows."""
    tileable: bool = False
    """Whether a PNG's text is to say that it tiles."""
    map_names: Sequence[str] = ()
    """The file names of a set of maps, whose output is a folder."""
    main: int = 0
    """Which of the arrays a preview shows."""
    files: Sequence[Path] = ()
    """The files that the result is made from, among them those found in folders."""
    analyses: bool = False

    def analysed(self, options: Mapping[str, Any]) -> Task:
        """Do the work that all seeds share."""
        return replace(self, sample=self.sample(**options), analyses=False) if self.analyses else self

    def draw(self, seed: int, options: Mapping[str, Any], frames: int = 0) -> Drawn:
        trace = synth.Trace(frames)
        made = self.sample(**{**options, "rng": seed, "trace": trace})
        arrays = made.values() if isinstance(made, dict) else made if isinstance(made, list) else [made]
        return Drawn(list(map(self.as_image or synth.Image.sample, self.likes, arrays)), trace)


class Outcome(NamedTuple):
    """What became of one file of a batch. `messages` holds the level and the text of what was logged."""

    drawn: list[Drawn]
    tileable: bool
    messages: list[tuple[int, str]]
    problem: str | None = None


def draw_from_files(
    read: Callable[..., Task], seeds: range, files: Sequence[Path], options: dict[str, Any]
) -> Outcome:
    """Draw ``read(*files)`` with each seed. Errors and messages are returned, for the caller to tell."""
    messages: list[tuple[int, str]] = []
    token = _held_messages.set(messages)
    _log.addFilter(_hold)
    _log.setLevel(_log.level or logging.INFO)  # A cluster's worker has no level yet.
    try:
        task, drawn = read(*files).analysed(options), []
        for index, seed in enumerate(seeds):
            progress = options["progress"] and partial(_report_part, options["progress"], index, len(seeds))
            drawn.append(task.draw(seed, options | {"progress": progress}))
        return Outcome(drawn, task.tileable, messages)
    except synth.InputError as error:
        return Outcome(
            [], False, messages, str(error) if str(files[0]) in str(error) else f"{files[0]}: {error}"
        )
    finally:
        _held_messages.reset(token)


def _report_part(
    progress: Callable[[float, float], None], index: int, count: int, done: float, total: float
) -> None:
    progress(index + done / total, count)


def _hold(record: logging.LogRecord) -> bool:
    if (messages := _held_messages.get()) is not None:
        messages.append((record.levelno, record.getMessage()))
    return messages is None
