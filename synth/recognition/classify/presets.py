"""What each preset does: which features, which views of the training images, which classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from synth.errors import InputError, check_choice
from synth.recognition.batches import Described, Featurizer
from synth.recognition.choices import CLASSIFIERS, PAPER_FILTERS, PRESETS, PYRAMID_FILTERS
from synth.recognition.classify.centres import fit_centres
from synth.recognition.classify.classifiers import Classifier, ColourOrGrey
from synth.recognition.datasets import Dataset
from synth.recognition.features.discriminative import add_discriminative_filters
from synth.recognition.features.pyramid import PyramidFeatures, generic_filters
from synth.recognition.features.views import training_views
from synth.recognition.paper.classifiers import fit_nearest_neighbour, fit_perceptron
from synth.recognition.paper.features import learn_paper_features
from synth.recognition.paper.pixels import learn_pixel_features
from synth.recognition.pictures import Source, read_pictures
from synth.spectral.stack import Stack


class _Settings(NamedTuple):
    """Generic filters at each level, the featurizer's other settings, and the classifier's."""

    filters: tuple[int, ...] = ()
    features: Mapping[str, Any] = {}
    sphering: float = 0.0


_SETTINGS = {
    "texture": _Settings((128, 64, 64, 32)),
    "face": _Settings((64,) * 4, {"area": 10_000, "bands": 4, "softness": 0.08, "brightness": False}, 1.0),
    "scene": _Settings((128,) * 4, {"area": 40_000, "bands": 4, "softness": 0.012, "mirror_invariant": True}),
    "paper": _Settings(),
}
_HANDFUL, _SIZEABLE = (5, 10), 128  # Images a class, and their side.
_RIDGE = 0.05
_NOISY_PIXELS = 7000  # Smaller images have noisy histograms, and need more ridge.


def fixed_features(preset: str, rotation_invariant: bool = False) -> PyramidFeatures:
    """The featurizer of the texture, face or scene preset, which needs no training."""
    settings = _SETTINGS[preset]
    return PyramidFeatures(
        generic_filters(settings.filters), **settings.features, rotation_invariant=rotation_invariant
    )


@dataclass(frozen=True)
class Method:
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

    def settled(self, dataset: Dataset, counts: np.ndarray) -> "Method":
        """Choose discriminative filters where they measurably win: a handful of sizeable textures a class."""
        if self.preset != "texture" or self.filters is not None or self.rotation_invariant:
            return self
        if not _HANDFUL[0] <= np.median(counts) <= _HANDFUL[1]:
            return self
        first = next((found for found in read_pictures(dataset.sources) if isinstance(found, Stack)), None)
        return replace(self, filters="discriminative") if first and min(first.shape) >= _SIZEABLE else self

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
        views = [training_views(self.preset, count, counts.sum()) for count in counts]
        pairs = zip(dataset.sources, dataset.labels, strict=True)
        return [replace(source, views=views[label]) for source, label in pairs]

    def fit_classifier(
        self,
        featurizer: Featurizer,
        described: Described,
        rows: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
    ) -> Classifier:
        """Fit to these `rows` of `described`, whose classes are `labels`."""
        pixels = float(np.median(described.pixels[rows]))
        weights, start = np.ones(len(featurizer), np.float32), len(featurizer)
        if isinstance(featurizer, PyramidFeatures):
            weights, start = featurizer.reliability(pixels), featurizer.colour_start
        settings = _SETTINGS[self.preset]
        ridge = _RIDGE * (1 + _NOISY_PIXELS / settings.features.get("area", max(pixels, 1024)))

        def fit(weights: np.ndarray) -> Classifier:
            kind = self.classifier or ("mlp" if self.preset == "paper" else "discriminant")
            if kind == "mlp":
                return fit_perceptron(described.features[rows], labels, weights, rng)
            if kind == "nearest":
                return fit_nearest_neighbour(described.features[rows], labels, weights)
            return fit_centres(described.features, rows, labels, weights, ridge, settings.sphering)

        grey = fit(weights * (np.arange(len(weights)) < start))
        has_colour = described.features[rows, start:].any()
        return ColourOrGrey(fit(weights), grey, start) if has_colour else grey
