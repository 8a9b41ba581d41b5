"""Responses, histograms, pyramids and noise, against slow and obvious twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage, stats

from synth.spectral import distances
from synth.spectral.counting import count_responses, response_ranges
from synth.spectral.fine_bins import bin_edges, count_windows
from synth.spectral.histograms import blend
from synth.spectral.noise import measure_noise
from synth.spectral.pyramid import resize, spread
from synth.spectral.responses import respond
from synth.spectral.stack import Stack, whole_windows


def naive_responses(planes, filters, dilation=1, stride=1):
    span = (filters.shape[-1] - 1) * dilation + 1
    windows = sliding_window_view(planes.astype(float), (span, span), (1, 2))
    return np.einsum("cyxij,fcij->fyx", windows[:, ::stride, ::stride, ::dilation, ::dilation], filters)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(*(st.integers(1, most) for most in (3, 6, 5, 3, 3, 30, 90)))
def test_responses_equal_the_naive_ones(channels, count, size, dilation, stride, rows, columns):
    rng = np.random.default_rng(0)
    reach = (size - 1) * dilation
    planes, filters = (
        normal(rng, channels, rows + reach, columns + reach),
        normal(rng, count, channels, size, size),
    )
    expected = naive_responses(planes, filters, dilation, stride)
    np.testing.assert_allclose(respond(planes, filters, dilation, stride), expected, atol=1e-4)


@pytest.mark.parametrize("size", [2, 3])
def test_ranges_and_counts_take_only_whole_usable_windows(size):
    rng = np.random.default_rng(1)
    planes, filters, usable = (
        normal(rng, 2, 30, 45),
        normal(rng, 5, 2, size, size),
        rng.random((30, 45)) > 0.05,
    )
    whole = sliding_window_view(usable, (size, size)).all((2, 3))
    np.testing.assert_array_equal(whole_windows(usable, size), whole)
    responses = naive_responses(planes, filters)[:, whole]
    low, high = response_ranges(Stack(planes, usable), filters)
    np.testing.assert_allclose([low, high], [responses.min(1), responses.max(1)], atol=1e-5)
    expected = [np.histogram(row.clip(-3, 3), 7, (-3, 3))[0] for row in responses]
    counts = count_responses(Stack(planes, usable), filters, np.full(5, -3), np.full(5, 3), 7)
    np.testing.assert_array_equal(counts, expected)


@pytest.mark.parametrize("contrast", [1, 0])
def test_bitwise_counting_equals_numpy_even_when_one_bin_takes_everything(contrast):
    rng = np.random.default_rng(2)
    planes, filters = contrast * normal(rng, 1, 130, 150), normal(rng, 8, 1, 3, 3)
    spans = np.tile(np.float32([0.3, 7]), (8, 1))
    windows = sliding_window_view(planes[0], (3, 3)).reshape(-1, 9).T
    counts = count_windows(windows, filters.reshape(1, 8, 9), spans[None])[0]
    edges = bin_edges(spans)[0]
    expected = [np.histogram(r.clip(edges[0], edges[-1]), edges)[0] for r in naive_responses(planes, filters)]
    assert (counts.sum(1) == 128 * 148).all()
    assert np.abs(np.cumsum(counts - expected, 1)).max() <= 4  # Responses within rounding of an edge.


def test_blending_moves_a_peak_instead_of_fading_it():
    shares, edges = np.eye(9)[[1, 7], None], np.arange(10.0)[None]
    for weight, peak in ((0, 1), (0.5, 4), (1, 7)):
        np.testing.assert_allclose(
            blend(shares, edges, np.array([1 - weight, weight]))[0], np.eye(9)[peak], atol=1e-6
        )


def test_distances_agree_with_scipy():
    a, b = np.random.default_rng(3).dirichlet(np.full(8, 5.0), 2)
    places = np.arange(8) / 8
    assert distances.wasserstein(a, b) == pytest.approx(stats.wasserstein_distance(places, places, a, b))
    assert distances.kl(a, b) == pytest.approx(stats.entropy(a, b), rel=1e-3)
    assert distances.l2(a, b) == pytest.approx(np.linalg.norm(a - b))
    assert all(distance(a, a) == 0 for distance in distances.DISTANCES.values())


def test_resizing_keeps_slow_waves_and_drops_those_that_would_alias():
    def wave(side, cycles):
        return np.tile(np.cos(2 * np.pi * cycles * (np.arange(side) + 0.5) / side), (1, side, 1)).astype("f")

    np.testing.assert_allclose(resize(wave(64, 3), (45, 45), wrap=True), wave(45, 3), atol=0.02)
    np.testing.assert_allclose(resize(wave(45, 3), (64, 64), wrap=True), wave(64, 3), atol=0.02)
    assert np.abs(resize(wave(64, 28), (32, 32), wrap=True)).max() < 0.02


@pytest.mark.parametrize("shape", [(7, 50), (40, 9), (37, 61)])
def test_resizing_equals_pillows_lanczos_away_from_the_edges(shape):
    plane = np.pad(normal(np.random.default_rng(4), 12, 20), 16)
    expected = Image.fromarray(plane).resize(shape[::-1], Image.Resampling.LANCZOS)
    inside = np.s_[3:-3, 3:-3]
    np.testing.assert_allclose(resize(plane[None], shape)[0][inside], np.asarray(expected)[inside], atol=1e-5)


def test_spreading_keeps_known_pixels_and_ignores_the_rest():
    rng = np.random.default_rng(4)
    planes, known = normal(rng, 2, 21, 34), rng.random((21, 34)) > 0.8
    filled = spread(planes, known)
    np.testing.assert_array_equal(filled[:, known], planes[:, known])
    np.testing.assert_array_equal(filled, spread(np.where(known, planes, np.nan), known))


def test_noise_has_the_covariance_of_shifted_channels():
    field = ndimage.gaussian_filter(normal(np.random.default_rng(5), 256, 256), (0.5, 1), mode="wrap")
    planes = np.array([field, np.roll(field, 1, 1)]) / field.std()
    drawn = measure_noise(planes).draw((300, 200), np.random.default_rng(6))
    for shift in ((0, 0), (0, 1), (0, -1), (1, 0)):
        ours, theirs = (np.mean(np.roll(p[0], shift, (0, 1)) * p[1]) for p in (drawn, planes))
        assert ours == pytest.approx(theirs, abs=0.1)


def test_a_grating_becomes_one_wave_that_tiles_a_larger_output():
    y, x = np.mgrid[:90, :100]
    grating = np.sin(2 * np.pi * (x / 16 - y / 32)).astype("f")[None]
    drawn = measure_noise(grating).draw((256, 512), np.random.default_rng(7))[0]
    assert 2 * np.abs(np.fft.fft2(drawn))[-8, 32] / drawn.size == pytest.approx(1, abs=0.05)
