"""How much of the exemplar's shapes a sample may show."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, stats

import synth
from synth.model.level_analysis import fair_search
from synth.spectral.stack import Stack


def best_correlations(exemplar, sample, side):
    """Each block's best correlation with a window of the exemplar."""
    theirs, ours = (sliding_window_view(one, (side, side)) for one in (exemplar, sample))
    rows = [part.reshape(-1, side * side) for part in (theirs, ours[::side, ::side])]
    theirs, ours = (stats.zscore(part.astype("f4"), axis=1) / side for part in rows)
    return (ours @ theirs.T).max(1)


def test_whole_shapes_are_familiar_and_new_ones_not_and_detail_is_always_new():
    exemplar = synth.example("gravel")[:128, :128].astype(float)
    new, whole = (synth.texture(exemplar, motifs=motifs, rng=0) for motifs in ("new", "whole"))
    assert best_correlations(exemplar, new, 32).mean() < 0.62 < best_correlations(exemplar, whole, 32).mean()
    details = (one - ndimage.gaussian_filter(one, 1) for one in (exemplar, whole))
    assert best_correlations(*details, 32).mean() < 0.85


def test_flat_windows_do_not_take_over_the_search():
    rng = np.random.default_rng(0)
    theirs, ours = rng.standard_normal((2, 1, 64, 64), np.float32)
    theirs[..., :32] *= 0.1
    search = fair_search([Stack(theirs)], 3)
    columns = search.match(ours, rng, wrap=True) % 64
    assert np.mean(columns < 29) < 0.2


def test_whole_motifs_take_masks_and_several_exemplars(gravel):
    mask = np.ones(gravel.shape, bool)
    mask[30:60, 30:60] = False
    dark, light = (np.where(mask, gravel, np.uint8(value)) for value in (0, 255))
    options = {"mask": [mask, None], "motifs": "whole", "quality": "draft", "rng": 0}
    first, second = (synth.texture([one, gravel[:40, :70]], 48, **options) for one in (dark, light))
    np.testing.assert_array_equal(first, second)


def test_what_cannot_keep_motifs_whole_says_so(gravel):
    with pytest.raises(synth.InputError, match="exemplar's pixels"):
        synth.texture(synth.analyze(gravel, quality="draft"), motifs="whole")
    with pytest.raises(synth.InputError, match="gibbs"):
        synth.texture(gravel, motifs="whole", sampler="gibbs")
    with pytest.raises(synth.InputError, match="for textures"):
        synth.object(gravel, motifs="new")
