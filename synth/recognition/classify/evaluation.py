"""Accuracy over random splits of a data set. Nothing is fitted on a trial's test images."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.filters.ica import unconverged_allowed
from synth.recognition.batches import Described, Featurizer, Progress, describe_sources, survey
from synth.recognition.classify.presets import Learner
from synth.recognition.datasets import Dataset, Images, Masks, as_dataset, random_ranks
from synth.recognition.discriminant import CHUNK
from synth.seeds import Seed, as_generator

MAX_TRIALS = 100_000

_MAX_JOBS = 32  # Each job that goes to a cluster takes the features along.


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The outcome of `evaluate`.

    Attributes
    ----------
    classes : tuple of str
        The labels.
    accuracies : ndarray
        The share of test images that each trial got right.
    confusion : ndarray
        Counts over all trials, with a row for each true class and a column for each answer.
    skipped : tuple of str
        What was wrong with each file that was left out.
    """

    classes: tuple[str, ...]
    accuracies: np.ndarray
    confusion: np.ndarray
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Evaluation(mean={self.mean:.4f}, best={self.best:.4f}, worst={self.worst:.4f})"

    @property
    def mean(self) -> float:
        return float(self.accuracies.mean())

    @property
    def best(self) -> float:
        return float(self.accuracies.max())

    @property
    def worst(self) -> float:
        return float(self.accuracies.min())

    @property
    def per_class(self) -> dict[str, float]:
        """Each class's accuracy over all trials."""
        return dict(
            zip(self.classes, (self.confusion.diagonal() / self.confusion.sum(1)).tolist(), strict=True)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return everything as JSON values."""
        return {
            "accuracy": {"mean": self.mean, "best": self.best, "worst": self.worst},
            "trials": self.accuracies.tolist(),
            "per_class": self.per_class,
            "classes": list(self.classes),
            "confusion": self.confusion.tolist(),
            "skipped": list(self.skipped),
        }


def evaluate(
    images: Images,
    labels: Iterable[Any] | None = None,
    *,
    train: float = 0.5,
    trials: int = 10,
    preset: str = "texture",
    filters: str | None = None,
    classifier: str | None = None,
    rotation_invariant: bool = False,
    patch: int | None = None,
    masks: Masks = None,
    rng: Seed = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Evaluation:
    """Train on a random part of each class and test on the rest, many times.

    Parameters
    ----------
    images, labels
        As for `train`.
    train : int or float
        The number of training images in each class, or below 1 their share.
    trials : int
        The number of splits.
    patch : int, optional
        Cut each image into disjoint squares of this side, and split those.
    preset, filters, classifier, rotation_invariant, masks, rng, threads, scheduler, progress
        As for `train`. The splits depend on `rng` alone, so equal seeds compare options on equal splits.
    """
    learner = Learner(preset, filters, classifier, rotation_invariant)
    check_number("trials", trials, int, 1, MAX_TRIALS)
    if not (isinstance(train, Real) and 0 < train < 2**31 and (train < 1 or train == int(train))):
        raise InputError(f"train must be a number of images a class, or a share below 1, not {train!r}")
    dataset = as_dataset(images, labels, masks)
    with parallel.threads(threads):
        return run_evaluation(dataset, learner, train, trials, patch, rng, scheduler, progress)


def run_evaluation(
    dataset: Dataset,
    learner: Learner,
    train: float,
    trials: int,
    patch: int | None = None,
    rng: Seed = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Evaluation:
    """Do the work of `evaluate`, with checked arguments."""
    if patch is None:
        training_counts(dataset, train)  # Fail before anything is read.
    with unconverged_allowed():
        dataset, skipped = survey(dataset, patch, scheduler)
        counts, streams = training_counts(dataset, train), as_generator(rng).spawn(trials)
        if (featurizer := learner.fixed_featurizer()) is None:
            job = partial(_run_trials, dataset, counts, learner, None)
        else:
            trains = np.zeros(len(dataset), bool)
            for stream in streams:
                trains |= draw_split(dataset.labels, counts, deepcopy(stream))
            known = _describe(featurizer, dataset, counts, learner, trains, scheduler, progress)
            job = partial(_run_trials, Dataset((), dataset.labels, dataset.classes), counts, learner, known)
        size = -(-trials // _MAX_JOBS)
        groups = [streams[start : start + size] for start in range(0, trials, size)]
        confusion, accuracies = np.zeros((len(dataset.classes),) * 2, np.int64), []
        for outcomes in parallel.map_jobs(job, groups, scheduler=scheduler):
            for truth, answers in outcomes:
                np.add.at(confusion, (truth, answers), 1)
                accuracies.append(np.mean(truth == answers))
            if progress is not None:
                progress(len(accuracies), trials)
    return Evaluation(dataset.classes, np.array(accuracies), confusion, tuple(skipped))


def training_counts(dataset: Dataset, train: float) -> np.ndarray:
    """How many of each class's images to train on."""
    available = dataset.counts
    counts = np.maximum(available * train + 1e-9, 1) if train < 1 else np.full(len(available), train)
    counts = counts.astype(np.intp)
    if (counts >= available).any():
        short = int(np.argmin(available - counts))
        raise InputError(
            f"the class {dataset.classes[short]!r} has only {available[short]} image(s), so training on "
            f"{counts[short]} leaves none to test; train on fewer, or cut images into patches"
        )
    return counts


def draw_split(labels: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return which images to train on."""
    return random_ranks(labels, rng) < counts[labels]


def _run_trials(
    dataset: Dataset,
    counts: np.ndarray,
    learner: Learner,
    known: tuple[Featurizer, Described] | None,
    streams: Sequence[np.random.Generator],
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each trial's true classes and answers. `known` holds features that needed no training."""
    outcomes = []
    for rng in streams:
        trains = draw_split(dataset.labels, counts, rng)
        if known is None:
            featurizer = learner.featurizer(dataset.subset(np.flatnonzero(trains)), rng)
            featurizer, described = _describe(featurizer, dataset, counts, learner, trains)
        else:
            featurizer, described = known
        rows = np.flatnonzero(trains[described.owners])
        classifier = learner.fit_classifier(
            featurizer, described, rows, dataset.labels[described.owners[rows]], rng
        )
        tested = described.originals()[~trains]
        parts = np.split(tested, range(CHUNK, len(tested), CHUNK))
        answers = [classifier.scores(described.features[part]).argmax(1) for part in parts]
        outcomes.append((dataset.labels[~trains], np.concatenate(answers)))
    return outcomes


def _describe(
    featurizer: Featurizer,
    dataset: Dataset,
    counts: np.ndarray,
    learner: Learner,
    trains: np.ndarray,
    scheduler: str | None = None,
    progress: Progress = None,
) -> tuple[Featurizer, Described]:
    """Describe every image, and the training views of those that `trains` marks."""
    choices = zip(trains, learner.with_views(dataset, counts), dataset.sources, strict=True)
    sources = [with_views if trained else alone for trained, with_views, alone in choices]
    described = describe_sources(featurizer, sources, scheduler, progress)
    if described.failures:
        raise InputError(f"a file changed during the run: {min(described.failures.values())}")
    return learner.lift_rare_bins(featurizer, described, np.flatnonzero(trains[described.owners])), described
