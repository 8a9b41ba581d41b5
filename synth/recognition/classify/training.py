"""Train a recognizer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.filters.windows import Seed
from synth.recognition.batches import Progress, describe_sources, report_skipped, survey
from synth.recognition.classify.calibration import fit_sharpness
from synth.recognition.classify.classifiers import Classifier
from synth.recognition.classify.model import Recognizer
from synth.recognition.classify.presets import Method
from synth.recognition.datasets import Dataset, Images, Masks, as_dataset, as_generator
from synth.recognition.pictures import readable
from synth.recognition.segmentation.windows import fit_window_classifier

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
    masks: Masks = None,
    rng: Seed = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Any:
    """Learn to recognize classes, from one image of each upward, or learn what good images look like.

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
        "generic" or "discriminative", by default whichever suits the data. For the paper preset, "ica" or
        "pca" filters, or its baselines on raw pixels, "pixel-pca" and "pixel-ica".
    classifier : {"discriminant", "mlp", "nearest"}, optional
        By default "mlp" for the paper preset and "discriminant" for the others.
    rotation_invariant : bool
        Recognize a texture at any angle.
    patch : int, optional
        Cut each image into disjoint squares of this side, and train on those.
    good_only : bool
        All the images are free of defects, and need no labels or sub-folders.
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
    Recognizer, or with `good_only` an Inspector

    Examples
    --------
    >>> names = ["brick", "grass", "gravel"]
    >>> model = synth.train([synth.example(name)[:128] for name in names], names)
    >>> synth.classify(model, synth.example("grass")[-64:, -64:])[0].label
    'grass'
    """
    if good_only:
        from synth.recognition.defects.training import train_inspector

        given = [labels, filters, classifier, patch, scheduler]
        if preset != "texture" or rotation_invariant or any(value is not None for value in given):
            raise InputError("training on good images takes no labels, and no options but masks and threads")
        return train_inspector(images, masks, threads, progress)
    method, rng = Method(preset, filters, classifier, rotation_invariant), as_generator(rng)
    dataset, skipped = as_dataset(images, labels, masks), list[str]()
    with parallel.threads(threads):
        if patch is not None:
            dataset, skipped = survey(dataset, patch, scheduler)
        model = fit_recognizer(dataset, method, rng, scheduler, progress)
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
    method: Method,
    rng: np.random.Generator,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Recognizer:
    """Fit the featurizer, the classifier and its calibration."""
    method = method.settled(dataset, dataset.counts)
    featurizer = method.featurizer(dataset, rng)
    described = describe_sources(featurizer, method.with_views(dataset, dataset.counts), scheduler, progress)
    report_skipped(described.failures.values())
    dataset.subset(described.owners[described.originals()]).check_classes()
    labels, seed = dataset.labels[described.owners], rng.integers(2**63)

    def fit(rows: np.ndarray) -> Classifier:
        return method.fit_classifier(featurizer, described, rows, labels[rows], np.random.default_rng(seed))

    def held_out_scores(known: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        return fit(known).scores(described.features[held_out])

    classifier = fit(np.arange(len(labels)))
    sharpness = fit_sharpness(labels, described.owners, held_out_scores, rng)
    skipped = tuple(described.failures.values())
    return Recognizer(
        dataset.classes, method.preset, featurizer, classifier, sharpness, dataset.units, skipped=skipped
    )
