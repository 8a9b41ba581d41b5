"""Selection, learned filters, classifiers, calibration, training and evaluation."""

import numpy as np
import pytest
from recognition_data import NAMES, accuracy, crops
from scipy import ndimage
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import synth
from synth.recognition.classify import presets
from synth.recognition.classify.calibration import draw_folds, fit_sharpness
from synth.recognition.classify.centres import fit_centres
from synth.recognition.datasets import random_ranks
from synth.recognition.features.discriminative import separation
from synth.recognition.paper.selection import select_filters


def naive_selection(roots, labels, rng, count, pairs):
    validates = [random_ranks(labels, rng) < np.bincount(labels)[labels] // 2 for _ in range(pairs)]
    distances = np.square(roots[:, None] - roots).sum(-1)
    distances /= distances.mean((0, 1))

    def score(filters):
        total, margins = distances[..., filters].sum(-1), []
        for held in validates:
            for image in np.flatnonzero(held):
                same = labels == labels[image]
                margins.append(total[image, ~held & ~same].min() - total[image, ~held & same].min())
        return np.mean(1 / (1 + np.exp(-np.array(margins))))

    chosen = []
    for _ in range(count):
        chosen.append(max(set(range(roots.shape[1])) - set(chosen), key=lambda new: score([*chosen, new])))
    return chosen


def test_selection_matches_its_twin_and_stops_when_the_gain_does():
    rng, labels = np.random.default_rng(0), np.arange(21) % 3
    counts = rng.random((21, 19, 4))
    counts[:, [2, 9, 17]] += 0.8 * rng.random((3, 3, 4))[labels] ** 2 * 4
    roots = np.sqrt(counts / counts.sum(-1, keepdims=True)).astype(np.float32)
    found = select_filters(roots, labels, np.random.default_rng(1), limit=5, pairs=3, epsilon=-1)
    assert found == naive_selection(roots, labels, np.random.default_rng(1), 5, 3)
    assert found[0] in (2, 9, 17)
    assert len(select_filters(roots, labels, rng, epsilon=0.5)) == 1


def test_the_gradient_of_the_separation():
    rng, labels = np.random.default_rng(0), np.arange(12) % 3
    factors = rng.standard_normal((12, 4, 9))
    moments, filters = factors @ factors.swapaxes(1, 2), rng.standard_normal((2, 4))
    numeric = approx_fprime(filters.ravel(), lambda flat: separation(flat.reshape(2, 4), moments, labels)[0])
    np.testing.assert_allclose(separation(filters, moments, labels)[1].ravel(), numeric, atol=1e-4)


@pytest.mark.parametrize("count", [12, 90])
def test_the_discriminants_are_fishers_with_fewer_or_more_examples_than_features(count):
    rng, labels = np.random.default_rng(0), np.arange(count) % 3
    features = (rng.standard_normal((count, 20)) + rng.standard_normal((3, 20))[labels]).astype(np.float32)
    found = fit_centres(features, np.arange(count), labels, np.ones(20, np.float32), 0.5, 0.0)
    means = np.array([features[labels == label].mean(0) for label in range(3)])
    scatter = (features - means[labels]).T @ (features - means[labels])
    expected = np.linalg.solve(
        scatter + 0.5 * np.trace(scatter) / count * np.eye(20), (means[1:] - means[0]).T
    )
    projected = found.projection @ np.linalg.lstsq(found.projection, expected)[0]
    np.testing.assert_allclose(projected, expected, atol=1e-3 * np.abs(expected).max())


def test_calibration_finds_the_true_sharpness():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((3000, 4))
    labels = (softmax(3 * scores, 1).cumsum(1) < rng.random((3000, 1))).sum(1)
    assert fit_sharpness(scores, labels) == pytest.approx(3, rel=0.15)


def test_eight_right_answers_do_not_prove_certainty():
    truth = np.arange(8) // 4
    assert softmax(fit_sharpness(np.eye(2)[truth], truth) * np.eye(2), 1)[0, 0] == pytest.approx(
        0.9, abs=0.01
    )


def test_folds_never_split_the_views_of_an_image():
    owners = np.repeat(np.arange(8), 3)
    folds = draw_folds(owners // 4, owners, np.random.default_rng(0))
    for known, tested in folds:
        assert not set(owners[known]) & set(owners[tested]) and set(owners[known] // 4) == {0, 1}
    assert sorted(np.concatenate([tested for _, tested in folds])) == list(range(0, 24, 3))


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 0.95),
        ({"filters": "discriminative"}, 0.95),
        ({"classifier": "nearest"}, 0.9),
        ({"preset": "face"}, 0.8),
        ({"preset": "scene"}, 0.8),
        ({"preset": "paper", "filters": "pca"}, 0.8),
        ({"preset": "paper", "classifier": "nearest"}, 0.8),
        ({"preset": "paper", "filters": "pixel-ica"}, 0.0),
    ],
    ids=str,
)
def test_every_recipe_learns_and_survives_its_file(options, least, tmp_path):
    model, (images, labels) = synth.train(*crops(6, 24), **options), crops(10, 24, seed=1)
    assert accuracy(model, images, labels) >= least
    model.save(tmp_path / "model.npz")
    before = synth.classify(model, images, top=5)
    assert before == synth.classify(tmp_path / "model.npz", images, top=5)
    assert sum(share for _, share in before[0].top) == pytest.approx(1) or not before[0].known


