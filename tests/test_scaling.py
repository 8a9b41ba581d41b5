"""An exemplar at another scale."""

import numpy as np
import pytest

import synth
from synth.model.exemplar import as_exemplar
from synth.model.scaling import rescaled


@pytest.mark.parametrize(("dtype", "base"), [("u1", 100), ("i2", -500), ("f8", 1e9)])
@pytest.mark.parametrize("scale", [0.5, 2])
def test_a_wave_keeps_its_values_at_another_scale(dtype, base, scale):
    def wave(side):
        return np.tile(base + 90 * np.cos(7 * np.pi * (np.arange(side) + 0.5) / side), (side, 1))

    pixels = wave(240).round().astype(dtype)
    result = rescaled(as_exemplar(pixels), scale).image.pixels
    assert result.dtype == dtype
    np.testing.assert_allclose(result, wave(int(240 * scale)), atol=2, rtol=0)


def test_a_palette_gains_no_colour():
    phases = synth.example("phases")
    assert set(np.unique(rescaled(as_exemplar(phases), 0.7).image.pixels)) == set(np.unique(phases))


def test_masked_pixels_do_not_leak(gravel):
    mask = np.ones(gravel.shape, bool)
    mask[20:40, 20:40] = False
    dark, light = (rescaled(as_exemplar(np.where(mask, gravel, np.uint8(v)), mask), 0.5) for v in (0, 255))
    np.testing.assert_array_equal(dark.values, light.values)


def test_the_scale_that_a_refusal_offers_works(gravel):
    exemplar = as_exemplar(gravel[:90, :90])
    with pytest.raises(synth.InputError, match=r"at least 0\.178"):
        rescaled(exemplar, 0.1)
    assert rescaled(exemplar, 0.178).image.pixels.shape == (16, 16)
