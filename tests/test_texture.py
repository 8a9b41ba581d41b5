"""synth.texture on ordinary, awkward and bad exemplars."""

import numpy as np
import pytest

import synth
from synth.model.exemplar import Exemplar, alike
from synth.synthesis.lighting import evenly_lit

QUICK = {"rng": 0, "sweeps": 4, "quality": "draft"}
Y, X = np.mgrid[:64, :64]


def tinted(grey):
    return np.dstack([grey, grey[::-1] // 2 + 60, 255 - grey // 2])


def test_a_sample_is_new_tiles_and_has_the_histograms(gravel):
    trace = synth.Trace()
    sample = synth.texture(gravel, 128, rng=0, trace=trace).astype(float)
    assert trace.error < trace.halves_error / 2
    assert abs(sample.mean() - gravel.mean()) < 2 and abs(sample.std() / gravel.std() - 1) < 0.05
    assert abs(np.corrcoef(sample[:96, :96].ravel(), gravel.ravel())[0, 1]) < 0.3
    # One row is a noisy measure. Edges that did not meet would differ by over twice the usual step.
    steps = np.abs([rows - np.roll(rows, 1, 0) for rows in (sample, sample.T)])
    assert steps[:, 0].mean() < 1.5 * steps.mean()


@pytest.mark.parametrize("shape", [(131, 225), (112, 92), (16, 16), (16, 200)])
def test_the_size_defaults_to_the_exemplars(shape):
    exemplar = synth.example("gravel")[: shape[0], : shape[1]]
    sample = synth.texture(exemplar, rng=0, quality="draft")
    assert sample.shape == shape
    assert 0.8 < sample.std() / exemplar.std() < 1.2


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (3, 2), (70, 5)])
def test_tiny_outputs(gravel, size):
    assert synth.texture(gravel, size, rng=0, sweeps=4).shape == size


@pytest.mark.parametrize("value", [np.uint8(77), np.float32(-0.3), np.array([9, 200, 9], np.uint16)])
def test_a_flat_image_gives_a_flat_image(value):
    sample = synth.texture(np.broadcast_to(value, (20, 20, *value.shape)), 33, rng=0)
    assert sample.dtype == value.dtype and (sample == value).all()


def test_a_grating_keeps_its_frequency():
    grating = np.rint(128 + 100 * np.sin(2 * np.pi * X / 8)).astype(np.uint8)
    sample = synth.texture(grating, rng=0).astype(float)
    power = np.abs(np.fft.rfft2(sample - sample.mean())) ** 2
    assert power[0, 8] > 0.9 * power.sum()


