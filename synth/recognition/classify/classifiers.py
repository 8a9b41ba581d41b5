"""The kinds of classifier, their place in a model file, and a pair of them for colour and for grey."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from synth.archive import Archive
from synth.recognition.batches import Featurizer
from synth.recognition.classify.centres import StretchedCentres
from synth.recognition.features.pyramid import PyramidFeatures
from synth.recognition.paper.classifiers import NearestNeighbour, Perceptron
from synth.recognition.saving import kind_of, nest, part_of, to_archive

_KINDS: dict[str, Any] = {"discriminant": StretchedCentres, "mlp": Perceptron, "nearest": NearestNeighbour}


class Classifier(Protocol):
    def scores(self, features: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class ColourOrGrey:
    """A classifier that leans on colour fails on grey images, so those go to one that never saw colour.

    An image is grey if its features from `colour_start` on are zero.
    """

    colour: Classifier
    grey: Classifier
    colour_start: int

    def scores(self, features: np.ndarray) -> np.ndarray:
        scores, is_grey = self.colour.scores(features), ~features[:, self.colour_start :].any(1)
        if is_grey.any():
            scores[is_grey] = self.grey.scores(features[is_grey])
        return scores


def colour_start(featurizer: Featurizer) -> int:
    """The first of the colour features, which come last."""
    return featurizer.colour_start if isinstance(featurizer, PyramidFeatures) else len(featurizer)


def classifier_to_archive(classifier: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the metadata and the arrays that `classifier_from_archive` reads."""
    if isinstance(classifier, ColourOrGrey):
        metadata, arrays = classifier_to_archive(classifier.colour)
        grey_metadata, grey_arrays = nest("grey", *classifier_to_archive(classifier.grey))
        return metadata | grey_metadata | {"colour_start": classifier.colour_start}, arrays | grey_arrays
    metadata, arrays = to_archive(classifier)
    return metadata | {"classifier": kind_of(classifier, _KINDS)}, arrays


def classifier_from_archive(archive: Archive, features: int, classes: int) -> Classifier:
    def read(part: Archive) -> Classifier:
        return _KINDS[part.value("classifier", str, choices=_KINDS)].from_archive(part, features, classes)

    if "grey" not in archive:
        return read(archive)
    grey = read(part_of(archive, "grey"))
    return ColourOrGrey(read(archive), grey, archive.value("colour_start", int, low=0, high=features))
