"""Save a run as it goes, so that a killed one resumes to the same bytes."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from synth.archive import load_archive, save_archive
from synth.errors import InputError
from synth.files import PathLike, check_output
from synth.sampler.anneal import State

_KIND, _VERSION = "checkpoint", 1
SECONDS = 2.0
"""The least time between saves. It grows if need be, so that saving takes a tenth of the run at most."""


class Checkpoint:
    """A file that holds one run's state. ``settings`` and ``arrays`` tell that run from any other."""

    def __init__(
        self, path: PathLike, settings: object, arrays: Iterable[np.ndarray], seed: int | None
    ) -> None:
        self.path: Path = check_output(path)
        digest = hashlib.sha256(repr(settings).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).tobytes())
        self.run, self.seed = digest.hexdigest(), seed
        self.due = time.monotonic()

    def resume(self, fresh: State) -> State:
        """The saved state, or ``fresh`` if nothing was saved."""
        if not self.path.exists():
            return fresh
        archive = load_archive(self.path, _KIND, _VERSION)
        if archive.value("run", str) != self.run:
            raise InputError(
                f"{self.path} was saved by a run with another input, seed or settings; "
                "repeat those, or delete it to start afresh"
            )
        try:
            fresh.rng.bit_generator.state = archive.value("rng", dict)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise archive.damaged("its random state is unusable") from error
        memory = dict(archive.arrays)
        energies = [
            (int(stage), energy) for stage, energy in archive.array("energies", float, (None, 2)).tolist()
        ]
        del memory["energies"]
        return State(
            fresh.rng,
            archive.value("stage", int, low=0),
            archive.value("sweep", int, low=0),
            memory,
            energies,
        )

    def offer(self, state: State) -> None:
        """Save ``state`` if it is time to."""
        if (started := time.monotonic()) < self.due:
            return
        metadata = {"run": self.run, "seed": self.seed, "stage": state.stage, "sweep": state.sweep}
        metadata["rng"] = state.rng.bit_generator.state
        arrays = state.memory | {"energies": np.reshape(state.energies, (-1, 2)).astype(float)}
        save_archive(self.path, _KIND, _VERSION, metadata, arrays)
        ended = time.monotonic()
        self.due = ended + max(SECONDS, 10 * (ended - started))


def saved_seed(path: PathLike) -> int | None:
    """The seed of the run that wrote a checkpoint, if there is one, so that it can be resumed without."""
    if not Path(path).is_file():
        return None
    archive = load_archive(path, _KIND, _VERSION)
    return archive.value("seed", int, low=0) if "seed" in archive else None
