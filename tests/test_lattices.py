"""Finding a lattice, fitting it to an output, and samples that keep it."""

import logging
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import synth
from synth.guides.cells import mean_cell
from synth.guides.finding import find_lattice
from synth.guides.lattice import VISIBLE_STRAIN, Lattice
from synth.images import to_planes

QUICK = {"quality": "draft", "rng": 0}


def wall(shape=(96, 120), angle=0.0, perspective=0.0, length=26.0):
    """Noisy bricks of many shades, in rows 11 pixels apart."""
    rng = np.random.default_rng(0)
    y, x = np.indices(shape) + 50.0
    y, x = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    y, x = y / 11 * (1 + perspective * x / shape[1]), x / length + 40
    x += y // 1 / 2
    shades = rng.uniform(70, 130, (128, 128))[y.astype(int) % 128, x.astype(int) % 128]
    pixels = np.where((y % 1 < 0.2) | (x % 1 < 2.2 / length), 220, shades)
    return np.uint8(ndimage.gaussian_filter(pixels, 0.6) + rng.normal(0, 4, shape))


def joints(sample):
    """The number of level joints, and the share of the weakest one's length that is light."""
    light = ndimage.maximum_filter1d(sample > 160, 3, axis=0, mode="wrap").mean(1)
    profile = sample.mean(1)
    peaks = (profile == ndimage.maximum_filter1d(profile, 9, mode="wrap")) & (profile > 150)
    return peaks.sum(), light[peaks].min()


@pytest.fixture(scope="module")
def model():
    return synth.analyze(wall(), quality="draft")


@pytest.mark.parametrize(("angle", "perspective"), [(0, 0), (0.3, 0), (-0.7, 0), (0, 0.05)])
def test_the_cell_of_a_wall_is_found(angle, perspective):
    fit = find_lattice(to_planes(wall((160, 160), angle, perspective)))
    assert abs(np.linalg.det(fit.basis)) == pytest.approx(11 * 26, rel=0.02 + perspective)


def test_planks_have_one_period(gravel):
    planks = gravel * np.where(np.arange(96) % 13.4 < 3, 0.3, 1)
    assert np.abs(find_lattice(to_planes(planks)).basis) == pytest.approx(np.array([[0, 13.4]]), abs=0.3)


@pytest.mark.parametrize("name", ["gravel", "grass", "fur", "galaxies", "stones"])
@pytest.mark.parametrize("side", [64, 192])
def test_a_texture_without_a_lattice_gets_none(name, side):
    assert find_lattice(to_planes(synth.example(name)[:side, :side])) is None


def test_the_mean_cell_is_the_mean_of_each_bin():
    values, bins = np.array([[1.0, 3, 10, 20, 7]]), np.array([0, 0, 1, 1, 2])
    assert mean_cell(values, bins, (3,)).tolist() == [[2, 15, 7]]


@given(st.floats(0, 3.2), st.floats(4, 90), st.floats(4, 90), st.integers(1, 2), st.integers(1, 900))
def test_phases_wrap_at_any_size_and_the_offered_size_does_not_strain(angle, first, second, periods, side):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    lattice = Lattice((turn / [[first], [second]])[:periods], np.zeros((1, *[4] * periods), np.float32))
    assert lattice.strain(lattice.nearest_size((side, 50))) <= VISIBLE_STRAIN
    phases = lattice.phases_on((side + 1, 2), (True, False), np.random.default_rng(0))
    cycles = (phases[:, 1] - phases[:, 0]) * (side + 1)
    assert cycles == pytest.approx(np.rint(cycles), abs=1e-6)


@pytest.mark.parametrize("shape", [(88, 104), (137, 75)])
def test_rows_are_unbroken_at_any_size(model, shape):
    count, weakest = joints(synth.texture(model, shape, **QUICK))
    assert abs(count - shape[0] / 11) <= 1 and weakest > 0.95


def test_each_brick_is_new(model):
    first, second = (synth.texture(model, (88, 104), quality="draft", rng=seed) * 1.0 for seed in (0, 1))
    faces = ndimage.maximum_filter(np.maximum(first, second), 3, mode="wrap") < 160
    shades = ndimage.uniform_filter(first, 3)[faces]
    assert faces.mean() > 0.3 and shades.std() == pytest.approx(60 / 12**0.5, rel=0.3)
    assert np.corrcoef(first[faces], second[faces])[0, 1] < 0.4


def test_a_saved_model_keeps_the_lattice(model, tmp_path):
    model.save(tmp_path / "wall.npz")
    loaded = synth.Model.load(tmp_path / "wall.npz")
    np.testing.assert_array_equal(synth.texture(loaded, 60, **QUICK), synth.texture(wall(), 60, **QUICK))
    with pytest.raises(synth.InputError, match="made with a lattice"):
        synth.texture(loaded, lattice="off")


def test_a_material_keeps_the_lattice_in_every_map():
    colour, inverse = synth.material([wall(), 255 - wall()], (66, 78), **QUICK)
    assert joints(colour)[0] == joints(255 - inverse)[0] == 6


def test_the_lattice_is_announced_with_a_size_that_suits_it(model, caplog):
    with caplog.at_level(logging.INFO, "synth"):
        synth.texture(model, (44, 38), sweeps=1, **QUICK)
        assert re.search(r"rows 11\.\d pixels apart, which repeat every 2[56]\.\d", caplog.text)
        width, height = map(int, re.search(r"visible stretch is (\d+)x(\d+)", caplog.text).groups())
        caplog.clear()
        synth.texture(model, (height, width), sweeps=1, **QUICK)
        assert "stretch" not in caplog.text


def test_the_lattice_can_be_turned_off():
    assert synth.analyze(wall((48, 60)), quality="draft", lattice="off").lattice is None
    with pytest.raises(synth.InputError, match="lattice must be one of auto, off"):
        synth.texture(wall(), lattice="on")


@pytest.mark.parametrize("shape", [(1, 1), (3, 40)])
def test_an_output_may_be_smaller_than_a_cell(model, shape):
    assert synth.texture(model, shape, **QUICK).shape == shape


@pytest.mark.parametrize("times", [1, 2])
def test_a_draft_keeps_its_rows(model, times):
    draft = np.roll(synth.texture(model, (66, 78), **QUICK), (5, 9), (0, 1))
    refined = synth.texture(wall(), (66 * times, 78 * times), draft=draft, quality="draft", rng=1)
    shrunk = refined.reshape(66, times, 78, times).mean((1, 3))
    assert np.corrcoef(draft.ravel(), shrunk.ravel())[0, 1] > 0.9
