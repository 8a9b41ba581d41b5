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
    rounds, windows_per_filter, whitening
        The settings of k-means.
    finish
        Whether exact sweeps follow.
    """

    schedule: Schedule
    filters: tuple[float, ...]
    area: tuple[float, ...]
    group: int = 32
    colour_area: float = 0.5
    coarsest: int = 32
    levels_per_octave: float = 2
    rounds: int = 2
    windows_per_filter: float = 6
    whitening: float = 0.3
    finish: bool = True


TEXTURE = {
    "draft": Recipe(Schedule((16, 30, 50)), filters=(128, 256), area=(5, 8), finish=False),
    "normal": Recipe(Schedule((60, 100, 120)), filters=(1024,), area=(10,)),
    "best": Recipe(Schedule((300, 800, 1500)), filters=(4096,), area=(20, 29)),
}

# An object's histograms have one exact solution. Small, sure steps reach it, where large ones circle it.
_object_schedule = partial(Schedule, gain=0.6, momentum=0.92, fade=0.15, detail=0, trial_levels=4)
_object = partial(Recipe, coarsest=6, levels_per_octave=3, whitening=0.38)

OBJECT = {
    "draft": _object(_object_schedule((30, 50, 100)), filters=(256,), area=(13,), finish=False),
    "normal": _object(_object_schedule((150, 170, 220), restarts=3), filters=(768,), area=(20,)),
    "best": _object(_object_schedule((1200, 1000, 800), restarts=8), filters=(2048,), area=(25,)),
}
