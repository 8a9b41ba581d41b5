"""The tuned settings of each quality. Tuples hold values for the full size, half of it, a quarter and so on."""

from dataclasses import dataclass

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
    "normal": Recipe(Schedule((40, 80, 120)), filters=(512, 1024), area=(10,)),
    "best": Recipe(Schedule((300, 800, 1500)), filters=(4096,), area=(20, 29)),
}

OBJECT = {
    "draft": Recipe(Schedule((30, 60, 100), detail=0), filters=(256,), area=(10,), coarsest=6, finish=False),
    "normal": Recipe(
        Schedule((100, 150, 200), detail=0, restarts=6, trial_levels=3),
        filters=(512,),
        area=(10,),
        coarsest=6,
    ),
    "best": Recipe(
        Schedule((600, 600, 400), detail=0, restarts=24, trial_levels=4),
        filters=(2048,),
        area=(13,),
        coarsest=6,
    ),
}
