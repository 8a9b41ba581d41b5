"""synth.object: fixed pixels, and what may reach the sampler."""

import numpy as np
import PIL.Image
import pytest

import synth

QUICK = ["--seed", 3, "--quality", "draft", "--sweeps", 3]
Y, X = np.mgrid[:40, :48]
FACE = (60 + 3 * X + 50 * (np.hypot(Y - 18, X - 22) < 13) - 40 * (np.hypot(Y - 14, X - 17) < 4)).astype(
    np.uint8
)
FACE.flags.writeable = False
FIXED = (X < 9) | (Y > 33)


def test_the_shape_comes_back_and_the_border_stays():
    sample = synth.object(FACE, rng=0)
    assert np.sqrt(np.mean((sample - FACE.astype(float)) ** 2)) < 0.4 * FACE.std()
    sample[3:-3, 3:-3] = FACE[3:-3, 3:-3]
    assert np.array_equal(sample, FACE)


@pytest.mark.parametrize("code", [np.int16(-32768), np.float32("nan")])
def test_pixels_without_data_stay_and_spoil_nothing(code):
    gaps = X + Y < 12
    heights = np.where(gaps, code, FACE.astype(code.dtype) + 500)
    sample = synth.object(synth.Image(heights, no_data=float(code)), quality="draft", rng=0)
    np.testing.assert_array_equal(sample[gaps], heights[gaps])
    assert np.sqrt(np.mean((sample - heights.astype(float))[~gaps] ** 2)) < 0.4 * FACE.std()


@pytest.mark.parametrize("distance", ["wasserstein", "l1"])
@pytest.mark.parametrize("image", [FACE, np.dstack([FACE, FACE[::-1], FACE // 2]) / np.float32(7)])
def test_only_the_model_and_the_fixed_pixels_reach_the_sampler(run, tmp_path, image, distance):
    whole, blanked, mask, model, first, second = (
        tmp_path / name for name in ("whole.tif", "blank.tif", "mask.png", "model.npz", "1.tif", "2.tif")
    )
    blank = image.copy()
    blank[~FIXED] = 0 if image.dtype == np.uint8 else np.nan
    for path, pixels in [(whole, image), (blanked, blank), (mask, FIXED)]:
        synth.write_image(path, pixels)
    options = [*QUICK, "--distance", distance]
    assert run("object", whole, "--fixed", mask, "-o", first, *options).exit_code == 0
    assert run("analyze", whole, "--fixed", mask, "-o", model, "--quality", "draft").exit_code == 0
    whole.unlink()
    assert run("object", blanked, "--model", model, "-o", second, *options).exit_code == 0
    assert first.read_bytes() == second.read_bytes()
    assert np.array_equal(synth.read_image(second).pixels[FIXED], image[FIXED])


def test_masks_work_however_they_were_saved(run, tmp_path):
    synth.write_image(tmp_path / "face.png", FACE)
    expected = synth.object(FACE, fixed=FIXED, rng=3, quality="draft", sweeps=3)
    white = FIXED * np.uint8(255)
    for mask in (FIXED, FIXED.astype(np.uint8), white, np.dstack([white] * 3), FIXED * np.uint16(65535)):
        PIL.Image.fromarray(mask).save(tmp_path / "mask.png")
        run(
            "object",
            tmp_path / "face.png",
            "--fixed",
            tmp_path / "mask.png",
            "-o",
            tmp_path / "out.png",
            *QUICK,
        )
        assert np.array_equal(synth.read_image(tmp_path / "out.png").pixels, expected)
        (tmp_path / "out.png").unlink()


def test_a_cut_outs_hidden_colours_influence_nothing():
    shown = np.hypot(Y - 20, X - 24) < 15
    samples = []
    for hidden in (0, 255):
        image = np.dstack([np.where(shown, FACE, hidden), shown * 255]).astype(np.uint8)
        samples.append(synth.object(image, rng=0, quality="draft", sweeps=3))
        assert np.array_equal(samples[-1][:3], image[:3])
    assert np.array_equal(samples[0][3:-3, 3:-3], samples[1][3:-3, 3:-3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": np.zeros((40, 48))}, "is empty"),
        ({"fixed": np.ones((40, 48))}, "is full"),
        ({"fixed": FIXED.T}, "40x48 but the image is 48x40"),
        ({"fixed": FIXED, "border": 2}, "not both"),
        ({"border": 20}, "from 0 to 19, not 20"),
        ({"border": -1}, "from 0 to 19"),
        ({"model": 3}, "Model.load"),
    ],
)
def test_bad_boundaries(options, message):
    with pytest.raises(synth.InputError, match=message):
        synth.object(FACE, **options)


def test_a_model_must_suit_its_use():
    texture, thing = (synth.analyze(FACE, border=border, quality="draft") for border in (None, 2))
    for call, message in [
        (lambda: synth.object(FACE, model=texture), "a texture's model"),
        (lambda: synth.texture(thing), "an object's model"),
        (lambda: synth.object(FACE[:30], model=thing), "48x30 but the model is of 48x40"),
        (lambda: synth.object(FACE / 255, model=thing), "float64"),
        (lambda: synth.object(np.dstack([FACE] * 3), model=thing), "3 channels"),
        (lambda: synth.texture(texture, filters="pca"), "its own filters"),
        (lambda: synth.texture(texture, even_lighting=True), "no pixels"),
        (lambda: synth.texture([texture, FACE]), "model"),
        (lambda: synth.analyze([FACE, FACE], border=2), "one whole image"),
    ]:
        with pytest.raises(synth.InputError, match=message):
            call()
