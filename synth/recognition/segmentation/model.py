"""A pixel classifier learned from scribbles, and its file."""

from dataclasses import dataclass

import numpy as np

from synth.archive import load_archive, save_archive
from synth.files import PathLike
from synth.recognition.saving import to_archive
from synth.recognition.segmentation.objects import ObjectClassifier
from synth.recognition.segmentation.scribbles import MAX_VALUE
from synth.recognition.segmentation.strokes import MAX_LABELS, Colour
from synth.recognition.segmentation.windows import WindowClassifier
from synth.recognition.units import Units

KIND = "pixel classifier"
_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class PixelClassifier:
    """What ``train(images, scribbles=...)`` returns and `segment` uses.

    Attributes
    ----------
    labels : tuple of int
        The strokes' values, in rising order.
    colours : dict
        The RGB colour of each label whose strokes had one.
    """

    labels: tuple[int, ...]
    colours: dict[int, Colour]
    classifier: ObjectClassifier | WindowClassifier
    units: Units

    def __repr__(self) -> str:
        return f"PixelClassifier({len(self.labels)} labels of {self.finds})"

    @property
    def finds(self) -> str:
        """What the strokes were taken to mark: "objects" or "regions"."""
        return "objects" if isinstance(self.classifier, ObjectClassifier) else "regions"

    def save(self, path: PathLike) -> None:
        """Save as a versioned ``.npz`` file of plain arrays."""
        colours = [(label, *colour) for label, colour in sorted(self.colours.items())]
        arrays = {
            "labels": np.array(self.labels, np.int16),
            "colours": np.array(colours, np.int16).reshape(-1, 4),
        }
        metadata = to_archive(self.units)[0] | {"finds": self.finds}
        save_archive(path, KIND, _VERSION, metadata, arrays | self.classifier.to_arrays())

    @classmethod
    def load(cls, path: PathLike) -> "PixelClassifier":
        """Load and check a file written by `save` or ``synth train --scribbles``."""
        archive = load_archive(path, KIND, _VERSION)
        labels, colours = (
            archive.array("labels", np.int16, (None,)),
            archive.array("colours", np.int16, (None, 4)),
        )
        if not 2 <= len(labels) <= MAX_LABELS or np.diff(labels, prepend=0, append=MAX_VALUE + 1).min() <= 0:
            raise archive.damaged(f"it needs 2 to {MAX_LABELS} rising labels from 1 to {MAX_VALUE:,}")
        if (colours < 0).any() or (colours[:, 1:] > 255).any():
            raise archive.damaged("its colours must run from 0 to 255")
        is_objects = archive.value("finds", str, choices=("objects", "regions")) == "objects"
        return cls(
            tuple(labels.tolist()),
            {label: tuple(colour) for label, *colour in colours.tolist()},
            (ObjectClassifier if is_objects else WindowClassifier).from_archive(archive, len(labels)),
            Units.from_archive(archive),
        )
