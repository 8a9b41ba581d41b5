"""Series and ramps between two textures."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

import synth

QUICK = {"quality": "draft", "rng": 0}
DARK, LIGHT = synth.example("gravel")[:64, :64] // 2, synth.example("grass")[:64, :64] // 2 + 120


def test_a_series_has_one_layout_and_even_steps():
    trace, shares = synth.Trace(), []
    steps = synth.mix(
        DARK, LIGHT, steps=7, trace=trace, progress=lambda done, _: shares.append(done), **QUICK
    )
    assert min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairwise(steps)) > 0.7
    assert [step.mean() for step in steps] == pytest.approx(np.linspace(DARK.mean(), LIGHT.mean(), 7), abs=1)
    assert len(trace.steps) == 7 and all(step.error > 0 for step in trace.steps)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
    np.testing.assert_array_equal(steps[3], synth.mix(DARK, LIGHT, **QUICK))


def test_a_mix_of_two_directions_has_both_everywhere():
    streaks = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), (4, 0.8))
    mixed = synth.mix(streaks, streaks.T, **QUICK)
    down, across = (
        np.square(mixed - np.roll(mixed, 1, a)).reshape(4, 24, 4, 24).mean((1, 3)) for a in (0, 1)
    )
    # In either exemplar alone, this is 25 or a 25th.
    assert np.abs(np.log(down / across)).max() < np.log(4)


def test_a_ramp_runs_from_one_to_the_other():
    ramp = synth.mix(DARK, LIGHT, size=(48, 160), ramp=True, **QUICK)
    means = ramp.reshape(48, 8, 20).mean((0, 2))
    assert (np.diff(means) > 0).all() and means[[0, -1]] == pytest.approx([DARK.mean(), LIGHT.mean()], abs=8)


def test_saved_models_mix_like_their_images():
    colour = synth.example("wood")[:48, :48]
    models = [synth.analyze(image, quality="draft") for image in (DARK, colour)]
    np.testing.assert_array_equal(
        synth.mix(*models, 0.3, 40, **QUICK), synth.mix(DARK, colour, 0.3, 40, **QUICK)
    )


@pytest.mark.parametrize("size", [1, 9])
def test_a_flat_image_mixes_at_any_size(size):
    mixed = synth.mix(np.full((16, 16), 200, np.uint8), np.full((16, 16), 100, np.uint8), size=size, **QUICK)
    assert mixed.shape == (size, size) and (mixed == 150).all()


@pytest.mark.parametrize("options", [{"steps": 1}, {"steps": 3, "ramp": True}, {"weight": 0.2, "ramp": True}])
def test_options_that_contradict_are_refused(options):
    with pytest.raises(synth.InputError, match="steps"):
        synth.mix(DARK, LIGHT, **options)
