"""Train a pixel classifier on the scribbles of one or many images."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.examples import resolve_example
from synth.files import PathLike
from synth.images import Image, list_images, read_image
from synth.images.mask_folders import mask_finder
from synth.recognition.batches import Progress
from synth.recognition.datasets import Images, Masks, as_sources, pair_with_masks
from synth.recognition.pictures import Source, in_units, learn_units
from synth.recognition.segmentation.choice import marks_objects
from synth.recognition.segmentation.grids import dilated, renumbered, restored
from synth.recognition.segmentation.model import PixelClassifier
from synth.recognition.segmentation.objects import ObjectClassifier, Standard
from synth.recognition.segmentation.potts import NO_LABEL
from synth.recognition.segmentation.scribbles import Drawing, number_labels, read_drawing
from synth.recognition.segmentation.textures import without_model
from synth.recognition.segmentation.windows import WindowClassifier, fit_window_classifier
from synth.seeds import Seed, as_generator
from synth.spectral.stack import Stack

_TRIAL_PIXELS = 500_000  # Past this, no more images are labelled just to tell objects from regions.
_NEAR_STROKES = 24


class _Marked(NamedTuple):
    """An image that has not been read yet, the flat indices of its marks, and their labels from 0."""

    source: Source
    places: np.ndarray
    labels: np.ndarray

    def load(self) -> tuple[Stack, np.ndarray]:
        picture, box, shape = self.source.load_placed()
        marks = np.full(shape, NO_LABEL, np.int16)
        marks.flat[self.places] = self.labels
        return picture, marks[box]


def train_pixel_classifier(
    images: Images,
    scribbles: Masks,
    masks: Masks = None,
    rng: Seed = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> PixelClassifier:
    """Learn from the images that have scribbles, reading one at a time."""
    pairs, rng = _pairs(images, scribbles, masks), as_generator(rng)
    units = learn_units([source for source, _ in pairs])
    drawings, channels = zip(*(_read(*pair) for pair in pairs), strict=True)
    values, colours = number_labels(drawings, "the scribbles")
    labels = np.unique(np.concatenate(values))
    if len(labels) < 2:
        raise InputError(f"the scribbles must mark at least 2 labels on visible pixels, not {len(labels)}")
    marked = [
        _Marked(source, drawing.marked, np.searchsorted(labels, own))
        for source, drawing, own in zip(
            in_units([one for one, _ in pairs], units), drawings, values, strict=True
        )
        if len(own)
    ]

    def examples() -> Iterator[tuple[Stack, np.ndarray]]:
        for done, one in enumerate(marked, 1):
            yield one.load()
            if progress is not None:
                progress(done, len(marked))

    @cache
    def objects() -> ObjectClassifier:
        standard = Standard.fit(map(_Marked.load, marked), max(channels))
        return ObjectClassifier.fit(standard, examples(), object_rng)

    object_rng, trial_rng, window_rng = rng.spawn(3)
    with parallel.threads(threads):
        pictures, marks = _trial_images(marked)
        small = marks_objects(
            pictures,
            marks,
            lambda: [
                objects().label(picture, near=own) for picture, own in zip(pictures, marks, strict=True)
            ],
            lambda: [_spread(*example, trial_rng) for example in zip(pictures, marks, strict=True)],
        )
        classifier = objects() if small else _fit_windows(examples(), len(labels), window_rng)
    return PixelClassifier(tuple(labels.tolist()), colours, classifier, units)


def _pairs(images: Images, scribbles: Masks, masks: Masks) -> list[tuple[Source, PathLike | np.ndarray]]:
    """Each image that has scribbles, with them."""
    files = [source.image for source in as_sources(images, None)]
    if isinstance(scribbles, str | os.PathLike):
        scribbles = resolve_example(scribbles)
    if isinstance(scribbles, Path) and scribbles.is_dir():
        strokes: Sequence[Any] = _by_name(files, scribbles)
    else:
        strokes = [source.mask for source in pair_with_masks(files, scribbles)]
    chosen = [index for index, one in enumerate(strokes) if one is not None]
    if not chosen:
        raise InputError("no image has scribbles; give each file of strokes its image's name")
    if isinstance(masks, str | os.PathLike):  # Images without scribbles need no mask.
        sources = pair_with_masks([files[index] for index in chosen], masks)
    else:
        every = pair_with_masks(files, masks)
        sources = [every[index] for index in chosen]
    return list(zip(sources, (strokes[index] for index in chosen), strict=True))


def _by_name(files: Sequence[Any], folder: Path) -> list[Path | None]:
    """Each image's file of strokes, if it has one. The folder may lie within that of the images."""
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise InputError("scribbles in a folder are found by name; for arrays give a list of scribbles")
    find, found = mask_finder(folder), list[Path | None]([None] * len(files))
    for index, file in enumerate(files):
        with suppress(InputError):
            found[index] = None if os.path.samefile(path := find(file), file) else path
    if unused := sorted(set(list_images(folder)).difference(found)):
        logging.getLogger("synth").warning(
            "%d file(s) of scribbles, such as %s, are named like no image", len(unused), unused[0]
        )
    return found


def _read(source: Source, strokes: PathLike | np.ndarray) -> tuple[Drawing, int]:
    """The marks on an image's visible pixels, and its number of channels."""
    whole = source.image
    if isinstance(whole, str | os.PathLike):
        whole = read_image(whole, allow_nan=True)
    image, visible = replace(source, image=whole).read()
    drawing = read_drawing(strokes, Image.of(whole))
    if visible is not None:
        kept = visible.flat[drawing.marked]
        drawing = drawing._replace(marked=drawing.marked[kept], places=drawing.places[kept])
    return drawing, image.channels


def _trial_images(marked: Sequence[_Marked]) -> tuple[list[Stack], list[np.ndarray]]:
    """A few of the images with the most labels, and their marks."""
    pictures, marks = list[Stack](), list[np.ndarray]()
    for one in sorted(marked, key=lambda one: -len(np.unique(one.labels))):
        picture, own = one.load()
        pictures.append(picture)
        marks.append(own)
        if sum(own.size for own in marks) > _TRIAL_PIXELS:
            break
    return pictures, marks


def _spread(picture: Stack, marks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    present, own = renumbered(marks)
    return restored(without_model(picture, own, None, rng).labels, present)


def _fit_windows(
    examples: Iterator[tuple[Stack, np.ndarray]], count: int, rng: np.random.Generator
) -> WindowClassifier:
    """Spread each image's strokes over their regions, and learn the textures from those."""

    def regions() -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
        for picture, marks in examples:
            labels, present = _spread(picture, marks, rng), renumbered(marks)[0]
            for label in present:
                own = labels == label
                if len(present) < count:  # Textures without a stroke here have gone to the wrong regions.
                    own &= dilated(marks == label, _NEAR_STROKES)
                yield np.moveaxis(picture.planes, 0, 2), int(label), own

    return fit_window_classifier(regions(), count, rng)
