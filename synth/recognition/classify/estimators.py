"""scikit-learn estimators that take lists of images of mixed sizes, or of their paths."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from synth import parallel
from synth.errors import InputError
from synth.filters.windows import Seed
from synth.recognition.batches import Described, Featurizer, describe_sources
from synth.recognition.classify.presets import Method
from synth.recognition.classify.training import fit_recognizer
from synth.recognition.datasets import (
    Images,
    Masks,
    as_dataset,
    as_generator,
    as_labels,
    one_each,
    pair_with_masks,
)
from synth.recognition.pictures import in_units, learn_units


class ImageEstimator(BaseEstimator):
    """What synth's estimators share."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class SpectralHistogram(TransformerMixin, ImageEstimator):
    """Turns images into rows of features. The parameters are those of `synth.train`.

    Only the paper preset and discriminative filters learn anything in `fit`, and they need labels.
    """

    def __init__(
        self,
        preset: str = "texture",
        *,
        filters: str | None = None,
        rotation_invariant: bool = False,
        random_state: Seed | np.random.RandomState = 0,
        threads: int | None = None,
    ) -> None:
        self.preset = preset
        self.filters = filters
        self.rotation_invariant = rotation_invariant
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Images, y: Iterable[Any] | None = None, masks: Masks = None) -> "SpectralHistogram":
        method = Method(self.preset, self.filters, None, self.rotation_invariant)
        self.featurizer_: Featurizer
        if (fixed := method.fixed_featurizer()) is not None:
            self.featurizer_, self.units_ = fixed, learn_units(pair_with_masks(one_each(X), masks))
            return self
        dataset = as_dataset(X, _class_labels(y), masks)
        with parallel.threads(self.threads):
            self.featurizer_ = method.featurizer(dataset, as_generator(self.random_state))
        self.units_ = dataset.units
        return self

    def transform(self, X: Images, masks: Masks = None) -> np.ndarray:
        check_is_fitted(self)
        sources = in_units(pair_with_masks(one_each(X), masks), self.units_)
        with parallel.threads(self.threads):
            return _complete(describe_sources(self.featurizer_, sources)).features

    def fit_transform(self, X: Images, y: Iterable[Any] | None = None, masks: Masks = None) -> np.ndarray:
        images = one_each(X)
        return self.fit(images, y, masks).transform(images, masks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"feature_{index}" for index in range(len(self.featurizer_))], object)


class SpectralClassifier(ClassifierMixin, ImageEstimator):
    """Classifies images. The parameters are those of `synth.train`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    model_ : Recognizer
        The fitted model, which can be saved for ``synth classify``.
    """

    def __init__(
        self,
        preset: str = "texture",
        *,
        filters: str | None = None,
        classifier: str | None = None,
        rotation_invariant: bool = False,
        random_state: Seed | np.random.RandomState = 0,
        threads: int | None = None,
    ) -> None:
        self.preset = preset
        self.filters = filters
        self.classifier = classifier
        self.rotation_invariant = rotation_invariant
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Images, y: Iterable[Any], masks: Masks = None) -> "SpectralClassifier":
        method = Method(self.preset, self.filters, self.classifier, self.rotation_invariant)
        labels = _class_labels(y)
        with parallel.threads(self.threads):
            self.model_ = fit_recognizer(
                as_dataset(X, labels, masks), method, as_generator(self.random_state)
            )
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Images, masks: Masks = None) -> np.ndarray:
        check_is_fitted(self)
        rows = []
        with parallel.threads(self.threads):
            for part, probabilities in self.model_.stream_probabilities(pair_with_masks(one_each(X), masks)):
                _complete(part)
                rows.append(probabilities)
        return np.vstack(rows)

    def predict(self, X: Images, masks: Masks = None) -> np.ndarray:
        best = self.predict_proba(X, masks).argmax(1)
        return self.classes_[best]

    def score(self, X: Images, y: Iterable[Any], sample_weight: Any = None, masks: Masks = None) -> float:
        """Return the share of the images that are labelled right."""
        return accuracy_score(as_labels(y), self.predict(X, masks), sample_weight=sample_weight)


def _class_labels(y: Iterable[Any] | None) -> np.ndarray:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    labels = as_labels(y)
    check_classification_targets(labels)
    return labels


def _complete(described: Described) -> Described:
    """Rows must match the caller's images one for one, so here a damaged file cannot be skipped."""
    if described.failures:
        raise InputError("; ".join(described.failures.values()))
    return described
