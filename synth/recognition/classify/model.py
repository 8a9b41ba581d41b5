"""A trained recognizer: classifying with it, and its file."""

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
from synth.recognition.classify.classifiers import Classifier, classifier_from_archive, classifier_to_archive
from synth.recognition.datasets import Images, Masks, as_sources
from synth.recognition.features.pyramid import PyramidFeatures
from synth.recognition.paper.features import PaperFeatures
from synth.recognition.paper.pixels import PixelFeatures
from synth.recognition.pictures import Source, in_units
from synth.recognition.saving import kind_of, to_archive
from synth.recognition.segmentation.windows import WindowClassifier
from synth.recognition.units import Units

_KIND = "recognition model"
_VERSION = 2
_FEATURIZERS: dict[str, Any] = {"pyramid": PyramidFeatures, "paper": PaperFeatures, "pixels": PixelFeatures}


class Prediction(NamedTuple):
    """An image's likeliest class, its probability, and the `top` (label, probability) pairs.

    For a file that could not be read, `label` is None and `error` says why.
    """

    path: str
    label: str | None
    confidence: float
    top: list[tuple[str, float]]
    error: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Recognizer:
    """What `train` returns and `classify` uses.

    Attributes
    ----------
    classes : tuple of str
        The labels.
    preset : str
        The preset that it was trained with.
    sharpness : float
        The factor that turns the classifier's scores into calibrated log probabilities.
    units : Units
        What white is in arrays whose dtype does not say.
    windows : WindowClassifier or None
        The classifier of local windows that `segment` uses. Only texture models have one.
    skipped : tuple of str
        What was wrong with each training file that was left out.
    """

    classes: tuple[str, ...]
    preset: str
    featurizer: Featurizer
    classifier: Classifier
    sharpness: float
    units: Units
    windows: WindowClassifier | None = None
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Recognizer({len(self.classes)} classes, preset={self.preset!r})"

    def stream_probabilities(
        self, sources: Sequence[Source], scheduler: str | None = None, progress: Progress = None
    ) -> Iterator[tuple[Described, np.ndarray]]:
        """Yield successive runs of images, each with its probabilities shaped (images, classes)."""
        sources = in_units(sources, self.units)
        for part in map_runs(partial(describe_run, self.featurizer), sources, scheduler, progress):
            with np.errstate(over="ignore", invalid="ignore"):
                probabilities = softmax(self.sharpness * self.classifier.scores(part.features), axis=1)
            if not np.isfinite(probabilities).all():
                raise InputError("the model is damaged: its weights overflow")
            yield part, probabilities

    def save(self, path: PathLike) -> None:
        """Save as a versioned ``.npz`` file of plain arrays."""
        metadata, arrays = to_archive(self.featurizer, self.units)
        own_metadata, own_arrays = classifier_to_archive(self.classifier)
        metadata |= own_metadata | {name: getattr(self, name) for name in ("classes", "preset", "sharpness")}
        metadata |= {"featurizer": kind_of(self.featurizer, _FEATURIZERS), "has_windows": bool(self.windows)}
        arrays |= own_arrays | (self.windows.to_arrays() if self.windows else {})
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
            classifier_from_archive(archive, len(featurizer), len(classes)),
            archive.value("sharpness", float, low=0, high=1e6),
            Units.from_archive(archive),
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
    """Label images, with calibrated confidences.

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
    with parallel.threads(threads):
        for part, probabilities in model.stream_probabilities(sources, scheduler, progress):
            if len(part.failures) == len(sources) == 1:
                raise InputError(part.failures[0])
            report_skipped(part.failures.values())
            for index, error in part.failures.items():
                found[index] = Prediction(sources[index].name, None, 0.0, [], error)
            for index, row in zip(part.owners, probabilities, strict=True):
                ranked = [(model.classes[k], float(row[k])) for k in np.argsort(-row, kind="stable")[:top]]
                found[index] = Prediction(sources[index].name, *ranked[0], ranked)
    return [found[index] for index in range(len(sources))]
