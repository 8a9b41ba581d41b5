"""A set luminance and contrast, and the noise of controls."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as pillow

import synth
from synth.model.exemplar import Exemplar
from synth.synthesis.stimuli.controls import random_phases, shuffled_pixels
from synth.synthesis.stimuli.luminance import equalize, equalized

GRAVEL = synth.example("gravel")[:64, :80]
PICTURES = {
    "grey": GRAVEL,
    "16-bit": GRAVEL * np.uint16(200),
    "float": GRAVEL / np.float32(255),
    "colour": np.dstack([GRAVEL, GRAVEL // 2 + GRAVEL[::-1] // 4, GRAVEL // 2 + 40]),
    "two values": np.uint8(GRAVEL > 128) * np.uint8(100),
}


def luminance(pixels):
    scaled = pixels / {1: 255, 2: 65535}.get(pixels.itemsize, 1.0)
    return (scaled if pixels.ndim == 2 else scaled[..., :3] @ [0.299, 0.587, 0.114]).astype(float)


@given(st.sampled_from(list(PICTURES)), st.floats(0.3, 0.7), st.floats(0.01, 0.28))
def test_both_figures_hold_after_clipping_and_rounding(name, mean, deviation):
    pixels = equalize(PICTURES[name], mean, deviation)
    assert (pixels.dtype, pixels.shape) == (PICTURES[name].dtype, PICTURES[name].shape)
    grey = luminance(pixels)
    assert (grey.mean(), grey.std()) == pytest.approx((mean, deviation), abs=5e-6)


def test_without_clipping_it_is_the_linear_map_and_keeps_hues():
    before = PICTURES["colour"]
    after, clipped = equalized(synth.Image(before), before.dtype, 0.5, 0.05)
    old, new = luminance(before), luminance(after)
    assert clipped == 0
    assert np.abs(new - (0.5 + 0.05 * (old - old.mean()) / old.std())).max() <= 1.02 / 255
    np.testing.assert_array_equal(np.diff(after.astype(int)), np.diff(before.astype(int)))


def test_a_figure_that_is_not_given_stays():
    own = luminance(GRAVEL)
    assert luminance(equalize(GRAVEL, luminance=0.7)).std() == pytest.approx(own.std(), abs=5e-6)
    assert luminance(equalize(GRAVEL, contrast=0.05)).mean() == pytest.approx(own.mean(), abs=5e-6)
    np.testing.assert_array_equal(equalize(pillow.fromarray(GRAVEL)), GRAVEL)


def test_clipping_is_counted_and_logged(caplog):
    pixels, clipped = equalized(synth.Image(GRAVEL / 255), np.dtype(float), 0.3, 0.25)
    assert clipped == np.isin(pixels, (0, 1)).mean() > 0.1
    equalize(GRAVEL / 255, 0.3, 0.25)
    assert f"{100 * clipped:.3g}% of the pixels were clipped" in caplog.text


def test_transparent_pixels_neither_count_nor_change():
    cut_out = np.dstack([GRAVEL, np.where(np.arange(80) < 50, 255, 0) * np.ones((64, 1))]).astype(np.uint8)
    pixels = equalize(cut_out, 0.4, 0.1)
    np.testing.assert_array_equal(pixels[:, 50:], cut_out[:, 50:])
    np.testing.assert_array_equal(pixels[:, :50, 0], equalize(GRAVEL[:, :50], 0.4, 0.1))


@pytest.mark.parametrize(
    ("pixels", "aims", "message"),
    [
        (GRAVEL, (128, None), "luminance must be a number from 0 to 1"),
        (GRAVEL, (0.1, 0.4), "no picture of luminance 0.1"),
        (np.uint8(GRAVEL > 200) * np.uint8(255), (0.5, 0.49), "cannot have a luminance of 0.5"),
        (GRAVEL * 1.0, (0.5, None), "give both"),
        (0 * GRAVEL, (0.5, 0.1), "one luminance all over"),
        (GRAVEL.astype(np.int32), (0.5, 0.1), "int32"),
    ],
)
def test_what_cannot_be_met_is_refused(pixels, aims, message):
    with pytest.raises(synth.InputError, match=message):
        equalize(pixels, *aims)


@pytest.mark.parametrize("shape", [(64, 80), (63, 79)])
def test_random_phases_keep_every_amplitude_and_the_colours(shape):
    pixels = PICTURES["colour"][: shape[0], : shape[1]]
    noise = random_phases([Exemplar(synth.Image(pixels))], shape, np.random.default_rng(0))
    ours, theirs = (np.abs(np.fft.fft2(one, axes=(0, 1))) for one in (noise, pixels))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(np.cov(noise.reshape(-1, 3).T), np.cov(pixels.reshape(-1, 3).T))
    assert abs(np.corrcoef(noise[..., 0].ravel(), pixels[..., 0].ravel())[0, 1]) < 0.3


@pytest.mark.parametrize("shape", [(48, 40), (150, 130)])
def test_random_phases_keep_the_correlations_at_any_size(shape):
    noise = random_phases([Exemplar(synth.Image(GRAVEL))], shape, np.random.default_rng(0))[..., 0]
    assert (noise.mean(), noise.std()) == pytest.approx((GRAVEL.mean(), GRAVEL.std()))
    for lag in (1, 2, 4):
        ours, theirs = (
            np.corrcoef(one[:, lag:].ravel(), one[:, :-lag].ravel())[0, 1] for one in (noise, GRAVEL)
        )
        assert ours == pytest.approx(theirs, abs=0.07)


def test_small_noise_keeps_a_large_exemplars_grating():
    grating = np.sin(2 * np.pi * np.arange(256) * 36 / 256) * np.ones((256, 1))
    noise = random_phases([Exemplar(synth.Image(grating))], (32, 32), np.random.default_rng(0))[..., 0]
    power = np.square(np.abs(np.fft.rfft(noise))).sum(0)
    assert power[4:6].sum() > 0.9 * power.sum()


def test_shuffling_uses_each_usable_pixel_equally_often():
    pixels = np.arange(24).reshape(3, 4, 2)
    exemplar = Exemplar(synth.Image(pixels), pixels[..., 0] < 20)
    shuffled = shuffled_pixels([exemplar], (5, 5), np.random.default_rng(0))
    values, counts = np.unique(shuffled[..., 0], return_counts=True)
    assert values.tolist() == list(range(0, 20, 2)) and set(counts) == {2, 3}
    assert (shuffled[..., 1] == shuffled[..., 0] + 1).all()
