"""Textures between two exemplars: at one weight, in a series, or along a ramp."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Unpack, overload

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.images import Image, ImageLike, as_image, to_grey, to_planes
from synth.model.exemplar import MIN_SIDE, alike, convert
from synth.model.model import Model, opened
from synth.synthesis.layouts import LatticeChoice, Layout
from synth.synthesis.morph import RAMP_WEIGHTS, between, ramp_through
from synth.synthesis.options import Options, takes_options
from synth.synthesis.plans import Plan
from synth.synthesis.settings import Settings
from synth.synthesis.stimuli.stimulus import Stimulus
from synth.synthesis.textures import Reading, Size, as_size, texture_plan
from synth.synthesis.trace import Trace

MOST_STEPS = 1000
_STEP_COST = 0.6
"""As a share of a whole sample, for the progress bar."""


def _runs(settings: Settings, steps: int) -> Iterator[Settings]:
    """Settings for the two samples and then for each step. All get one seed, and the first the checkpoint."""
    seed, trace = int(settings.generator().integers(1 << 62)), settings.trace
    for index, run in enumerate(settings.in_turn([1, 1, *[_STEP_COST] * steps])):
        run = replace(run, trace=trace and Trace(trace.frame_count))
        yield replace(run, rng=seed, checkpoint=None) if index else run


def _led_by(plan: Plan, leader: Image) -> Plan:
    """A plan whose sample is light and dark where the leader's is, as far as its own texture allows."""
    if plan.model.lattice is not None or not plan.model.levels:
        return plan
    grey = to_grey(to_planes(leader.colour))[0]
    draft = np.zeros((len(plan.model.channels.axes), *plan.shape), np.float32)
    draft[0] = (grey - grey.mean()) / (grey.std() + 1e-20)
    return replace(plan, draft=draft, redrawn=max(plan.model.levels[0].octave - 0.8, 0))


def _aligned_samples(plans: list[Plan], runs: Iterator[Settings]) -> list[tuple[Image, Settings]]:
    """A sample of each plan, with its run's settings. The second follows the first, or one with a lattice."""
    way = -1 if plans[0].model.lattice is None and plans[1].model.lattice is not None else 1
    samples: list[tuple[Image, Settings]] = []
    for plan, run in zip(plans[::way], runs, strict=False):
        plan = _led_by(plan, samples[0][0]) if samples else plan
        samples.append((plan.model.blank.sample(plan.sample(run)), run))
    return samples[::way]


def _weights(weight: float, steps: int | None, ramp: bool) -> Sequence[float]:
    check_number("weight", weight, Real, 0, 1)
    if (weight != 0.5) + (steps is not None) + bool(ramp) > 1:
        raise InputError("give only one of weight, steps and ramp")
    if steps is None:
        return RAMP_WEIGHTS if ramp else [float(weight)]
    check_number("steps", steps, int, 2, MOST_STEPS)
    return np.linspace(0, 1, steps).tolist()


def _series(
    plans: list[Plan], like: Image, weights: Sequence[float], ramp: bool, settings: Settings
) -> list[tuple[np.ndarray, Settings]]:
    """The pixels at each weight, or else along the ramp, with the settings of the runs that made them."""
    runs = _runs(settings, sum(0 < weight < 1 for weight in weights))
    ends = [(convert(image, like, like.pixels.dtype), run) for image, run in _aligned_samples(plans, runs)]
    pair, made, middle = [like.sample(pixels) for pixels, _ in ends], [], None
    for weight in weights:
        if weight in (0, 1):
            made.append(ends[int(weight)])
            continue
        pixels, model = between(pair, weight, run := next(runs))
        made.append((pixels, run))
        middle = model if weight == 0.5 else middle
    if not ramp or middle is None:
        return made
    pixels, run = ramp_through([pixels for pixels, _ in made], middle), made[len(made) // 2][1]
    if run.trace is not None:
        run.trace.score(middle.held_out, middle.channels.to_units(pixels))
    return [(pixels, run)]


@overload
def mix(
    first: ImageLike | Model,
    second: ImageLike | Model,
    weight: float = ...,
    size: Size | None = ...,
    *,
    steps: None = ...,
    ramp: bool = ...,
    scale: float = ...,
    lattice: LatticeChoice = ...,
    luminance: float | None = ...,
    contrast: float | None = ...,
    **options: Unpack[Options],
) -> np.ndarray: ...
@overload
def mix(
    first: ImageLike | Model,
    second: ImageLike | Model,
    *,
    size: Size | None = ...,
    steps: int,
    scale: float = ...,
    lattice: LatticeChoice = ...,
    luminance: float | None = ...,
    contrast: float | None = ...,
    **options: Unpack[Options],
) -> list[np.ndarray]: ...
@takes_options
def mix(
    first: ImageLike | Model,
    second: ImageLike | Model,
    weight: float = 0.5,
    size: Size | None = None,
    *,
    steps: int | None = None,
    ramp: bool = False,
    scale: float = 1,
    lattice: LatticeChoice = "auto",
    luminance: float | None = None,
    contrast: float | None = None,
    **options: Unpack[Options],
) -> np.ndarray | list[np.ndarray]:
    """Make a tileable texture between two, a series from one to the other, or a ramp.

    Both are sampled with one layout. Their blend then gets histograms whose quantiles lie between theirs.

    Parameters
    ----------
    first, second : ndarray, Image, Model or path
        The exemplars, at least 16x16. They may differ in size, depth and colour.
    weight : float
        From 0, a sample of `first`, to 1, a sample of `second`.
    size : int or (height, width), optional
        By default that of `first`.
    steps : int, optional
        In place of one weight, make this many textures at even steps from 0 to 1, all with one layout.
    ramp : bool
        In place of one weight, turn `first` into `second` from left to right. The result tiles only downward.
    scale, lattice, luminance, contrast
        As in `synth.texture`.
    **options
        ``quality``, ``rng``, ``threads`` and the others of `synth.Options`.

    Returns
    -------
    ndarray, or with `steps` a list of them
        With the deeper dtype of the two, and in colour if either is.
    """
    settings, weights = Settings.of(options), _weights(weight, steps, ramp)
    reading, layout, stimulus = Reading(scale=scale), Layout(lattice), Stimulus(luminance, contrast)
    sources = [opened(first), opened(second)]
    images = [
        one.blank if isinstance(one, Model) else as_image(one, f"exemplar {number}", MIN_SIDE)
        for number, one in enumerate(sources, 1)
    ]
    like = alike([image.sample(image.pixels[:1, :1]) for image in images])[0]
    shape = as_size(size, images[0].pixels.shape, like.channels)
    stimulus.check(like.pixels.dtype)
    with parallel.threads(settings.threads):
        sources = [sources[int(weight)]] if weight in (0, 1) else sources
        plans = [texture_plan(source, shape, settings, reading, layout) for source in sources]
        for plan in plans:
            plan.announce()
        if len(plans) == 1:
            sample = plans[0].model.blank.sample(plans[0].sample(settings))
            made = [(convert(sample, like, like.pixels.dtype), settings)]
        else:
            made = _series(plans, like, weights, ramp, settings)
        results = [stimulus.of_image(like.sample(pixels), run) for pixels, run in made]
    if settings.trace is not None:
        for name, value in vars(made[len(made) // 2][1].trace).items():
            setattr(settings.trace, name, value)
        settings.trace.steps = [run.trace for _, run in made] if steps else []
    return results if steps else results[0]
