"""The container of saved files."""

import io
import json
import time
import zipfile

import numpy as np
import pytest

from synth import Bank, InputError, archive
from synth.archive import load_archive, save_archive

WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def saved(tmp_path):
    metadata = {"bins": np.int64(8), "rate": 1, "names": ["a", "\udcff"], "mixed": [1], "flag": True}
    save_archive(
        tmp_path / "a.model", "model", 2, metadata, {"weights": WEIGHTS, "nan": [np.nan], "one": 1.5}
    )
    return tmp_path / "a.model"


def repack(path, changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as container:
        members = {name: container.read(name) for name in container.namelist()} | changes
    with zipfile.ZipFile(path, "w", compression) as container:
        for name, data in members.items():
            container.writestr(name, data)


def test_round_trip(saved):
    loaded = load_archive(saved, "model", 3)
    assert (loaded.version, loaded.value("bins", int), loaded.value("rate", float)) == (2, 8, 1.0)
    assert loaded.strings("names") == ["a", "\udcff"]
    assert loaded.array("one", np.float64, ()) == 1.5
    np.testing.assert_array_equal(loaded.array("weights", np.float32, (None, 3)), WEIGHTS)
    with np.load(saved) as plain:
        np.testing.assert_array_equal(plain["weights"], WEIGHTS)


def test_bytes_depend_on_neither_time_nor_order_nor_layout(tmp_path, monkeypatch):
    save_archive(tmp_path / "a", "model", 1, {"x": 1, "y": 2}, {"p": WEIGHTS, "q": WEIGHTS})
    monkeypatch.setattr(time, "time", lambda: 2e9)
    save_archive(
        tmp_path / "b", "model", 1, {"y": 2, "x": 1}, {"q": WEIGHTS, "p": np.asfortranarray(WEIGHTS)}
    )
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("access", "message"),
    [
        (lambda a: a.array("gone", np.float32), "lacks the array 'gone'"),
        (lambda a: a.array("weights", np.int32), "float32, not int32"),
        (lambda a: a.array("weights", np.float32, (None, 4)), r"not \(any, 4\)"),
        (lambda a: a.array("weights", np.float32, (None,)), "shape"),
        (lambda a: a.array("nan", np.float64), "NaN"),
        (lambda a: a.value("flag", int), "is no int"),
        (lambda a: a.value("bins", int, high=7), "cannot be 8"),
        (lambda a: a.value("bins", int, low=9), "cannot be 8"),
        (lambda a: a.value("bins", int, choices=[4]), "cannot be 8"),
        (lambda a: a.strings("mixed"), "list of strings"),
    ],
)
def test_accessors_validate(saved, access, message):
    with pytest.raises(InputError, match=f"a.model is damaged: .*{message}"):
        access(load_archive(saved, "model", 2))


def test_newer_and_foreign_files_are_told_apart(saved, tmp_path):
    with pytest.raises(InputError, match=r"version 2, newer .* upgrade"):
        load_archive(saved, "model", 1)
    with pytest.raises(InputError, match="holds a model, but a filter bank is needed"):
        Bank.load(saved)
    np.savez(tmp_path / "plain.npz", WEIGHTS)
    (tmp_path / "text.npz").write_text("hello")
    for name in "plain.npz", "text.npz":
        with pytest.raises(InputError, match="not a filter bank saved by synth"):
            Bank.load(tmp_path / name)
    with pytest.raises(InputError, match=r"gone\.npz: No such file"):
        Bank.load(tmp_path / "gone.npz")


def test_pickles_are_neither_saved_nor_loaded(saved, tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        save_archive(tmp_path / "b", "model", 1, {}, {"objects": np.array([{}])})
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]))
    repack(saved, {"weights.npy": pickled.getvalue()})
    with pytest.raises(InputError, match="not the plain array"):
        load_archive(saved, "model", 2)


def test_an_array_cannot_claim_more_than_it_holds(saved):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    repack(saved, {"weights.npy": header.getvalue()})
    with pytest.raises(InputError, match="not the plain array"):
        load_archive(saved, "model", 2)


def test_the_size_limit_holds_before_unpacking_and_on_saving(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    repack(saved, {"zeros.npy": bytes(2**22)}, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="4 MiB of data is past the limit of 1 MiB"):
        load_archive(saved, "model", 2)
    with pytest.raises(InputError, match="past the limit"):
        save_archive(tmp_path / "b", "model", 1, {}, {"zeros": np.zeros(2**18)})
    assert list(tmp_path.iterdir()) == [saved]


def test_fuzzed_bytes_give_an_error_or_the_same_bank(tmp_path):
    path, rng = tmp_path / "bank.npz", np.random.default_rng(0)
    bank = Bank((rng.normal(size=(2, 1, 3, 3)), rng.normal(size=(1, 1, 5, 5))))
    bank.save(path)
    original = np.fromfile(path, np.uint8)
    refused = 0
    for place in range(len(original)):
        flipped = original.copy()
        flipped[place] ^= rng.integers(1, 256, dtype=np.uint8)
        for index, data in enumerate([flipped, original[:place]]):
            path = tmp_path / f"{place}-{index}.npz"
            data.tofile(path)
            try:
                np.testing.assert_equal(Bank.load(path).stacks, bank.stacks)
            except InputError:
                refused += 1
    assert refused > 1.5 * len(original)


@pytest.mark.parametrize("field", ["kind", "version", "metadata"])
@pytest.mark.parametrize(
    "value", [None, True, -1, 1.5, float("nan"), 10**400, "x", [[]], {"kind": 3}], ids=type
)
def test_fuzzed_headers_give_an_error(tmp_path, field, value):
    path = tmp_path / "bank.npz"
    Bank((np.ones((1, 1, 3, 3)),)).save(path)
    with zipfile.ZipFile(path) as container:
        header = json.loads(container.read("header.json"))
    repack(path, {"header.json": json.dumps(header | {field: value})})
    with pytest.raises(InputError, match=r"bank\.npz"):
        Bank.load(path)
