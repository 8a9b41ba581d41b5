"""The Gibbs sampler through the public functions: from noise, and to a tolerance."""

import numpy as np
import pytest

import synth
from synth.filters import classic_bank
from synth.sampler import checkpoint
from synth.sampler.gibbs import energy, match
from synth.spectral.fine_bins import bin_edges
from synth.synthesis.trace import Trace


def traced(image, **options):
    trace = Trace()
    return synth.texture(image, rng=0, trace=trace, **options), trace


@pytest.mark.parametrize("distance", ["wasserstein", "l1", "l2"])
def test_the_chain_alone_matches_histograms_that_it_never_saw(gravel, distance):
    options = {"sampler": "gibbs", "distance": distance, "quality": "draft", "size": 64}
    sample, trace = traced(gravel, **options)
    _, melted = traced(gravel, levels=1, sweeps=8, final_temperature=1e4, **options)
    assert trace.error < trace.halves_error < melted.error
    assert abs(sample.mean() - gravel.mean()) < 3


def test_an_object_comes_back_from_its_border_and_a_saved_model(tmp_path):
    y, x = np.mgrid[:28, :28]
    image = (60 + 150 * (np.hypot(y - 11, x - 17) < 6) + 2 * y).astype(np.uint8)
    synth.analyze(image, border=3, quality="draft").save(tmp_path / "disc.npz")
    options = {"sampler": "gibbs", "quality": "draft", "rng": 0}
    sample = synth.object(image, **options)
    assert np.std(sample.astype(float) - image) < 0.2 * image.std()
    np.testing.assert_array_equal(synth.object(image, model=tmp_path / "disc.npz", **options), sample)


def test_colours_follow_a_guide(gravel):
    halves = np.arange(48) < 24
    exemplar = np.dstack(
        [gravel[:48, :48] * np.where(halves, a, b) for a, b in ((1, 0.3), (0.5, 0.5), (0.3, 1))]
    )
    labels = np.broadcast_to(halves * np.uint8(255), (48, 48))
    options = {"guide": labels.T, "exemplar_guide": labels, "sampler": "gibbs", "quality": "draft", "rng": 0}
    sample = synth.texture(exemplar.astype(np.uint8), **options).astype(float)
    redness = sample[..., 0] - sample[..., 2]
    assert np.mean((redness > 0) == halves[:, None]) > 0.75


def test_the_command_takes_the_sampler(run, gravel, tmp_path):
    synth.write_image(tmp_path / "in.png", gravel)
    options = ["--sampler", "gibbs", "--quality", "draft", "--size", 24, "--seed", 0]
    assert run("texture", tmp_path / "in.png", "-o", tmp_path / "out.png", *options).exit_code == 0
    expected = synth.texture(gravel, 24, sampler="gibbs", quality="draft", rng=0)
    np.testing.assert_array_equal(synth.read_image(tmp_path / "out.png").pixels, expected)


def test_a_size_past_the_limit_is_refused(gravel):
    with pytest.raises(synth.InputError, match="Gibbs sampler takes at most"):
        synth.texture(gravel, 4000, sampler="gibbs")


@pytest.mark.parametrize("channels", [1, 3])
def test_grey_levels_at_a_single_scale(gravel, channels):
    image = np.dstack([np.roll(gravel, shift, 0) for shift in range(channels)])[:48, :48]
    options = {"levels": 1, "sweeps": 6, "bins": 8, "quality": "draft", "filters": "ica"}
    sample, trace = traced(image, distance="l1", grey_levels=8, **options)
    for ours, theirs in zip(sample.T, image.T, strict=True):
        assert set(np.unique(ours)) <= set(np.linspace(theirs.min(), theirs.max(), 8).round())
    assert len(trace.energies) == 6
    assert trace.energies[-1, 1] < trace.energies[0, 1] / (4 if channels == 1 else 1)


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (9, 3)])
def test_thin_outputs(gravel, size):
    sample = synth.texture(gravel[:32, :32], size, sampler="gibbs", sweeps=2, rng=0)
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
    options = {"sampler": "gibbs", "quality": "draft", "sweeps": 3, "size": 48, "rng": 1}

    def interrupt(done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synth.texture(gravel, checkpoint=tmp_path / "run.npz", progress=interrupt, **options)
    assert (tmp_path / "run.npz").exists()
    resumed = synth.texture(gravel, checkpoint=tmp_path / "run.npz", **options)
    np.testing.assert_array_equal(resumed, synth.texture(gravel, **options))


def first_group_errors(model, sample):
    """Recounted in floating point, in the model's bins merged as the chain merges them."""
    level, planes = model.levels[-1], model.channels.to_planes(model.channels.to_units(sample))
    taps = np.argwhere(level.support) - [0, level.radius, level.radius]
    responses = level.weights[0] @ [np.roll(planes[plane], (-y, -x), (0, 1)).ravel() for plane, y, x in taps]
    firsts = energy._first_bins(level.shares[0], np.diff(bin_edges(level.spans[0])), *match.DISTANCE[1:])
    errors = []
    for row, edges, shares, starts in zip(
        responses, bin_edges(level.spans[0]), level.shares[0], firsts, strict=True
    ):
        gaps = np.bincount(np.searchsorted(edges[1:-1], row), minlength=len(shares)) / len(row) - shares
        errors.append(np.abs(np.add.reduceat(gaps, np.unique(starts))).sum())
    return np.array(errors)


@pytest.mark.parametrize("kind", ["grey", "colour", "16 bits"])
def test_match_holds_on_the_saved_pixels(gravel, kind):
    colour = np.dstack([gravel, gravel // 2 + gravel.T // 4, 255 - gravel])
    deep = gravel * np.uint16(256) + gravel.T
    model = synth.analyze({"grey": gravel, "colour": colour, "16 bits": deep}[kind], quality="draft")
    plain, matched = (synth.texture(model, quality="draft", rng=0, match=one) for one in (None, 0.01))
    # The chain counts in 16-bit arithmetic, which puts a few responses on the other side of an edge.
    assert first_group_errors(model, matched).max() < 0.012 < first_group_errors(model, plain).max()
    assert np.std(matched.astype(float) - plain) < 0.1 * plain.std()


def test_match_keeps_sepia_on_its_axis(gravel):
    tint = np.array([1.0, 0.8, 0.55])
    sepia = np.rint(gravel[..., None] * tint).astype(np.uint8)
    sample = synth.texture(sepia, quality="draft", match=0.02, rng=0)
    stray = sample - (sample @ tint / (tint @ tint))[..., None] * tint
    assert stray.std() < 1
    assert np.abs(stray).max() < 5
