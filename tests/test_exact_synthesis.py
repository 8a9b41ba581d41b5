"""Exact sweeps through the public functions: from noise, as a finish, and to a tolerance."""

import numpy as np
import pytest

import synth
from synth.filters import classic_bank
from synth.model.grid import value_grid
from synth.sampler import checkpoint
from synth.sampler.gibbs import sweeps as exact
from synth.sampler.gibbs.layout import Rule
from synth.spectral.target import measure
from synth.synthesis.trace import Trace


def traced(image, **options):
    trace = Trace()
    return synth.texture(image, rng=0, trace=trace, **options), trace


@pytest.mark.parametrize("distance", ["l1", "l2"])
def test_exact_sweeps_alone_match_the_histograms(gravel, distance):
    sample, trace = traced(gravel, distance=distance, quality="draft")
    _, barely = traced(gravel, distance=distance, quality="draft", levels=1, sweeps=8, final_temperature=1e4)
    assert trace.error < 0.03 < barely.error / 2
    assert abs(sample.mean() - gravel.mean()) < 3
    assert abs(sample.std() / gravel.std() - 1) < 0.1


@pytest.mark.parametrize("channels", [1, 3])
def test_grey_levels_at_a_single_scale(gravel, channels):
    image = np.dstack([np.roll(gravel, shift, 0) for shift in range(channels)])[:48, :48]
    options = {"levels": 1, "sweeps": 6, "bins": 11, "temperature": 5.0, "filters": "ica"}
    sample, trace = traced(image, distance="l1", grey_levels=8, **options)
    for ours, theirs in zip(sample.T, image.T, strict=True):
        assert set(np.unique(ours)) <= set(np.linspace(theirs.min(), theirs.max(), 8).round())
    assert len(trace.energies) == 6
    assert trace.energies[-1, 1] < trace.energies[0, 1]


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (9, 3)])
@pytest.mark.parametrize("distance", ["wasserstein", "l1"])
def test_thin_outputs(gravel, size, distance):
    sample = synth.texture(gravel[:32, :32], size, distance=distance, sweeps=2, rng=0)
    assert sample.shape == size
    assert gravel.min() <= sample.min() <= sample.max() <= gravel.max()


def test_an_object_keeps_its_border_with_a_bank_of_mixed_sizes(gravel):
    image = gravel[:32, :40]
    sample = synth.object(
        image, distance="l2", filters=classic_bank(1), sweeps=2, bins=40, quality="draft", rng=0
    )
    border = np.pad(np.zeros((26, 34), bool), 3, constant_values=True)
    np.testing.assert_array_equal(sample[border], image[border])
    assert (sample != image)[~border].mean() > 0.5


def test_a_broken_run_resumes_to_the_same_bytes(gravel, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS", 0)
    options = {"distance": "l1", "quality": "draft", "sweeps": 3, "temperature": 3.0, "rng": 1}

    def interrupt(done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synth.texture(gravel, checkpoint=tmp_path / "run.npz", progress=interrupt, **options)
    assert (tmp_path / "run.npz").exists()
    resumed = synth.texture(gravel, checkpoint=tmp_path / "run.npz", **options)
    np.testing.assert_array_equal(resumed, synth.texture(gravel, **options))


def test_a_large_sweep_reports_its_progress_and_splits_its_calls(monkeypatch):
    monkeypatch.setattr(exact, "_WORK_PER_CALL", 10**4)
    planes = np.random.default_rng(0).integers(9, size=(1, 200, 200)).astype(np.float32)
    target = measure(planes // 2, [np.ones((1, 1, 3, 3), np.float32)], 8)
    shares = []
    counts = exact.sweep(planes, target, value_grid(planes), Rule(), progress=shares.append, rng=0)
    assert shares == [0.25, 0.5, 0.75, 1.0]
    np.testing.assert_array_equal(counts, exact.count(planes, target, wrap=True))


def test_the_finish_keeps_a_two_colour_pattern_to_its_colours():
    y, x = np.mgrid[:48, :48]
    colours = np.array([[200, 30, 10], [20, 60, 240]], np.uint8)
    sample = synth.texture(colours[(y // 8 + x // 8) % 2], 52, sweeps=10, rng=0)
    assert {*map(tuple, sample.reshape(-1, 3))} == {*map(tuple, colours)}


def test_the_finish_keeps_sepia_on_its_axis(gravel):
    tint = np.array([1.0, 0.8, 0.55])
    sample = synth.texture(np.rint(gravel[..., None] * tint).astype(np.uint8), sweeps=10, rng=0)
    stray = sample - (sample @ tint / (tint @ tint))[..., None] * tint
    assert stray.std() < 1
    assert np.abs(stray).max() < 5
