"""The index of a folder: its images' attributes, and what is needed to search them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synth import parallel
from synth.archive import load_archive, save_archive
from synth.errors import check_number
from synth.files import PathLike
from synth.recognition.pictures import ImageOrPath, Source
from synth.recognition.retrieval.choices import METHODS
from synth.recognition.retrieval.collection import STORED, IndexFeatures, load_featurizer
from synth.recognition.retrieval.spaces import Projection, unit_rows
from synth.recognition.saving import to_archive
from synth.recognition.units import Units

KIND, VERSION = "search index", 2


class Match(NamedTuple):
    """An indexed image, and its cosine distance from the query: 0 for a copy, about 1 if unrelated."""

    path: Path
    distance: float


@dataclass(frozen=True, eq=False)
class ImageIndex:
    """What `categories` finds in a folder.

    Attributes
    ----------
    folder : Path
        The folder, as an absolute path.
    names : list of str
        Each image's path within it.
    scores : ndarray
        Shaped (images, attributes), in standard deviations.
    points : ndarray
        A unit vector for each image. Search ranks by their cosines.
    thumbnails : list of bytes
        A JPEG of each image.
    featurized : int
        How many images were not in the cache.
    skipped : list of str
        What was wrong with each file that was left out. Like the last two, this is not saved.
    """

    folder: Path
    names: list[str]
    preset: str
    method: str
    featurizer: IndexFeatures = field(repr=False)
    units: Units = field(repr=False)
    projection: Projection = field(repr=False)
    scores: np.ndarray = field(repr=False)
    points: np.ndarray = field(repr=False)
    thumbnails: list[bytes] = field(default_factory=list, repr=False)
    featurized: int = 0
    skipped: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names]

    def tails(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The images with the highest and the lowest scores: (attributes, count) each, most extreme first."""
        order = np.argsort(-self.scores.T, axis=1, kind="stable")
        return order[:, :count], order[:, ::-1][:, :count]

    def save(self, path: PathLike) -> None:
        """Save as a versioned ``.npz``. The index finds its images again if both are moved together."""
        metadata, arrays = to_archive(self.featurizer, self.units)
        metadata |= {"preset": self.preset, "method": self.method, "names": self.names}
        metadata |= {
            "folder": str(self.folder),
            "relative_folder": relative_path(self.folder, Path(path).parent),
        }
        arrays |= {"scores": self.scores, "points": self.points, **self.projection._asdict()}
        save_archive(path, KIND, VERSION, metadata, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "ImageIndex":
        """Load what `save` wrote."""
        archive = load_archive(path, KIND, VERSION)
        preset, featurizer = load_featurizer(archive)
        names = archive.strings("names")
        folders = [archive.value(key, str) for key in ("folder", "relative_folder")]
        if not names or any("\0" in text for text in names + folders):
            raise archive.damaged("its images have no usable names")
        original, moved = Path(folders[0]), Path(os.path.normpath(Path(path).parent.resolve() / folders[1]))
        axes = archive.array("axes", np.float32, (len(featurizer), None))
        return cls(
            moved if os.path.exists(moved / names[0]) and moved != original.resolve() else original,
            names,
            preset,
            archive.value("method", str, choices=METHODS),
            featurizer,
            Units.from_archive(archive),
            Projection(archive.array("origin", np.float32, (len(featurizer),)), axes),
            archive.array("scores", np.float32, (len(names), None)),
            archive.array("points", np.float32, (len(names), axes.shape[1])),
        )


def relative_path(target: PathLike, start: PathLike) -> str:
    """The way from the folder `start` to `target`, or its absolute path if it is on another drive."""
    target, start = Path(target).resolve(), Path(start).resolve()
    return os.path.relpath(target, start) if target.drive == start.drive else str(target)


def search(index: ImageIndex | PathLike, image: ImageOrPath, top: int = 10) -> list[Match]:
    """Find the indexed images that are most like a query.

    Parameters
    ----------
    index : ImageIndex or path
        What `categories` returned, or the file that it was saved in.
    image : ndarray, Pillow image, Image or path
        The query, of any size. It need not be in the index; if it is, it comes first.
    top : int
        The most matches to return.

    Returns
    -------
    list of Match
        Nearest first.
    """
    check_number("top", top, int, 1)
    index = index if isinstance(index, ImageIndex) else ImageIndex.load(index)
    name = str(image) if isinstance(image, str | os.PathLike) else "the query"
    query = Source(image, name=name, units=index.units).load()
    with parallel.threads():
        features = index.featurizer.describe([query]).astype(STORED)
        distances = np.square(index.points - unit_rows(index.projection.apply(list(features)))).sum(1) / 2
    nearest = np.argsort(distances, kind="stable")[:top]
    return [Match(index.folder / index.names[at], round(float(distances[at]), 6)) for at in nearest]
