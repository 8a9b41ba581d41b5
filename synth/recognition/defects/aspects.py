"""The three detectors, and the aspects of the histograms that each looks at."""

from typing import NamedTuple


class Aspect(NamedTuple):
    """One level's histograms.

    Attributes
    ----------
    level : int
        The filters span about 5 pixels at level 0, and twice as many at each further one.
    strong : bool
        Keep the outer bins for rare, strong responses. Otherwise divide responses by the local contrast.
    pooling : float
        The blur of the cells' histograms, in cells.
    weight : float
        Its share of its detector's value.
    tail : float
        The quantile of the good cells' distances that counts as 1, in each zone.
    local : bool
        Forgive most of what an image's whole zone shares. Otherwise leave out brightness and contrast.
    """

    level: int
    strong: bool
    pooling: float
    weight: float
    tail: float
    local: bool = True


class Detector(NamedTuple):
    """A weighted mean of aspects.

    Attributes
    ----------
    scatter : float
        How much the peaks of good images are expected to differ, before any have been seen.
    say, handicap : float
        How much the peaks of good images differ once it is scaled, and what is then taken off.
    """

    aspects: tuple[Aspect, ...]
    scatter: float
    say: float
    handicap: float


SPOTS = Detector(
    tuple(Aspect(level, True, 0.5, weight, 0.997) for level, weight in enumerate((0.22, 0.15, 0.41, 0.22))),
    scatter=0.2,
    say=0.32,
    handicap=0,
)
WEAVE = Detector((Aspect(0, False, 0.7, 1, 0.99),), scatter=0.25, say=0.25, handicap=0.1)
AREAS = Detector((Aspect(0, False, 2, 1, 0.9, local=False),), scatter=0.6, say=0.32, handicap=0)

DETECTORS = (SPOTS, WEAVE, AREAS)
ASPECTS = tuple(aspect for detector in DETECTORS for aspect in detector.aspects)
