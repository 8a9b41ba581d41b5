"""The features and thumbnails of a folder's images, cached so that a later run reads only what changed."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synth.archive import Archive, load_archive, save_archive
from synth.errors import InputError
from synth.files import PathLike
from synth.images import read_image
from synth.images.thumbnails import jpeg_thumbnail
from synth.parallel import thread_map
from synth.recognition.batches import Progress, map_runs
from synth.recognition.features.pyramid import PyramidFeatures
from synth.recognition.pictures import Source
from synth.recognition.retrieval.choices import PRESETS
from synth.recognition.retrieval.marginals import MarginalFeatures
from synth.recognition.saving import to_archive
from synth.recognition.units import Units

KIND, VERSION = "feature cache", 2

LEARNED_PRESETS = ("paper", "grey")
STORED = np.float16
"""The cache's precision. New images and queries are rounded to it too, so that all are treated alike."""

IndexFeatures = PyramidFeatures | MarginalFeatures


class CachedImage(NamedTuple):
    """What is kept of one image."""

    features: np.ndarray
    thumbnail: bytes


@dataclass(frozen=True, eq=False)
class Collection:
    """Entries by the digest of their file's contents, so that moving or touching a file costs little.

    Attributes
    ----------
    digests : dict
        The digest for each stamp: a file's identity, size and times. A known stamp spares reading the file.
    """

    preset: str
    featurizer: IndexFeatures
    units: Units
    entries: dict[str, CachedImage]
    digests: dict[str, str]

    def save(self, path: PathLike) -> None:
        metadata, arrays = to_archive(self.featurizer, self.units)
        metadata |= {"preset": self.preset, "entries": list(self.entries), "digests": self.digests}
        thumbnails = [entry.thumbnail for entry in self.entries.values()]
        arrays |= {
            "features": np.array([entry.features for entry in self.entries.values()]),
            "thumbnails": np.frombuffer(b"".join(thumbnails), np.uint8),
            "thumbnail_ends": np.cumsum(list(map(len, thumbnails)), dtype=np.int64),
        }
        save_archive(path, KIND, VERSION, metadata, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Collection":
        archive = load_archive(path, KIND, VERSION)
        preset, featurizer = load_featurizer(archive)
        keys, digests = archive.strings("entries"), archive.value("digests", dict)
        features = archive.array("features", STORED, (len(keys), len(featurizer)))
        ends = archive.array("thumbnail_ends", np.int64, (len(keys),))
        thumbnails = np.split(archive.array("thumbnails", np.uint8, (None,)), ends)
        entries = dict(zip(keys, map(CachedImage, features, map(bytes, thumbnails)), strict=True))
        digests = {stamp: digest for stamp, digest in digests.items() if isinstance(digest, str)}
        return cls(preset, featurizer, Units.from_archive(archive), entries, digests)


class Scan(NamedTuple):
    """A collection of exactly the readable files, each file's entry, and what happened on the way."""

    collection: Collection
    entries: dict[Path, CachedImage]
    featurized: int
    skipped: list[str]


def load_featurizer(archive: Archive) -> tuple[str, IndexFeatures]:
    """Return the preset and the featurizer of an index or a cache."""
    preset = archive.value("preset", str, choices=PRESETS)
    return preset, (MarginalFeatures if preset in LEARNED_PRESETS else PyramidFeatures).from_archive(archive)


def load_cache(path: PathLike | None) -> Collection | None:
    """A cache that is missing or of no use only costs time."""
    if path is None or not os.path.exists(path):
        return None
    try:
        return Collection.load(path)
    except InputError as error:
        logging.getLogger("synth").warning("Featurizing every image again: %s", error)
        return None


def scan(paths: Sequence[Path], known: Collection, scheduler: str | None, progress: Progress) -> Scan:
    """Featurize the files whose contents are not `known`."""
    identities = dict(zip(paths, thread_map(partial(_identify, known.digests), paths), strict=True))
    wanted = {digest: path for path, (_, digest) in identities.items() if digest not in known.entries}
    files = [Source(path, name=str(path), units=known.units) for path in wanted.values()]
    runs = map_runs(partial(_read_entries, known.featurizer), files, scheduler, progress) if files else []
    results = [result for run in runs for result in run]
    found = known.entries | dict(zip(wanted, results, strict=True))

    collection = replace(known, entries={}, digests={})
    entries, skipped = {}, []
    for path, (stamp, digest) in identities.items():
        entry = found[digest]
        if isinstance(entry, CachedImage):
            entries[path] = collection.entries[digest] = entry
            collection.digests[stamp] = digest
        else:
            skipped.append(entry.replace(str(wanted[digest]), str(path)))
    return Scan(collection, entries, sum(isinstance(result, CachedImage) for result in results), skipped)


def _identify(digests: dict[str, str], path: Path) -> tuple[str, str]:
    """Return a file's stamp and digest. The change time catches edits that restore the modification time."""
    try:
        status = path.stat()
        stamp = f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if stamp in digests:
            return stamp, digests[stamp]
        with open(path, "rb") as file:
            return stamp, hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return "", str(path)  # Reading it will say what is wrong.


def _read_entries(
    featurizer: IndexFeatures, sources: Sequence[Source], start: int
) -> list[CachedImage | str]:
    results: list[CachedImage | str] = []
    for source in sources:
        try:
            image = read_image(source.name, allow_nan=True)
            features = featurizer.describe([replace(source, image=image).load()])[0]
            results.append(CachedImage(features.astype(STORED), jpeg_thumbnail(image)))
        except InputError as error:
            results.append(str(error))
    return results
