"""Exemplars that repeat exactly, and samples that must not repeat their exemplar."""

import numpy as np
import pytest
from scipy import ndimage

import synth

Y, X = np.mgrid[:70, :90]
CHECKERS = (255 * ((X // 8 + Y // 8) % 2)).astype(np.uint8)
GRATING = np.rint(128 + 100 * np.sin(np.pi * (X / 8 + Y / 16))).astype(np.uint8)


def best_correlation(a, b):
    a, b = a - a.mean(), b - b.mean()
    return np.fft.ifft2(np.fft.fft2(a) * np.fft.fft2(b).conj()).real.max() / np.sqrt(
        (a * a).sum() * (b * b).sum()
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pattern", [CHECKERS, GRATING], ids=["checkers", "grating"])
def test_a_pattern_comes_out_without_dislocations(pattern, seed):
    sample = synth.texture(pattern, (96, 128), rng=seed)
    assert best_correlation(sample, np.tile(pattern[:32, :32], (3, 4))) > 0.99


def test_a_pattern_is_stretched_to_whole_periods():
    sample = synth.texture(GRATING, (100, 125), rng=0).astype(float)
    power = np.abs(np.fft.fft2(sample - sample.mean())) ** 2
    assert 2 * power[3, 8] > 0.98 * power.sum()


def test_one_changed_pixel_does_not_spoil_an_exact_pattern():
    blemished = CHECKERS.copy()
    blemished[30, 41] = 90
    sample = synth.texture(blemished, (64, 96), rng=0)
    assert best_correlation(sample, np.tile(CHECKERS[:32, :32], (2, 3))) == pytest.approx(1)


@pytest.mark.parametrize("period", [5.45, 12.7, 33.3])
@pytest.mark.parametrize(
    "wave", [np.sin, lambda angles: np.sign(np.sin(angles + 0.1))], ids=["sine", "square"]
)
def test_stripes_of_any_period_stay_straight(wave, period):
    stripes = np.rint(128 + 100 * wave(2 * np.pi * X / period)).astype(np.uint8)
    sample = synth.texture(stripes, (40, 200), rng=0).astype(float)
    assert (sample == sample[0]).all() and sample.std() == pytest.approx(stripes.std(), rel=0.1)
    assert np.abs(np.fft.rfft(sample[0] - sample.mean())).argmax() == pytest.approx(200 / period, abs=1)


def test_a_sample_is_not_the_exemplars_layout_shifted():
    exemplar = synth.example("gravel")[:256, :256]
    coarse = (
        ndimage.gaussian_filter(image, 2, output=float) - ndimage.gaussian_filter(image, 12, output=float)
        for image in (exemplar, synth.texture(exemplar, rng=0))
    )
    assert best_correlation(*coarse) < 0.45
