"""The one call that segments an image."""

import os
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from synth import parallel
from synth.archive import saved_kind
from synth.errors import InputError, check_number
from synth.files import PathLike
from synth.images import Image, ImageLike, as_image, as_mask, check_size
from synth.recognition.pictures import Source
from synth.recognition.segmentation.choice import marks_objects
from synth.recognition.segmentation.grids import renumbered, restored
from synth.recognition.segmentation.model import KIND, PixelClassifier
from synth.recognition.segmentation.objects import ObjectClassifier, Standard
from synth.recognition.segmentation.potts import NO_LABEL
from synth.recognition.segmentation.scribbles import read_scribbles
from synth.recognition.segmentation.textures import Regions, with_model, without_model
from synth.recognition.segmentation.windows import WindowClassifier
from synth.recognition.units import Units
from synth.seeds import Seed, as_generator
from synth.spectral.stack import Stack

if TYPE_CHECKING:
    from synth.recognition.classify.model import Recognizer

Trained: TypeAlias = "Recognizer | PixelClassifier | WindowClassifier"

MIN_SIDE = 16
MIN_WINDOW, MAX_WINDOW = 8, 1024
MAX_REGIONS = 64


def segment(
    image: ImageLike,
    *,
    model: "Recognizer | PixelClassifier | WindowClassifier | PathLike | None" = None,
    scribbles: ImageLike | PathLike | None = None,
    regions: int | None = None,
    window: int | None = None,
    mask: ImageLike | None = None,
    probabilities: bool = False,
    rng: Seed = 0,
    threads: int | None = None,
) -> Any:
    """Label each pixel, from single cells to wide textures. Give one of `model`, `scribbles` and `regions`.

    Parameters
    ----------
    image : array_like or Image
        Of any depth and channels, at least 16x16. In a bare array, the last of 2 or 4 channels is alpha.
    model : Recognizer, PixelClassifier or path, optional
        A texture model, whose labels are positions in its ``classes``; or one trained on scribbles.
    scribbles : array_like or path, optional
        Whole numbers shaped (height, width): 0 where unmarked, and elsewhere the label to spread. Or a
        picture of strokes, as `read_scribbles` takes. The strokes may be on small objects or in wide regions.
    regions : int, optional
        The number of textures to find. Label 0 is the one that covers most.
    window : int, optional
        Find regions of texture, of about this side in pixels or more. By default 32 with a model; otherwise
        it follows the image's size, from 16 at 128x128 through 32 at 512x512 to 128 at 2048x2048.
    mask : array_like, optional
        Only its white pixels are labelled.
    probabilities : bool
        Also return each label's probability.
    rng : int or numpy.random.Generator, optional
        The source of randomness. A model needs none.
    threads : int, optional
        The number of threads, by default every core. The result does not depend on it.

    Returns
    -------
    labels : ndarray
        Int16, shaped (height, width), with -1 for transparent and masked pixels.
    probabilities : ndarray
        Only if asked for. Float32, with a last axis for the labels in rising order; zeros where hidden.
    """
    if sum(way is not None for way in (model, scribbles, regions)) != 1:
        raise InputError("give exactly one of model, scribbles and regions")
    if regions is not None:
        check_number("regions", regions, int, 1, MAX_REGIONS)
    if window is not None:
        check_number("window", window, int, MIN_WINDOW, MAX_WINDOW)
    image, rng = as_image(image, min_side=MIN_SIDE, allow_nan=True), as_generator(rng)
    shape = image.pixels.shape[:2]
    visible = np.ones(shape, bool) if mask is None else as_mask(mask, shape, allow_full=True)
    if (opaque := image.visible) is not None:
        visible &= opaque
    if not visible.any():
        raise InputError("the image has no visible pixel to label")
    classifier, values, units = None, np.arange(regions or 0), Units()
    if model is not None:
        classifier, values, units = _parts_of(load_model(model), window)
    elif scribbles is not None:
        values, marks = _marks_of(scribbles, image, visible)
    # Loading crops to the visible pixels, and hides the rest from the filters.
    picture, box, _ = Source(image, None if visible.all() else visible, units=units).load_placed()
    if probabilities:
        check_size(shape[0], shape[1], len(values))
    chances = np.zeros((*shape, len(values)), np.float32) if probabilities else None
    inside = None if chances is None else chances[box]
    labels = np.full(shape, NO_LABEL, np.int16)
    with parallel.threads(threads):
        if isinstance(classifier, ObjectClassifier):
            found = classifier.label(picture, inside)
        elif classifier is not None:
            found = _weighed(with_model(picture, classifier, window), inside)
        elif scribbles is not None:
            found = _from_marks(picture, marks[box], window, rng, inside)
        else:
            found = _weighed(without_model(picture, len(values), window, rng), inside)
    labels[box] = restored(found, values)
    if chances is None:
        return labels
    chances[~visible] = 0
    return labels, chances


