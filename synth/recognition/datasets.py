"""Lists of images and of their classes, from folders or from Python. Nothing is read until it is needed."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth.errors import InputError
from synth.images import Image, as_image, is_pillow, list_classes, list_images
from synth.images.arrays import MAX_CHANNELS
from synth.images.mask_folders import find_masks
from synth.recognition.pictures import MIN_SIDE, ImageOrPath, Source, in_units, learn_units
from synth.recognition.units import Units

Images = ImageOrPath | Iterable[ImageOrPath]
Masks = ImageOrPath | Iterable[ImageOrPath | None] | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images, the index of each one's class, and the classes' names."""

    sources: Sequence[Source]
    labels: np.ndarray
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def units(self) -> Units:
        return self.sources[0].units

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


def as_dataset(images: Images, labels: Iterable[Any] | None, masks: Masks, least_classes: int = 2) -> Dataset:
    """Take a folder with a sub-folder for each class, or images and their labels."""
    if labels is not None:
        sources, given = pair_with_masks(one_each(images), masks), as_labels(labels)
    elif isinstance(images, str | os.PathLike):
        files = list_classes(images)
        sources = pair_with_masks([path for paths in files.values() for path in paths], masks)
        given = np.repeat(np.arange(len(files)), [len(paths) for paths in files.values()])
    else:
        raise InputError("give a label for each image, or a folder with a sub-folder for each class")
    if given.shape != (len(sources),):
        raise InputError(f"there are {len(sources)} images but the labels are shaped {given.shape}")
    classes, indices = np.unique(given, return_inverse=True)
    if len(classes) < least_classes:
        raise InputError(f"all images have the label {classes[0]}; at least two classes are needed")
    names = files if labels is None else map(str, classes)
    return Dataset(in_units(sources, learn_units(sources)), indices, tuple(names))


def as_labels(labels: Any) -> np.ndarray:
    """Return the labels of a list, or of a table with one column."""
    given = np.asarray(labels if hasattr(labels, "__array__") else list(labels), object)
    given = given[:, 0] if given.shape[1:] == (1,) else given
    for index, label in enumerate(given if given.ndim == 1 else ()):
        if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>"):
            raise InputError(f"the label of image {index} is missing: {label!r}")
    return np.array(given.tolist())


def as_sources(images: Any, masks: Masks) -> list[Source]:
    """Take one image, or many. A folder stands for the images below it."""
    if _is_one_image(images) and not isinstance(images, str | os.PathLike):
        return pair_with_masks([images], masks)
    shape: Any = getattr(images, "shape", ())
    if len(shape) == 3 and shape[2] <= MAX_CHANNELS:
        first, second, last = shape
        if 2 * last <= min(first, second) or first == second > last:
            raise InputError(
                f"an array of shape {shape} may be one image of {last} channels or {first} images; "
                "give [array] or list(array)"
            )
    found: list[ImageOrPath] = []
    for image in [images] if _is_one_image(images) else one_each(images):
        found += list_images(image) if isinstance(image, str | os.PathLike) else [image]
    return pair_with_masks(found, masks)


def one_each(images: Any) -> list[Any]:
    """List images that must stay in step with labels or rows: a list, a stack, or a table of one column."""
    shape = f", not one of shape {images.shape}" if hasattr(images, "shape") else ""
    if _is_one_image(images) or not isinstance(images, Iterable):
        raise InputError(
            f"give a list of images, or a stack shaped (images, height, width[, channels]){shape}"
        )
    if len(getattr(images, "shape", ())) != 2:
        return list(images)
    if (table := np.asarray(images)).shape[1] != 1:
        raise InputError(f"a table of images or paths must have one column{shape}")
    return list(table[:, 0])


def pair_with_masks(images: Sequence[ImageOrPath], masks: Any) -> list[Source]:
    """Give each image its mask: from a list in the same order, or by name from a folder."""
    if not images:
        raise InputError("give at least one image")
    if isinstance(masks, str | os.PathLike) and not (len(images) == 1 and os.path.isfile(masks)):
        masks = list(find_masks(images, masks))
    elif masks is None:
        masks = [None] * len(images)
    else:
        masks = [masks] if _is_one_image(masks) else one_each(masks)
    if len(masks) != len(images):
        raise InputError(f"there are {len(images)} images but {len(masks)} masks; use None for no mask")
    sources = []
    for index, (image, mask) in enumerate(zip(images, masks, strict=True)):
        # Pillow decodes on first use, which must not happen in several threads at once.
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {index}"
        image = image if isinstance(image, str | os.PathLike) else as_image(image, name, MIN_SIDE, True)
        sources.append(Source(image, as_image(mask) if is_pillow(mask) else mask, name))
    return sources


def _is_one_image(value: Any) -> bool:
    if isinstance(value, str | os.PathLike | Image) or is_pillow(value):
        return True
    shape: Any = getattr(value, "shape", ())
    is_flat = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    return is_flat and np.asarray(value).dtype.kind in "buifc"