@pytest.mark.parametrize("colours", [[30, 220], [[250, 10, 10], [0, 40, 200]]])
def test_a_checkerboard_keeps_its_two_colours(colours):
    colours = np.array(colours, np.uint8)
    sample = np.atleast_3d(synth.texture(colours[(Y // 8 + X // 8) % 2], rng=0))
    first, second = ((sample == colour).all(2) for colour in colours)
    assert (first | second).all()
    assert 0.4 < first.mean() < 0.6
    assert 0.08 < np.mean(first != np.roll(first, 1, 1)) < 0.17


def test_grey_saved_as_rgb_gives_the_grey_sample(gravel):
    grey, colour = (synth.texture(image, 40, rng=0, sweeps=4) for image in (gravel, np.dstack([gravel] * 3)))
    assert (colour == grey[..., None]).all()


@pytest.mark.parametrize("step", [1, 16])
def test_twelve_bits_stay_twelve_bits(gravel, step):
    exemplar = (gravel.astype(np.uint16) * 16 + np.resize(np.arange(13, dtype=np.uint16), (96, 96))) * step
    sample = synth.texture(exemplar, 64, rng=0, sweeps=10)
    assert exemplar.min() <= sample.min() and sample.max() <= exemplar.max()
    assert not (sample % step).any()
    assert len(np.unique(sample)) > 1000


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1e-3, -5000), (1, 1e9)])
def test_floats_keep_their_range(gravel, scale, offset):
    sample = (synth.texture(gravel * scale + offset, 64, rng=0, quality="draft") - offset) / scale
    assert abs(sample.mean() - gravel.mean()) < 3 and abs(sample.std() / gravel.std() - 1) < 0.1


@pytest.mark.parametrize("white", [0.9, 1.0, 3.3, np.iinfo(np.int64).max, np.uint64(2**64 - 1)])
def test_rounding_never_passes_the_brightest_pixel(white):
    exemplar = np.where(X % 5 < 2, white, type(white)(white / 7))
    assert 0.999 * white < synth.texture(exemplar, **QUICK).max() <= white


def test_hidden_colours_influence_nothing(gravel):
    shown = np.hypot(Y - 30, X - 34) < 27
    samples = []
    for hidden in [(255, 0, 255, 0), (0, 0, 0, 0)]:
        cut_out = np.dstack([tinted(gravel[:64, :64]), np.full((64, 64), 255, np.uint8)])
        cut_out[~shown] = hidden
        samples.append(synth.texture(cut_out, rng=0, sweeps=4))
    assert np.array_equal(*samples)
    assert samples[0].shape == (64, 64, 4) and (samples[0][..., 3] == 255).all()
    assert samples[0][..., 1].min() >= 60


def test_pixels_outside_the_mask_influence_nothing(gravel):
    image, mask = gravel[:64, :64] / 255, X + Y < 70
    samples = [synth.texture(np.where(mask, image, rest), mask=mask, **QUICK) for rest in (np.nan, 7)]
    assert np.array_equal(*samples)
    assert samples[0].shape == (64, 64) and samples[0].max() <= 1


def test_several_exemplars_pool_their_windows(gravel):
    dark, light = gravel[:48, :48] // 4, 255 - gravel[48:, 48:] // 4
    assert 0.35 < np.mean(synth.texture([dark, light], 64, rng=0, quality="draft") > 128) < 0.65
    halves = [np.hstack([dark, light]), np.hstack([light, dark])]
    left = np.broadcast_to(np.arange(96) < 48, (48, 96))
    assert synth.texture(halves, mask=[left, ~left], **QUICK).max() < 64


def test_mixed_depths_and_channels_give_what_converted_exemplars_give(gravel):
    grey, colour = gravel[:32, :40], tinted(gravel[50:, 50:]).astype(np.uint16) * 257
    converted = np.dstack([grey.astype(np.uint16) * 257] * 3)
    sample = synth.texture([grey, colour], **QUICK)
    assert (sample.shape, sample.dtype) == ((32, 40, 3), np.uint16)
    assert np.array_equal(sample, synth.texture([converted, colour], **QUICK))


def test_alike_keeps_white_and_opacity():
    images = [synth.Image(np.array([[[255, 51]]], np.uint8), True), synth.Image(np.full((1, 1, 3), 0.5))]
    assert [image.pixels.tolist() for image in alike(images)] == [[[[1, 1, 1, 0.2]]], [[[0.5, 0.5, 0.5, 1]]]]


@pytest.mark.parametrize(
    "light", [lambda y, x: 0.3 + 0.7 * x, lambda y, x: np.exp(-2 * (y**2 + (x - 0.4) ** 2))]
)
def test_even_lighting_recovers_the_evenly_lit_image(light):
    even = synth.example("gravel")[:200, :256] / 255
    lit = even * light(*np.meshgrid(np.linspace(-0.5, 0.5, 200), np.linspace(0, 1, 256), indexing="ij"))
    mended = evenly_lit(Exemplar(synth.Image(lit))).image.pixels
    assert np.corrcoef(lit.ravel(), even.ravel())[0, 1] < 0.9
    assert np.corrcoef(mended.ravel(), even.ravel())[0, 1] > 0.98
    assert mended.mean() == pytest.approx(lit.mean(), rel=0.02)


def test_even_lighting_removes_blotches(gravel):
    lit = (gravel * np.linspace(0.2, 1, 96)).astype(np.uint8)
    plain, even = (
        synth.texture(lit, even_lighting=flag, rng=0, quality="draft")
        .reshape(4, 24, 4, 24)
        .mean((1, 3))
        .std()
        for flag in (False, True)
    )
    assert even < plain / 2


def test_a_batch_holds_the_samples_of_successive_seeds(gravel):
    seen = []
    batch = synth.textures(gravel, 3, 24, **QUICK, progress=lambda done, total: seen.append(done / total))
    assert np.array_equal(batch, [synth.texture(gravel, 24, **QUICK | {"rng": seed}) for seed in range(3)])
    assert max(seen) == seen[-1] == 1


@pytest.mark.parametrize("filters", ["ica", "pca", "classic", "mixed sizes"])
def test_any_filters(gravel, filters):
    if filters == "mixed sizes":
        filters = synth.learn_filters(gravel, "pca", sizes=[2, 5, 25], count=6, windows=500, rng=0)
    exemplar = tinted(gravel[:48, :48])
    sample = synth.texture(exemplar, filters=filters, rng=0, quality="draft")
    assert np.allclose(sample.std((0, 1)), exemplar.std((0, 1)), rtol=0.15)


def test_match_reaches_its_tolerance_or_says_how_close_it_came(gravel):
    assert synth.texture(gravel, 64, rng=0, quality="draft", match=0.03).shape == (64, 64)
    with pytest.raises(synth.InputError, match=r"within 0\.\d+"):
        synth.texture(gravel, 12, **QUICK, match=0)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((8, 8)), "8x8; it must be at least 16x16"),
        (np.where(X == 5, np.nan, 1), "NaN or infinity, first at x=5, y=0"),
        (np.zeros(99), "shape"),
        (np.zeros((20, 20), complex), "real numbers"),
        (synth.Image(np.zeros((20, 20, 4), np.uint8), True), "wholly transparent"),
        ("missing.png", "No such file"),
        ([], "at least one"),
        ([X.astype(np.int16), X.astype(np.uint8)], "no white in common"),
        ([np.zeros((20, 20, 3)), np.zeros((20, 20, 5))], "3 and of 5 channels"),
    ],
)
def test_bad_exemplars(image, message):
    with pytest.raises(synth.InputError, match=message):
        synth.texture(image)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "at least 1x1"),
        ({"size": 20_000}, "past the limit"),
        ({"size": 2.5}, "size must be"),
        ({"size": (1, 2, 3)}, "size must be"),
        ({"size": (1, (2, 3))}, "size must be"),
        ({"quality": "fine"}, "draft, normal, best, not 'fine'"),
        ({"distance": "l3"}, "wasserstein, l1, l2"),
        ({"filters": "gabor"}, "or a saved bank"),
        ({"rng": -1}, "rng must be"),
        ({"rng": 1.5}, "rng must be"),
        ({"threads": 0}, "threads must be"),
        ({"temperature": np.nan}, "temperature must be"),
        ({"bins": 8}, "l1 and l2"),
        ({"mask": np.eye(96)}, "too little"),
        ({"mask": [np.eye(96)] * 2}, "one for each"),
    ],
)
def test_bad_options(gravel, options, message):
    with pytest.raises(synth.InputError, match=message):
        synth.texture(gravel, **options)
