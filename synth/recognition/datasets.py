"""Lists of images and of their classes, from folders or from Python. Nothing is read until it is needed."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, list_classes, list_images
from synth.recognition.pictures import ImageLike, Source

Images = ImageLike | Iterable[ImageLike]
Masks = PathLike | np.ndarray | Iterable[ImageLike | None] | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images, the index of each one's class, and the classes' names."""

    sources: Sequence[Source]
    labels: np.ndarray
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def counts(self) -> np.ndarray:
        """The number of images in each class."""
        return np.bincount(self.labels, minlength=len(self.classes))

    def subset(self, indices: np.ndarray) -> "Dataset":
        return Dataset([self.sources[index] for index in indices], self.labels[indices], self.classes)

    def sample(self, limit: int, rng: np.random.Generator) -> "Dataset":
        """At most `limit` images, with the classes as even as they allow."""
        return self.subset(even_sample(self.labels, limit, rng))

    def check_classes(self, what: str = "readable image") -> None:
        if not self.counts.all():
            raise InputError(f"the class {self.classes[self.counts.argmin()]!r} has no {what}")


def random_ranks(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Number the members of each class from 0, in random order."""
    order = np.lexsort((rng.random(len(labels)), labels))
    ranks = np.empty(len(labels), np.intp)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def even_sample(labels: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """The sorted indices of at most `limit` members, drawn two from each class in turn."""
    return np.sort(np.lexsort((labels, random_ranks(labels, rng) // 2))[:limit])


def as_dataset(images: Images, labels: Iterable[Any] | None, masks: Masks) -> Dataset:
    """Take a folder with a sub-folder for each class, or images and their labels."""
    if labels is None:
        if not isinstance(images, str | os.PathLike):
            raise InputError("give a label for each image, or a folder with a sub-folder for each class")
        files = list_classes(images)
        sources = pair_with_masks([path for paths in files.values() for path in paths], masks)
        indices = np.repeat(np.arange(len(files)), [len(paths) for paths in files.values()])
        return Dataset(sources, indices, tuple(files))
    sources, given = pair_with_masks(one_each(images), masks), np.array(list(labels))
    if given.shape != (len(sources),):
        raise InputError(f"there are {len(sources)} images but the labels are shaped {given.shape}")
    classes, indices = np.unique(given, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"all images have the label {classes[0]}; at least two classes are needed")
    return Dataset(sources, indices, tuple(map(str, classes)))


def as_sources(images: Images, masks: Masks) -> list[Source]:
    """Take one image, or many. A folder stands for the images below it."""
    if isinstance(images, np.ndarray) and _is_one_image(images):
        return pair_with_masks([images], [masks] if isinstance(masks, np.ndarray) else masks)
    found: list[ImageLike] = []
    for image in [images] if isinstance(images, str | os.PathLike | Image) else images:
        found += list_images(image) if isinstance(image, str | os.PathLike) else [image]
    return pair_with_masks(found, masks)


def one_each(images: Images) -> list[ImageLike]:
    """List images that must stay in step with labels or rows."""
    if isinstance(images, str | os.PathLike | Image) or (
        isinstance(images, np.ndarray) and images.ndim == 2 and images.dtype != object
    ):
        raise InputError("give a list of images, or a stack shaped (images, height, width[, channels])")
    return list(images)


def pair_with_masks(images: Sequence[ImageLike], masks: Masks) -> list[Source]:
    """Give each image its mask: from a list in the same order, or by name from a folder."""
    if not images:
        raise InputError("give at least one image")
    found: list[ImageLike | None]
    if isinstance(masks, str | os.PathLike):
        found = list(_find_masks(images, masks))
    else:
        found = [None] * len(images) if masks is None else list(masks)
    if len(found) != len(images):
        raise InputError(f"there are {len(images)} images but {len(found)} masks; use None for no mask")
    return [
        Source(image, mask, os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {index}")
        for index, (image, mask) in enumerate(zip(images, found, strict=True))
    ]


def _is_one_image(array: np.ndarray) -> bool:
    return array.dtype.kind in "buif" and (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4))


def _find_masks(images: Iterable[ImageLike], folder: PathLike) -> Iterable[Path]:
    """Match each image with the mask whose path, less its extension, is the longest end of the image's."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder; masks lie in a folder, under their images' names")
    masks = {path.relative_to(folder).with_suffix("").parts: path for path in list_images(folder)}
    for image in images:
        if not isinstance(image, str | os.PathLike):
            raise InputError("masks in a folder are found by name; for arrays give a list of masks")
        parts = Path(os.path.abspath(image)).with_suffix("").parts
        tails = (parts[start:] for start in range(len(parts)))
        if (mask := next((masks[tail] for tail in tails if tail in masks), None)) is None:
            raise InputError(
                f"{folder} has no mask for {image}; give each mask its image's name and sub-folder"
            )
        yield mask
