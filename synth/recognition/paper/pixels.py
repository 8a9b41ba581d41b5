"""The paper's baselines: principal or independent components of whole images' raw pixels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.errors import InputError
from synth.filters import ica_filters
from synth.images import to_grey
from synth.recognition.batches import load_sample
from synth.recognition.datasets import Dataset
from synth.spectral.pyramid import resize
from synth.spectral.stack import Stack

COMPONENTS = 40

_MAX_IMAGES, _MAX_SIDE = 2048, 128


@dataclass(frozen=True, eq=False)
class PixelFeatures:
    """Projects the grey image, resized to the shape of `mean_image`, on components of that shape."""

    mean_image: np.ndarray
    components: np.ndarray

    def __len__(self) -> int:
        return len(self.components)

    def describe(self, pictures: Iterable[Stack]) -> np.ndarray:
        axes, mean = self.components.reshape(len(self), -1), self.mean_image
        rows = [axes @ (_grey(picture, mean.shape) - mean).ravel() for picture in pictures]
        return np.array(rows, np.float32).reshape(-1, len(self))

    @classmethod
    def from_archive(cls, archive: Archive) -> "PixelFeatures":
        mean = archive.array("mean_image", np.float32, (None, None))
        components = archive.array("components", np.float32, (None, *mean.shape))
        if not components.size:
            raise archive.damaged("it has no components")
        return cls(mean, components)


def learn_pixel_features(dataset: Dataset, independent: bool, rng: np.random.Generator) -> PixelFeatures:
    """Find `COMPONENTS` principal components, and rotate them to independent ones if asked."""
    from sklearn.utils.extmath import randomized_svd

    shapes: list[tuple[int, int]] = []

    def prepare(picture: Stack) -> np.ndarray:
        shapes.append((min(picture.shape[0], _MAX_SIDE), min(picture.shape[1], _MAX_SIDE)))
        return _grey(picture, shapes[0])

    images = np.array(load_sample(dataset.sample(_MAX_IMAGES, rng), prepare)[0])
    mean = images.mean(0)
    rows = (images - mean).reshape(len(images), -1)
    if not rows.any():
        raise InputError("the training images are all the same, so they have no components")
    _, _, axes = randomized_svd(rows, min(COMPONENTS, len(rows) - 1), random_state=int(rng.integers(2**31)))
    if independent:
        scores = (rows @ axes.T)[..., None, None]
        axes = ica_filters(scores, len(axes), zero_mean=False, rng=rng)[..., 0, 0] @ axes
        axes /= (rows @ axes.T).std(0)[:, None]
    return PixelFeatures(mean, axes.astype(np.float32).reshape(-1, *mean.shape))


def _grey(picture: Stack, shape: tuple[int, ...]) -> np.ndarray:
    return resize(to_grey(picture.planes), (shape[0], shape[1]))[0]
