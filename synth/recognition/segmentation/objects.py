"""Label small objects pixel by pixel, in tiles, with a network learned from strokes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from synth.archive import Archive
from synth.errors import InputError
from synth.images import to_grey
from synth.parallel import thread_map
from synth.recognition.blur import blurred
from synth.recognition.discriminant import class_means
from synth.recognition.segmentation.grids import Tile, renumbered, tiles
from synth.recognition.segmentation.network import HIDDEN_UNITS, Network, fit_network
from synth.recognition.segmentation.outlines import evened, snapped
from synth.recognition.segmentation.potts import NO_LABEL
from synth.recognition.segmentation.surroundings import COARSE, FINE, Surroundings, describe_plane
from synth.spectral.stack import Stack

_TILE, _MARGIN = 768, 64
_FULL_AXES = 3  # Further mixtures of channels give only their values.
_SAMPLE = 60_000
_MARKS_A_LABEL = 4000  # In one image.
_UNMARKED = 6000

_Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Standard:
    """Brings an image to the brightness and contrast of the training images, and mixes its channels.

    Attributes
    ----------
    clarity : ndarray
        Each channel's spread over its noise in the training images.
    axes : ndarray
        Mixtures of the standardized channels, a row each. The first tell the labels apart best.
    """

    clarity: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, examples: Iterable[tuple[Stack, np.ndarray]], channels: int) -> "Standard":
        """Learn from pictures and their marks, which are visited once."""
        clarities, scatters, marked, labels = [], [], [], []
        for picture, marks in examples:
            values, noise = _sample(picture, channels)
            centre, spread = (column[:, None] for column in _centre_and_spread(values))
            clarities.append(np.divide(spread[:, 0], noise, out=np.zeros_like(noise), where=noise > 0))
            spread[spread == 0] = 1
            scatters.append(np.atleast_2d(np.cov(_tamed((values - centre) / spread), bias=True)))
            ys, xs = (axis[:: 1 + len(axis) // _SAMPLE] for axis in np.nonzero(marks != NO_LABEL))
            marked.append(_tamed((_with_channels(picture.planes[:, ys, xs], channels) - centre) / spread).T)
            labels.append(marks[ys, xs])
        axes = _telling_axes(np.mean(scatters, 0), np.vstack(marked), renumbered(np.hstack(labels))[1])
        return cls(np.min(clarities, 0), axes.astype(np.float32))

    def for_picture(self, picture: Stack) -> Callable[[Tile], np.ndarray]:
        """Return the function that gives a tile of this picture along the axes, padded to even sides."""
        values, noise = _sample(picture, len(self.clarity))
        centre, spread = _centre_and_spread(values)
        # In a field without objects, the noise must not be stretched until it looks like some.
        spread = np.maximum(spread, 0.6 * self.clarity * noise)
        spread[spread == 0] = 1

        def planes(tile: Tile) -> np.ndarray:
            own = _with_channels(picture.planes[:, *tile], len(centre))
            own = np.tensordot(self.axes, _tamed((own - centre[:, None, None]) / spread[:, None, None]), 1)
            return np.pad(own, [(0, 0), *((0, side % 2) for side in own.shape[1:])], "edge")

        return planes


def _telling_axes(scatter: np.ndarray, marked: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fisher's axes for the marked colours, then those that vary most, each about as strong as a channel."""
    power = scatter.diagonal().max() + 1e-6
    scatter = scatter + 0.02 * power * np.eye(len(scatter))  # Faint colour is mostly noise.
    means = class_means(marked, np.arange(len(labels)), labels, labels.max() + 1)
    within, between = marked - means[labels], means - means.mean(0)
    gaps = between.T @ between / len(means) + 0.01 * scatter @ scatter / power
    axes = linalg.eigh(gaps, within.T @ within / len(within) + scatter)[1].T[::-1]
    return axes * np.sqrt(power / np.vecdot(axes @ scatter, axes))[:, None]


def _with_channels(planes: np.ndarray, channels: int) -> np.ndarray:
    if channels == 1:
        return to_grey(planes)
    if len(planes) not in (1, channels):
        raise InputError(f"the image has {len(planes)} channels, but the training images have {channels}")
    return np.broadcast_to(planes, (channels, *planes.shape[1:]))


