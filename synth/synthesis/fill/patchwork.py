"""Lay a hole out with the nearest windows of a source, so that edges, lines and rows go on through it.

At the coarsest level the hole starts as the Gaussian prediction. Then, at each level, its windows are matched
to the source's and replaced by the mean of their matches, a few times over. One such descent can go astray,
so several are made through the coarse levels, and the fine levels go on from their mean.

References
----------
Wexler, Shechtman and Irani (2007), Space-time completion of video.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from synth.parallel import thread_map
from synth.sampler.canvas import grow
from synth.spectral.nearest import WindowSearch
from synth.spectral.noise import measure_noise
from synth.spectral.pyramid import resize
from synth.spectral.stack import Stack
from synth.synthesis.fill.gaussian import predict
from synth.synthesis.fill.holes import Box, relative, widen
from synth.synthesis.fill.looks import blur, from_looks, looks, pyramid

_LEAST_WINDOWS = 150
"""The pyramid ends before the source has fewer."""
_COARSEST_DEPTH = 3
_DEEP = 8
"""From this depth at the coarsest level to twice as deep, the rim loses its say and chance takes over."""
_RADIUS = 3
_DRAFTS = ((0, 2, 0), (1, 3, 0.25), (0, 3, 0.25), (1, 2, 0.75), (0, 2, 0.1), (1, 3, 0))
"""For each descent: how many levels it skips, the radius of its windows, and the weight of `_unlikeness`."""
_FAIRNESS = 0.15
_CONTRAST_DISCOUNT = 0.33
"""A plain window is near to everything, so one with more contrast is cheaper, by this power of it."""
_RIM_VOTES = 4
_RELIGHTING, _SHARPENING = np.float32(0.6), np.float32(0.25)
_OWN_SHAPES = np.float32(0.3)
_TAPERS = 1.0, 1.2, 1.5
"""How far a pasted window reaches: in the last paste, at the two finest levels, and at the others."""


class Patchwork(NamedTuple):
    """The target's planes with its holes laid out, and the flat index of the source pixel behind each.

    It is ``exact`` if the windows fit each other and the rim without any error, as in a drawn pattern.
    """

    planes: np.ndarray
    origins: np.ndarray
    exact: bool


def _rim(target: Stack) -> np.ndarray:
    """Weights on the known pixels, which fall with the distance from the holes."""
    return (target.counted * np.exp(-ndimage.distance_transform_edt(target.counted) / 3)).astype(np.float32)


def _moments(planes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The weighted mean of each plane, and the deviation of all."""
    shares = (weights / weights.sum()).astype(np.float32)
    mean = (planes * shares).sum((1, 2), keepdims=True)
    return mean, float(np.sum(np.square(planes - mean) * shares)) ** 0.5


def _unlikeness(target: Stack, source: Stack) -> np.ndarray:
    """For each shift, the mean squared difference between the hole's rim and the source so far from it.

    It is low along a line, from one row to the next, and wherever the light is the same.
    """
    assert source.usable is not None
    rim = _rim(target)
    sides = [fft.next_fast_len(int(side), real=True) for side in np.add(target.shape, source.shape)]
    ours = rim * np.array([np.ones_like(rim), np.square(target.planes).sum(0), *(-2 * target.planes)])
    theirs = np.array([np.square(source.planes).sum(0), source.usable, *source.planes], np.float32)
    ours, theirs = fft.rfft2(ours, sides).conj(), fft.rfft2(source.usable * theirs, sides)
    squares, overlaps = fft.irfft2(np.array([(ours * theirs).sum(0), ours[0] * theirs[1]]), sides)
    # A shift that takes most of the rim off the source counts as a usual one.
    doubt = 0.1 * rim.sum()
    squares = squares.clip(0) + doubt * squares.sum() / overlaps.sum()
    return squares / (overlaps + doubt) / len(target.planes)


