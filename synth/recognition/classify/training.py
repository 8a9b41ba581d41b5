"""Train a recognizer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.recognition.batches import (
    Described,
    Featurizer,
    Progress,
    describe_sources,
    report_skipped,
    survey,
)
from synth.recognition.classify.calibration import draw_folds, fit_sharpness
from synth.recognition.classify.classifiers import Classifier
from synth.recognition.classify.model import Recognizer
from synth.recognition.classify.novelty import TRUST, ClassShapes, Novelty, fit_novelty, fit_shapes
from synth.recognition.classify.presets import Learner, feature_weights
from synth.recognition.datasets import Dataset, Images, Masks, as_dataset
from synth.recognition.pictures import readable
from synth.recognition.segmentation.windows import fit_window_classifier
from synth.seeds import Seed, as_generator

_WINDOW_IMAGES = 16  # For each class.


def train(
    images: Images,
    labels: Iterable[Any] | None = None,
    *,
    preset: str = "texture",
    filters: str | None = None,
    classifier: str | None = None,
    rotation_invariant: bool = False,
    patch: int | None = None,
    good_only: bool = False,
    scribbles: Masks = None,
    masks: Masks = None,
    rng: Seed = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Any:
    """Learn to recognize classes, from one image of each upward; or learn from good images or from scribbles.

    Parameters
    ----------
    images : path, or an iterable of ndarray, Pillow image, Image or path
        A folder with a sub-folder for each class, or images of any sizes. Files are read a few at a time.
        A damaged one is logged, left out and listed in the result's ``skipped``.
    labels : iterable, optional
        Each image's class, unless `images` is a folder. The model names classes by their ``str``.
    preset : {"texture", "face", "scene", "paper"}
        The kind of image, or the pipeline of Liu and Cheng.
    filters : str, optional
        "generic", the default, or "discriminative", which adds learned ones. For the paper preset, "ica" or
        "pca" filters, or its baselines on raw pixels, "pixel-pca" and "pixel-ica".
    classifier : {"discriminant", "mlp", "nearest"}, optional
        By default "mlp" for the paper preset and "discriminant" for the others.
    rotation_invariant : bool
        Recognize a texture at any angle.
    patch : int, optional
        Cut each image into disjoint squares of this side, and train on those.
    good_only : bool
        All the images are free of defects, and need no labels or sub-folders.
    scribbles : path, or an iterable of ndarray, path or None, optional
        Strokes on some of the images, as `segment` takes them. In a folder, they have their images' names.
    masks : path, or an iterable of ndarray, path or None, optional
        White pixels count. In a folder, a mask has the name and the sub-folder of its image.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    threads : int, optional
        Threads to use; by default every core. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler whose workers describe the images.
    progress : callable, optional
        Called with the images done and the total.

    Returns
    -------
    Recognizer, or with `good_only` an Inspector, or with `scribbles` a PixelClassifier

    Examples
    --------
    >>> names = ["brick", "grass", "gravel"]
    >>> model = synth.train([synth.example(name)[:128] for name in names], names)
    >>> synth.classify(model, synth.example("grass")[-64:, -64:])[0].label
    'grass'
    """
    if good_only or scribbles is not None:
        from synth.recognition.defects.training import train_inspector
        from synth.recognition.segmentation.training import train_pixel_classifier

        given = [labels, filters, classifier, patch, scheduler, scribbles if good_only else None]
        if preset != "texture" or rotation_invariant or any(value is not None for value in given):
            raise InputError(
                "good_only and scribbles take no labels, and no options but masks, seed and threads"
            )
        if good_only:
            return train_inspector(images, masks, threads, progress)
        return train_pixel_classifier(images, scribbles, masks, rng, threads, progress)
    learner, rng = Learner(preset, filters, classifier, rotation_invariant), as_generator(rng)
    dataset, skipped = as_dataset(images, labels, masks), list[str]()
    with parallel.threads(threads):
        if patch is not None:
            dataset, skipped = survey(dataset, patch, scheduler)
        model = fit_recognizer(dataset, learner, rng, scheduler, progress)
        windows = None
        if preset == "texture":
            sample, count = dataset.sample(_WINDOW_IMAGES * len(dataset.classes), rng), len(dataset.classes)
            examples = (
                (np.moveaxis(picture.planes, 0, 2), int(sample.labels[index]), picture.usable)
                for index, picture in readable(sample.sources)
            )
            windows = fit_window_classifier(examples, count, rng=rng, rotation_invariant=rotation_invariant)
    return replace(model, windows=windows, skipped=(*skipped, *model.skipped))


def fit_recognizer(
    dataset: Dataset,
    learner: Learner,
    rng: np.random.Generator,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Recognizer:
    """Fit the featurizer, the classifier and its calibration."""
    featurizer = learner.featurizer(dataset, rng)
    described = describe_sources(featurizer, learner.with_views(dataset, dataset.counts), scheduler, progress)
    report_skipped(described.failures.values())
    dataset.subset(described.owners[described.originals()]).check_classes()
    featurizer = learner.lift_rare_bins(featurizer, described, np.arange(len(described.owners)))
    parts = fit_described(learner, featurizer, described, dataset.labels[described.owners], rng)
    skipped = tuple(described.failures.values())
    return Recognizer(dataset.classes, learner.preset, featurizer, dataset.units, *parts, skipped=skipped)


def fit_described(
    learner: Learner,
    featurizer: Featurizer,
    described: Described,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Classifier, float, tuple[Novelty, ...]]:
    """Fit to all rows, and to each fold's, to see how new images score. `labels` has each row's class."""
    seed, everything = rng.integers(2**63), np.arange(len(labels))
    weightings = feature_weights(featurizer, described, everything)

    def fit(rows: np.ndarray) -> tuple[Classifier, list[ClassShapes]]:
        known, trust = (rows, labels[rows]), 0.0 if learner.classifier_kind == "mlp" else TRUST
        classifier = learner.fit_classifier(featurizer, described, *known, np.random.default_rng(seed))
        return classifier, [fit_shapes(described.features, *known, one, trust) for one in weightings]

    def test(fold: tuple[np.ndarray, np.ndarray]) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The held-out rows' scores, nearest classes and distances: without colour, then with it."""
        (classifier, shapes), found = fit(fold[0]), []
        for shape, weights in zip(shapes, weightings, strict=True):
            features = described.features[fold[1]] * (weights > 0)
            scores = classifier.scores(features)
            nearest, _, distances = shape.compare(features, scores)
            found.append((scores, nearest, distances))
        return found

    (classifier, shapes), folds = fit(everything), draw_folds(labels, described.owners, rng)
    if not folds:
        return classifier, 1.0, ()
    tested, novelties = np.concatenate([rows for _, rows in folds]), []
    for shape, *outcomes in zip(shapes, *parallel.thread_map(test, folds), strict=True):
        scores, nearest, distances = map(np.concatenate, zip(*outcomes, strict=True))
        novelties.append(fit_novelty(shape, described.features[tested], nearest, distances))
    return classifier, fit_sharpness(scores, labels[tested]), tuple(novelties)
