"""The tuned settings of each quality. Tuples hold values for the full size, half, a quarter and so on."""

from dataclasses import dataclass
from functools import partial

from synth.sampler.schedule import Schedule


@dataclass(frozen=True)
class Recipe:
    """Attributes
    ----------
    schedule
        How the levels anneal.
    filters, group
        Filters at each level, and how many of them a sweep takes.
    area
        Windows are discs whose squared radius is this.
    colour_area
        The share of that area in which filters see the fainter colour axes.
    coarsest, levels_per_octave
        The side of the exemplar's coarsest level, and how closely levels follow.
    rounds, windows_per_filter, whitening, emphasis
        The settings of k-means.
    finish
        Whether exact sweeps follow.
    """

    schedule: Schedule
    filters: tuple[float, ...]
    area: tuple[float, ...]
    group: int = 28
    colour_area: tuple[float, ...] = (0.25,)
    coarsest: int = 28
    levels_per_octave: float = 3
    rounds: int = 1
    windows_per_filter: float = 4.5
    whitening: float = 0.33
    emphasis: float = 2.4
    finish: bool = True


TEXTURE = {
    "draft": Recipe(
        Schedule((14, 28, 45, 60)),
        filters=(170, 280, 340),
        area=(5, 10, 13),
        levels_per_octave=2,
        finish=False,
    ),
    "normal": Recipe(Schedule((40, 85, 120, 150)), filters=(620, 850, 1000), area=(8, 15, 18)),
    "best": Recipe(
        Schedule((300, 700, 1000)),
        filters=(4000, 5000, 4000),
        area=(13, 24, 26),
        levels_per_octave=4,
        group=32,
        windows_per_filter=3,
    ),
}

# An object's histograms have one exact solution. Small, sure steps reach it, where large ones circle it.
_object_schedule = partial(Schedule, gain=0.8, momentum=0.92, fade=0.15, detail=0, trial_levels=4)
_object = partial(Recipe, coarsest=5, group=32, colour_area=(0.5,), whitening=0.36)

OBJECT = {
    "draft": _object(_object_schedule((30, 50, 100), restarts=4), filters=(256,), area=(13,), finish=False),
    "normal": _object(_object_schedule((150, 170, 220), restarts=8), filters=(768,), area=(20,)),
    "best": _object(_object_schedule((1200, 1000, 800), restarts=16), filters=(2048,), area=(25,)),
}
