"""The features of the texture, face and scene presets: soft histograms at four scales."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from synth.archive import Archive
from synth.filters import Bank
from synth.images import to_grey
from synth.recognition.features.levels import MARGIN, binomial_levels, opponent_axes, opponent_colours
from synth.recognition.features.soft_histograms import Layer, bin_centres, soft_histograms
from synth.recognition.geometry import mirrored, resized, rotations, turned
from synth.spectral.stack import Stack

LEVELS = 4
SIZE = 5
BINS = 8

_RESPONSE_CENTRES = np.array([-3.5, -2.0, -1.125, -0.34375, 0.34375, 1.125, 2.0, 3.5])
# The middle row resolves 8-bit photographs; the others serve 12 bits in 16, and floats up to 255.
_CONTRAST_CENTRES = np.geomspace([1e-4, 5e-3, 0.3], [5e-3, 0.3, 300], BINS, axis=1)
_BRIGHTNESS_CENTRES = np.linspace(0, 1, BINS)
_HUE_CENTRES = np.array([-0.8, -0.35, -0.12, 0, 0.04, 0.12, 0.35, 0.8])
_HUES, _CHROMA_FILTERS, _CHROMA_LEVELS, _CHROMA_SOFTNESS = 8, 8, (1, 2), 0.02
_SPARSE_ABOVE = 20_000  # Pixels, past which the two finest levels count every other row and column.
_BATCH_PIXELS = 131_072
_HALF_TRUSTED = 500  # The windows at which a level's histograms get half their weight.
_BAND_WEIGHT = 0.4
_TILTS = (11.25, 33.75, 56.25, 78.75)  # None is 0, so that interpolation blurs all rotations alike.


@cache
def generic_filters(counts: tuple[int, ...]) -> Bank:
    """Up to 128 filters a level, learned once from synthetic images by scripts/make_generic_filters.py."""
    bank = Bank.load(Path(__file__).parents[1] / "generic_filters.npz")
    return Bank(tuple(stack[:count] for stack, count in zip(bank.stacks, counts, strict=True)), bank.kind)


def pyramid(planes: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Yield each level, with just the margin that its windows need, and the distance between their taps."""
    levels = binomial_levels(planes, LEVELS)  # Edges are repeated: a mirror would add false slants.
    spare = MARGIN - SIZE // 2
    yield next(levels)[..., spare:-spare, spare:-spare], 1
    yield from ((level, 2) for level in levels)


