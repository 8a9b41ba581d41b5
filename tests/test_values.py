"""A sample's values are of its exemplar's kind, and as common as there."""

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import synth

FAST = {"quality": "draft", "rng": 0}


def field(seed, side=96):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((side, side)), 3)


def phases():
    """Grains of phase 2 in phase 0, and a phase 1 that does not line their boundaries."""
    return np.where(field(0) > 0.07, 1, 2 * (field(1) > 0))


def touching(labels, first, second):
    pairs = np.sort([labels[:, 1:], labels[:, :-1]], axis=0)
    return np.mean((pairs[0] == first) & (pairs[1] == second))


@pytest.mark.parametrize(
    "values", [np.uint8([0, 128, 255]), np.float64([0.1, 0.37, 0.9]), np.int32([-5, 7, 100_000_001])], ids=str
)
def test_phases_keep_their_values_and_proportions(values):
    found, counts = np.unique(synth.texture(values[phases()], **FAST), return_counts=True)
    assert found.tolist() == values.tolist()
    np.testing.assert_allclose(counts / counts.sum(), np.bincount(phases().ravel()) / 96**2, atol=0.01)


def test_a_middle_grey_does_not_line_the_boundaries_between_black_and_white():
    sample = synth.texture(np.uint8([0, 128, 255])[phases()], **FAST) // 127
    for pair in ((0, 1), (0, 2), (1, 2)):
        assert touching(sample, *pair) == pytest.approx(touching(phases(), *pair), rel=0.35)


@pytest.mark.parametrize("count", [6, 100])
def test_a_palette_comes_back_from_a_saved_model(count, tmp_path):
    image = np.array(PIL.Image.fromarray(synth.example("stones")[:96, :96]).quantize(count).convert("RGB"))
    synth.analyze(image, quality="draft").save(tmp_path / "model.npz")
    sample = synth.texture(synth.Model.load(tmp_path / "model.npz"), **FAST)
    (theirs, wanted), (ours, got) = (
        np.unique(one.reshape(-1, 3), axis=0, return_counts=True) for one in (image, sample)
    )
    assert np.array_equal(ours, theirs)
    assert np.abs(got - wanted).sum() < 0.06 * 96**2


@pytest.mark.parametrize("colours", [12, 50])
def test_noisy_pixels_of_a_few_values_keep_their_proportions(colours):
    values = np.linspace(0, 1, colours, dtype=np.float32) ** 2.2
    labels = synth.example("grass")[:64, :64].astype(int) * colours // 256
    sample = synth.texture(values[labels], **FAST)
    assert np.isin(sample, values).all()
    got, wanted = (
        np.bincount(one.ravel(), minlength=colours) for one in (values.searchsorted(sample), labels)
    )
    assert np.abs(got - wanted).sum() < 0.03 * labels.size


def test_a_mix_of_two_micrographs_has_their_phases_in_between_their_proportions():
    sparse, dense = (np.uint8(field(seed, 64) > level) * 200 for seed, level in [(0, 0.07), (1, -0.07)])
    sample = synth.mix(sparse, dense, 0.25, **FAST)
    assert np.unique(sample).tolist() == [0, 200]
    assert sample.mean() == pytest.approx(0.75 * sparse.mean() + 0.25 * dense.mean(), abs=2)


@pytest.mark.parametrize(("name", "edge"), [("gravel", 1), ("gravel", 3), ("wood", 3)])
def test_the_pixel_histogram_is_the_whole_exemplars_edges_included(name, edge):
    image = synth.example(name)[:17, :23].copy()
    image[0] //= edge
    sample = synth.texture(image, (68, 92), **FAST)
    ranks = np.linspace(0.01, 0.99, 25)
    theirs, ours = (np.quantile(one, ranks, (0, 1), method="inverted_cdf") for one in (image, sample))
    np.testing.assert_allclose(ours, theirs, atol=1)
    assert sample.mean() == pytest.approx(image.mean(), abs=0.1)