@pytest.mark.parametrize("side", [32, 100])
def test_one_large_image_a_class_serves_for_any_size(side):
    model = synth.train([synth.example(name)[:128] for name in NAMES], NAMES)
    assert accuracy(model, *crops(10, side)) >= 0.9


@pytest.mark.parametrize("preset", ["texture", "face", "scene"])
def test_one_small_image_a_class_and_flat_images_still_train(preset):
    for images in (crops(1, 20)[0][:2], [np.full((9, 9), 0.2), np.full((9, 9), 0.2)]):
        found = synth.classify(synth.train(images, ["a", "b"], preset=preset), images)
        assert found[0].label == "a" and 0.5 <= found[1].confidence <= 1
        assert (found[1].label == "b") == (images[0].std() > 1e-9)


def test_the_order_of_the_images_does_not_choose_the_method():
    (small, names), (large, more) = crops(1, 40), crops(4, 128)
    images, labels, tested = small + large, names + more, crops(2, 64, seed=1)[0]
    models = [synth.SpectralClassifier().fit(images[::step], labels[::step]).model_ for step in (1, -1)]
    assert [model.featurizer.bank.kind for model in models] == ["generic"] * 2
    features = synth.features(tested, model=models[0]).values
    np.testing.assert_allclose(*(model.classifier.scores(features) for model in models), atol=0.02)


