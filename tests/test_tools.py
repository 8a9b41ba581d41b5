"""expand, seamless, mix and material."""

import numpy as np
import pytest

import synth
from synth.synthesis.normals import is_normal_map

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


def test_material_keeps_maps_aligned_and_normals_unit(run, tmp_path):
    colour = synth.example("fur")[:64, :64]
    normal = synth.example("stones-normal")[:64, :64]
    vectors = normal / np.float32(127.5) - 1
    maps = {
        "colour.png": colour,
        "height.png": np.rint(colour @ [0.299, 0.587, 0.114] * 257).astype(np.uint16),
        "bumps.png": normal,
        "signed.exr": vectors,
        "metal.exr": np.zeros((64, 64), np.float16),
    }
    (tmp_path / "in").mkdir()
    for name, pixels in maps.items():
        synth.write_image(tmp_path / "in" / name, pixels)
    result = run("material", tmp_path / "in", "-o", tmp_path / "out", "--size", "80x48", "--quality", "draft")
    assert result.exit_code == 0, result.output
    new = {name: synth.read_image(tmp_path / "out" / name).pixels for name in maps}
    for name, pixels in maps.items():
        assert (new[name].shape, new[name].dtype) == ((48, 80, *pixels.shape[2:]), pixels.dtype)
    assert (
        np.corrcoef((new["colour.png"] @ [0.299, 0.587, 0.114]).ravel(), new["height.png"].ravel())[0, 1]
        > 0.98
    )
    assert np.linalg.norm(new["bumps.png"] / 127.5 - 1, axis=2) == pytest.approx(1, abs=0.007)
    assert np.linalg.norm(new["signed.exr"], axis=2) == pytest.approx(1, abs=1e-5)
    assert not new["metal.exr"].any()
    assert "also an input" in run("material", tmp_path / "in", "-o", tmp_path / "in").output


def test_colour_is_not_taken_for_normals(gravel):
    assert is_normal_map(synth.example("stones-normal"))
    assert not is_normal_map(synth.example("wood"), "wood_n.png")
    assert not is_normal_map(np.dstack([198 + gravel // 40] * 3))


def test_material_refuses_maps_that_do_not_fit(run, gravel, tmp_path):
    with pytest.raises(synth.InputError, match="height is 96x50 but colour is 96x96"):
        synth.material({"colour": gravel, "height": gravel[:50]})
    with pytest.raises(synth.InputError, match="two or three channels"):
        synth.material([gravel], normals=[0])
    synth.write_image(tmp_path / "gravel.png", gravel)
    assert (
        "two maps"
        in run("material", tmp_path / "gravel.png", "example:gravel", "-o", tmp_path / "out").output
    )