class _Stage:
    """The target and the source at one size."""

    def __init__(self, target: Stack, source: Stack, octave: int) -> None:
        assert target.usable is not None
        self.target, self.source, self.octave, self.free = target, source, octave, ~target.usable
        self.searches: dict[int, WindowSearch] = {}

    def within(self, box: Box) -> "_Stage":
        """With only a part of the target."""
        part = _Stage(
            Stack(self.target.planes[:, *box], ~self.free[box], guides=self.target.guides),
            self.source,
            self.octave,
        )
        part.searches = self.searches
        return part

    def search(self, radius: int) -> WindowSearch:
        """The source's windows of this radius, or of a smaller one if too few would fit."""
        if radius not in self.searches:
            source, prices = self.source, None
            if self.octave:
                own = source.planes[: source.channels]
                variance = blur(np.square(own - blur(own, 9)).sum(0)[None], 2 * radius + 1, 1)[0]
                prices = (1 + variance / (variance[source.usable].mean() + 1e-9)) ** -_CONTRAST_DISCOUNT
            search = WindowSearch(source.planes, radius, source.usable, prices)
            too_few = radius > 2 and len(search.centres) < _LEAST_WINDOWS
            self.searches[radius] = self.search(radius - 1) if too_few else search
        return self.searches[radius]

    def first_guess(self, rng: np.random.Generator) -> np.ndarray:
        """The Gaussian prediction. Far from the rim it is noise, with the rim's mean and contrast."""
        own = np.s_[: self.target.channels]
        guess, like = self.target.planes.copy(), self.source.planes[own]
        usual = near = _moments(like, self.source.counted)
        depths = np.full(self.free.shape, 2 * _DEEP)
        if not self.free.all():
            depths, near = ndimage.distance_transform_cdt(self.free), _moments(guess[own], _rim(self.target))
        noise = np.clip(depths / _DEEP - 1, 0, 1).astype(np.float32)
        if noise.any():
            drawn = measure_noise(like - blur(like, 9), self.source.usable).draw(
                self.target.shape, rng, False
            )
            noise = noise * drawn * min(near[1] / (usual[1] + 1e-9), 1)
        guess[own] = near[0] + noise + predict(guess[own] - near[0] - noise, self.free, like - usual[0])
        return guess


class _Attempt:
    """One layout on its way from coarse to fine."""

    def __init__(self, planes: np.ndarray, radius: int, relight: bool, rng: np.random.Generator) -> None:
        self.planes, self.radius, self.relight, self.rng = planes, radius, relight, rng
        self.emphasis = np.ones((len(planes), 1, 1), np.float32)
        self.search: WindowSearch | None = None
        self.matches: np.ndarray = np.empty((0, 0), np.int32)

    def refine(self, level: _Stage, passes: int, trust: float, tolls: np.ndarray | None = None) -> None:
        """Go on to ``level``, where the layout so far weighs ``trust`` against the known pixels."""
        coarser, search, free = self.search, level.search(self.radius), level.free
        self.search, wanted = search, grow(free, search.radius - 1, wrap=False)
        votes = 1 + _RIM_VOTES * blur(~free[None], 2 * search.radius + 1, 1)[0]
        if coarser is None:
            self.matches = np.full(free.shape, -1, np.int32)
        else:
            self.matches = np.where(wanted, search.enlarge(self.matches, coarser, level.target.shape), -1)
            self.planes = np.where(free, resize(self.planes, level.target.shape), level.target.planes)
            self._paste(level, votes, last=False)
        rounds, guesses = (2, 10) if coarser is None else (1, 5 if level.octave else 3)
        for number in range(1, passes + 1):
            self.matches = search.match(
                self.planes,
                self.rng,
                self.matches,
                wanted=wanted,
                trust=np.where(free, np.float32(trust), 1) * self.emphasis,
                rounds=rounds,
                guesses=guesses,
                fairness=_FAIRNESS,
                tolls=tolls,
            )
            self._paste(level, votes, last=number == passes and not level.octave)

    def _paste(self, level: _Stage, votes: np.ndarray, last: bool) -> None:
        own, search = np.s_[: level.target.channels], level.search(self.radius)
        taper = _TAPERS[0 if last else 1 + (level.octave > 1)]
        new = search.paste(self.matches, self.planes, blur=taper, votes=votes)[own]
        if self.relight:
            new += _RELIGHTING * blur(self.planes[own] - new, 5)
        if not last:  # Averaging has blurred it, and it would be matched to ever softer windows.
            new += _SHARPENING * (new - blur(new, 5, 1))
        self.planes = level.target.planes.copy()
        np.copyto(self.planes[own], new, where=level.free)


