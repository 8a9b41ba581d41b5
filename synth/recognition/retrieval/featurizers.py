"""The features of each preset, and how an index or a cache saves them."""

from collections.abc import Sequence

import numpy as np

from synth.archive import Archive
from synth.recognition.classify.presets import fixed_features
from synth.recognition.features.pyramid import PyramidFeatures
from synth.recognition.pictures import Source
from synth.recognition.retrieval.choices import PRESETS
from synth.recognition.retrieval.marginals import MarginalFeatures, learn_marginal_features

Featurizer = PyramidFeatures | MarginalFeatures

LEARNED_PRESETS = ("paper", "grey")


def make_featurizer(
    preset: str, statistic: str, sources: Sequence[Source], rng: np.random.Generator
) -> Featurizer:
    if preset in LEARNED_PRESETS:
        return learn_marginal_features(sources, preset == "grey", statistic, rng)
    return fixed_features(preset)


def load_featurizer(archive: Archive) -> tuple[str, Featurizer]:
    """Return the preset, and the featurizer whose `to_archive` went into `archive`."""
    preset = archive.value("preset", str, choices=PRESETS)
    return preset, (MarginalFeatures if preset in LEARNED_PRESETS else PyramidFeatures).from_archive(archive)


def as_stored(features: np.ndarray) -> np.ndarray:
    """Round features as the cache does, so that cached, new and query images are all treated alike."""
    return features.astype(np.float16)


def alike(one: Featurizer, other: Featurizer) -> bool:
    """Whether two featurizers give the same features."""
    (settings, arrays), (other_settings, other_arrays) = one.to_archive(), other.to_archive()
    same_names = settings == other_settings and arrays.keys() == other_arrays.keys()
    return same_names and all(np.array_equal(arrays[name], other_arrays[name]) for name in arrays)
