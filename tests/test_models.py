"""Saved models and checkpoints.

The files in saved/ are release 0.1.0's, which every later release must open. With ``tiny_image()``:

    synth.analyze(tiny_image(), border=2, quality="draft", filters="pca", levels=2).save("synthesis-v1.npz")

The checkpoint is of ``synth.texture(gravel, 48, rng=3, quality="draft")``, killed at 60%.
"""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import synth
from synth.archive import load_archive, save_archive
from synth.model.file import KIND, VERSION
from synth.sampler import checkpoint
from synth.spectral.pyramid import resize

SAVED = Path(__file__).with_name("saved")


def tiny_image():
    grey = synth.example("gravel")[:20, :24]
    return np.dstack([grey, grey[::-1], grey])


def test_the_first_releases_model_opens():
    model, image = synth.Model.load(SAVED / "synthesis-v1.npz"), tiny_image()
    assert synth.compare(model, image).mean["l1"] < 0.002
    assert synth.compare(model, synth.object(image, model=model, rng=0)).mean["l1"] < 0.3


def test_the_first_releases_checkpoint_goes_on_from_its_picture(tmp_path, gravel):
    path = shutil.copy(SAVED / "checkpoint-v1.npz", tmp_path)
    (picture,) = load_archive(path, "checkpoint", 1).arrays["planes"]
    options = {"quality": "draft", "checkpoint": path}
    with pytest.raises(synth.InputError, match="another input, seed"):
        synth.texture(gravel, 48, rng=4, **options)
    with pytest.raises(synth.InputError, match="does not fit"):
        synth.texture(gravel, (48, 480), rng=3, **options)
    sample = synth.texture(gravel, 48, rng=checkpoint.saved_seed(path), **options)
    shrunk = resize(np.float32([sample]), picture.shape, wrap=True)
    assert np.corrcoef(shrunk.ravel(), picture.ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    "image",
    [tiny_image(), tiny_image()[..., :1] / -7, tiny_image()[..., 0] > 99, np.full((16, 16), 3, np.int16)],
)
def test_a_saved_model_gives_its_exemplars_samples(tmp_path, image):
    synth.analyze(image).save(tmp_path / "model.npz")
    model = synth.Model.load(tmp_path / "model.npz")
    theirs, ours = (synth.texture(source, 30, rng=1, sweeps=3) for source in (image, model))
    assert ours.dtype == image.dtype and np.array_equal(ours, theirs)
    model.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == (tmp_path / "model.npz").read_bytes()


def test_damaged_newer_and_foreign_files_are_named(run, tmp_path):
    (tmp_path / "cut.npz").write_bytes((SAVED / "synthesis-v1.npz").read_bytes()[:-100])
    save_archive(tmp_path / "newer.npz", KIND, 99, {}, {})
    np.savez(tmp_path / "pickle.npz", np.array([{}]))
    for path, message in [
        (tmp_path / "cut.npz", "damaged"),
        (tmp_path / "newer.npz", "upgrade"),
        (tmp_path / "pickle.npz", KIND),
        (SAVED / "bank-v1.npz", "holds a filter bank"),
    ]:
        result = run("texture", path, "-o", tmp_path / "out.png")
        assert result.exit_code == 1 and path.name in result.stderr and message in result.stderr


def spoilt_arrays(array):
    yield from (None, np.zeros_like(array), array[None], array.astype("U3"))
    for axis in range(array.ndim):
        yield from (array.compress([], axis), np.delete(array, np.s_[:1], axis), array.repeat(2, axis))
    for value in (np.nan, -1, 1e-8, 9e8, 3e38):
        changed = array.copy()
        with suppress(ValueError, OverflowError, IndexError):
            changed.flat[array.size // 2] = value
            yield changed


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_model_with_any_entry_spoilt_is_refused_or_still_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    path, image = tmp_path / "model.npz", tiny_image() / np.float32(255)
    synth.analyze(image, quality="draft", filters="pca", levels=1).save(path)
    sound = load_archive(path, KIND, VERSION)
    values = (None, -1, 0, 3, 10**30, 1.5, True, "object", [])
    cases = [({key: value}, {}) for key in sound.metadata for value in values]
    cases += [({}, {name: spoilt}) for name, array in sound.arrays.items() for spoilt in spoilt_arrays(array)]
    refused = 0
    for metadata, arrays in cases:
        kept = {name: array for name, array in (sound.arrays | arrays).items() if array is not None}
        save_archive(path, KIND, VERSION, sound.metadata | metadata, kept)
        try:
            model = synth.Model.load(path)
        except synth.InputError as error:
            assert "model.npz is damaged" in str(error)
            refused += 1
        else:
            assert np.isfinite(synth.texture(model, 12, rng=0, sweeps=2)).all(), (metadata, list(arrays))
    assert len(cases) / 2 < refused < len(cases)


class Killed(Exception):
    pass


def kill_at(share):
    def progress(done, total):
        if done >= share * total:
            raise Killed

    return progress


@pytest.mark.parametrize("distance", ["wasserstein", "l1"])
@pytest.mark.parametrize("sample", [synth.texture, synth.object])
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(
    tmp_path, monkeypatch, gravel, sample, distance
):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr("synth.sampler.checkpoint.time", type("Clock", (), {"monotonic": lambda: 0}))
    monkeypatch.setattr("synth.sampler.checkpoint.SECONDS", 0)
    image, path, traces = gravel[:40, :40], tmp_path / "run.npz", (synth.Trace(), synth.Trace())
    options = {"rng": 0, "sweeps": 5, "distance": distance}
    for share in (0.1, 0.45, 0.6, 0.85):
        with pytest.raises(Killed):
            sample(image, **options, checkpoint=path, progress=kill_at(share))
    shares = []
    resumed = sample(
        image, **options, checkpoint=path, trace=traces[0], progress=lambda *at: shares.append(at)
    )
    assert shares[0][0] / shares[0][1] > 0.6
    assert np.array_equal(resumed, sample(image, **options, trace=traces[1]))
    assert np.array_equal(traces[0].energies, traces[1].energies)
    assert not path.exists()


def test_a_checkpoint_serves_only_its_own_run_and_only_unchanged(tmp_path, gravel):
    path = tmp_path / "run.npz"
    options = {"rng": 0, "sweeps": 3, "quality": "draft", "checkpoint": path}
    with pytest.raises(Killed):
        synth.texture(gravel, **options, progress=kill_at(0.5))
    for image, change in [
        (gravel.T, {}),
        (gravel, {"rng": 1}),
        (gravel, {"sweeps": 4}),
        (gravel, {"size": 50}),
    ]:
        with pytest.raises(synth.InputError, match="another input, seed or settings"):
            synth.texture(image, **options | change)
    saved = load_archive(path, "checkpoint", 2)
    for metadata, arrays in [({"stage": 99}, {}), ({}, {name: a[1:] for name, a in saved.arrays.items()})]:
        save_archive(path, "checkpoint", 2, saved.metadata | metadata, saved.arrays | arrays)
        with pytest.raises(synth.InputError, match="damaged"):
            synth.texture(gravel, **options)
