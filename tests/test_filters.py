"""Windows, the learners, banks and ``synth filters``."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synth
from synth import Bank, Image, InputError, learn_filters
from synth.filters import (
    classic_bank,
    ica_filters,
    independent_components,
    kmeans_filters,
    pca_filters,
    sample_windows,
)
from synth.images import to_planes


def rows(stack):
    return stack.reshape(len(stack), -1).astype(np.float64)


@pytest.fixture
def windows(gravel):
    return sample_windows([to_planes(gravel)], 5, 4000, rng=0)


@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 400), st.integers(0, 99))
def test_windows_are_distinct_real_and_inside_the_masks(size, dilation, count, seed):
    rng, span = np.random.default_rng(seed), (size - 1) * dilation + 1
    images = [rng.random((2, *shape), np.float32) for shape in [(14, 11), (3, 20), (10, 10)]]
    masks = [rng.random((14, 11)) < 0.95, np.zeros((3, 20), bool), None]
    possible = set()
    for image, mask in zip(images, masks, strict=True):
        for y, x in np.ndindex(*(max(0, side - span + 1) for side in image.shape[1:])):
            taps = np.s_[..., y : y + span : dilation, x : x + span : dilation]
            if mask is None or mask[taps].all():
                possible.add(image[taps].tobytes())
    drawn = sample_windows(iter(images), size, count, masks=iter(masks), dilation=dilation, rng=seed)
    assert len({window.tobytes() for window in drawn} & possible) == len(drawn) == min(count, len(possible))


def test_images_contribute_by_their_area_wherever_they_come():
    widths = [100, 400, 100, 300, 100]
    images = (np.full((1, 100, width), index, np.float32) for index, width in enumerate(widths))
    shares = np.bincount(sample_windows(images, 1, 20000, rng=0).ravel().astype(int)) / 20000
    np.testing.assert_allclose(shares, np.divide(widths, 1000), atol=0.01)


def test_principal_filters_are_the_singular_vectors(windows):
    flat = rows(windows) - rows(windows).mean(axis=0)
    expected = np.linalg.svd(flat - flat.mean(axis=1, keepdims=True), full_matrices=False)[2][:10]
    np.testing.assert_allclose(np.abs(rows(pca_filters(windows, 10)) @ expected.T), np.eye(10), atol=1e-3)


@pytest.mark.parametrize("scale", [2.0**-80, 2.0**80])
def test_the_units_of_the_pixels_do_not_matter(windows, scale):
    np.testing.assert_allclose(pca_filters(windows * scale, 4), pca_filters(windows, 4), atol=1e-3)


def test_ica_recovers_a_known_mixture():
    rng = np.random.default_rng(0)
    mixing, sources = rng.normal(size=(6, 9)), rng.laplace(size=(20000, 6))
    windows = (sources @ mixing).reshape(-1, 1, 3, 3)
    found = independent_components(windows, 9, zero_mean=False, rng=0)
    assert len(found.filters) == 6
    match = np.corrcoef(sources.T, rows(found.filters) @ rows(windows).T)[:6, 6:]
    assert np.abs(match).max(axis=1).min() > 0.99
    cosines = rows(found.basis) @ (mixing / np.linalg.norm(mixing, axis=1, keepdims=True)).T
    assert np.abs(cosines).max(axis=0).min() > 0.99

    unmixing = rows(found.filters)
    np.testing.assert_allclose(np.linalg.norm(unmixing, axis=1), 1, atol=1e-6)
    values, vectors = np.linalg.eigh(unmixing @ unmixing.T)
    np.testing.assert_allclose(
        rows(found.orthonormal), vectors / values**0.5 @ vectors.T @ unmixing, atol=1e-4
    )


def test_kmeans_filters_have_unit_response_variance(windows):
    filters = kmeans_filters(windows, 32, rng=0)
    assert filters.shape == (32, 1, 5, 5)
    np.testing.assert_allclose((rows(windows) @ rows(filters).T).var(axis=0), 1, rtol=1e-2)


@pytest.mark.parametrize("learner", [pca_filters, ica_filters])
@pytest.mark.parametrize(
    ("image", "rank"),
    [
        (np.full((1, 30, 30), 0.3), 0),
        (np.indices((30, 30)).sum(axis=0)[None] % 2, 1),
        (np.tile(100 + np.sin(np.arange(30)), (3, 30, 1)), 2),
    ],
)
def test_rank_poor_images_give_as_many_filters_as_their_rank(learner, image, rank):
    filters = learner(sample_windows([image], 5, 500, rng=0), 24)
    assert filters.shape == (rank, len(image), 5, 5)
    np.testing.assert_allclose(np.square(filters).sum(axis=(1, 2, 3)), 1, atol=1e-5)


def test_classic_filters_ignore_brightness_except_the_first():
    intensity, *others = classic_bank()
    assert intensity.tolist() == [[[1]]]
    assert len(others) == 44
    np.testing.assert_allclose([(f.sum(), np.square(f).sum()) for f in others], [(0, 1)] * 44, atol=1e-5)


def test_the_default_bank_is_the_papers(gravel):
    bank = learn_filters(gravel, "pca", windows=200, rng=0)
    assert (len(bank), bank.sizes) == (483, tuple(range(3, 26, 2)))


def test_default_sizes_shrink_to_the_images_and_asked_ones_do_not(gravel):
    assert learn_filters(gravel[:8], "pca", rng=0).sizes == (3, 5, 7)
    with pytest.raises(InputError, match="no 9x9 window fits"):
        learn_filters(gravel[:8], "pca", sizes=[3, 9])


@pytest.mark.parametrize("kind", ["ica", "pca", "kmeans"])
def test_learning_repeats_on_any_threads_and_ignores_transparent_pixels(gravel, kind):
    alpha = np.where(np.arange(96) < 60, 255, 0).astype(np.uint8) + 0 * gravel
    banks = [
        learn_filters(
            Image(np.dstack([np.where(alpha, gravel, hidden), alpha]), has_alpha=True),
            kind,
            sizes=[3, 5],
            count=8,
            windows=1000,
            rng=1,
            threads=threads,
        )
        for hidden, threads in [(0, 1), (255, 3)]
    ]
    assert (len(banks[0]), banks[0].channels) == (16, 1)
    np.testing.assert_equal(banks[0].stacks, banks[1].stacks)


@pytest.mark.parametrize("order", [1, -1])
def test_grey_and_colour_images_mix(gravel, order):
    images = [gravel, np.dstack([gravel, gravel.T, gravel[::-1]])][::order]
    assert learn_filters(images, "pca", sizes=[3]).channels == 3
    assert learn_filters(images, "pca", sizes=[3], grey=True).channels == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "flat"),
        ({"kind": "wavelet"}, "one of ica, pca, kmeans, classic"),
        ({"sizes": [99]}, "from 2 to 63, not 99"),
        ({"count": 0}, "count must be"),
        ({"windows": 10**9}, "windows must be"),
        ({"kind": "pca", "orthonormal": True}, "only ica"),
    ],
)
def test_learning_explains_what_it_refuses(options, message):
    with pytest.raises(InputError, match=message):
        learn_filters(np.ones((9, 9)), **options)


def test_selection_keeps_its_order():
    filters = list(classic_bank())
    np.testing.assert_equal(list(classic_bank().select([44, 2, 1, 20])), [filters[i] for i in (44, 2, 1, 20)])


def test_banks_adapt_between_grey_and_colour():
    grey = classic_bank().select([1])
    colour = grey.for_channels(3)
    np.testing.assert_array_equal(colour.stacks[0][:, :, 1, 2] > 0, np.eye(3))
    np.testing.assert_array_equal(colour.for_channels(1).stacks[0], grey.stacks[0].repeat(3, axis=0))
    with pytest.raises(InputError, match="3 channels and the image 4"):
        colour.for_channels(4)


@pytest.mark.parametrize(
    "stacks",
    [
        (),
        (np.ones((1, 3, 3)),),
        (np.ones((1, 1, 3, 5)),),
        (np.zeros((1, 1, 3, 3)),),
        (np.ones((1, 1, 99, 99)),),
    ],
)
def test_malformed_banks_are_refused(stacks):
    with pytest.raises(InputError):
        Bank(stacks)


def test_a_bank_saved_by_the_first_release_opens():
    bank = Bank.load(Path(__file__).parent / "saved/bank-v1.npz")
    assert (len(bank), bank.kind, bank.sizes, len(bank.basis)) == (8, "ica", (3, 5), 2)
    np.testing.assert_allclose([np.square(weights).sum() for weights in bank], 1, atol=1e-5)


def test_the_command_saves_what_the_function_learns_and_plots_it(run, tmp_path):
    bank, plot = tmp_path / "bank.npz", tmp_path / "bank.png"
    result = run("filters", "example:gravel", "-o", bank, "--sizes", "3,5", "--windows", 2000, "--seed", 4)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "32 ica filters" in result.stderr
    expected = learn_filters(synth.example("gravel"), sizes=[3, 5], windows=2000, rng=4)
    np.testing.assert_equal(
        (Bank.load(bank).stacks, Bank.load(bank).basis), (expected.stacks, expected.basis)
    )
    assert run("filters", bank, "--plot", plot).exit_code == 0
    assert (synth.read_image(plot).colour < 250).mean() > 0.2
