"""synth compare."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image as pillow

import synth


@pytest.fixture
def grass():
    return synth.example("grass")[:80, :70]


@pytest.mark.parametrize("command", ["texture", "object"])
@pytest.mark.parametrize("colour", [False, True])
def test_it_recomputes_the_error_that_sampling_printed(run, tmp_path, gravel, command, colour):
    exemplar, model, sample = (tmp_path / name for name in ("exemplar.png", "model.npz", "sample.png"))
    grey = gravel[:40, :48]
    synth.write_image(exemplar, np.dstack([grey, grey[::-1], grey // 2]) * np.uint16(250) if colour else grey)
    printed = run(command, exemplar, "-o", sample, "--seed", 0, "--sweeps", 2).stdout
    run("analyze", exemplar, "-o", model, *["--border", 3] * (command == "object"))
    for reference in (exemplar, model):
        result = json.loads(run("compare", reference, sample, "--json").stdout)
        assert f"histogram error {result['mean']['l1']:.4f} " in printed
        assert result["halves"] > 0
    assert json.loads(run("compare", sample, sample, "--json").stdout)["total"]["l1"] == 0


@pytest.mark.parametrize("sample", [synth.texture, synth.object])
def test_a_bare_array_gives_the_error_that_sampling_reached(gravel, sample):
    exemplar, trace = gravel[:70, :70], synth.Trace()
    made = sample(exemplar, rng=0, sweeps=4, trace=trace)
    result = synth.compare(exemplar, made)
    assert (result.mean["l1"], result.halves) == pytest.approx((trace.error, trace.halves_error))
    assert f"{trace.error:.4f}" in trace.summary() and f"{result.halves:.4f}" in trace.summary()
    assert synth.compare(made, made).total["l1"] == 0


def test_an_exemplar_of_three_phases(gravel):
    phases, trace = np.uint8([0, 90, 255])[np.digitize(gravel[:48, :48], [100, 150])], synth.Trace()
    sample = synth.texture(phases, rng=0, sweeps=2, trace=trace)
    assert synth.compare(phases, sample).mean["l1"] == pytest.approx(trace.error)


def test_a_repeating_exemplar():
    board, trace = (np.indices((50, 60)) // 8).sum(0) % 2 * 200, synth.Trace()
    sample = synth.texture(board, rng=0, sweeps=2, trace=trace)
    assert synth.compare(board, sample).mean["l1"] == pytest.approx(trace.error)
    assert synth.compare(board, board).total["l1"] == 0


def test_distances_by_hand():
    first = np.repeat([[0.0, 0, 1, 1]], 4, 0)
    second = np.repeat([[0.0, 1, 1, 1]], 4, 0)
    result = synth.compare(first, second, filters=synth.Bank((np.ones((2, 1, 1, 1)),)))
    expected = {
        "l1": 0.5,
        "l2": np.sqrt(2) / 4,
        "chi_square": 1 / 12 + 1 / 20,
        "wasserstein": 0.25 * 15 / 16,
        "kl": (np.log(2) + np.log(2 / 3)) / 2,
    }
    assert result.mean == pytest.approx(expected, abs=1e-4)
    assert result.total["l1"] == pytest.approx(1)
    assert result.rms == 0.5


@pytest.mark.parametrize("filters", [None, "classic", "ica", "pca", "kmeans"])
def test_the_same_texture_is_nearer_than_another(gravel, grass, filters):
    itself, same, other = (
        synth.compare(gravel, image, filters=filters)
        for image in (gravel, synth.example("gravel")[300:], grass)
    )
    assert (itself.rms, same.rms) == (0, None)
    for name in itself.total:
        assert 0 == itself.total[name] < same.total[name] < other.total[name]


@pytest.mark.parametrize("filters", [None, "pca"])
def test_depth_and_the_way_grey_is_saved_do_not_matter(gravel, filters):
    opaque = np.dstack([gravel] * 3 + [np.full_like(gravel, 255)])
    for other in (gravel * np.uint16(257), gravel / 255, np.dstack([gravel] * 3), opaque):
        for result in (synth.compare(*pair, filters=filters) for pair in [(gravel, other), (other, gravel)]):
            assert result.mean["l1"] < 1e-3 and result.rms < 1e-6


def test_what_the_first_images_filters_cannot_see_still_counts(gravel):
    grey, false_colour = np.dstack([gravel] * 3), np.dstack([gravel, gravel // 2, gravel])
    for first, second in [(grey, false_colour), (gravel, false_colour), (np.full_like(gravel, 9), gravel)]:
        result = synth.compare(first, second)
        assert result.kind == "classic" and result.mean["l1"] > 0.1


def test_transparent_pixels_do_not_count(gravel):
    cut_out = np.dstack([gravel, np.full_like(gravel, 255)])
    cut_out[:, 60:] = 0
    assert synth.compare(gravel[:, :60], cut_out).total["l1"] == 0
    assert synth.compare(cut_out, gravel[:, :60], filters="pca").total["l1"] == 0
    assert synth.compare(gravel, cut_out).rms == 0


def test_filters_that_do_not_fit_are_left_out(run, tmp_path, gravel):
    bank = synth.Bank(tuple(np.ones((1, 1, size, size)) for size in (40, 3, 25, 2)))
    assert synth.compare(gravel[:30], gravel[:20], filters=bank).indices.tolist() == [1, 3]
    with pytest.raises(synth.InputError, match="no filter fits"):
        synth.compare(gravel, gravel[:3])


def test_no_run_sees_the_held_out_filters(gravel):
    model = synth.analyze(gravel[:40, :40], quality="draft")
    with_them, without = (
        synth.texture(one, rng=0, sweeps=2) for one in (model, replace(model, held_out=None))
    )
    np.testing.assert_array_equal(with_them, without)


def test_halves_are_the_distance_between_the_two_sides(gravel, grass):
    twice, unlike = (np.hstack([gravel[:80, :70], right]) for right in (gravel[:80, :70], grass // 2))
    assert synth.compare(twice, gravel).halves < 0.08 < 0.5 < synth.compare(unlike, gravel).halves
    assert synth.compare(unlike.T, gravel).halves > 0.5


def test_a_released_model_is_judged_by_its_ica_filters():
    model, trace = synth.Model.load(Path(__file__).parent / "saved" / "synthesis-v1.npz"), synth.Trace()
    sample = synth.object(model.blank, model=model, rng=0, trace=trace)
    assert (len(trace.errors), trace.halves_error) == (24, None)
    assert 0 < trace.error == synth.compare(model, sample).mean["l1"]


def test_edges_wrap_only_when_asked(gravel):
    shifted = np.roll(gravel, 40, 1)
    pixels = synth.Bank((np.array([[[[1.0, -1], [0, 0]]]]),))
    wrapped = [synth.compare(gravel, image, filters=pixels, wrap=True).second for image in (gravel, shifted)]
    np.testing.assert_array_equal(*wrapped)
    marked = synth.Image(shifted, text={"tileable": "yes"})
    assert synth.compare(gravel, marked).mean == synth.compare(gravel, pillow.fromarray(shifted)).mean


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_values_with_no_agreed_white_are_refused_by_dtype(gravel, dtype):
    with pytest.raises(synth.InputError, match=np.dtype(dtype).name):
        synth.compare(gravel, gravel.astype(dtype))
    assert synth.compare(gravel.astype(dtype), gravel.astype(dtype)).total["l1"] == 0


def test_a_list_shares_one_bank_and_one_set_of_bins(gravel, grass):
    grey, colour = synth.compare(
        gravel, [grass, np.dstack([gravel, gravel.T, gravel])], filters="pca", levels=2
    )
    np.testing.assert_array_equal(grey.reference.edges, colour.measured.edges)
    assert set(grey.levels) == {0, 1}


def test_the_table(run):
    lines = run("compare", "example:gravel", "example:grass").stdout.splitlines()
    header, *rows, total, mean, halves, rms = lines
    assert header.split() == ["level", "filter", "l1", "l2", "chi_square", "wasserstein", "kl"]
    assert float(total.split()[1]) == pytest.approx(sum(float(row.split()[2]) for row in rows), abs=1e-3)
    assert len(rows) == 30 and mean.startswith("mean") and "halves" in halves and rms.startswith("RMS")


def test_the_tidy_table_of_a_folder(run, tmp_path, monkeypatch, gravel, grass):
    monkeypatch.chdir(tmp_path)
    Path("=set").mkdir()
    for name, pixels in [("a.png", gravel), ("=set/b,1.png", grass), ("=set/c.tif", gravel)]:
        synth.write_image(name, pixels)
    rows = list(csv.DictReader(io.StringIO(run("compare", "a.png", "=set").stdout)))
    answers = json.loads(run("compare", "a.png", "=set", "--json").stdout)
    assert [answer["image"] for answer in answers] == ["=set/b,1.png", "=set/c.tif"]
    assert [(row["image"], int(row["level"]), int(row["filter"]), float(row["kl"])) for row in rows] == [
        ("'" + answer["image"], row["level"], row["filter"], row["kl"])
        for answer in answers
        for row in answer["filters"]
    ]
    assert answers[0]["mean"] == synth.compare(gravel, grass).mean and answers[1]["total"]["l1"] == 0
