"""Find each image's mask by its name, in a folder of masks."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from synth.errors import InputError
from synth.files import PathLike
from synth.images.folders import list_images


def find_masks(images: Iterable[object], folder: PathLike) -> Iterator[Path]:
    """The mask of each image, by `mask_finder`."""
    return map(mask_finder(folder), images)


def mask_finder(folder: PathLike) -> Callable[[object], Path]:
    """Matches an image with the mask whose path, less its extension, is the longest end of the image's."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder; masks lie in a folder, under their images' names")
    masks = {path.relative_to(folder).with_suffix("").parts: path for path in list_images(folder)}

    def find(image: object) -> Path:
        if not isinstance(image, str | os.PathLike):
            raise InputError("masks in a folder are found by name; for arrays give a list of masks")
        parts = Path(os.path.abspath(image)).with_suffix("").parts
        tails = (parts[start:] for start in range(len(parts)))
        if (mask := next((masks[tail] for tail in tails if tail in masks), None)) is None:
            raise InputError(
                f"{folder} has no mask for {image}; give each mask its image's name and sub-folder"
            )
        return mask

    return find
