"""Telling images of the known classes from strangers."""

import json
from pathlib import Path

import numpy as np
import pytest
from recognition_data import NAMES, crops, write_dataset
from sklearn.base import clone, is_outlier_detector

import synth
from synth.recognition.classify.novelty import REFUSED, fit_novelty, fit_shapes


def known_share(model, images):
    return np.mean([found.known for found in synth.classify(model, images)])


def test_a_distance_is_what_ridge_regression_on_the_examples_leaves():
    rng, labels = np.random.default_rng(0), np.arange(20) % 2
    features, query = rng.random((20, 50), np.float32), rng.random((1, 50), np.float32)
    shapes = fit_shapes(features, np.arange(20), labels, np.ones(50, np.float32), 0.0)
    mean = features[labels == 1].mean(0)
    examples, offset = (features[labels == 1] - mean) * shapes.scales[1], (query[0] - mean) * shapes.scales[1]
    ridge = 0.03 * np.square(examples).sum() / 10
    mix = np.linalg.solve(examples @ examples.T + ridge * np.eye(10), examples @ offset)
    cost = np.square(offset - mix @ examples).sum() + ridge * mix @ mix
    assert np.exp(2 * shapes.compare(query, np.array([[0.0, 1.0]])).distances[:, 0]) == pytest.approx(
        [cost], rel=1e-3
    )


@pytest.mark.parametrize("count", [4, 25])
def test_limits_refuse_about_the_stated_share_of_new_images(count):
    rng, refused = np.random.default_rng(0), []

    def draw(count):
        """Two classes, one of them tighter, whose images lie at widely differing distances."""
        labels = np.arange(2 * count) % 2
        spreads = rng.lognormal(labels, 0.5)[:, None]
        return np.float32(rng.normal(100 * labels[:, None], spreads, (len(labels), 60))), np.eye(2)[labels]

    for _ in range(60):
        shapes = fit_shapes(draw(20)[0], np.arange(40), np.arange(40) % 2, np.ones(60, np.float32), 0.0)
        held_out, scores = draw(count)
        labels, _, distances = shapes.compare(held_out, scores)
        novelty = fit_novelty(shapes, held_out, labels, distances)
        refused.append(novelty.scores(*draw(50)) > 1)
    assert REFUSED / 2 < np.mean(refused) < 1.2 * REFUSED


@pytest.mark.parametrize("options", [{}, {"classifier": "nearest"}, {"preset": "face"}], ids=str)
def test_a_class_that_was_left_out_is_unknown_and_doubted(options):
    (images, labels), unseen = crops(12, 48), crops(15, 48, seed=1)[0]
    found = synth.classify(synth.train(images[12:], labels[12:], **options), unseen, top=2)
    strangers, others = found[:15], found[15:]
    assert all(not one.known and one.novelty > 1 and one.confidence < 0.5 for one in strangers)
    assert np.mean([one.known for one in others]) >= 0.85
    assert all(sum(dict(one.top).values()) == pytest.approx(1) for one in others if one.known)


def test_a_wrong_colour_is_strange_but_a_grey_picture_is_not(tmp_path):
    (images, labels), unseen = crops(10), crops(6, seed=1)[0]

    def tinted(greys, tint):
        return [grey[..., None] * np.array(tint) / 255 for grey in greys]

    synth.train(tinted(images, [1.1, 1, 0.75]), labels).save(model := tmp_path / "model.npz")
    assert known_share(model, tinted(unseen, [1.1, 1, 0.75])) > 0.8 and known_share(model, unseen) > 0.8
    assert known_share(model, tinted(unseen, [0.75, 1.1, 1.1])) == 0


def test_the_command_says_which_images_are_known(run, tmp_path):
    data, model, noise = write_dataset(tmp_path / "data"), tmp_path / "model.npz", tmp_path / "noise.png"
    synth.write_image(noise, np.random.default_rng(0).integers(256, size=(40, 40), dtype=np.uint8))
    run("train", data, "-o", model)
    arguments = "classify", model, data / "brick" / "0.png", noise
    entries = json.loads(run(*arguments, "--json").stdout)
    assert [entry["known"] for entry in entries] == [True, False]
    lines = [line.split("\t") for line in run(*arguments).stdout.splitlines()]
    assert [line[3] for line in lines] == ["known", "unknown"]
    assert [float(line[4]) for line in lines] == pytest.approx([one["novelty"] for one in entries], abs=1e-3)


def test_a_model_of_the_first_release_asks_to_be_trained_again(run):
    arguments = "classify", Path(__file__).parent / "saved" / "recognition-texture-v1.npz", "example:brick"
    result = run(*arguments)
    assert "trained again" in result.stderr and len(result.stdout.split("\t")) == 3
    (entry,) = json.loads(run(*arguments, "--json").stdout)
    assert entry["label"] in NAMES and entry["novelty"] is entry["known"] is None


@pytest.mark.parametrize("labelled", [False, True])
def test_the_detector_keeps_the_contract_of_an_outlier_detector(labelled):
    (images, labels), unseen = crops(12, 48), crops(10, 48, seed=1)[0]
    detector = clone(synth.SpectralNoveltyDetector()).fit(images[12:], labels[12:] if labelled else None)
    verdicts, margins = detector.predict(unseen), detector.decision_function(unseen)
    assert (
        is_outlier_detector(detector) and (verdicts[:10] == -1).all() and (verdicts[10:] == 1).mean() >= 0.85
    )
    assert np.array_equal(verdicts == 1, margins >= 0)
    np.testing.assert_allclose(margins, detector.score_samples(unseen) - detector.offset_)
