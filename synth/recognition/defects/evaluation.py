"""Measure an inspector on images that are known to be good or defective."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.examples import resolve_example
from synth.files import PathLike
from synth.images import as_mask, list_classes
from synth.recognition.batches import Progress
from synth.recognition.choices import FALSE_ALARMS
from synth.recognition.datasets import Images, Masks, as_sources, pair_with_masks
from synth.recognition.defects.inspecting import Finding, as_inspector, findings
from synth.recognition.defects.model import Inspector
from synth.recognition.pictures import ImageOrPath

NEAR = 8
"""A defect is located if the map peaks within this many pixels of it."""

_PIXELS = 4_000_000  # About the most that the pixel AUROC compares.
_OUTLINE_FOLDERS = ("masks", "ground_truth")


class Detection(NamedTuple):
    """How well an inspector tells defective images from good ones.

    Attributes
    ----------
    image_auroc : float
        The chance that a defective image scores higher than a good one.
    caught, false_alarms : float
        The shares of the defective and of the good images that are called defective.
    good, defective : int
        The numbers of images.
    pixel_auroc, located : float or None
        Given outlines: the AUROC of the maps' pixels, and the share of maps that peak within 8 pixels of one.
    """

    image_auroc: float
    caught: float
    false_alarms: float
    good: int
    defective: int
    pixel_auroc: float | None = None
    located: float | None = None


def evaluate_inspector(
    model: Inspector | PathLike,
    good: Images,
    defective: Images,
    *,
    outlines: Masks = None,
    false_alarms: float = FALSE_ALARMS,
    masks: PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> Detection:
    """Inspect good and defective images that the model was not trained on, and measure the answers.

    Parameters
    ----------
    model : Inspector or path
        From ``train(images, good_only=True)``.
    good, defective : path, or an iterable of images or paths
        The images. A damaged file is logged and left out.
    outlines : path, or an iterable of ndarray or path, optional
        For each defective image, a mask that is white on its defects. In a folder it has its image's name.
    false_alarms, masks, threads, scheduler, progress
        As for `inspect`. The masks lie in a folder.
    """
    model, fine, flawed = as_inspector(model), as_sources(good, masks), as_sources(defective, masks)
    truths = [None] * len(fine) + [
        one.mask for one in pair_with_masks([one.image for one in flawed], outlines)
    ]
    with parallel.threads(threads):
        found = list(findings(model, fine + flawed, false_alarms, scheduler, progress))
    usable = np.flatnonzero([finding.error is None for finding in found])
    bad = usable >= len(fine)
    if bad.all() or not bad.any():
        raise InputError(f"no {'good' if bad.any() else 'defective'} image could be read")
    scores, alarms = np.array([(found[index].score, found[index].defective) for index in usable]).T
    shares = float(alarms[bad].mean()), float(alarms[~bad].mean())
    result = Detection(auroc(scores, bad), *shares, int(np.sum(~bad)), int(np.sum(bad)))
    if outlines is None:
        return result
    pixel_auroc, located = _place_measures([(found[index], truths[index]) for index in usable])
    return result._replace(pixel_auroc=pixel_auroc, located=located)


def auroc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive scores higher than a negative. A tie counts half."""
    negatives = np.sort(scores[~positive])
    below = [np.searchsorted(negatives, scores[positive], side) for side in ("left", "right")]
    return float(np.mean(below) / len(negatives))


def _place_measures(pairs: Sequence[tuple[Finding, ImageOrPath | None]]) -> tuple[float, float]:
    values, inside, located = [], [], []
    step = 1 + len(pairs) * pairs[0][0].map.size // _PIXELS
    for finding, outline in pairs:
        pixels = finding.map
        defect = np.zeros(pixels.shape, bool)
        if outline is not None:
            name = f"the outline of {finding.path}"
            defect = as_mask(outline, pixels.shape, name, allow_empty=True, allow_full=True)
        if defect.any():
            gaps = np.argwhere(defect) - np.unravel_index(pixels.argmax(), pixels.shape)
            located.append(np.hypot(*gaps.T).min() <= NEAR)
        values.append(pixels.flat[::step])
        inside.append(defect.flat[::step])
    chosen = np.concatenate(inside)
    if not chosen.any():
        raise InputError("the outlines are empty; they must be white on the defects")
    return auroc(np.concatenate(values), chosen), float(np.mean(located))


class Split(NamedTuple):
    """The parts of a folder for testing an inspector."""

    train: list[Path]
    good: list[Path]
    defective: list[Path]
    outlines: list[Path] | None


def split_folder(folder: PathLike) -> Split:
    """Sort the sub-folders: train, good, masks or ground_truth, and any others as defective."""
    folder = resolve_example(folder)
    parts = list_classes(folder)
    train = parts.pop("train", [])
    drawn = [path for name in _OUTLINE_FOLDERS for path in parts.pop(name, [])]
    if list(parts) == ["test"]:
        parts = list_classes(folder / "test")
    if "good" not in parts or len(parts) < 2:
        raise InputError(
            f"{os.fspath(folder)} needs a sub-folder named good, and at least one other with defective images"
        )
    good = parts.pop("good")
    defective = [path for paths in parts.values() for path in paths]
    by_name = defaultdict(list)
    for path in drawn:
        by_name[path.stem.removesuffix("_mask")].append(path)

    def outline_of(image: Path) -> Path:
        if not by_name[image.stem]:
            raise InputError(f"{image} has no outline; name it {image.stem}.png or {image.stem}_mask.png")
        return max(by_name[image.stem], key=lambda path: path.parent.name == image.parent.name)

    return Split(train, good, defective, list(map(outline_of, defective)) if drawn else None)
