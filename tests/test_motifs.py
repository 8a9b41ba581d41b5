"""How much of the exemplar's shapes a sample may show."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, stats

import synth


def best_correlations(exemplar, sample, side):
    """Each block's best correlation with a window of the exemplar."""
    theirs, ours = (sliding_window_view(one, (side, side)) for one in (exemplar, sample))
    rows = [part.reshape(-1, side * side) for part in (theirs, ours[::side, ::side])]
    theirs, ours = (stats.zscore(part.astype("f4"), axis=1) / side for part in rows)
    return (ours @ theirs.T).max(1)


def test_shapes_are_the_more_familiar_the_more_whole_and_detail_is_always_new():
    exemplar, familiarity = synth.example("gravel")[:96, :96], []
    for motifs in ("new", "mixed", "whole"):
        pair = exemplar.astype(float), synth.texture(exemplar, motifs=motifs, rng=0).astype(float)
        familiarity.append(best_correlations(*pair, 24).mean())
        details = (one - ndimage.gaussian_filter(one, 1) for one in pair)
        assert best_correlations(*details, 24).mean() < 0.8
    assert familiarity[0] < familiarity[1] < familiarity[2]


def test_whole_motifs_keep_the_specks_of_a_plain_ground():
    rng = np.random.default_rng(0)
    specks = ndimage.gaussian_filter(rng.normal(0, 900, (160, 160)) * (rng.random((160, 160)) < 0.01), 1.3)
    exemplar = (128 + specks + rng.normal(0, 3, specks.shape)).clip(0, 255).astype(np.uint8)
    trace = synth.Trace()
    synth.texture(exemplar, motifs="whole", rng=0, trace=trace)
    # Were flat windows to take over, each pull would wipe the specks out, and the energy would leap.
    stages, energies = trace.energies.T
    for stage in np.unique(stages)[-6:]:
        assert energies[stages == stage].max() < 12 * energies[stages == stage][0]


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