def load_model(model: "Trained | PathLike") -> Trained:
    """Return a model as it is, or the one in a file of either kind."""
    if not isinstance(model, str | os.PathLike):
        return model
    if saved_kind(model) == KIND:
        return PixelClassifier.load(model)
    from synth.recognition.classify.model import Recognizer

    return Recognizer.load(model)


def _parts_of(
    model: Trained, window: int | None
) -> tuple[ObjectClassifier | WindowClassifier, np.ndarray, Units]:
    """A model's classifier, its labels and its units."""
    if isinstance(model, PixelClassifier):
        if window is not None and model.finds == "objects":
            raise InputError("this model finds small objects, and takes no window")
        return model.classifier, np.array(model.labels), model.units
    windows = model if isinstance(model, WindowClassifier) else getattr(model, "windows", None)
    if windows is None:
        raise InputError("this model cannot segment; train one with the preset texture, or on scribbles")
    return windows, np.arange(len(windows.grey.bias)), Units()


def _marks_of(
    scribbles: ImageLike | PathLike, image: Image, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scribbles' values, and each pixel's position among them."""
    labels = read_scribbles(scribbles, image).labels
    values, marks = renumbered(np.where(visible & (labels > 0), labels, NO_LABEL))
    if len(values) < 2:
        raise InputError(f"the scribbles must mark at least 2 labels on visible pixels, not {len(values)}")
    return values, marks


def _weighed(regions: Regions, probabilities: np.ndarray | None) -> np.ndarray:
    if probabilities is not None:
        regions.weigh(probabilities)
    return regions.labels


def _from_marks(
    picture: Stack,
    marks: np.ndarray,
    window: int | None,
    rng: np.random.Generator,
    probabilities: np.ndarray | None,
) -> np.ndarray:
    @cache
    def classifier() -> ObjectClassifier:
        standard = Standard.fit([(picture, marks)], len(picture.planes))
        return ObjectClassifier.fit(standard, [(picture, marks)], object_rng)

    @cache
    def objects() -> np.ndarray:
        return classifier().label(picture, probabilities, near=marks)

    @cache
    def regions() -> Regions:
        return without_model(picture, marks, window, rng)

    (object_rng,) = rng.spawn(1)
    if window is not None or not marks_objects(
        [picture], [marks], lambda: [objects()], lambda: [regions().labels]
    ):
        return _weighed(regions(), probabilities)
    labels, marked = objects(), marks != NO_LABEL
    # The trial labelled only the tiles with marks. Marking the pixels that are left chooses the others.
    left = labels == NO_LABEL if picture.usable is None else (labels == NO_LABEL) & picture.usable
    if left.any():
        labels[left] = classifier().label(picture, probabilities, near=np.where(left, np.int8(0), NO_LABEL))[
            left
        ]
    if probabilities is not None:
        probabilities[marked] = np.eye(probabilities.shape[2])[marks[marked]]
    return np.where(marked, marks, labels)
