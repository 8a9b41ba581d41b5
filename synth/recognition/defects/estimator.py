"""A scikit-learn outlier detector for images with defects."""

from typing import Any

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from synth import parallel
from synth.errors import InputError
from synth.recognition.choices import FALSE_ALARMS
from synth.recognition.classify.estimators import ImageEstimator
from synth.recognition.datasets import Images, Masks, one_each, pair_with_masks
from synth.recognition.defects.inspecting import findings
from synth.recognition.defects.training import train_inspector


class DefectDetector(OutlierMixin, ImageEstimator):
    """Learns from good images, and predicts 1 for a good image and -1 for a defective one.

    The parameters are those of `synth.inspect`.

    Attributes
    ----------
    offset_ : float
        `decision_function` is `score_samples` less this, and is negative for a defective image.
    model_ : Inspector
        The fitted model, which gives maps through `synth.inspect` and can be saved for ``synth inspect``.
    """

    def __init__(self, false_alarms: float = FALSE_ALARMS, *, threads: int | None = None) -> None:
        self.false_alarms = false_alarms
        self.threads = threads

    def fit(self, X: Images, y: Any = None, masks: Masks = None) -> "DefectDetector":
        model = train_inspector(one_each(X), masks, self.threads)
        self.offset_ = -model.alarms.threshold(self.false_alarms)
        self.model_ = model
        return self

    def score_samples(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Return the opposite of each image's score: as in scikit-learn, lower is stranger."""
        check_is_fitted(self)
        with parallel.threads(self.threads):
            found = list(findings(self.model_, pair_with_masks(one_each(X), masks), self.false_alarms))
        if errors := [finding.error for finding in found if finding.error]:
            raise InputError("; ".join(errors))
        return -np.array([finding.score for finding in found])

    def decision_function(self, X: Images, masks: Masks = None) -> np.ndarray:
        return self.score_samples(X, masks) - self.offset_

    def predict(self, X: Images, masks: Masks = None) -> np.ndarray:
        return np.where(self.decision_function(X, masks) < 0, -1, 1)

    def fit_predict(self, X: Images, y: Any = None, masks: Masks = None) -> np.ndarray:
        images = one_each(X)
        return self.fit(images, y, masks).predict(images, masks)
