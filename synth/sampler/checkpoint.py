"""Save a run as it goes, so that a killed one resumes to the same bytes."""

import hashlib
import json
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from synth.archive import Archive, load_archive, save_archive
from synth.errors import InputError
from synth.files import PathLike, check_output
from synth.sampler.anneal import State

_KIND, _VERSION = "checkpoint", 2
SECONDS = 2.0
"""The least time between saves. It grows if need be, so that saving takes a tenth of the run at most."""


def _digest(facts: object, arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256(repr(facts).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _seal(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """A digest of a saved state. A run can only be resumed from exactly what it wrote."""
    facts = json.dumps([metadata | {"seal": None}, sorted(arrays)], sort_keys=True)
    return _digest(facts, (arrays[name] for name in sorted(arrays)))


class Checkpoint:
    """A file that holds one run's state. ``settings`` and ``arrays`` tell that run from any other."""

    def __init__(
        self, path: PathLike, settings: object, arrays: Iterable[np.ndarray], seed: int | None
    ) -> None:
        self.path: Path = check_output(path)
        self.run, self.seed = _digest(settings, arrays), seed
        self.due = time.monotonic()

    def resume(self, fresh: State) -> State:
        """The saved state, or ``fresh`` if nothing was saved."""
        if not self.path.exists():
            return fresh
        archive = _load(self.path)
        # Version 1 was written by a sampler with other steps. Only its seed and its picture still apply.
        if archive.version == 1 and archive.metadata.get("seed") == self.seed:
            return replace(fresh, picture=archive.array("planes", np.float32, (None, None, None)))
        if archive.value("run", str) != self.run:
            raise InputError(
                f"{self.path} was saved by a run with another input, seed or settings; "
                "repeat that run, or delete the file to start afresh"
            )
        fresh.rng.bit_generator.state = archive.value("rng", dict)
        memory = dict(archive.arrays)
        energies = [(int(stage), energy) for stage, energy in memory.pop("energies").tolist()]
        return State(fresh.rng, archive.value("stage", int), archive.value("sweep", int), memory, energies)

    def offer(self, state: State) -> None:
        """Save ``state`` if it is time to."""
        if (started := time.monotonic()) < self.due:
            return
        metadata: dict[str, Any] = {
            "run": self.run,
            "seed": self.seed,
            "stage": state.stage,
            "sweep": state.sweep,
        }
        metadata["rng"] = state.rng.bit_generator.state
        arrays = state.memory | {"energies": np.reshape(state.energies, (-1, 2)).astype(float)}
        save_archive(self.path, _KIND, _VERSION, metadata | {"seal": _seal(metadata, arrays)}, arrays)
        ended = time.monotonic()
        self.due = ended + max(SECONDS, 10 * (ended - started))


def _load(path: PathLike) -> Archive:
    archive = load_archive(path, _KIND, _VERSION)
    if archive.value("seal", str) != _seal(archive.metadata, archive.arrays):
        raise archive.damaged("it has changed since it was saved; delete it to start afresh")
    return archive


def saved_seed(path: PathLike) -> int | None:
    """The seed of the run that wrote a checkpoint, if there is one, so that it can be resumed without."""
    if not Path(path).is_file():
        return None
    archive = _load(path)
    return archive.value("seed", int, low=0) if "seed" in archive else None