def _sample(picture: Stack, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """Some usable values of each channel, and the typical step between neighbours."""
    rows = np.s_[:: 1 + picture.area // _SAMPLE]
    planes = _with_channels(picture.planes[:, rows], channels)
    usable = np.ones(planes.shape[1:], bool) if picture.usable is None else picture.usable[rows]
    steps = np.abs(np.diff(planes, append=planes[..., -1:]))[:, usable]
    typical = np.minimum(steps, np.quantile(steps, 0.8, axis=1, keepdims=True)).mean(1)
    return planes[:, usable], typical.astype(np.float32)


def _centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, centre, high = np.quantile(values, [0.02, 0.5, 0.98], axis=1).astype(np.float32)
    return centre, np.where(high > low, high - low, np.ptp(values, 1)) / 4


def _tamed(values: np.ndarray) -> np.ndarray:
    """Compress the few values that are far brighter than the rest, as stars and fluorescent spots are."""
    return values / np.sqrt(np.sqrt(1 + np.square(values / 4)))


def _describe(planes: np.ndarray) -> Surroundings:
    parts = [describe_plane(plane) for plane in planes[:_FULL_AXES]]
    values = [blurred(plane, 1.5) for plane in planes[_FULL_AXES:]]
    return Surroundings(
        [one for part in parts for one in part.fine] + values, [one for part in parts for one in part.coarse]
    )


@dataclass(frozen=True, eq=False)
class ObjectClassifier:
    standard: Standard
    network: Network

    @classmethod
    def fit(
        cls, standard: Standard, examples: Iterable[tuple[Stack, np.ndarray]], rng: np.random.Generator
    ) -> "ObjectClassifier":
        """Learn from pictures and their marks, visited once. Only tiles with marks are described."""
        rows = [row for picture, marks in examples for row in _training_rows(standard, picture, marks, rng)]
        marked, labels, unmarked = map(np.concatenate, zip(*rows, strict=True))
        return cls(standard, fit_network(marked, labels, unmarked[:: 1 + len(unmarked) // 20_000], rng))

    def label(
        self, picture: Stack, probabilities: np.ndarray | None = None, near: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each pixel's label, and fill in any `probabilities`, shaped (height, width, labels).

        Given some marks as `near`, only the tiles that hold any are labelled.
        """
        planes_of, labels = self.standard.for_picture(picture), np.full(picture.shape, NO_LABEL, np.int16)

        def fill(parts: tuple[Tile, Tile, Tile]) -> None:
            core, tile, inner = parts
            planes = planes_of(tile)
            guides = planes[: min(len(self.network.second) - 1, _FULL_AXES)]
            found = snapped(evened(self.network.probabilities(_describe(planes)), guides), guides)[:, *inner]
            labels[core] = found.argmax(0)
            if probabilities is not None:
                probabilities[core] = np.moveaxis(found, 0, 2)

        thread_map(fill, _tiles(picture.shape, near))
        return labels if picture.usable is None else np.where(picture.usable, labels, NO_LABEL)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"clarity": self.standard.clarity, "axes": self.standard.axes, **self.network._asdict()}

    @classmethod
    def from_archive(cls, archive: Archive, count: int) -> "ObjectClassifier":
        clarity = archive.array("clarity", np.float32, (None,))
        axes = archive.array("axes", np.float32, (None, len(clarity)))
        if not axes.size:
            raise archive.damaged("'axes' is empty")
        width = min(len(axes), _FULL_AXES) * (FINE + COARSE) + len(axes[_FULL_AXES:])
        first = archive.array("first", np.float32, (HIDDEN_UNITS, width + 1))
        return cls(
            Standard(clarity, axes),
            Network(first, archive.array("second", np.float32, (count, HIDDEN_UNITS + 1))),
        )


def _tiles(shape: tuple[int, int], marks: np.ndarray | None) -> list[tuple[Tile, Tile, Tile]]:
    return [
        parts for parts in tiles(shape, _TILE, _MARGIN) if marks is None or marks[parts[0]].max() != NO_LABEL
    ]


def _training_rows(
    standard: Standard, picture: Stack, marks: np.ndarray, rng: np.random.Generator
) -> list[_Rows]:
    """For each tile with marks: the features of some marked pixels, their labels, and those of any pixels."""
    planes_of, counts = standard.for_picture(picture), np.bincount(marks[marks != NO_LABEL])
    marked = _tiles(picture.shape, marks)

    def rows(job: tuple[tuple[Tile, Tile, Tile], np.random.Generator]) -> _Rows:
        (core, tile, inner), rng = job
        features, own = _describe(planes_of(tile)), marks[core]
        ys, xs = np.nonzero(own != NO_LABEL)
        kept = rng.random(len(ys)) * counts[own[ys, xs]] < _MARKS_A_LABEL
        usable = own.size if picture.usable is None else np.flatnonzero(picture.usable[core])
        down, across = np.divmod(rng.choice(usable, _UNMARKED // len(marked) + 1), own.shape[1])
        top, left = inner[0].start, inner[1].start
        ys, xs = ys[kept], xs[kept]
        return features.at(ys + top, xs + left), own[ys, xs], features.at(down + top, across + left)

    return thread_map(rows, zip(marked, rng.spawn(len(marked)), strict=True))
