"""The featurizers: the kernel against its slow twin, and what features must not depend on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recognition_data import crops
from scipy import ndimage

import synth
from synth.recognition.classify.presets import fixed_features
from synth.recognition.features.soft_histograms import Layer, bin_centres, soft_histograms
from synth.recognition.geometry import patch_corners, rotations
from synth.spectral.stack import Stack


def describe(image, mask=None, **options):
    return synth.features([image], masks=[mask], **options).values[0]


def naive_histograms(planes, layer, softness, mask, dilation, stride):
    span = (layer.filters.shape[-1] - 1) * dilation + 1
    counts = np.zeros(layer.centres.shape)
    for y, x in np.argwhere(mask) * stride:
        window = planes[:, y : y + span : dilation, x : x + span : dilation]
        responses = (layer.filters * window).sum((1, 2, 3), np.float64)
        contrast = np.sqrt(np.mean(responses[: layer.normalized] ** 2))
        responses[: layer.normalized] /= contrast + softness
        for row, centres in enumerate(layer.centres):
            value = responses[row] if row < len(responses) else contrast
            counts[row] += [np.interp(value, centres, hat) for hat in np.eye(len(centres))]
    return counts


@settings(max_examples=20)
@given(
    shape=st.tuples(st.integers(1, 2), st.integers(1, 3), st.sampled_from([6, 10]), st.integers(5, 15)),
    dilation=st.integers(1, 2),
    stride=st.integers(1, 2),
    strips=st.integers(1, 3),
    seed=st.integers(0, 99),
)
def test_the_kernel_matches_its_twin(shape, dilation, stride, strips, seed):
    rng = np.random.default_rng(seed)
    planes, softness = rng.random(shape, np.float32), rng.uniform(0.01, 1, shape[1])
    filters = rng.standard_normal((5, shape[0], 3, 3), np.float32)
    layer = Layer(filters, 3, bin_centres(np.cumsum(rng.uniform(0.3, 1, (6, 5)), 1) - 1.5))
    masks = rng.random((shape[1], *((side - 2 * dilation - 1) // stride + 1 for side in shape[2:]))) < 0.7
    found = soft_histograms(
        planes, layer, softness, masks=masks, strips=strips, dilation=dilation, stride=stride
    )
    for index, mask in enumerate(masks):
        expected = naive_histograms(planes[:, index], layer, softness[index], mask, dilation, stride)
        np.testing.assert_allclose(found[index].sum(0), expected, atol=1e-3)


def test_strips_run_from_top_to_bottom():
    planes = np.repeat(np.float32([0, 1]), 8).reshape(1, 1, 4, 4)
    layer = Layer(np.ones((2, 1, 1, 1), np.float32), 1, bin_centres([[0, 1], [0, 1]]))
    assert soft_histograms(planes, layer, np.ones(1), strips=2)[0, :, 1].tolist() == [[8, 0], [0, 8]]


@settings(max_examples=30)
@given(
    shape=st.tuples(st.integers(4, 160), st.integers(4, 160), st.sampled_from([1, 2, 3, 4, 6])),
    dtype=st.sampled_from(["u1", ">u2", "i4", "f2", "f4", "f8", "?"]),
    preset=st.sampled_from(["texture", "face", "scene"]),
    masked=st.booleans(),
)
def test_any_image_gives_finite_features_whatever_its_layout(shape, dtype, preset, masked):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 200, shape).astype(dtype)
    image[0, 0] = 199
    image.flags.writeable = False
    mask = rng.random(shape[:2]) < 0.3 if masked else None
    if masked:
        mask[0, 0] = True
    found = describe(image, mask, preset=preset)
    assert found.shape == (len(fixed_features(preset)),) and np.isfinite(found).all() and found.any()
    assert np.array_equal(found, describe(np.asfortranarray(image), mask, preset=preset))


def test_a_row_depends_on_neither_its_neighbours_nor_the_threads():
    images = crops(40, 32)[0] + crops(2, 150)[0] + crops(3, 33)[0]
    together = synth.features(images, threads=2).values
    assert np.array_equal(together, synth.features(images[::-1], threads=1).values[::-1])
    assert np.array_equal(together[7], describe(images[7]))


def test_depth_and_empty_channels_change_nothing(gravel):
    plain, opaque = describe(gravel), np.full_like(gravel, 255)
    for twin in (
        gravel.astype(np.uint16) * 257,
        gravel / 255,
        np.dstack([gravel] * 3),
        np.dstack([gravel, opaque]),
    ):
        np.testing.assert_allclose(describe(twin), plain, atol=2e-3)


def test_faces_ignore_brightness_and_contrast(gravel):
    dim = gravel.astype(np.uint16) * 4 + 300
    np.testing.assert_allclose(describe(dim, preset="face"), describe(gravel, preset="face"), atol=0.02)


def test_colour_has_columns_of_its_own(gravel):
    grey, tinted = describe(gravel), describe(np.dstack([gravel, gravel // 2, gravel]))
    assert not grey[-400:].any() and np.abs(tinted[-400:]).max() > 0.5


def test_masked_pixels_play_no_part(gravel):
    disc = np.hypot(*np.mgrid[-48:48, -48:48]) < 40
    masked = describe(gravel / 255, disc)
    assert np.array_equal(masked, describe(np.where(disc, gravel / 255, np.nan), disc))
    np.testing.assert_allclose(describe(np.dstack([gravel, 255 * disc.astype(np.uint8)])), masked, atol=2e-3)
    box = np.zeros((96, 96), bool)
    box[10:50, 20:70] = True
    assert np.array_equal(describe(gravel, box), describe(gravel[10:50, 20:70]))


@pytest.mark.parametrize("shape", [(2, 9, 14), (1, 4, 30), (1, 1, 5)])
def test_rotations_match_scipy(shape):
    rng = np.random.default_rng(0)
    planes, usable = rng.random(shape, np.float32), rng.random(shape[1:]) < 0.7
    for angle, found in zip((11.25, 130), rotations(Stack(planes, usable), (11.25, 130)), strict=True):
        cover = ndimage.rotate(np.float32(usable), angle, order=1, mode="grid-constant")
        np.testing.assert_allclose(
            found.planes, ndimage.rotate(planes, angle, (1, 2), order=2, mode="mirror"), atol=1e-5
        )
        assert np.array_equal(found.usable, cover >= cover.max() / 2)


def test_a_quarter_turn_changes_no_invariant_feature():
    wood = synth.example("wood")[:61, :61]
    values = synth.features([wood, np.rot90(wood)], rotation_invariant=True).values
    assert np.abs(values[0] - values[1]).mean() < 0.005 < np.abs(values[:, -100:]).mean()


def test_rotation_invariance():
    brick = synth.example("brick")[:200, :200]
    pair = [image[50:150, 50:150] for image in (brick, ndimage.rotate(brick, 40, reshape=False))]
    plain, invariant = (
        np.linalg.norm(np.diff(synth.features(pair, rotation_invariant=flag).values, axis=0))
        for flag in (False, True)
    )
    assert invariant < plain / 3


def test_scenes_equal_their_mirror_images(gravel):
    np.testing.assert_allclose(
        describe(gravel[:, ::-1], preset="scene"), describe(gravel, preset="scene"), atol=2e-3
    )


def test_patches_skip_what_is_mostly_masked():
    mask = np.ones((4, 7), bool)
    mask[:2, :2] = False
    assert patch_corners(Stack(np.zeros((1, 4, 7)), mask), 2) == [(0, 2), (0, 4), (2, 0), (2, 2), (2, 4)]


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([], {}, "at least one image"),
        ([np.zeros((2, 9))], {}, "image 0 is 9x2"),
        ([np.full((9, 9), np.nan)], {}, "NaN"),
        ([np.full((9, 9), 1e300)], {}, "beyond"),
        ([np.zeros((9, 9))], {"masks": [np.ones((8, 8))]}, "must match"),
        ([np.zeros((9, 9))], {"masks": [None, None]}, "2 masks"),
        ([np.zeros((9, 9))], {"preset": "cats"}, "texture, face"),
        ([np.zeros((9, 9))], {"preset": "paper"}, "train a model"),
        ([np.zeros((9, 9))], {"preset": "face", "rotation_invariant": True}, "texture preset"),
    ],
)
def test_mistakes_are_named(images, options, message):
    with pytest.raises(synth.InputError, match=message):
        synth.features(images, **options)
