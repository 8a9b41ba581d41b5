"""Feature vectors of images, for use elsewhere."""

from typing import NamedTuple

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.files import PathLike
from synth.recognition.batches import Featurizer, Progress, describe_sources, report_skipped
from synth.recognition.classify.model import Recognizer
from synth.recognition.classify.presets import Learner
from synth.recognition.datasets import Images, Masks, as_sources
from synth.recognition.pictures import in_units, learn_units


class Features(NamedTuple):
    """A float32 row of `values` for each of the `paths`, and what was wrong with the files left out."""

    values: np.ndarray
    paths: list[str]
    skipped: list[str]


def features(
    images: Images,
    *,
    preset: str | None = None,
    rotation_invariant: bool = False,
    model: Recognizer | PathLike | None = None,
    masks: Masks = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Features:
    """Describe each image by the square roots of its histograms.

    A row depends on its image alone, so rows from different calls can be compared.

    Parameters
    ----------
    images : ndarray, Pillow image, Image, path, or an iterable of them
        A folder stands for the images below it. A damaged file is logged and gets no row.
    preset : {"texture", "face", "scene"}, optional
        The kind of image, by default "texture".
    model : Recognizer or path, optional
        Use this model's features instead. The paper preset's filters are learned, so they come this way.
    rotation_invariant, masks, threads, scheduler, progress
        As for `train`.

    Examples
    --------
    >>> synth.features([synth.example("brick"), synth.example("grass")]).values.shape
    (2, 2832)
    """
    featurizer: Featurizer | None
    units = None
    if model is None:
        featurizer = Learner(preset or "texture", rotation_invariant=rotation_invariant).fixed_featurizer()
    elif preset is not None or rotation_invariant:
        raise InputError("a model fixes its features; leave out the preset and rotation invariance")
    else:
        model = model if isinstance(model, Recognizer) else Recognizer.load(model)
        featurizer, units = model.featurizer, model.units
    if featurizer is None:
        raise InputError("the paper preset learns its filters: train a model with it, and give that model")
    sources = as_sources(images, masks)
    sources = in_units(sources, units or learn_units(sources))
    with parallel.threads(threads):
        described = describe_sources(featurizer, sources, scheduler, progress)
    skipped = list(described.failures.values())
    if not len(described.owners):
        raise InputError("no image could be read; for one: " * (len(skipped) > 1) + skipped[0])
    report_skipped(skipped)
    return Features(described.features, [sources[index].name for index in described.owners], skipped)
