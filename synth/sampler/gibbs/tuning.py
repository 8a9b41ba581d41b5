"""The tuned settings of the Gibbs sampler. The model is the one that transport uses at the same quality."""

from dataclasses import replace
from typing import NamedTuple

from synth.model.recipes import Recipe


class Tuning(NamedTuple):
    """Attributes
    ----------
    sweeps, filters
        Sweeps at each level, and about how many of its filters the energy has at most; `by_octave`.
    bins, crowding
        As in `make_energy`. An object is told by its rare responses, so it gets more bins in the tails.
    stride, acceptance
        A level's first stride, in deviations of the pixels. Later ones aim at this share of pixels moving.
    temperature
        Where each level starts, as in `HeatBath`.
    """

    sweeps: tuple[int, ...]
    filters: tuple[int, ...]
    bins: int
    crowding: float
    stride: float
    acceptance: float
    temperature: float = 0.3


_TEXTURE = Tuning((8, 18, 50), (520, 1000), bins=8, crowding=0.3, stride=0.2, acceptance=0.24)
_OBJECT = Tuning((8, 32, 90), (520,), bins=16, crowding=0, stride=0.08, acceptance=0.22, temperature=0.8)
_TEXTURES = {
    "draft": _TEXTURE._replace(sweeps=(4, 10, 30), filters=(190,)),
    "normal": _TEXTURE,
    "best": _TEXTURE._replace(sweeps=(16, 36, 100), filters=(1000, 2000)),
}
_OBJECTS = {
    "draft": _OBJECT._replace(sweeps=(4, 16, 60)),
    "normal": _OBJECT,
    "best": _OBJECT._replace(sweeps=(24, 80, 200), filters=(1000,), bins=24),
}
_FINAL_TEMPERATURE = 0.05


def tuning(quality: str, distance: str, is_object: bool) -> Tuning:
    tuned = (_OBJECTS if is_object else _TEXTURES)[quality]
    # Plain counts jump as responses cross the edges, and only long strides and more heat get past that.
    return tuned if distance == "wasserstein" else tuned._replace(acceptance=0.12, temperature=0.8)


def gibbs_recipe(recipe: Recipe, quality: str, distance: str, is_object: bool) -> Recipe:
    """A recipe with the sweeps and temperatures of the Gibbs sampler, which reheats at every level."""
    tuned = tuning(quality, distance, is_object)
    schedule = replace(
        recipe.schedule,
        sweeps=tuned.sweeps[-1:] if recipe.levels == 1 else tuned.sweeps,
        temperature=tuned.temperature,
        cooling=1,
        final_temperature=_FINAL_TEMPERATURE,
    )
    return replace(recipe, schedule=schedule)