CHANGES = {
    "turned": np.transpose,
    "mirrored": np.fliplr,
    "darker": lambda image: 0.8 * image,
    "blurred": lambda image: ndimage.gaussian_filter(image, 0.6),
    "zoomed": lambda image: ndimage.zoom(image, 1.3, order=1),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_classes_may_differ_in_just_what_the_training_views_change(change):
    rng = np.random.default_rng(0)
    streaks = 0.5 + ndimage.convolve(rng.normal(0, 0.05, (400, 400)), np.eye(4) + np.eye(4)[:1])
    sheets = streaks, change(streaks)
    images = [
        sheet[y : y + 80, x : x + 80] for y in (0, 160, 320) for x in range(0, 400, 80) for sheet in sheets
    ]
    labels = np.arange(30) % 2
    assert synth.SpectralClassifier().fit(images[:10], labels[:10]).score(images[10:], labels[10:]) == 1


def test_colour_is_used_where_there_is_some():
    images, _ = crops(6)
    tinted = [
        image[..., None] * np.roll([1, 0.7, 0.85], index % 2) / 255 for index, image in enumerate(images)
    ]
    assert synth.evaluate(tinted, np.arange(18) % 2, train=4, trials=2, rng=0).worst == 1


def test_a_model_trained_in_colour_recognizes_grey_images(tmp_path):
    images, labels = crops(6)
    tinted = [
        image[..., None] * np.roll([1, 0.9, 0.95], index // 6) / 255 for index, image in enumerate(images)
    ]
    synth.train(tinted, labels).save(tmp_path / "model.npz")
    assert accuracy(tmp_path / "model.npz", *crops(10, seed=1)) >= 0.95


def test_twelve_bits_in_sixteen_and_floats_up_to_255_are_recognized():
    (known, known_labels), (images, labels) = crops(6), crops(10, seed=1)
    for convert in (lambda image: image.astype(np.uint16) * 16, lambda image: image.astype(float)):
        assert accuracy(synth.train(map(convert, known), known_labels), map(convert, images), labels) >= 0.95


def test_results_do_not_depend_on_the_threads(tmp_path):
    images, labels = crops(30, 64)
    for threads in (1, 2):
        synth.train(images, labels, threads=threads).save(tmp_path / f"{threads}.npz")
    assert (tmp_path / "1.npz").read_bytes() == (tmp_path / "2.npz").read_bytes()


def test_evaluation_fits_nothing_on_test_images(monkeypatch):
    """On noise with arbitrary labels, any leak would lift the accuracy above chance."""
    images, seen = list(np.random.default_rng(0).random((40, 16, 16))), []
    learn = presets.add_discriminative_filters
    monkeypatch.setattr(
        presets, "add_discriminative_filters", lambda *given: seen.append(len(given[1])) or learn(*given)
    )
    for filters in ("generic", "discriminative"):
        result = synth.evaluate(images, np.arange(40) % 4, train=5, trials=4, filters=filters, rng=0)
        assert result.mean < 0.45 and result.confusion.sum() == 4 * 20
    assert seen == [20] * 4


def test_evaluation_repeats_and_adds_up():
    images, labels = crops(1, 48)
    first, second = (synth.evaluate(images, labels, train=2, patch=8, rng=3, threads=n) for n in (1, 2))
    assert first.to_dict() == second.to_dict() and first.worst < first.mean < first.best
    assert first.confusion.sum(1).tolist() == [10 * 34] * 3
    assert np.mean(list(first.per_class.values())) == pytest.approx(first.mean)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": 2}, "'brick' has only 2"),
        ({"train": 1.5}, "train must"),
        ({"trials": 0}, "trials must"),
        ({"patch": 64}, "no readable 64x64 patch"),
        ({"patch": 2}, "patch must"),
        ({"filters": "ica"}, "generic, discriminative"),
        ({"labels": ["a"] * 6}, "two classes"),
        ({"labels": ["a", "b"]}, "6 images"),
        ({"labels": None}, "a label for each"),
    ],
)
def test_mistakes_are_named(options, message):
    images, labels = crops(2)
    with pytest.raises(synth.InputError, match=message):
        synth.evaluate(images, **{"labels": labels} | options)


def test_estimators_work_in_scikit_learn_on_mixed_sizes():
    (small, names), (large, more) = crops(3, 32), crops(3, 45)
    images, labels = small + large, [10 * NAMES.index(name) for name in names + more]
    pipeline = make_pipeline(synth.SpectralHistogram(), RidgeClassifier())
    grid = {"spectralhistogram__preset": ["texture", "face"]}
    assert GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(images, labels).best_score_ > 0.8
    grid = {"classifier": ["discriminant", "nearest"]}
    search = GridSearchCV(clone(synth.SpectralClassifier()), grid, cv=2, error_score="raise").fit(
        images, labels
    )
    assert search.predict(np.array(small)).tolist() == labels[:9]
    assert search.predict_proba(large).shape == (9, 3)


def test_estimators_refuse_a_damaged_file_since_rows_must_match(tmp_path):
    (tmp_path / "bad.png").write_text("no image")
    with pytest.raises(synth.InputError, match=r"bad\.png"):
        synth.SpectralHistogram().fit_transform([crops(1)[0][0], tmp_path / "bad.png"])
