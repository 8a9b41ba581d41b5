"""A small network with one hidden layer, which labels pixels by their surroundings."""

from typing import NamedTuple

import numpy as np

from synth.recognition.segmentation.surroundings import Surroundings

HIDDEN_UNITS = 32

_STEPS, _BATCH, _RATE = 300, 256, 0.01
_NOISE = 0.1
_DECAY = 0.004
_SPARSITY = 0.005  # Pulls all of a feature's weights to zero together, so that idle features drop out.
_PRIOR_POWER = 0.5
_ROWS = 16  # Scored at a time, so that the hidden layer stays in cache.


class Network(NamedTuple):
    """The weights of both layers, a row for each unit. The last column of each is the bias."""

    first: np.ndarray
    second: np.ndarray

    def probabilities(self, features: Surroundings) -> np.ndarray:
        """Return a plane for each label."""
        (height, width), count = features.fine[0].shape, len(features.fine)
        fine, coarse = np.array(features.fine), np.array(features.coarse)
        scores = np.empty((len(self.second), height, width), np.float32)
        for top in range(0, height, _ROWS):
            hidden = np.tensordot(self.first[:, :count], fine[:, top : top + _ROWS], 1)
            wide = np.tensordot(self.first[:, count:-1], coarse[:, top // 2 : (top + _ROWS) // 2], 1)
            wide += self.first[:, -1, None, None]
            hidden.reshape(len(hidden), -1, 2, width)[:] += wide.repeat(2, 2)[:, :, None]
            scores[:, top : top + _ROWS] = np.tensordot(self.second[:, :-1], hidden.clip(0, None, hidden), 1)
        return _softmax(scores + self.second[:, -1, None, None])


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(np.maximum(scores - scores.max(0), -30))  # Tinier numbers would slow all later sums.
    return powers / powers.sum(0)


def _with_ones(columns: np.ndarray) -> np.ndarray:
    return np.vstack([columns, np.ones(columns.shape[1], np.float32)])


def fit_network(
    marked: np.ndarray, labels: np.ndarray, unmarked: np.ndarray, rng: np.random.Generator
) -> Network:
    """Fit rows of features and their labels by Adam, with each label drawn equally often.

    The `unmarked` rows are a fair sample of all pixels. They give features' scales and labels' shares.
    """
    count, width = labels.max() + 1, marked.shape[1] + 1
    centre = unmarked.mean(0)
    # Rare objects are far outside the spread of a fair sample.
    spread = np.maximum(unmarked.std(0), 0.5 * marked.std(0)) + np.float32(1e-3)
    rows, truth = _with_ones(((marked - centre) / spread).T).T.copy(), np.eye(count, dtype=np.float32)
    weights = np.zeros(HIDDEN_UNITS * width + count * (HIDDEN_UNITS + 1), np.float32)
    slopes, momentum, power = np.zeros((3, len(weights)), np.float32)

    def layers(flat: np.ndarray) -> Network:
        cut = HIDDEN_UNITS * width
        return Network(flat[:cut].reshape(-1, width), flat[cut:].reshape(count, -1))

    (first, second), (first_slopes, second_slopes) = layers(weights), layers(slopes)
    first[:, :-1] = rng.normal(0, width**-0.5, (HIDDEN_UNITS, width - 1))
    second[:, :-1] = rng.normal(0, 0.05, (count, HIDDEN_UNITS))
    noise = _NOISE * rng.standard_normal((4 * _BATCH, width), np.float32)
    noise[:, -1] = 0
    chances = 1 / np.bincount(labels)[labels]
    batches = rng.choice(len(labels), (_STEPS, _BATCH), p=chances / chances.sum())
    hidden = np.ones((HIDDEN_UNITS + 1, _BATCH), np.float32)
    for step, (batch, start) in enumerate(
        zip(batches, rng.integers(3 * _BATCH, size=_STEPS), strict=True), 1
    ):
        inputs = rows[batch] + noise[start : start + _BATCH]
        np.maximum(first @ inputs.T, 0, out=hidden[:-1])
        errors = (_softmax(second @ hidden) - truth[:, labels[batch]]) / _BATCH
        second_slopes[:] = errors @ hidden.T
        first_slopes[:] = (second[:, :-1].T @ errors * (hidden[:-1] > 0)) @ inputs
        pull = _DECAY + _SPARSITY / (np.sqrt(np.square(first).sum(0)) + 1e-3)
        pull[-1] = 0
        first_slopes += pull * first
        second_slopes[:, :-1] += _DECAY * second[:, :-1]
        momentum += 0.1 * (slopes - momentum)
        power += 0.01 * (np.square(slopes) - power)
        rate = _RATE * (1 - step / _STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * momentum / (np.sqrt(power) + 1e-7)
    first[:, :-1] /= spread
    first[:, -1] -= first[:, :-1] @ centre
    # Strokes favour rare labels, which would then spread too far.
    shares = _softmax(second @ _with_ones(np.maximum(first @ _with_ones(unmarked.T), 0))).mean(1)
    second[:, -1] += _PRIOR_POWER * np.log(shares + 1e-3)
    return Network(first, second)