@dataclass(frozen=True, eq=False)
class PyramidFeatures:
    """Square-rooted histograms of contrast-normalized responses, of contrast, of brightness and of colour.

    The number of features depends on these settings alone. The colour features of a grey image are zero.

    Attributes
    ----------
    bank : Bank
        A stack of grey 5x5 filters for each level.
    area : int
        Resize each image to this many pixels, or 0 to keep its size.
    bands : int
        Add histograms of this many overlapping horizontal bands.
    softness : float
        Contrast below this share of the image's standard deviation is not amplified.
    brightness : bool
        Keep the histograms of absolute brightness and contrast.
    mirror_invariant, rotation_invariant : bool
        Average over the image and its mirror image, or over 16 rotations.
    turn_filters : bool
        Get the quarter turns among those rotations by turning the filters, which is faster. Files of
        version 1 turned the image.
    root_floor : float
        Unless 0, each grey feature x becomes ``(x + root_floor) ** 0.25``, rescaled to run from 0 to 1. Bins
        that few windows reach then count for more, and so does a scratch or a pit.
    """

    bank: Bank
    area: int = 0
    bands: int = 0
    softness: float = 0.04
    brightness: bool = True
    mirror_invariant: bool = False
    rotation_invariant: bool = False
    turn_filters: bool = False
    root_floor: float = 0.0

    def __len__(self) -> int:
        return sum(self._length(layer) for _, layer in self._grey_layers + self._chroma_layers)

    @property
    def colour_start(self) -> int:
        """The first of the colour features, which come last."""
        return sum(self._length(layer) for _, layer in self._grey_layers)

    def describe(self, pictures: Iterable[Stack]) -> np.ndarray:
        """Return a float32 row of features for each picture. Only a few pictures are held at a time."""
        length, features = len(self), list[np.ndarray]()
        waiting: dict[Any, list[tuple[int, Stack]]] = defaultdict(list)

        def flush(key: Any) -> None:
            rows, batch = zip(*waiting.pop(key), strict=True)
            for row, found in zip(rows, self._describe_batch(batch), strict=True):
                features[row][: len(found)] += found

        # Pictures of one shape go in batches, so that small ones are not dominated by Python's overhead.
        for row, picture in enumerate(pictures):
            features.append(np.zeros(length, np.float32))
            for pose in self._poses(self.standardize(picture)):
                key = pose.planes.shape, pose.usable is None
                waiting[key].append((row, pose))
                pixels = pose.planes[0].size
                # A batch is filtered as one tall image, where an odd height would shift the rows counted.
                unstackable = pixels > _SPARSE_ABOVE and pose.shape[0] % 2
                if unstackable or len(waiting[key]) * pixels >= _BATCH_PIXELS:
                    flush(key)
        for key in list(waiting):
            flush(key)
        poses = (1 + self.mirror_invariant) * (
            self._image_turns * len(_TILTS) if self.rotation_invariant else 1
        )
        sums = np.array(features, np.float32).reshape(-1, length)
        return self.lift(sums / poses if poses > 1 else sums)

    def lift(self, features: np.ndarray) -> np.ndarray:
        """Apply the `root_floor` to square-rooted histograms, in place."""
        if self.root_floor:
            grey, low = features[:, : self.colour_start], self.root_floor**0.25
            grey += self.root_floor
            np.sqrt(np.sqrt(grey, out=grey), out=grey)
            grey -= low
            grey /= (1 + self.root_floor) ** 0.25 - low
        return features

    def standardize(self, picture: Stack) -> Stack:
        """Return the picture at the size that it is described at."""
        return resized(picture, (self.area / picture.planes[0].size) ** 0.5) if self.area else picture

    def reliability(self, pixels: float) -> np.ndarray:
        """A weight for each feature of images of this size: a level with few windows is mostly noise."""
        layers = self._grey_layers + self._chroma_layers
        windows = (self.area or pixels) / 4.0 ** np.array([level for level, _ in layers])
        weights = (windows / (windows + _HALF_TRUSTED)).astype(np.float32)
        return np.repeat(weights, [self._length(layer) for _, layer in layers])

    @classmethod
    def from_archive(cls, archive: Archive) -> "PyramidFeatures":
        bank = Bank.from_archive(archive)
        if bank.channels != 1 or bank.sizes != (SIZE,) * LEVELS or len(bank) > 4096:
            raise archive.damaged(
                f"it needs a stack of grey {SIZE}x{SIZE} filters for each of {LEVELS} levels"
            )
        return cls(
            bank,
            archive.value("area", int, low=0, high=2**20),
            archive.value("bands", int, low=0, high=16),
            archive.value("softness", float, low=1e-6, high=1e3),
            archive.value("brightness", bool),
            archive.value("mirror_invariant", bool),
            archive.value("rotation_invariant", bool),
            "turn_filters" in archive and archive.value("turn_filters", bool),
            archive.value("root_floor", float, low=0, high=1e4) if "root_floor" in archive else 0.0,
        )

    @property
    def _image_turns(self) -> int:
        return 1 if self.turn_filters else 4

    def _poses(self, picture: Stack) -> Iterator[Stack]:
        for side in [picture, mirrored(picture)] if self.mirror_invariant else [picture]:
            if self.rotation_invariant:
                for tilted in rotations(side, _TILTS):
                    yield from (turned(tilted, quarters) for quarters in range(self._image_turns))
            else:
                yield side

    def _describe_batch(self, batch: Sequence[Stack]) -> np.ndarray:
        planes = batch[0].planes[:, None] if len(batch) == 1 else np.stack([one.planes for one in batch], 1)
        masks = None if batch[0].usable is None else np.array([picture.usable for picture in batch])
        grey = to_grey(planes)
        pixels = grey.reshape(len(batch), -1)
        magnitudes = np.abs(pixels).mean(1) + 1e-12
        # Without the second term, the rounding errors in a flat image would be amplified into texture.
        softness = self.softness * pixels.std(1) + 1e-4 * magnitudes
        sparse = pixels.shape[1] > _SPARSE_ABOVE
        parts = self._histograms(grey, masks, self._grey_layers, softness, sparse)
        if len(planes) > 1:
            chroma = opponent_colours(planes, opponent_axes(len(planes)))
            chroma /= magnitudes[:, None, None]
            softness = np.full(len(batch), _CHROMA_SOFTNESS)
            colour = self._histograms(chroma, masks, self._chroma_layers, softness, sparse)
            parts.append(np.hstack(colour) - self._colourless)
        return np.hstack(parts)

    def _histograms(
        self,
        planes: np.ndarray,
        masks: np.ndarray | None,
        layers: list[tuple[int, Layer]],
        softness: np.ndarray,
        sparse: bool,
    ) -> list[np.ndarray]:
        levels, parts = list(islice(pyramid(planes), layers[-1][0] + 1)), []
        for index, layer in layers:
            level, dilation = levels[index]
            stride = 2 if sparse and index < 2 else 1
            step = stride << max(index - 1, 0)
            counted = None if masks is None else masks[:, ::step, ::step]
            counts = soft_histograms(
                level, layer, softness, masks=counted, strips=self.bands + 1, dilation=dilation, stride=stride
            )
            # The whole image comes first, then the bands, each made of two neighbouring strips.
            counts = np.hstack([counts.sum(1, keepdims=True), counts[:, 1:] + counts[:, :-1]])
            roots = np.sqrt(counts / np.maximum(counts[:, :, :1].sum(-1, keepdims=True), 1))
            roots[:, 1:] *= _BAND_WEIGHT
            if self.turn_filters:
                quarters = np.split(roots[:, :, : layer.normalized], 4, 2)
                # One histogram now stands for four, so the others give way.
                roots = np.concatenate([sum(quarters) / 4, roots[:, :, layer.normalized :] / 2], 2)
            parts.append(roots.reshape(len(roots), -1))
        return parts

    def _length(self, layer: Layer) -> int:
        merged = 3 * layer.normalized // 4 if self.turn_filters else 0
        return (len(layer.centres) - merged) * BINS * (1 + self.bands)

    def _with_turns(self, stack: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [np.rot90(stack, turn, (2, 3)) for turn in range(4 if self.turn_filters else 1)]
        )

    @cached_property
    def _grey_layers(self) -> list[tuple[int, Layer]]:
        layers = []
        for level, stack in enumerate(map(self._with_turns, self.bank.stacks)):
            filters, centres = stack, [_RESPONSE_CENTRES] * len(stack)
            if self.brightness:
                filters = np.concatenate([stack, _pixel_filters(np.ones((1, 1)))])
                centres += [_BRIGHTNESS_CENTRES, *_CONTRAST_CENTRES]
            layers.append((level, Layer(filters, len(stack), bin_centres(centres))))
        return layers

    @cached_property
    def _chroma_layers(self) -> list[tuple[int, Layer]]:
        angles = np.arange(_HUES) * np.pi / _HUES
        hues = _pixel_filters(np.stack([np.cos(angles), np.sin(angles)], 1))
        layers = []
        for level in _CHROMA_LEVELS:
            stack = Bank((self.bank.stacks[level][:_CHROMA_FILTERS],)).for_channels(2).stacks[0]
            stack = self._with_turns(stack)
            centres = [_RESPONSE_CENTRES] * len(stack) + [_HUE_CENTRES] * _HUES + [_CONTRAST_CENTRES[1]]
            layers.append((level, Layer(np.concatenate([stack, hues]), len(stack), bin_centres(centres))))
        return layers

    @cached_property
    def _colourless(self) -> np.ndarray:
        """The colour histograms of a grey image, which are subtracted so that it gets zeros."""
        planes = np.zeros((2, 1, 8 * (self.bands + 1), 8), np.float32)
        return np.hstack(self._histograms(planes, None, self._chroma_layers, np.ones(1), False))


def _pixel_filters(weights: np.ndarray) -> np.ndarray:
    """Filters that mix the channels of a window's central pixel by each row of `weights`."""
    filters = np.zeros((*weights.shape, SIZE, SIZE), np.float32)
    filters[:, :, SIZE // 2, SIZE // 2] = weights
    return filters
