"""scikit-learn estimators that take lists of images of mixed sizes, or of their paths."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from synth import parallel
from synth.errors import InputError
from synth.filters.windows import Seed
from synth.recognition.batches import Described, describe_sources
from synth.recognition.classify.presets import Method
from synth.recognition.classify.training import fit_recognizer
from synth.recognition.datasets import Images, Masks, as_dataset, one_each, pair_with_masks


class _ImageEstimator(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class SpectralHistogram(TransformerMixin, _ImageEstimator):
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
        method = Method(self.preset, self.filters, None, self.rotation_invariant)
        featurizer: Any = method.fixed_featurizer()
        if featurizer is None:
            if y is None:
                raise InputError("these filters are chosen to tell classes apart, so fit needs labels")
            with parallel.threads(self.threads):
                featurizer = method.featurizer(
                    as_dataset(X, y, masks), np.random.default_rng(self.random_state)
                )
        self.featurizer_ = featurizer
        return self

    def transform(self, X: Images, masks: Masks = None) -> np.ndarray:
        check_is_fitted(self)
        with parallel.threads(self.threads):
            return _complete(describe_sources(self.featurizer_, pair_with_masks(one_each(X), masks))).features

    def fit_transform(self, X: Images, y: Iterable[Any] | None = None, masks: Masks = None) -> np.ndarray:
        images = one_each(X)
        return self.fit(images, y, masks).transform(images, masks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"feature_{index}" for index in range(len(self.featurizer_))], object)


class SpectralClassifier(ClassifierMixin, _ImageEstimator):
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
        method = Method(self.preset, self.filters, self.classifier, self.rotation_invariant)
        labels = np.array(list(y))
        with parallel.threads(self.threads):
            rng = np.random.default_rng(self.random_state)
            self.model_ = fit_recognizer(as_dataset(X, labels, masks), method, rng)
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


def _complete(described: Described) -> Described:
    """Rows must match the caller's images one for one, so here a damaged file cannot be skipped."""
    if described.failures:
        raise InputError("; ".join(described.failures.values()))
    return described
