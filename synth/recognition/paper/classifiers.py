"""The paper's classifiers, a perceptron and the nearest neighbour, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.recognition.saving import read_floats

HIDDEN_UNITS = 128

_STEPS = 600  # Of gradient descent, but never fewer than `_MIN_EPOCHS` passes over the examples.
_MIN_EPOCHS, _BATCH = 10, 128
_DECAY = 0.1


@dataclass(frozen=True, eq=False)
class Perceptron:
    """One hidden layer of tanh units. The input's standardization is folded into the first weights."""

    origin: np.ndarray
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        hidden = np.tanh((features - self.origin) @ self.hidden_weights + self.hidden_bias)
        return (hidden @ self.output_weights + self.output_bias).astype(np.float64)

    @classmethod
    def from_archive(cls, archive: Archive, features: int, classes: int) -> "Perceptron":
        units = len(archive.array("hidden_bias", np.float32, (None,)))
        first = read_floats(
            archive, origin=(features,), hidden_weights=(features, units), hidden_bias=(units,)
        )
        return cls(**first, **read_floats(archive, output_weights=(units, classes), output_bias=(classes,)))


def fit_perceptron(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> Perceptron:
    """Train by back-propagation on ``features * weights``, scaled to unit mean variance."""
    from sklearn.neural_network import MLPClassifier

    origin = features.mean(0)
    inputs = (features - origin) * weights
    scale = np.float32(1 / (inputs.std() + 1e-12))
    epochs = max(_MIN_EPOCHS, _STEPS // -(-len(inputs) // _BATCH))
    network = MLPClassifier(
        (HIDDEN_UNITS,),
        "tanh",
        alpha=_DECAY,
        batch_size=min(_BATCH, len(inputs)),
        learning_rate_init=0.003,
        # Stopping after `epochs` by the tolerance, which nothing meets, spares the warning of `max_iter`.
        tol=1e9,
        n_iter_no_change=epochs - 2,
        max_iter=epochs + 1,
        random_state=int(rng.integers(2**31)),
    )
    network.fit(inputs * scale, labels)
    (first, last), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    if last.shape[1] == 1:  # Two classes share one logistic output.
        last, output_bias = np.pad(last, [(0, 0), (1, 0)]), np.pad(output_bias, (1, 0))
    return Perceptron(origin, first * (weights * scale)[:, None], hidden_bias, last, output_bias)


@dataclass(frozen=True, eq=False)
class NearestNeighbour:
    """Euclidean distance, which on roots of histograms is Hellinger's.

    `examples` are centred on `origin`, multiplied by `weights` and sorted by class; each class begins at its
    entry of `starts`.
    """

    origin: np.ndarray
    weights: np.ndarray
    examples: np.ndarray
    starts: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return minus the log of the squared distance from each class's nearest example."""
        points = (features - self.origin) * self.weights
        distances = np.vecdot(self.examples, self.examples) - 2 * points @ self.examples.T
        nearest = np.minimum.reduceat(distances, self.starts, axis=1) + np.vecdot(points, points)[:, None]
        return -np.log(np.maximum(nearest, 1e-12), dtype=np.float64)

    @classmethod
    def from_archive(cls, archive: Archive, features: int, classes: int) -> "NearestNeighbour":
        examples = archive.array("examples", np.float32, (None, features))
        starts = archive.array("starts", np.int64, (classes,))
        if starts[0] != 0 or (starts[1:] <= starts[:-1]).any() or starts[-1] >= len(examples):
            raise archive.damaged("some class has no example")
        return cls(
            examples=examples, starts=starts, **read_floats(archive, origin=(features,), weights=(features,))
        )


def fit_nearest_neighbour(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> NearestNeighbour:
    order, origin = np.argsort(labels, kind="stable"), features.mean(0)
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1)).astype(np.int64)
    return NearestNeighbour(origin, weights, (features[order] - origin) * weights, starts)
