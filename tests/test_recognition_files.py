"""The recognition commands on real folders, the model file, and a cluster."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from recognition_data import NAMES, accuracy, crops, write_dataset

import synth
from synth.archive import load_archive, save_archive

SAVED = sorted((Path(__file__).parent / "saved").glob("recognition-*.npz"))


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "data")


@pytest.fixture
def untidy(dataset):
    """The data set as people keep one, with a damaged image."""
    grass = (dataset / "grass").rename(dataset / "трава")
    image = synth.example("grass")
    synth.write_image(grass / "DEEP.TIF", image[:70, :50].astype(np.uint16) * 257)
    synth.write_image(grass / "=é.JPG", np.dstack([image[:60, :90]] * 3))
    for stray in ("Thumbs.db", ".DS_Store", "._1.png", "notes.txt"):
        (grass / stray).write_bytes(b"junk")
    (grass / "cut.png").write_bytes((grass / "6.png").read_bytes()[:200])
    return dataset


def test_train_and_classify_name_a_damaged_image_and_go_on(run, untidy, tmp_path, caplog):
    model = tmp_path / "model.npz"
    assert run("train", untidy, "-o", model).exit_code == 0
    assert caplog.text.count("Skipped") == 1 and "cut.png" in caplog.text
    entries = json.loads(run("classify", model, untidy / "трава", "--json", "--top", 2).stdout)
    (damaged,) = [entry for entry in entries if entry["label"] is None]
    assert "cut.png" in damaged["error"]
    entries.remove(damaged)
    assert [entry["label"] for entry in entries] == ["трава"] * 8
    assert all(1 >= entry["confidence"] > entry["top"][1]["confidence"] for entry in entries)
    assert run("classify", model, "example:brick").stdout.split("\t")[1] == "brick"
    assert run("classify", model, untidy / "трава" / "cut.png").exit_code == 1


def test_evaluate_reports_and_plots(run, untidy, tmp_path):
    plot = tmp_path / "confusion.png"
    result = json.loads(run("evaluate", untidy, "--train", 3, "--trials", 2, "--json", "--plot", plot).stdout)
    assert result["accuracy"]["best"] >= result["accuracy"]["mean"] >= result["accuracy"]["worst"] > 0.7
    assert np.sum(result["confusion"], 1).tolist() == [6, 6, 10] and "cut.png" in result["skipped"][0]
    assert synth.read_image(plot).pixels.std() > 0
    assert "трава" in run("evaluate", untidy, "--trials", 1, "--patch", 20).stdout


def test_features_as_npz_and_csv(run, untidy, tmp_path, monkeypatch):
    monkeypatch.chdir(untidy / "трава")
    for name in ("out.npz", "out.csv"):
        assert run("features", ".", "-o", tmp_path / name).exit_code == 0
    with np.load(tmp_path / "out.npz") as saved, open(tmp_path / "out.csv", encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
        assert len(rows) == len(saved["paths"]) == 8 and "'=é.JPG" in [row[0] for row in rows]
        np.testing.assert_allclose(np.float32([row[1:] for row in rows]), saved["features"], atol=1e-7)
        assert np.array_equal(saved["features"][0], synth.features(saved["paths"][0]).values[0])


def test_masks_are_found_by_name(run, dataset, tmp_path):
    mask = np.zeros((40, 40), np.uint8)
    mask[:, :25] = 255
    for path in dataset.glob("*/*"):
        (tmp_path / "masks" / path.parent.name).mkdir(parents=True, exist_ok=True)
        synth.write_image(tmp_path / "masks" / path.parent.name / f"{path.stem}.bmp", mask)
    found = synth.features(dataset / "brick" / "0.png", masks=tmp_path / "masks").values
    assert np.array_equal(found, synth.features(crops(6)[0][0][:, :25]).values)
    (tmp_path / "masks" / "brick" / "0.bmp").unlink()
    failed = run("train", dataset, "--masks", tmp_path / "masks", "-o", tmp_path / "model.npz")
    assert failed.exit_code == 1 and "no mask for" in failed.stderr


def test_mistakes_get_a_message_and_lose_nothing(run, dataset, tmp_path):
    def refusal(*arguments):
        result = run(*arguments)
        assert result.exit_code == 1
        return result.stderr

    model = tmp_path / "model.npz"
    assert "has only 6" in refusal("evaluate", dataset, "--train", 6)
    assert "also an input" in refusal("evaluate", dataset, "--plot", dataset / "brick" / "0.png")
    assert "does not exist" in refusal("train", dataset, "-o", tmp_path / "nowhere" / "model.npz")
    assert "no classes" in refusal("train", dataset / "brick", "-o", model)
    assert "not a recognition model" in refusal("classify", dataset / "brick" / "0.png", dataset)
    (dataset / "empty").mkdir()
    assert "holds no images" in refusal("train", dataset, "-o", model)
    (dataset / "empty" / "bad.png").write_bytes(b"")
    assert "'empty' has no readable image" in refusal("train", dataset, "-o", model)
    assert not model.exists()


def test_every_kind_of_model_is_kept():
    models = [synth.Recognizer.load(path) for path in SAVED]
    assert len({type(model.featurizer) for model in models}) == 3
    assert len({type(model.classifier) for model in models}) == 4


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_saved_models_predict_as_they_did(path):
    """The confidences beside each file were recorded by the release that wrote it."""
    recorded = json.loads(path.with_suffix(".json").read_text())
    found = synth.classify(path, [synth.example(name)[:24, :24] for name in NAMES], top=3)
    for prediction, expected in zip(found, recorded, strict=True):
        assert dict(prediction.top) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["colour", "paper", "pixels", "new"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_spoilt_model_is_refused_or_works(kind, tmp_path):
    path = SAVED[0].with_name(f"recognition-{kind}-v1.npz")
    if kind == "new":
        synth.train(*crops(2, 24)).save(path := tmp_path / "new.npz")
    archive, spoilt = load_archive(path, "recognition model", 2), tmp_path / "spoilt.npz"
    images = [crops(1, 16)[0][0], np.random.default_rng(0).random((9, 12, 3))]

    def attempts():
        for key in archive.metadata:
            for value in (None, -1, 0, 10**30, 1e-300, "x", ["a", "b"]):
                yield archive.metadata | {key: value}, archive.arrays
        for name, array in archive.arrays.items():
            huge = np.full_like(array, 3e38 if array.dtype.kind == "f" else 2**62)
            for value in (
                array[:0],
                array[1:],
                array[..., :0],
                array[..., :1],
                array[None],
                array * 0,
                -array,
                huge,
            ):
                yield archive.metadata, archive.arrays | {name: value}
            yield archive.metadata, {key: value for key, value in archive.arrays.items() if key != name}

    refused = 0
    for metadata, arrays in attempts():
        save_archive(spoilt, "recognition model", archive.version, metadata, arrays)
        try:
            assert all(0 <= found.confidence <= 1 for found in synth.classify(spoilt, images))
        except synth.InputError:
            refused += 1
    assert refused > 50
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(whole), size=20):
        spoilt.write_bytes(whole[:place] + rng.bytes(3) + whole[place + 3 :][: rng.choice([0, len(whole)])])
        with suppress(synth.InputError):
            assert accuracy(spoilt, *crops(1)) == accuracy(path, *crops(1))


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(cluster, untidy, monkeypatch):
    address, (_, *workers) = cluster
    monkeypatch.chdir(untidy)  # The workers are elsewhere.
    assert np.array_equal(synth.features(".", scheduler=address).values, synth.features(".").values)

    def kill_midway(done, total):
        if total == 24 and done >= 4:
            workers[0].kill()

    options = {"train": 2, "trials": 24, "patch": 10, "rng": 0}
    remote = synth.evaluate(".", scheduler=address, progress=kill_midway, **options)
    assert workers[0].wait() != 0 and remote.worst < remote.best
    assert remote.accuracies.tolist() == synth.evaluate(".", **options).accuracies.tolist()
    options |= {"trials": 2, "filters": "discriminative"}
    assert np.array_equal(
        synth.evaluate(".", scheduler=address, **options).confusion, synth.evaluate(".", **options).confusion
    )
