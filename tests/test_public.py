"""What holds across the public functions, and for the models and banks of the first release.

Release 0.1.0 saved texture-v1.npz of WOOD, and pattern-v1.npz of CHECKS, by
``synth.analyze(image, quality="draft", filters="pca")``.
"""

import ast
import inspect
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import synth
from synth.synthesis.options import OPTIONS

SAVED = Path(__file__).with_name("saved")
WOOD = synth.example("wood")[:48, :48]
CHECKS = np.uint8((np.indices((32, 32)) // 4).sum(0) % 2 * 255)
GREY = synth.example("gravel")[:32, :32]
QUICK = {"quality": "draft", "sweeps": 2}

SEEDED = {
    "texture": lambda rng: synth.texture(GREY, rng=rng, **QUICK),
    "textures": lambda rng: synth.textures(GREY, 2, 16, rng=rng, **QUICK),
    "learn_filters": lambda rng: synth.learn_filters(GREY, "kmeans", count=8, rng=rng).stacks[0],
}


@pytest.mark.parametrize("call", SEEDED.values(), ids=SEEDED)
def test_every_kind_of_seed_repeats_and_a_bad_one_is_named(call):
    for make in (int, np.int64, np.random.default_rng, np.random.RandomState):
        np.testing.assert_array_equal(call(make(3)), call(make(3)))
    sequence = np.random.SeedSequence(3)
    np.testing.assert_array_equal(call(sequence), call(sequence))
    for bad in (-1, 1.5, "7"):
        with pytest.raises(synth.InputError, match="rng must be a whole number"):
            call(bad)


@pytest.mark.parametrize(
    "name", ["texture", "textures", "object", "inpaint", "expand", "seamless", "mix", "material"]
)
def test_help_shows_the_samplers_options(name):
    assert set(OPTIONS) <= set(inspect.signature(getattr(synth, name)).parameters)


def test_models_and_masks_may_be_given_as_their_files(tmp_path):
    paths = tmp_path / "model.npz", str(tmp_path / "mask.png")
    model, mask = synth.analyze(GREY, quality="draft"), np.pad(np.ones((16, 16), bool), 8)
    model.save(paths[0])
    synth.write_image(paths[1], mask)
    for call in [
        lambda model, mask: synth.texture(model, rng=0, **QUICK),
        lambda model, mask: synth.texture(GREY, mask=mask, rng=0, **QUICK),
        lambda model, mask: synth.inpaint(GREY, mask, source=model, rng=0, **QUICK),
        lambda model, mask: synth.compare(model, GREY.T).second,
        lambda model, mask: synth.histograms(GREY, mask=mask).shares,
    ]:
        np.testing.assert_array_equal(call(*paths), call(model, mask))


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_bytes()) for path in Path(synth.__file__).parent.rglob("*.py")]
    classes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    names = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in names.items() if count > 1] == []


def test_a_sampling_command_imports_no_slow_library(tmp_path):
    words = ["texture", "example:wood", "-o", tmp_path / "out.png", "--size", "16", "--quality", "draft"]
    command = [sys.executable, "-X", "importtime", "-m", "synth", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    slow = ["sklearn", "matplotlib", "scipy.stats", "scipy.signal", "scipy.optimize", "tifffile", "rich"]
    assert " numba\n" in imports and [name for name in slow if f" {name}\n" in imports] == []


def test_a_first_release_model_of_a_texture_samples():
    model = synth.Model.load(SAVED / "texture-v1.npz")
    sample = synth.texture(model, rng=0)
    assert (sample.shape, sample.dtype) == (WOOD.shape, WOOD.dtype)
    np.testing.assert_allclose(sample.mean((0, 1)), WOOD.mean((0, 1)), atol=4)
    shuffled = synth.texture(WOOD, rng=0, control="pixels")
    ours, chance = (one.mean["l1"] for one in synth.compare(WOOD, [sample, shuffled]))
    assert ours < chance / 2


def test_a_first_release_model_of_an_exact_pattern_keeps_its_period():
    sample = synth.texture(synth.Model.load(SAVED / "pattern-v1.npz"), rng=0)
    np.testing.assert_array_equal(sample, np.tile(sample[:8, :8], (4, 4)))
    assert sample.std() > 0.8 * CHECKS.std()


def test_a_first_release_bank_samples_and_measures():
    bank = SAVED / "bank-v1.npz"
    sample = synth.texture(GREY, filters=bank, rng=0)
    shuffled = synth.texture(GREY, rng=0, control="pixels")
    ours, chance = (one.mean["l1"] for one in synth.compare(GREY, [sample, shuffled], filters=bank))
    assert ours < chance / 2 and len(synth.histograms(GREY, bank)) == 8