def _mean_draft(
    levels: list[_Stage],
    drafts: int,
    relight: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """The mean of some descents through ``levels``, which are given from the coarsest."""
    guesses = [level.first_guess(rng) for level in levels[: min(drafts, 2)]]
    shifts = [
        _unlikeness(one.target, one.source) if relight and not one.free.all() else None for one in levels
    ]

    def draft(job: tuple[int, np.random.Generator]) -> np.ndarray:
        skipped, radius, toll = _DRAFTS[job[0] % len(_DRAFTS)]
        skipped = min(skipped, len(guesses) - 1)
        descent = _Attempt(guesses[skipped], radius, relight, job[1])
        if job[0]:  # Each weighs the planes in its own way, so that they do not all make the same mistake.
            descent.emphasis = np.exp(job[1].standard_normal(descent.emphasis.shape, np.float32))
        for index in range(skipped, len(levels)):
            tolls = None if not toll or (unlike := shifts[index]) is None else toll * unlike
            descent.refine(levels[index], *((4, 0.15) if index == skipped else (2, 0.2)), tolls)
        return descent.planes

    made = thread_map(draft, list(enumerate(rng.spawn(drafts))))
    mean = np.mean(made, axis=0)
    # Where the drafts disagree their mean has no shapes, so it gets some from the most usual one.
    own = min((one - mean for one in made), key=lambda gap: np.square(blur(gap, 3)).sum())
    return np.where(levels[-1].free, mean + _OWN_SHAPES * (own - blur(own, 5)), mean)


def _scaled(box: Box, factor: float) -> Box:
    rows, columns = (slice(int(span.start * factor), int(np.ceil(span.stop * factor))) for span in box)
    return rows, columns


def lay_out(
    target: Stack,
    source: Stack,
    corner: Sequence[int],
    focus: Box,
    depth: int,
    rng: np.random.Generator,
    *,
    relight: bool,
    drafts: int,
) -> Patchwork:
    """Fill the pixels of ``target`` that are not usable.

    Parameters
    ----------
    target, source
        On the same planes. Guides are known all over the target, and must agree in a match.
    corner
        Where the source's first pixel lies in the target.
    focus
        The part of the target to return. The rest only serves the coarse levels.
    depth
        How far the hole's deepest pixel is from its rim.
    relight
        Whether a window may be brightened or tinted to suit its new place.
    drafts
        How many descents to make through the coarse levels.
    """
    assert target.usable is not None
    octaves = max(0, round(np.log2(min(depth / _COARSEST_DEPTH, source.area**0.5 / 12))))
    # On two grids that are out of step, a straight line would jump by a fraction of a coarse pixel.
    before = [start % 2**octaves for start in corner]
    sources = pyramid(looks(source), octaves, _LEAST_WINDOWS, before)
    targets = pyramid(looks(target), len(sources) - 1)
    levels = [_Stage(*pair, octave) for octave, pair in enumerate(zip(targets, sources, strict=True))]
    middle = max(min(2, len(levels) - 1), len(levels) - 3)
    if levels[-1].free.all() or depth > 2 * _DEEP * 2 ** (len(levels) - 1):
        drafts = 1  # With no rim to agree on, their mean would only be dull.
    draft = _mean_draft(levels[middle:][::-1], drafts, relight, rng)
    part = widen(_scaled(focus, 0.5**middle), 2 * _RADIUS, targets[middle].shape)
    descent = _Attempt(draft[:, *part], _RADIUS, relight, rng)
    for octave in range(middle, -1, -1):
        level = levels[octave].within(box := _scaled(part, 2 ** (middle - octave)))
        descent.refine(level, 2, 0.3)

    search, own = level.search(_RADIUS), np.s_[: target.channels, *relative(focus, box)]
    matches, rim = descent.matches[own[1:]], target.usable[focus]
    rows, columns = np.divmod(matches.clip(0), level.source.shape[1])
    rows, columns = (rows - before[0]).clip(0), (columns - before[1]).clip(0)
    copied, rim = source.planes[: target.channels, rows, columns], rim & (matches >= 0)
    exact = rim.any() and np.allclose(
        copied[:, rim], target.planes[: target.channels, *focus][:, rim], atol=1e-3
    )
    if exact:
        pasted = search.paste(descent.matches, descent.planes)[own]
        exact = np.allclose(pasted[0, matches >= 0], copied[0, matches >= 0], atol=1e-2)
    return Patchwork(from_looks(descent.planes[own]), rows * source.shape[1] + columns, bool(exact))
