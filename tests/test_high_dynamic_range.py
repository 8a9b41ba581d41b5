"""Deep images, and float ones whose highlights are far brighter than the rest."""

import numpy as np
import pytest

import synth
from synth.archive import load_archive, save_archive
from synth.model.channels import fit_channels
from synth.model.file import KIND, VERSION

SHARES = [0.05, 0.25, 0.5, 0.75, 0.95]
QUICK = {"rng": 0, "quality": "draft"}


@pytest.fixture(params=[5e4, -9999])
def spotted(gravel, request):
    pixels = gravel / np.float32(255)
    pixels[10::31, 7::29] = request.param
    return pixels


def test_outliers_leave_the_rest_of_a_texture_intact(spotted):
    sample = synth.texture(spotted, **QUICK)
    assert np.quantile(sample, SHARES) == pytest.approx(np.quantile(spotted, SHARES), abs=0.04)
    assert spotted.min() <= sample.min() and sample.max() <= spotted.max()
    assert np.corrcoef(sample[1:].clip(0, 1).ravel(), sample[:-1].clip(0, 1).ravel())[0, 1] > 0.6


def test_outliers_leave_a_filled_hole_intact(spotted):
    hole = np.pad(np.ones((32, 32), bool), 32)
    filled = synth.inpaint(spotted, hole, **QUICK)[hole]
    assert np.quantile(filled, SHARES) == pytest.approx(np.quantile(spotted, SHARES), abs=0.12)


def test_units_keep_the_detail_and_ordinary_images_need_no_curve(spotted, gravel):
    channels = fit_channels([spotted.reshape(-1, 1)], 2)
    assert channels.to_pixels(np.rint(channels.to_units(spotted))) == pytest.approx(spotted, 2e-4, 2e-4)
    assert not fit_channels([gravel.reshape(-1, 1) / 255], 2).curves


def test_8_bits_saved_as_16_give_the_same_sample(gravel):
    colour = np.dstack([gravel, gravel[::-1], gravel // 2])[:40]
    deep = synth.texture(colour * np.uint16(257), rng=0, sweeps=3)
    assert np.array_equal(deep, synth.texture(colour, rng=0, sweeps=3) * np.uint16(257))


def test_a_model_keeps_and_checks_its_curve(spotted, tmp_path):
    synth.analyze(spotted, quality="draft").save(path := tmp_path / "model.npz")
    assert np.array_equal(synth.texture(synth.Model.load(path), **QUICK), synth.texture(spotted, **QUICK))
    saved = load_archive(path, KIND, VERSION)
    for curve in ([0.0, 1, 0.5, 0], [0.0, 1e200, 0.5, 1]):
        save_archive(path, KIND, VERSION, saved.metadata, saved.arrays | {"curve_0": np.array(curve)})
        with pytest.raises(synth.InputError, match="impossible"):
            synth.Model.load(path)


def test_a_damaged_openexr_file_leaves_standard_output_alone(spotted, tmp_path, capsys):
    synth.write_image(path := tmp_path / "cut.exr", spotted)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(synth.InputError, match="damaged"):
        synth.read_image(path)
    assert not capsys.readouterr().out
