"""scikit-learn estimators that take lists of images of mixed sizes, or of their paths."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from synth import parallel
from synth.errors import InputError
from synth.recognition.batches import Described, Featurizer, describe_sources
from synth.recognition.classify.presets import Learner
from synth.recognition.classify.training import fit_recognizer
from synth.recognition.datasets import (
    Images,
    Masks,
    as_dataset,
    as_labels,
    one_each,
    pair_with_masks,
)
from synth.recognition.pictures import in_units, learn_units
from synth.seeds import Seed, as_generator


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
        random_state: Seed = 0,
        threads: int | None = None,
    ) -> None:
        self.preset = preset
        self.filters = filters
        self.rotation_invariant = rotation_invariant
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Images, y: Iterable[Any] | None = None, masks: Masks = None) -> "SpectralHistogram":
        learner = Learner(self.preset, self.filters, None, self.rotation_invariant)
        self.featurizer_: Featurizer
        if (fixed := learner.fixed_featurizer()) is not None:
            self.featurizer_, self.units_ = fixed, learn_units(pair_with_masks(one_each(X), masks))
            return self
        dataset = as_dataset(X, _class_labels(y), masks)
        with parallel.threads(self.threads):
            self.featurizer_ = learner.featurizer(dataset, as_generator(self.random_state))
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
        random_state: Seed = 0,
        threads: int | None = None,
    ) -> None:
        self.preset = preset
        self.filters = filters
        self.classifier = classifier
        self.rotation_invariant = rotation_invariant
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Images, y: Iterable[Any], masks: Masks = None) -> "SpectralClassifier":
        learner = Learner(self.preset, self.filters, self.classifier, self.rotation_invariant)
        labels = _class_labels(y)
        with parallel.threads(self.threads):
            self.model_ = fit_recognizer(
                as_dataset(X, labels, masks), learner, as_generator(self.random_state)
            )
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Return probabilities among the classes. Each row sums to 1, a stranger's too."""
        return _judge(self, X, masks, "probabilities")

    def predict(self, X: Images, masks: Masks = None) -> np.ndarray:
        best = self.predict_proba(X, masks).argmax(1)
        return self.classes_[best]

    def score(self, X: Images, y: Iterable[Any], sample_weight: Any = None, masks: Masks = None) -> float:
        """Return the share of the images that are labelled right."""
        return accuracy_score(as_labels(y), self.predict(X, masks), sample_weight=sample_weight)


class SpectralNoveltyDetector(OutlierMixin, ImageEstimator):
    """Tells images like the training images (+1) from strangers (-1).

    The parameters are those of `synth.train`. `fit` takes labels or none. With them it gives the verdicts of
    `synth.classify`, which are sharper if the images are of several kinds. It is meant for new images, since
    those that it was fitted to look known.

    Attributes
    ----------
    offset_ : float
        The value of `score_samples` below which an image is a stranger.
    """

    def __init__(
        self,
        preset: str = "texture",
        *,
        rotation_invariant: bool = False,
        random_state: Seed = 0,
        threads: int | None = None,
    ) -> None:
        self.preset = preset
        self.rotation_invariant = rotation_invariant
        self.random_state = random_state
        self.threads = threads

    def fit(
        self, X: Images, y: Iterable[Any] | None = None, masks: Masks = None
    ) -> "SpectralNoveltyDetector":
        learner, images = Learner(self.preset, None, "discriminant", self.rotation_invariant), one_each(X)
        labels = np.zeros(len(images), int) if y is None else _class_labels(y)
        with parallel.threads(self.threads):
            dataset = as_dataset(images, labels, masks, least_classes=1)
            model = fit_recognizer(dataset, learner, as_generator(self.random_state))
        if not model.novelties:
            raise InputError("one image a class cannot show how much the images vary; give more")
        self.model_, self.offset_ = model, -1.0
        return self

    def score_samples(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Return minus the novelty that `synth.classify` gives, so lower is stranger."""
        return -_judge(self, X, masks, "novelty")

    def decision_function(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Return a score that is negative for a stranger."""
        return self.score_samples(X, masks) - self.offset_

    def predict(self, X: Images, masks: Masks = None) -> np.ndarray:
        return np.where(self.decision_function(X, masks) >= 0, 1, -1)

    def fit_predict(self, X: Images, y: Iterable[Any] | None = None, masks: Masks = None) -> np.ndarray:
        images = one_each(X)
        return self.fit(images, y, masks).predict(images, masks)


def _judge(estimator: Any, X: Images, masks: Masks, field: str) -> np.ndarray:
    """One field of the fitted model's `Verdicts`, for all the images."""
    check_is_fitted(estimator)
    found = []
    with parallel.threads(estimator.threads):
        for verdicts in estimator.model_.judge(pair_with_masks(one_each(X), masks)):
            _complete(verdicts.described)
            found.append(getattr(verdicts, field))
    return np.concatenate(found)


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
