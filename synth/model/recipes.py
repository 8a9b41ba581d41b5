"""The tuned settings of each quality. Tuples hold values for the full size, half, a quarter and so on."""

import math
from dataclasses import dataclass, replace
from functools import partial

from synth.filters import Bank
from synth.model.schedule import Schedule


@dataclass(frozen=True)
class Recipe:
    """Attributes
    ----------
    schedule
        How the levels anneal.
    filters, group
        Filters at each level, and how many a sweep takes besides the pixels, before rounding up.
    filters_per_pixel
        A level of few pixels gets no more filters than this allows, and smaller windows. More would pin
        down the exemplar's own layout, and every sample would be that, shifted. ``None`` allows it.
    grey_share
        The share of all those filters that a single channel gets.
    area
        Windows are discs whose squared radius is this.
    colour_area
        The share of that area in which filters see the fainter colour axes.
    coarsest, octaves, levels_per_octave
        The coarsest level's side, the most halvings that may lead to it, and how closely levels follow.
    rounds, windows_per_filter, whitening, emphasis
        The settings of k-means.
    bank, levels
        The kind of filter to learn, or a bank to use; and the number of levels, if not the usual.
    grey_levels
        Measure the exemplar at this many values, since a sample with so few could not match it otherwise.
    pulled_from
        Levels coarser than this octave keep the exemplar's windows, and samples are pulled towards them.
    """

    schedule: Schedule
    filters: tuple[float, ...]
    area: tuple[float, ...]
    filters_per_pixel: float | None = 0.3
    grey_share: float = 1.0
    group: int = 25
    colour_area: tuple[float, ...] = (0.25, 0.25, 0.35, 0.45)
    coarsest: int = 23
    octaves: float = 6
    levels_per_octave: float = 3.7
    rounds: int = 1
    windows_per_filter: float = 4
    whitening: float = 0.32
    emphasis: float = 2.4
    bank: str | Bank = "kmeans"
    levels: int | None = None
    grey_levels: int | None = None
    pulled_from: float = math.inf


# The last values reach only large exemplars, whose coarse levels cost little and hold their features.
# Long runs at an eighth of the size would let one stretch of the exemplar's layout take over.
TEXTURE = {
    "draft": Recipe(
        Schedule((16, 30, 46, 70, 120, 200)),
        filters=(300, 480, 1000),
        area=(5, 10, 13, 16),
        levels_per_octave=2.5,
        windows_per_filter=2,
    ),
    "normal": Recipe(
        Schedule((40, 95, 160, 130, 200, 400), detail=0.8, detail_decay=0.35),
        filters=(950, 2000, 3000),
        filters_per_pixel=0.48,
        grey_share=0.9,
        area=(5, 14, 20, 22),
        group=23,
        windows_per_filter=3,
        whitening=0.34,
    ),
    "best": Recipe(
        Schedule((180, 600, 600, 50, 200, 400), detail_decay=0.35),
        filters=(5000, 10000),
        filters_per_pixel=1.0,
        area=(10, 24, 29),
        colour_area=(0.5, 0.45),
        group=45,
        levels_per_octave=5,
        windows_per_filter=2,
        whitening=0.34,
    ),
}

# An object's histograms have one exact solution. Small, sure steps reach it, where large ones circle it.
_object_schedule = partial(Schedule, gain=0.8, momentum=0.92, fade=0.15, detail=0, trial_levels=4)
_object = partial(
    Recipe,
    filters_per_pixel=None,
    coarsest=5,
    levels_per_octave=3,
    group=29,
    colour_area=(0.5,),
    whitening=0.36,
)

OBJECT = {
    "draft": _object(_object_schedule((30, 50, 100), restarts=4), filters=(256,), area=(13,)),
    "normal": _object(_object_schedule((150, 170, 220), restarts=8), filters=(768,), area=(20,)),
    "best": _object(_object_schedule((1200, 1000, 800), restarts=16), filters=(2048,), area=(25,)),
}


def with_motifs(recipe: Recipe, motifs: str) -> Recipe:
    """A recipe under which less of the exemplar's shapes may be recognized, or more."""
    if motifs == "whole":
        return replace(recipe, pulled_from=0.45)
    if motifs == "new":
        # A few filters say what shapes there are, but not which ones. Fine detail is safe to match closely.
        return replace(recipe, schedule=replace(recipe.schedule, filter_share=(1, 1, 0.17, 0.1)))
    return recipe
