"""Arrays of any dtype, Pillow images and tables give the answers that files do."""

import numpy as np
import PIL.Image
import pytest
from recognition_data import NAMES, crops, write_dataset
from sklearn.model_selection import cross_val_score

import synth

SAME_PICTURE = {
    "int64": lambda image: image.astype(np.int64),
    "int16": lambda image: image.astype(np.int16),
    "float64 to 255": lambda image: image.astype(float),
    "float32 to 1": lambda image: image / np.float32(255),
    "int32 to 65535": lambda image: image.astype(np.int32) * 257,
    "lists": lambda image: image.tolist(),
    "Pillow": PIL.Image.fromarray,
    "Pillow palette": lambda image: PIL.Image.fromarray(image).convert("P"),
    "Pillow float": lambda image: PIL.Image.fromarray(image).convert("F"),
}


def confidences(model, images):
    return np.array(
        [[dict(found.top)[name] for name in NAMES] for found in synth.classify(model, images, top=3)]
    )


@pytest.fixture(scope="module")
def model():
    return synth.train(*crops(6))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return synth.categories(write_dataset(tmp_path_factory.mktemp("images"), 2), preset="texture")


@pytest.mark.parametrize("convert", SAME_PICTURE.values(), ids=SAME_PICTURE)
def test_the_same_picture_gives_the_same_answer(convert, model, index):
    images = crops(2, seed=1)[0]
    twins = list(map(convert, images))
    np.testing.assert_allclose(synth.features(twins).values, synth.features(images).values, atol=2e-3)
    np.testing.assert_allclose(confidences(model, twins), confidences(model, images), atol=1e-3)
    assert synth.search(index, twins[0])[0].distance == pytest.approx(
        synth.search(index, images[0])[0].distance, abs=1e-3
    )


def test_a_model_trained_on_floats_to_255_serves_files(model, tmp_path):
    known, labels = crops(6)
    synth.train([image.astype(float) for image in known], labels).save(tmp_path / "model.npz")
    images = crops(2, seed=1)[0]
    np.testing.assert_allclose(
        confidences(tmp_path / "model.npz", images), confidences(model, images), atol=1e-3
    )


def test_dark_images_are_read_in_the_units_of_the_others():
    images = crops(3)[0]
    counts = [image.astype(np.uint16) * (1 if index == 4 else 8) for index, image in enumerate(images)]
    floats, expected = [image.astype(np.float32) for image in counts], synth.features(counts).values
    np.testing.assert_allclose(synth.features(floats).values, expected, atol=2e-3)
    fitted = synth.SpectralHistogram().fit(counts)
    np.testing.assert_allclose(fitted.transform(floats[4:5]), expected[4:5], atol=2e-3)


def test_one_image_takes_one_mask_of_any_kind(gravel, tmp_path):
    labels = np.zeros(gravel.shape, np.uint8)
    labels[:30, :60], labels[30:60, :60] = 1, 5
    synth.write_image(tmp_path / "mask.png", labels)
    expected = synth.features(gravel[:60, :60]).values
    for mask in (labels, PIL.Image.fromarray(labels), tmp_path / "mask.png"):
        assert np.array_equal(synth.features(PIL.Image.fromarray(gravel), masks=mask).values, expected)


def test_stacks_and_bands_are_told_apart_or_refused():
    rng = np.random.default_rng(0)
    assert len(synth.features(rng.random((40, 12, 12))).values) == 40
    assert len(synth.features([rng.random((24, 30, 5))]).values) == 1
    with pytest.raises(synth.InputError, match=r"\(24, 30, 5\)"):
        synth.features(rng.random((24, 30, 5)))
    with pytest.raises(synth.InputError, match=r"\(24, 30, 4\)"):
        synth.SpectralHistogram().fit(rng.random((24, 30, 4)))
    with pytest.raises(synth.InputError, match="complex128"):
        synth.features(np.zeros((9, 9), complex))


def test_estimators_take_columns_masks_and_a_random_state(tmp_path):
    paths = sorted(write_dataset(tmp_path, 4).glob("*/*"))
    table = np.array([[str(path), path.parent.name] for path in paths], object)
    masks = [np.pad(np.ones((32, 32), bool), 4)] * len(paths)
    classifier = synth.SpectralClassifier(random_state=np.random.RandomState(0))
    assert (
        classifier.fit(table[:, :1], table[:, 1:], masks).score(table[:, :1], table[:, 1], masks=masks) == 1
    )
    assert cross_val_score(classifier, table[:, :1], table[:, 1], cv=2, error_score="raise").min() > 0.8
    assert synth.evaluate(tmp_path, trials=1, rng=np.random.RandomState(0)).mean > 0.8
    with pytest.raises(synth.InputError, match=r"one column.*\(12, 2\)"):
        classifier.predict(table)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.1, 0.2, 0.3], "continuous"),
        (["a", None, "b"], "image 1"),
        (["a", "b", np.nan], "image 2"),
        (None, "None"),
    ],
)
def test_labels_that_name_no_classes_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        synth.SpectralClassifier().fit(crops(1)[0], labels)
