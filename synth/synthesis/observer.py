"""All that looks on while a run anneals: its progress bar, its checkpoint and its trace."""

from numbers import Integral

import numpy as np

from synth.errors import InputError
from synth.model.model import Model
from synth.model.recipes import Recipe
from synth.sampler.anneal import Progress, State
from synth.sampler.canvas import Canvas
from synth.sampler.checkpoint import Checkpoint
from synth.spectral.pyramid import resize, scaled
from synth.synthesis.settings import Settings

_FRAME_SIDE = 512
_ANNEALING_SHARE = 0.98
"""Of the progress bar."""


class Observer:
    def __init__(self, model: Model, canvas: Canvas, recipe: Recipe, settings: Settings) -> None:
        self.model, self.canvas, self.recipe, self.settings = model, canvas, recipe, settings
        self.checkpoint: Checkpoint | None = None
        self.progress = Progress(0, 0, 0)
        self.frames: list[np.ndarray] = []
        self.frame_count = settings.trace.frame_count if settings.trace else 0

    def first_state(self) -> State:
        """The state that the checkpoint holds, or else a fresh one."""
        settings, canvas, state = self.settings, self.canvas, State(self.settings.generator())
        if settings.checkpoint is None:
            return state
        if settings.rng is None:
            raise InputError("a run with a checkpoint needs a seed, or it could not be resumed")
        method = (settings.sampler, settings.motifs, settings.distance, settings.bins, settings.grey_levels)
        facts = (canvas.shape, canvas.edges, self.recipe.schedule, method, state.rng.bit_generator.state)
        arrays = [
            *self.model.arrays().values(),
            *(a for a in (canvas.free, canvas.planes, canvas.guides) if a is not None),
        ]
        seed = int(settings.rng) if isinstance(settings.rng, Integral) else None
        self.checkpoint = Checkpoint(settings.checkpoint, facts, arrays, seed)
        return self.checkpoint.resume(state)

    def watch(self, state: State | None, planes: np.ndarray, progress: Progress) -> None:
        self.progress = progress
        self.within_sweep(0)
        if self.checkpoint is not None and state is not None:
            self.checkpoint.offer(state)
        # The first frame is the noise. The rest are spread evenly over the sweeps, not over the time.
        if len(self.frames) <= progress.sweeps * (self.frame_count - 1) < self.frame_count - 1:
            stencil, shape = self.canvas.stencil, (planes.shape[1], planes.shape[2])
            self._add_frame(planes if stencil is None else planes + resize(stencil, shape))

    def within_sweep(self, share: float) -> None:
        self._report(_ANNEALING_SHARE * (self.progress.work + share * self.progress.next_sweep))

    def finishing(self) -> None:
        self._report(_ANNEALING_SHARE)

    def conclude(self, state: State, units: np.ndarray) -> None:
        if self.frame_count:
            self._add_frame(self.model.channels.to_planes(units))
        if (trace := self.settings.trace) is not None:
            trace.free, trace.frames = self.canvas.free, self.frames
            trace.energies = np.reshape(state.energies, (-1, 2))
            # An object is judged whole, and a texture where it was sampled.
            trace.score(
                self.model.held_out, units, None if self.canvas.edges == "frame" else self.canvas.free
            )
        if self.checkpoint is not None and not self.settings.keep_checkpoint:
            self.checkpoint.path.unlink(missing_ok=True)
        self._report(1)

    def _report(self, done: float) -> None:
        if self.settings.progress is not None:
            self.settings.progress(done, 1)

    def _add_frame(self, planes: np.ndarray) -> None:
        shape = scaled(self.canvas.shape, min(1, _FRAME_SIDE / max(self.canvas.shape)))
        planes = self.canvas.at(shape).impose(resize(planes, shape, self.canvas.wraps))
        self.frames.append(self.model.channels.to_pixels(self.model.in_range(planes)))
