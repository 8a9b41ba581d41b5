"""expand, seamless and mix."""

import numpy as np
import pytest
from scipy import ndimage

import synth

QUICK = {"quality": "draft", "rng": 0}


def seam(image, axis):
    """The step where the image wraps around, against the mean step inside it."""
    image = image.astype(float)
    return (
        np.abs(image.take(0, axis) - image.take(-1, axis)).mean() / np.abs(np.diff(image, axis=axis)).mean()
    )


def test_expand_keeps_the_image_in_the_middle(gravel):
    grown = synth.expand(gravel, (141, 200), **QUICK)
    assert grown.shape == (141, 200) and np.array_equal(grown[22:118, 52:148], gravel)
    assert grown[:, :40].std() == pytest.approx(gravel.std(), rel=0.25)
    assert np.array_equal(synth.expand(gravel, 96), gravel)
    assert np.array_equal(synth.expand(gravel, (96, 97), **QUICK)[:, :96], gravel)
    with pytest.raises(synth.InputError, match="at least the image's, 96x96"):
        synth.expand(gravel, (200, 90))


def test_expand_tiles_or_says_why_not(gravel):
    grown = synth.expand(gravel, 136, tile=True, **QUICK)
    assert np.array_equal(grown[20:116, 20:116], gravel)
    assert max(seam(grown, 0), seam(grown, 1)) < 1.6
    with pytest.raises(synth.InputError, match="cannot tile"):
        synth.expand(gravel, (96, 200), tile=True)


def test_seamless_closes_a_lighting_gradient(gravel):
    image = np.rint(gravel[:, :91] * np.linspace(0.3, 1, 91)).astype(np.uint8)
    tile = synth.seamless(image, **QUICK)
    assert np.array_equal(tile[12:-12, 11:-11], image[12:-12, 11:-11])
    assert seam(image, 1) > 5 and max(seam(tile, 0), seam(tile, 1)) < 1.6


def test_seamless_in_one_direction(gravel):
    tile = synth.seamless(gravel, band=8, direction="horizontal", **QUICK)
    assert np.array_equal(tile[:, 8:-8], gravel[:, 8:-8]) and seam(tile, 1) < 1.6
    with pytest.raises(synth.InputError, match="band must be a whole number from 1 to 42"):
        synth.seamless(gravel, band=48)


@pytest.mark.parametrize("shape", [(16, 16), (17, 70, 3)])
def test_the_smallest_images_serve(shape):
    image = np.random.default_rng(0).integers(0, 4096, shape, np.uint16)
    assert synth.seamless(image, **QUICK).shape == shape
    assert synth.expand(image, 80, tile=True, **QUICK).dtype == np.uint16


def test_mix_ends_at_the_textures_and_moves_steadily(gravel):
    other = synth.example("wall")[:64, :80] // 2
    samples = [synth.mix(gravel, other, weight, **QUICK) for weight in (0, 0.3, 0.7, 1)]
    assert np.array_equal(samples[0], synth.texture(gravel, **QUICK))
    assert np.array_equal(samples[-1], synth.texture(other, 96, **QUICK))
    for weight, sample in zip((0.3, 0.7), samples[1:3], strict=True):
        quartiles = [np.quantile(image, [0.25, 0.5, 0.75]) for image in (gravel, other, sample)]
        assert quartiles[2] == pytest.approx((1 - weight) * quartiles[0] + weight * quartiles[1], abs=5)
    with pytest.raises(synth.InputError, match="weight"):
        synth.mix(gravel, other, 1.5)


def test_mix_takes_grey_with_deep_colour(gravel):
    mixed = synth.mix(gravel, synth.example("wood").astype(np.uint16) * 257, size=48, **QUICK)
    assert (mixed.shape, mixed.dtype) == ((48, 48, 3), np.uint16)


def bricks(height, width, seed=0):
    """Rows 16 apart, bricks 32 long, with grain. Returns the wall and where its mortar is."""
    y, x = np.mgrid[:height, :width]
    mortar = (y % 16 < 3) | ((x + y // 16 % 2 * 16) % 32 < 3)
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 25, y.shape), 0.8, mode="wrap")
    return np.uint8(np.where(mortar, 200, 90) + grain), mortar


def test_rows_go_on_into_an_expansion():
    wall, mortar = bricks(192, 192)
    grown = synth.expand(wall[40:152, 40:152], 192, **QUICK)
    assert np.mean((grown > 145) == mortar) > 0.98


def test_straight_stripes_go_on_at_any_period():
    y, x = np.mgrid[:140, :140]
    stripes = np.uint8(128.5 + 100 * np.sin(2 * np.pi * (x + 0.3 * y) / 12.7))
    assert np.abs(synth.expand(stripes[22:118, 22:118], 140, **QUICK) - stripes.astype(int)).mean() < 3


def test_seamless_leaves_a_tile_alone_and_joins_only_the_edges_that_do_not_meet(caplog):
    caplog.set_level("INFO")
    tile = np.uint8(
        128 + ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 99, (96, 120)), 1.5, mode="wrap")
    )
    for image in (tile, bricks(96, 128)[0], np.zeros((20, 20), np.uint8)):
        assert np.array_equal(synth.seamless(image, **QUICK), image)
    assert "tiles already" in caplog.text
    joined = synth.seamless(tile[:, :96], **QUICK)
    assert np.array_equal(joined[:, 12:-12], tile[:, 12:84]) and max(seam(joined, 0), seam(joined, 1)) < 1.5


def test_seamless_trims_rows_only_if_asked_and_else_says_so(caplog):
    wall, mortar = bricks(142, 140)
    assert synth.seamless(wall, **QUICK).shape == wall.shape
    assert "--trim, which cuts it to 128x128" in caplog.text
    tile = synth.seamless(wall, trim=True, **QUICK)
    assert np.mean((tile > 145) == mortar[:128, :128]) > 0.98
    assert np.array_equal(tile[16:-16, 16:-16], wall[16:112, 16:112])


def test_the_new_part_of_a_mesh_has_gaps(gravel):
    mesh = np.dstack([gravel, np.uint8(255) * bricks(96, 96)[1]])
    margin = np.pad(np.zeros((96, 96), bool), 24, constant_values=True)
    alpha = synth.expand(mesh, 144, **QUICK)[margin, 1]
    assert np.mean(alpha < 128) == pytest.approx(np.mean(mesh[..., 1] == 0), abs=0.06)
    assert np.isin(alpha, (0, 255)).mean() > 0.9


def test_no_data_and_a_flat_frame_are_not_texture(gravel):
    heights = gravel + np.float32(500)
    heights[:12, :30] = -9999
    assert np.array_equal(synth.seamless(heights, **QUICK) < 500, heights == -9999)
    assert np.count_nonzero(synth.expand(heights, 128, **QUICK) < 500) == 12 * 30
    grown = synth.expand(np.pad(gravel, 10, constant_values=255), 156, **QUICK)
    assert (grown[20:-20, 20:30] == 255).all() and grown[:, :20].max() <= gravel.max()
