"""Inspection from good images: its parts against slow twins, and then what users see."""

import json

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import synth
from synth.recognition.blur import blurred
from synth.recognition.defects import training
from synth.recognition.defects.alarms import Alarms
from synth.recognition.defects.evaluation import auroc
from synth.recognition.defects.templates import PlaceSums

FLAWED = synth.example("flawed")
SOUND = synth.example("grass")[320:, 320:]
SPOT = (58, 132)


def weave(seed, shape=(64, 64), colour=None):
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape) + rng.uniform(0, 7, (2, 1, 1))
    grey = 120 + 40 * np.sin(y * 0.9) * np.sin(x * 1.1) + rng.normal(0, 8, shape)
    return np.uint8(grey if colour is None else grey[..., None] * colour)


def plate(seed, holes=((24, 24), (24, 72), (72, 48))):
    """A part in a fixed pose, give or take a pixel."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((96, 96)) + rng.uniform(-1, 1, (2, 1, 1))
    metal = np.min([np.hypot(y - down, x - across) - 7 for down, across in holes], 0).clip(0, 1)
    return np.uint8(50 + 120 * metal + rng.normal(0, 5, y.shape))


def holed(image, y=40, x=20):
    image = image.copy()
    image[y - 3 : y + 3, x - 3 : x + 3] = 20
    return image


def gap(finding, place):
    return np.hypot(*np.subtract(finding.peak, place))


@pytest.fixture(scope="module")
def grass():
    return synth.train("example:good", good_only=True)


@pytest.fixture(scope="module")
def cloth():
    return synth.train([weave(seed) for seed in range(20)], good_only=True)


@pytest.mark.parametrize(
    ("shape", "sigma"), [((1, 1), 1.0), ((7, 90), 0.5), ((33, 5, 3), 2.0), ((9, 8, 72), 5)]
)
def test_blur_matches_scipy(shape, sigma):
    values = np.random.default_rng(0).random(shape)
    expected = ndimage.gaussian_filter(values, sigma, mode="nearest", truncate=2.6, axes=(0, 1))
    np.testing.assert_allclose(blurred(values, sigma), expected, atol=1e-5)


def test_auroc_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, positive = rng.integers(9, size=200), rng.random(200) < 0.3
    assert auroc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))


@pytest.mark.parametrize("strength", [0, 3])
def test_a_template_keeps_only_what_the_images_share(strength):
    rng, sums = np.random.default_rng(0), PlaceSums((9, 9, 4))
    pattern = strength * rng.normal(size=(9, 9, 4))
    for _ in range(6):
        sums.add(np.float32(pattern + rng.normal(size=pattern.shape)), np.ones((9, 9), bool))
    assert np.std(sums.template().expected() - pattern) < (0.45 if strength else 0.2)


@pytest.mark.parametrize(("count", "strips"), [(100, 1), (10, 1), (8, 4)])
def test_the_threshold_keeps_its_rate(count, strips):
    rng = np.random.default_rng(0)
    thresholds = [Alarms(np.sort(rng.gumbel(size=count)), strips).threshold(0.05) for _ in range(400)]
    assert np.mean(1 - np.exp(-strips * np.exp(-np.array(thresholds)))) == pytest.approx(0.05, abs=0.025)


def test_the_spot_of_the_example_is_found(grass):
    flawed, sound, large = synth.inspect(grass, [FLAWED, SOUND, synth.example("grass")])
    assert (flawed.defective, sound.defective, large.defective) == (True, False, False)
    assert flawed.map.shape == FLAWED.shape and flawed.map.dtype == np.float32
    assert flawed.map.max() == pytest.approx(flawed.score)
    assert gap(flawed, SPOT) < 15


def test_good_images_raise_about_the_stated_share_of_alarms(cloth):
    images = [weave(seed) for seed in range(100, 200)]
    alarms = [
        sum(one.defective for one in synth.inspect(cloth, images, false_alarms=at)) for at in (0.05, 0.5)
    ]
    assert alarms[0] <= 12 and 10 <= alarms[1] <= 70  # Held-out scores run a little high.


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_images_are_enough(count):
    model = synth.train([weave(seed, (120, 100 + seed)) for seed in range(count)], good_only=True)
    bad, *good = synth.inspect(
        model, [holed(weave(9, (70, 50))), *(weave(n, (70, 50)) for n in range(9, 49))]
    )
    assert bad.defective and gap(bad, (40, 20)) < 8
    assert sum(finding.defective for finding in good) <= 6


def test_a_part_in_a_fixed_pose_must_have_its_holes_and_no_others():
    model = synth.train([plate(seed) for seed in range(20)], good_only=True)
    holes = [(24, 24), (24, 72), (72, 48)]
    good, missing, moved = synth.inspect(
        model, [plate(30), plate(31, holes[:2]), plate(32, [*holes, (48, 48)])]
    )
    assert (good.defective, missing.defective, moved.defective) == (False, True, True)
    assert gap(missing, (72, 48)) < 14 and gap(moved, (48, 48)) < 14


def test_a_stain_of_the_same_brightness_is_found():
    model = synth.train([weave(seed, colour=(1, 0.8, 0.6)) for seed in range(10)], good_only=True)
    image = weave(20, colour=(1, 0.8, 0.6))
    stained = image.copy()
    stained[32:44, 14:26] = weave(20, colour=(0.8, 0.9, 0.6))[32:44, 14:26]
    good, bad, grey = synth.inspect(model, [image, stained, weave(20)])
    assert (good.defective, bad.defective, grey.defective) == (False, True, True) and gap(bad, (38, 20)) < 8


def test_depth_and_exposure_do_not_matter(cloth):
    image = holed(weave(50))
    same = [image, image * np.uint16(16), image / 255, image.astype(int), np.dstack([image] * 3), image - 0.0]
    assert np.ptp([finding.score for finding in synth.inspect(cloth, same)]) < 1e-2


@pytest.mark.parametrize("value", [0, 128, 255])
def test_a_blank_image_is_defective(cloth, value):
    assert synth.inspect(cloth, np.full((40, 40), value, np.uint8))[0].defective


def test_what_a_mask_hides_has_no_say():
    mask = np.hypot(*(np.indices((96, 96)) - np.reshape([52, 44], (2, 1, 1)))) < 36
    model = synth.train([weave(seed, (96, 96)) for seed in range(12)], good_only=True, masks=[mask] * 12)
    image = weave(50, (96, 96))
    images = [image, np.where(mask, image, np.uint8(3)), holed(image, 50, 50)]
    plain, covered, bad = synth.inspect(model, images, masks=[mask] * 3)
    assert plain.score == covered.score and not plain.defective
    assert bad.defective and gap(bad, (50, 50)) < 8 and bad.map[0, 0] == bad.map.min()


def test_threads_memory_and_saving_do_not_matter(grass, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_KEPT_BYTES", 500_000)
    synth.train("example:good", good_only=True, threads=3).save(tmp_path / "a.npz")
    grass.save(tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    maps = [synth.inspect(model, FLAWED)[0].map for model in (grass, tmp_path / "a.npz")]
    np.testing.assert_array_equal(*maps)


def test_mistakes_are_named(cloth):
    for call, message in [
        (lambda: synth.train([weave(0)[:20, :20]], good_only=True), "at least 4,096 pixels"),
        (lambda: synth.train([weave(0)], ["a"], good_only=True), "no labels"),
        (lambda: synth.inspect(cloth, weave(0)[:9]), "64x9"),
        (lambda: synth.inspect(cloth, weave(0), false_alarms=5), "false_alarms"),
        (lambda: synth.inspect("model", weave(0)), "No such file"),
        (lambda: synth.inspect(None, weave(0)), "good_only"),
    ]:
        with pytest.raises(synth.InputError, match=message):
            call()


def test_the_estimator_is_an_outlier_detector():
    detector = clone(synth.DefectDetector(0.01)).fit([weave(seed) for seed in range(10)])
    images = [weave(20), holed(weave(21))]
    assert detector.predict(images).tolist() == [1, -1]
    assert np.allclose(detector.score_samples(images) - detector.offset_, detector.decision_function(images))


@pytest.fixture
def folder(tmp_path):
    for name, images in {
        "train": [weave(seed) for seed in range(10)],
        "good": [weave(20), weave(21)],
        "bad": [holed(weave(22)), holed(weave(23))],
        "masks": [holed(weave(0)) == 20] * 2,
    }.items():
        (tmp_path / "set" / name).mkdir(parents=True)
        for number, image in enumerate(images):
            synth.write_image(tmp_path / "set" / name / f"<{number}>.png", image)
    return tmp_path / "set"


def test_commands_train_inspect_and_show(run, folder, tmp_path):
    model, out = tmp_path / "model.npz", tmp_path / "out"
    assert run("train", folder / "train", "--good-only", "-o", model).exit_code == 0
    (folder / "good" / "broken.png").write_bytes(b"no picture")
    arguments = ["inspect", model, folder / "good", folder / "bad"]
    found = json.loads(
        run(*arguments, "--json", "--maps", out, "--overlays", out, "--page", out / "p.html").stdout
    )
    assert [entry["defective"] for entry in found] == [False, False, None, True, True]
    assert synth.read_image(out / "bad" / "<0>.tif").pixels.max() == pytest.approx(found[3]["score"])
    red = [
        (np.array(PIL.Image.open(out / name / "<0>.png")) == (255, 30, 30)).all(2) for name in ("good", "bad")
    ]
    assert not red[0].any() and red[1].any()
    page = (out / "p.html").read_text()
    assert "<0>" not in page and "broken.png" in page and page.index("bad/&lt;") < page.index("good/&lt;")
    verdicts = [line.split("\t")[1] for line in run(*arguments, "--maps", out).stdout.splitlines()]
    assert verdicts == ["good", "good", "unreadable", "defective", "defective"]
    assert "is needed here" in run("classify", model, folder / "good").stderr


def test_evaluate_measures_a_model_of_good_images(run, folder):
    found = json.loads(run("evaluate", folder, "--good-only", "--json").stdout)
    assert (found["image_auroc"], found["located"], found["good"], found["defective"]) == (1, 1, 2, 2)
    assert found["pixel_auroc"] > 0.95
    assert "--trials has no meaning" in run("evaluate", folder, "--good-only", "--trials", 3).stderr


@pytest.mark.parametrize("seed", range(5))
def test_any_images_give_finite_scores(seed):
    """Flat, two-valued, signed and partly hidden images of mixed sizes."""
    rng = np.random.default_rng(seed)
    shapes = [(80, 90), (16, 16), (17, 130)][: 1 + seed % 3]
    images = [
        rng.integers([1, 2, 999][seed // 2], size=(*shape, 1 + seed % 2 * 2)) - 1.0 * seed for shape in shapes
    ]
    masks = [np.indices(shape).sum(0) > seed * 3 for shape in shapes]
    found = synth.inspect(synth.train(images, good_only=True, masks=masks), [*images, FLAWED])
    assert all(np.isfinite([finding.threshold, finding.score, finding.map.sum()]).all() for finding in found)
