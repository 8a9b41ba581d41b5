"""The representation, against a slow and obvious twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image as pillow

import synth
from synth import histograms
from synth.spectral.histograms import measure, recount
from synth.spectral.stack import Stack


def naive_responses(stack, kernel):
    """The responses of the windows that count, and their weights."""
    size = kernel.shape[-1]
    margins = ((size - 1) // 2, size // 2)
    planes = np.pad(stack.planes.astype(float), ((0, 0), margins, margins), "wrap")
    usable = np.ones(stack.shape, bool) if stack.usable is None else stack.usable
    usable = np.pad(usable, margins, "wrap" if stack.wraps else "constant")
    weights = sliding_window_view(usable, (size, size)).all((2, 3)) * (
        1 if stack.weights is None else stack.weights
    )
    responses = np.einsum("cyxij,cij->yx", sliding_window_view(planes, (size, size), (1, 2)), kernel)
    return responses[weights > 0], weights[weights > 0].astype(float)


@given(st.integers(1, 4), st.integers(1, 300), st.booleans(), st.booleans(), st.booleans())
def test_measuring_equals_numpy(size, height, masked, weighted, wraps):
    rng, shape = np.random.default_rng(height), (height + 8, 21)
    stack = Stack(
        rng.standard_normal((2, *shape), np.float32),
        rng.random(shape) > 0.02 if masked else None,
        wraps,
        (rng.random(shape, np.float32) - 0.3).clip(0) if weighted else None,
    )
    bank = synth.Bank((rng.standard_normal((3, 2, size, size)), rng.standard_normal((2, 2, 2, 2))))
    found = measure(stack, bank, bins=7)
    assert found.filter.tolist() == [0, 1, 2, 3, 4]
    for row, kernel in zip(found, bank, strict=True):
        responses, weights = naive_responses(stack, kernel)
        spare = np.array([responses.min() - row.edges[0], row.edges[-1] - responses.max()])
        assert ((spare > 0) & (spare < 0.01 * np.ptp(responses))).all()
        expected = np.histogram(responses, row.edges, weights=weights)[0] / weights.sum()
        np.testing.assert_allclose(row.shares, expected, atol=1.01 / weights.sum())  # One may be on an edge.


def test_a_span_a_stride_and_pooling_by_eye():
    pixel = synth.Bank((np.ones((1, 1, 1, 1)), np.ones((1, 1, 9, 9))))
    ramp = Stack(np.tile(np.float32([-5, 0, 1, 1]), (1, 4, 1)))
    found = measure(ramp, pixel, bins=3, span=(-1.5, 1.5))
    assert found.edges[0].tolist() == [-1.5, -0.5, 0.5, 1.5]
    assert found.shares.tolist() == [[0.25, 0.25, 0.5], [0, 0, 0]]
    assert recount(found, ramp, stride=2).shares[0].tolist() == [0.5, 0, 0.5]
    assert recount(found, [ramp, Stack(np.zeros((1, 2, 8), np.float32))]).shares[0].tolist() == [
        1 / 8,
        5 / 8,
        1 / 4,
    ]


def test_rows_are_labelled_and_left_out_where_a_filter_does_not_fit(gravel):
    bank = synth.Bank(tuple(np.ones((1, 1, size, size)) for size in (30, 1)))
    found = histograms(gravel, bank, levels=3, bins=5)
    assert list(zip(found.level, found.filter, strict=True)) == [(0, 0), (0, 1), (1, 0), (1, 1), (2, 1)]
    table = found[found.level == 2].to_table()
    assert table["level"].tolist() == [2] * 5 and table["share"].sum() == pytest.approx(1)
    pixels = found[1]
    np.testing.assert_allclose(pixels.shares, np.histogram(gravel / 255, pixels.edges)[0] / gravel.size)


def test_kernels_of_ones_own(gravel):
    difference = histograms(gravel, [np.ones((1, 1)), [[-1, 1], [0, 0]]], bins=9)[1]
    expected = np.histogram(np.diff(gravel / 255)[:-1], difference.edges)[0]
    np.testing.assert_allclose(difference.shares, expected / expected.sum())


def test_one_image_lends_its_bins_to_another(gravel):
    first = histograms(gravel, "pca", levels=2)
    for same in (gravel * np.uint16(257), np.dstack([gravel] * 3), pillow.fromarray(gravel).convert("P")):
        assert first.distances(histograms(same, first)).max() < 1e-3
    assert first.distances(histograms(gravel.T[::-1] // 2, first), "kl").mean() > 0.05
    with pytest.raises(synth.InputError, match="different bins"):
        first.distances(histograms(gravel // 2, "pca", levels=2))
    with pytest.raises(synth.InputError, match="3 channels"):
        histograms(np.dstack([gravel, gravel, gravel.T]), first)


def test_hidden_pixels_influence_no_level(gravel):
    mask = np.ones(gravel.shape, bool)
    mask[20:50, 30:40] = False
    plain = histograms(gravel / 255, levels=3, mask=mask)
    with_nan = histograms(np.where(mask, gravel / 255, np.nan), levels=3, mask=mask)
    np.testing.assert_array_equal(plain.shares, with_nan.shares)
    with pytest.raises(synth.InputError, match="NaN"):
        histograms(np.where(mask, np.nan, gravel), mask=mask)


@pytest.mark.parametrize(
    "options", [{"levels": 0}, {"bins": 2.5}, {"filters": "gabor"}, {"filters": np.eye(3)}]
)
def test_bad_options_are_named(gravel, options):
    with pytest.raises(synth.InputError, match=next(iter(options))):
        histograms(gravel, **options)
