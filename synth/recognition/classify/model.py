"""A trained recognizer: classifying with it, and its file."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from synth import parallel
from synth.archive import load_archive, save_archive
from synth.errors import InputError, check_number
from synth.files import PathLike
from synth.recognition.batches import Described, Featurizer, Progress, describe_run, map_runs, report_skipped
from synth.recognition.choices import PRESETS
from synth.recognition.classify.classifiers import (
    Classifier,
    classifier_from_archive,
    classifier_to_archive,
    colour_start,
)
from synth.recognition.classify.novelty import Novelty
from synth.recognition.datasets import Images, Masks, as_sources
from synth.recognition.features.pyramid import PyramidFeatures
from synth.recognition.paper.features import PaperFeatures
from synth.recognition.paper.pixels import PixelFeatures
from synth.recognition.pictures import Source, in_units
from synth.recognition.saving import kind_of, nest, part_of, to_archive
from synth.recognition.segmentation.windows import WindowClassifier
from synth.recognition.units import Units

_KIND = "recognition model"
_VERSION = 2
_NOVELTIES = ("novelty", "colour_novelty")
_FEATURIZERS: dict[str, Any] = {"pyramid": PyramidFeatures, "paper": PaperFeatures, "pixels": PixelFeatures}


class Prediction(NamedTuple):
    """An image's likeliest class, its probability, and the `top` (label, probability) pairs.

    `novelty` is the image's distance from that class over the greatest that counts as `known`, so a stranger
    has more than 1. Both are None if the model cannot tell strangers. For a file that could not be read,
    `label` is None too and `error` says why.
    """

    path: str
    label: str | None
    confidence: float
    top: list[tuple[str, float]]
    error: str | None = None
    novelty: float | None = None
    known: bool | None = None


class Verdicts(NamedTuple):
    """A run of images, their probabilities among the classes, and their novelty if the model can tell."""

    described: Described
    probabilities: np.ndarray
    novelty: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Recognizer:
    """What `train` returns and `classify` uses.

    Attributes
    ----------
    classes : tuple of str
        The labels.
    preset : str
        The preset that it was trained with.
    units : Units
        What white is in arrays whose dtype does not say.
    sharpness : float
        The factor that turns the classifier's scores into calibrated log probabilities.
    novelties : tuple of Novelty
        What tells strangers among grey images, and among colour ones if it was trained on any. A model saved
        by 0.1.0 has none.
    windows : WindowClassifier or None
        The classifier of local windows that `segment` uses. Only texture models have one.
    skipped : tuple of str
        What was wrong with each training file that was left out.
    """

    classes: tuple[str, ...]
    preset: str
    featurizer: Featurizer
    units: Units
    classifier: Classifier
    sharpness: float
    novelties: tuple[Novelty, ...]
    windows: WindowClassifier | None = None
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Recognizer({len(self.classes)} classes, preset={self.preset!r})"

    def judge(
        self, sources: Sequence[Source], scheduler: str | None = None, progress: Progress = None
    ) -> Iterator[Verdicts]:
        """Yield the verdicts on successive runs of images."""
        sources = in_units(sources, self.units)
        for part in map_runs(partial(describe_run, self.featurizer), sources, scheduler, progress):
            with np.errstate(over="ignore", invalid="ignore"):
                scores = self.classifier.scores(part.features)
                probabilities = softmax(self.sharpness * scores, axis=1)
                novelties = [novelty.scores(part.features, scores) for novelty in self.novelties]
            if not (np.isfinite(probabilities).all() and np.isfinite(novelties).all()):
                raise InputError("the model is damaged: its weights overflow")
            has_colour = part.features[:, colour_start(self.featurizer) :].any(1)
            novelty = np.where(has_colour, novelties[-1], novelties[0]) if novelties else None
            yield Verdicts(part, probabilities, novelty)

    def save(self, path: PathLike) -> None:
        """Save as a versioned ``.npz`` file of plain arrays."""
        metadata, arrays = to_archive(self.featurizer, self.units)
        own_metadata, own_arrays = classifier_to_archive(self.classifier)
        metadata |= own_metadata | {name: getattr(self, name) for name in ("classes", "preset", "sharpness")}
        metadata |= {"featurizer": kind_of(self.featurizer, _FEATURIZERS), "has_windows": bool(self.windows)}
        arrays |= own_arrays | (self.windows.to_arrays() if self.windows else {})
        for name, novelty in zip(_NOVELTIES, self.novelties, strict=False):
            own_metadata, own_arrays = nest(name, *to_archive(novelty))
            metadata, arrays = metadata | own_metadata, arrays | own_arrays
        save_archive(path, _KIND, _VERSION, metadata, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Recognizer":
        """Load and check a file written by `save` or ``synth train``."""
        archive = load_archive(path, _KIND, _VERSION)
        classes = tuple(archive.strings("classes"))
        if len(set(classes)) < max(len(classes), 2):
            raise archive.damaged("it needs at least two classes, all different")
        kind = _FEATURIZERS[archive.value("featurizer", str, choices=_FEATURIZERS)]
        featurizer, has_windows = kind.from_archive(archive), archive.value("has_windows", bool)
        return cls(
            classes,
            archive.value("preset", str, choices=PRESETS),
            featurizer,
            Units.from_archive(archive),
            classifier_from_archive(archive, len(featurizer), len(classes)),
            archive.value("sharpness", float, low=0, high=1e6),
            tuple(
                Novelty.from_archive(part_of(archive, name), width, len(classes))
                for name, width in zip(_NOVELTIES, (colour_start(featurizer), len(featurizer)), strict=True)
                if name in archive
            ),
            WindowClassifier.from_archive(archive, len(classes)) if has_windows else None,
        )


def classify(
    model: Recognizer | PathLike,
    images: Images,
    *,
    top: int = 1,
    masks: Masks = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> list[Prediction]:
    """Label images, with calibrated confidences, and say which belong to none of the classes.

    A stranger has ``known=False``. Its label is the nearest class, and its confidence is below a half.

    Parameters
    ----------
    model : Recognizer or path
        From `train`, or its file.
    images : ndarray, Pillow image, Image, path, or an iterable of them
        A folder stands for the images below it. A damaged file is logged, and its prediction has no label.
    top : int
        How many of the likeliest classes to list.
    masks, threads, scheduler, progress
        As for `train`.

    Returns
    -------
    list of Prediction
        One for each image, in order.
    """
    check_number("top", top, int, 1)
    model = model if isinstance(model, Recognizer) else Recognizer.load(model)
    sources, found = as_sources(images, masks), {}
    if not model.novelties:
        logging.getLogger("synth").warning(
            "This model cannot tell strangers from its classes. It must be trained again for that, "
            "by this release and on more than one image of some class."
        )
    with parallel.threads(threads):
        for part, probabilities, novelties in model.judge(sources, scheduler, progress):
            if len(part.failures) == len(sources) == 1:
                raise InputError(part.failures[0])
            report_skipped(part.failures.values())
            for index, error in part.failures.items():
                found[index] = Prediction(sources[index].name, None, 0.0, [], error)
            for row, index in enumerate(part.owners):
                novelty = None if novelties is None else float(novelties[row])
                found[index] = _prediction(
                    sources[index].name, model.classes, probabilities[row], novelty, top
                )
    return [found[index] for index in range(len(sources))]


def _prediction(
    path: str, classes: Sequence[str], probabilities: np.ndarray, novelty: float | None, top: int
) -> Prediction:
    # No training image shows how common strangers are, so this factor is a convention and not calibrated.
    belief = 1.0 if novelty is None or novelty <= 1 else 0.5 * novelty**-4
    order = np.argsort(-probabilities, kind="stable")[:top]
    ranked = [(classes[label], belief * float(probabilities[label])) for label in order]
    return Prediction(path, *ranked[0], ranked, None, novelty, None if novelty is None else novelty <= 1)
