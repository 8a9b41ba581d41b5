"""Scribbles on small objects, pixel classifiers, and segmenting folders."""

import json

import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage

import synth
from synth.recognition.segmentation import objects, outlines, surroundings
from synth.recognition.segmentation.network import HIDDEN_UNITS, Network

MOSAIC = synth.example("mosaic")
STROKES = synth.read_scribbles("example:mosaic-strokes", MOSAIC).labels


def nuclei(seed, shape=(97, 120), count=14):
    """A 16-bit field of bright discs, its truth with the labels 3 and 7, and strokes on a few of each."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    discs = rng.uniform((8, 8, 4), (*np.subtract(shape, 8), 8), (count, 3))
    depths = np.array(
        [radius - np.hypot(y - down, x - across) for down, across, radius in discs] or [0 * y - 9]
    )
    inside = depths.max(0) > 0
    image = rng.poisson(20 + 50 * ndimage.gaussian_filter(inside.astype(float), 1)) * 30
    strokes = np.where((depths.max(0) < -3) & (y % 40 == 20), 3, 7 * (depths[:4].max(0) > 3))
    return image.astype(np.uint16), np.where(inside, 7, 3), strokes.astype(np.uint8)


def overlap(labels, truth):
    return np.sum((labels == 7) & (truth == 7)) / np.sum((labels == 7) | (truth == 7))


IMAGE, TRUTH, MARKS = nuclei(0)


@pytest.fixture(scope="module")
def model():
    return synth.train([IMAGE, nuclei(1)[0]], scribbles=[MARKS, None])


def test_shapes_match_finite_differences():
    plane = np.random.default_rng(0).random((9, 11), np.float32)
    dy, dx = (ndimage.correlate1d(plane, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (0, 1))
    yy, xx = (ndimage.correlate1d(plane, [1, -2, 1], axis, mode="nearest") for axis in (0, 1))
    xy = ndimage.correlate1d(dy, [-0.5, 0, 0.5], 1, mode="nearest")
    least, greatest = np.moveaxis(np.linalg.eigvalsh(np.moveaxis([[xx, xy], [xy, yy]], (0, 1), (2, 3))), 2, 0)
    uphill = (dx * dx * xx + 2 * dx * dy * xy + dy * dy * yy) / (dx * dx + dy * dy)
    expected = [2 * np.hypot(dx, dy), 4 * greatest, 4 * least, 4 * uphill]
    np.testing.assert_allclose(surroundings._shapes(plane, 2)[:4], expected, atol=1e-3)


def test_the_network_scores_planes_as_it_would_rows():
    rng = np.random.default_rng(0)
    features = surroundings.describe_plane(rng.random((38, 20), np.float32))
    rows = features.at(*np.indices((38, 20)).reshape(2, -1))
    first = rng.standard_normal((HIDDEN_UNITS, surroundings.FINE + surroundings.COARSE + 1), np.float32)
    second = rng.standard_normal((3, HIDDEN_UNITS + 1), np.float32) / 9
    powers = np.exp(np.maximum(rows @ first[:, :-1].T + first[:, -1], 0) @ second[:, :-1].T + second[:, -1])
    found = Network(first, second).probabilities(features).reshape(3, -1).T
    np.testing.assert_allclose(found, powers / powers.sum(1, keepdims=True), atol=1e-5)


def test_evening_mends_a_gap_but_stops_at_an_edge():
    guide = np.float32(np.indices((40, 40))[1] >= 20) * 4
    chances = np.float32([guide > 0])
    chances[0, 10:14, 30:34] = 0
    assert np.array_equal(outlines.evened(chances, guide[None])[0] > 0.5, guide > 0)


def test_scribbles_find_small_objects_and_keep_their_pixels():
    marks = MARKS.copy()
    marks[0, 0] = 7
    labels, chances = synth.segment(IMAGE, scribbles=marks, probabilities=True)
    assert overlap(labels, TRUTH) > 0.88 and np.array_equal(labels[marks > 0], marks[marks > 0])
    assert np.array_equal(np.array([3, 7])[chances.argmax(2)], labels)
    np.testing.assert_allclose(chances.sum(2), 1, atol=1e-4)


def test_a_model_finds_objects_under_other_lighting_and_none_in_an_empty_field(model):
    image, truth, _ = nuclei(2, (150, 90))
    assert (model.finds, model.labels) == ("objects", (3, 7))
    for same in (image, image // 8 + 500, np.dstack([image / 4000] * 3)):
        assert overlap(synth.segment(same, model=model), truth) > 0.88
    assert np.mean(synth.segment(nuclei(3, count=0)[0], model=model) == 7) < 0.002
    assert overlap(synth.segment(nuclei(4, count=1)[0], model=model), nuclei(4, count=1)[1]) > 0.75


def test_scribbles_in_wide_regions_train_a_model_of_regions(tmp_path):
    synth.train(MOSAIC, scribbles=STROKES).save(tmp_path / "model.npz")
    model = synth.PixelClassifier.load(tmp_path / "model.npz")
    labels, chances = synth.segment(np.roll(MOSAIC, 40, 0), model=model, probabilities=True)
    assert model.finds == "regions"
    assert np.mean(labels == np.roll(synth.segment(MOSAIC, scribbles=STROKES), 40, 0)) > 0.96
    assert np.array_equal(chances.argmax(2) + 1, labels) and np.median(chances.max(2)) > 0.9
    np.testing.assert_allclose(chances.sum(2), 1, atol=1e-3)


def test_each_image_may_mark_only_some_labels():
    other, _, marks = nuclei(1)
    model = synth.train([IMAGE, other], scribbles=[MARKS * (MARKS == 3), marks * (marks == 7)])
    assert overlap(synth.segment(IMAGE, model=model), TRUTH) > 0.85


def test_tiles_threads_and_saving_hardly_matter(model, tmp_path, monkeypatch):
    image = nuclei(5, (161, 300), 40)[0]
    whole = synth.segment(image, model=model)
    model.save(tmp_path / "model.npz")
    monkeypatch.setattr(objects, "_TILE", 110)
    one, three = (synth.segment(image, model=tmp_path / "model.npz", threads=count) for count in (1, 3))
    assert np.array_equal(one, three) and np.mean(one == whole) > 0.998
    labels = synth.segment(np.tile(IMAGE, 3), scribbles=np.pad(MARKS, [(0, 0), (0, 240)]))
    assert overlap(labels, np.tile(TRUTH, 3)) > 0.88


def test_hidden_pixels_get_no_label_and_no_probability(model):
    mask = np.indices(IMAGE.shape).sum(0) > 60
    labels, chances = synth.segment(IMAGE, model=model, mask=mask, probabilities=True)
    assert (labels[~mask] == -1).all() and not chances[~mask].any()
    assert overlap(labels[mask], TRUTH[mask]) > 0.85


@pytest.mark.parametrize("channels", [2, 4, 6])
def test_commands_take_folders_of_microscopy_files(run, tmp_path, channels):
    """Only the last channel shows the objects."""
    images, drawn, out = (tmp_path / name for name in ("images", "images/strokes", "out"))
    drawn.mkdir(parents=True)
    for seed in range(2):
        stack = [*(nuclei(10 * seed + n + 10)[0] for n in range(channels - 1)), nuclei(seed)[0]]
        tifffile.imwrite(images / f"{seed}.tif", np.array(stack), imagej=True, metadata={"axes": "CYX"})
    synth.write_image(drawn / "0.png", MARKS)
    assert run("train", images, "--scribbles", drawn, "-o", tmp_path / "m.npz").exit_code == 0
    (drawn / "0.png").unlink()
    (images / "2.png").write_bytes(b"no picture")
    options = [
        "--model",
        tmp_path / "m.npz",
        "-o",
        out,
        "--probabilities",
        out,
        "--overlay",
        tmp_path / "seen",
    ]
    result = run("segment", images, *options, "--json")
    assert result.exit_code == 1 and "1 of 3 images failed" in result.stderr
    assert [entry["label"] for entry in json.loads(result.stdout)[1]["legend"]] == [3, 7]
    labels, chances = np.array(PIL.Image.open(out / "1.png")), tifffile.imread(out / "1.tif")
    assert overlap(labels, nuclei(1)[1]) > 0.8 and np.array_equal(chances[..., 1] > 0.5, labels == 7)
    assert (tmp_path / "seen" / "1.png").exists()


def test_mistakes_are_named(model):
    colour = synth.train(np.dstack([IMAGE, IMAGE[::-1], IMAGE]), scribbles=MARKS)
    for call, message in [
        (lambda: synth.train([IMAGE], scribbles=[None]), "no image has scribbles"),
        (lambda: synth.train([IMAGE], scribbles=[MARKS == 3]), "1 colour"),
        (lambda: synth.train([IMAGE], scribbles=[MARKS[1:]]), "must match"),
        (lambda: synth.train([IMAGE], scribbles=[MARKS], good_only=True), "no labels"),
        (lambda: synth.segment(IMAGE, model=model, window=32), "no window"),
        (lambda: synth.segment(np.dstack([IMAGE + n for n in range(5)]), model=colour), "5 channels"),
    ]:
        with pytest.raises(synth.InputError, match=message):
            call()


@pytest.mark.parametrize("seed", range(8))
def test_any_image_and_marks_give_labels(seed):
    """Small, flat, noise-free and partly hidden images, with a pixel or two of each label."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(16, 50, 2))
    image = np.float32(rng.integers(rng.choice([1, 2, 999]), size=(*shape, rng.choice([1, 3, 5])))) - seed
    marks = np.zeros(shape, int)
    marks.flat[rng.choice(marks.size, 4, replace=False)] = 1, 2, 2, 300
    mask = (marks > 0) | (rng.random(shape) < rng.choice([0, 0.7, 1]))
    model = synth.train([image], scribbles=[marks], masks=[mask])
    for way in ({"model": model}, {"scribbles": marks}):
        labels, chances = synth.segment(image, mask=mask, probabilities=True, **way)
        assert np.array_equal(labels, np.where(mask, np.array([1, 2, 300])[chances.argmax(2)], -1))
        np.testing.assert_allclose(chances.sum(2), mask, atol=1e-3)
