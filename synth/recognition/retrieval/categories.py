"""Find scene attributes in a folder, after Lindgren and Hyvarinen (2004)."""

import os
from importlib import import_module
from pathlib import Path

import numpy as np

from synth import parallel
from synth.errors import InputError, check_choice, check_number
from synth.files import PathLike, check_output
from synth.images import list_images
from synth.recognition.batches import Progress, report_skipped
from synth.recognition.classify.presets import fixed_features
from synth.recognition.features.pyramid import PyramidFeatures
from synth.recognition.pictures import Source, in_units, learn_units
from synth.recognition.retrieval.choices import METHODS, PRESETS, STATISTICS
from synth.recognition.retrieval.collection import LEARNED_PRESETS, Collection, load_cache, scan
from synth.recognition.retrieval.index import ImageIndex
from synth.recognition.retrieval.marginals import learn_marginal_features
from synth.recognition.retrieval.spaces import (
    Projection,
    attribute_scores,
    balanced,
    principal_projection,
    search_metric,
    unit_rows,
)
from synth.recognition.saving import to_archive
from synth.seeds import Seed, as_generator

MAX_IMAGES = 50_000
"""The cache of more would not fit in an archive."""

_TYPICAL_PIXELS = 40_000


def categories(
    folder: PathLike,
    *,
    preset: str | None = None,
    statistic: str = "histogram",
    method: str = "ica",
    components: int = 50,
    cache: PathLike | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> ImageIndex:
    """Index the images in and below a folder, and score each on attributes found without labels.

    Parameters
    ----------
    folder : path
        Damaged images are named in a warning and in the result's ``skipped``, and left out.
    preset : {"scene", "texture", "paper", "grey"}, optional
        The features: ours for scenes (the default) or for textures, the paper's, or its grey histogram.
    statistic : {"histogram", "moments", "order"}
        What the paper's features keep of each filter. The last two make "paper" the default preset.
    method : {"ica", "pca"}
        Whether attributes are independent or principal components.
    components : int
        The most attributes. There is at most one for every five images.
    cache : path, optional
        A file that keeps the features, so that the next call reads only new and changed images.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    threads : int, optional
        The number of threads, by default every core. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers must see the images under the same paths.
    progress : callable, optional
        Called with the numbers of images done and to do.
    """
    preset = preset or ("scene" if statistic == "histogram" else "paper")
    check_choice("preset", preset, PRESETS)
    check_choice("statistic", statistic, STATISTICS)
    check_choice("method", method, METHODS)
    check_number("components", components, int, 1, 200)
    if statistic != "histogram" and preset not in LEARNED_PRESETS:
        raise InputError(f"the statistic {statistic} needs the preset paper or grey, not {preset}")
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder")
    root = Path(os.path.abspath(folder))
    paths = list_images(root)
    if not 2 <= len(paths) <= MAX_IMAGES:
        raise InputError(f"{folder} holds {len(paths):,} image(s); an index takes from 2 to {MAX_IMAGES:,}")
    if cache is not None:
        check_output(cache, suffixes=[".npz"])
    # The filters have their own generator, so that taking them from the cache changes no later draw.
    filter_rng, rng = as_generator(rng).spawn(2)
    import_module("sklearn.utils.extmath")  # It loads a BLAS, and only loaded ones get the thread limit.
    with parallel.threads(threads):
        known = _starting_point(load_cache(cache), preset, statistic, paths, filter_rng)
        found = scan(paths, known, scheduler, progress)
        report_skipped(reason.replace(str(root), os.path.normpath(folder)) for reason in found.skipped)
        if len(found.entries) < 2:
            raise InputError(f"{folder} holds {len(found.entries)} readable image(s); an index needs 2")
        if cache is not None and found.collection.digests != known.digests:
            found.collection.save(cache)

        featurizer, rows = known.featurizer, [entry.features for entry in found.entries.values()]
        weights = (
            featurizer.reliability(_TYPICAL_PIXELS) ** 2 if isinstance(featurizer, PyramidFeatures) else None
        )
        projection = principal_projection(rows, weights, rng)
        principal = projection.apply(rows)
        metric = search_metric(principal)
        return ImageIndex(
            root,
            [path.relative_to(root).as_posix() for path in found.entries],
            preset,
            method,
            featurizer,
            known.units,
            Projection(projection.origin, projection.axes @ metric),
            attribute_scores(
                principal if preset in LEARNED_PRESETS else balanced(principal), components, method, rng
            ),
            unit_rows(principal @ metric),
            [entry.thumbnail for entry in found.entries.values()],
            found.featurized,
            found.skipped,
        )


def _starting_point(
    cached: Collection | None, preset: str, statistic: str, paths: list[Path], rng: np.random.Generator
) -> Collection:
    """Return the cache if it has the features asked for, and otherwise an empty collection."""
    if cached and cached.preset == preset:
        if preset in LEARNED_PRESETS and getattr(cached.featurizer, "statistic", None) == statistic:
            return cached
        if preset not in LEARNED_PRESETS and _alike(cached.featurizer, fixed_features(preset)):
            return cached
    sources = [Source(path, name=str(path)) for path in paths]
    units = learn_units(sources)
    if preset not in LEARNED_PRESETS:
        return Collection(preset, fixed_features(preset), units, {}, {})
    learned = learn_marginal_features(in_units(sources, units), preset == "grey", statistic, rng)
    return Collection(preset, learned, units, {}, {})


def _alike(one: object, other: object) -> bool:
    """Whether two featurizers give the same features."""
    (settings, arrays), (other_settings, other_arrays) = to_archive(one), to_archive(other)
    return settings == other_settings and all(
        np.array_equal(arrays[k], other_arrays.get(k, ())) for k in arrays
    )
