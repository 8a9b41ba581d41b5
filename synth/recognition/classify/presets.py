"""What each preset does: which features, which views of the training images, which classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from synth.errors import InputError, check_choice
from synth.recognition.batches import Described, Featurizer
from synth.recognition.choices import CLASSIFIERS, PAPER_FILTERS, PRESETS, PYRAMID_FILTERS
from synth.recognition.classify.centres import fit_centres
from synth.recognition.classify.classifiers import Classifier, ColourOrGrey, colour_start
from synth.recognition.datasets import Dataset
from synth.recognition.features.discriminative import add_discriminative_filters
from synth.recognition.features.pyramid import PyramidFeatures, generic_filters
from synth.recognition.features.views import training_views
from synth.recognition.paper.classifiers import fit_nearest_neighbour, fit_perceptron
from synth.recognition.paper.features import learn_paper_features
from synth.recognition.paper.pixels import learn_pixel_features
from synth.recognition.pictures import Source


class _Preset(NamedTuple):
    """Generic filters at each level, the featurizer's other settings, and the classifier's."""

    filters: tuple[int, ...] = ()
    features: Mapping[str, Any] = {}
    sphering: float = 0.0


_PRESETS = {
    "texture": _Preset((128, 64, 64, 32)),
    "face": _Preset((64,) * 4, {"area": 10_000, "bands": 4, "softness": 0.08, "brightness": False}, 1.0),
    "scene": _Preset((128,) * 4, {"area": 40_000, "bands": 4, "softness": 0.012, "mirror_invariant": True}),
    "paper": _Preset(),
}
_TURNED_FILTERS = (16, 16, 24, 24)  # Averaged over rotations, more filters would repeat these.
_RIDGE = 0.05
_FLOOR_PIXELS = 2000  # In smaller images, a rare bin holds nothing but chance.
_NOISY_PIXELS = 7000  # Smaller images have noisy histograms, and need more ridge.


def fixed_features(preset: str, rotation_invariant: bool = False) -> PyramidFeatures:
    """The featurizer of the texture, face or scene preset, which needs no training."""
    settings = _PRESETS[preset]
    bank = generic_filters(_TURNED_FILTERS if rotation_invariant else settings.filters)
    return PyramidFeatures(
        bank, **settings.features, rotation_invariant=rotation_invariant, turn_filters=rotation_invariant
    )


@dataclass(frozen=True)
class Learner:
    """A preset and its options. None leaves an option to the preset."""

    preset: str = "texture"
    filters: str | None = None
    classifier: str | None = None
    rotation_invariant: bool = False

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, PRESETS)
        kinds = PAPER_FILTERS if self.preset == "paper" else PYRAMID_FILTERS
        if self.filters is not None:
            check_choice(f"with the {self.preset} preset, filters", self.filters, kinds)
        if self.classifier is not None:
            check_choice("classifier", self.classifier, CLASSIFIERS)
        if self.rotation_invariant and self.preset != "texture":
            raise InputError(f"rotation invariance needs the texture preset, not {self.preset}")

    def fixed_featurizer(self) -> PyramidFeatures | None:
        """The featurizer, unless it has to be learned."""
        if self.preset == "paper" or self.filters == "discriminative":
            return None
        return fixed_features(self.preset, bool(self.rotation_invariant))

    def featurizer(self, training: Dataset, rng: np.random.Generator) -> Featurizer:
        if self.preset != "paper":
            fixed = self.fixed_featurizer() or fixed_features(self.preset, bool(self.rotation_invariant))
            return (
                add_discriminative_filters(fixed, training, rng)
                if self.filters == "discriminative"
                else fixed
            )
        if self.filters in ("pixel-pca", "pixel-ica"):
            return learn_pixel_features(training, self.filters == "pixel-ica", rng)
        return learn_paper_features(training, self.filters or "ica", rng)

    def with_views(self, dataset: Dataset, counts: np.ndarray) -> list[Source]:
        """The sources with their training views, given each class's number of training images."""
        views = [
            training_views(self.preset, count, counts.sum(), self.rotation_invariant) for count in counts
        ]
        pairs = zip(dataset.sources, dataset.labels, strict=True)
        return [replace(source, views=views[label]) for source, label in pairs]

    def lift_rare_bins(self, featurizer: Featurizer, described: Described, rows: np.ndarray) -> Featurizer:
        """Give a texture featurizer the `root_floor` that suits these `rows`, and apply it to `described`."""
        if self.preset != "texture" or not isinstance(featurizer, PyramidFeatures):
            return featurizer
        pixels = max(float(np.median(described.pixels[rows])), 1024)
        featurizer = replace(featurizer, root_floor=(_FLOOR_PIXELS / pixels) ** 1.5)
        featurizer.lift(described.features)
        return featurizer

    @property
    def classifier_kind(self) -> str:
        return self.classifier or ("mlp" if self.preset == "paper" else "discriminant")

    def fit_classifier(
        self,
        featurizer: Featurizer,
        described: Described,
        rows: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
    ) -> Classifier:
        """Fit to these `rows` of `described`, whose classes are `labels`."""
        settings, pixels = _PRESETS[self.preset], float(np.median(described.pixels[rows]))
        ridge = _RIDGE * (1 + _NOISY_PIXELS / settings.features.get("area", max(pixels, 1024)))

        def fit(weights: np.ndarray) -> Classifier:
            if self.classifier_kind == "mlp":
                return fit_perceptron(described.features[rows], labels, weights, rng)
            if self.classifier_kind == "nearest":
                return fit_nearest_neighbour(described.features[rows], labels, weights)
            return fit_centres(described.features, rows, labels, weights, ridge, settings.sphering)

        grey, *colour = map(fit, feature_weights(featurizer, described, rows))
        return ColourOrGrey(colour[0], grey, colour_start(featurizer)) if colour else grey


def feature_weights(featurizer: Featurizer, described: Described, rows: np.ndarray) -> list[np.ndarray]:
    """How much each feature counts for grey images and, if these rows have any colour, for the others."""
    weights, start = np.ones(len(featurizer), np.float32), colour_start(featurizer)
    if isinstance(featurizer, PyramidFeatures):
        weights = featurizer.reliability(float(np.median(described.pixels[rows])))
    grey = weights * (np.arange(len(weights)) < start)
    return [grey, weights] if described.features[rows, start:].any() else [grey]
