"""Sets of stimuli from the command line: equalizing, controls and the manifest."""

import csv
import hashlib
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import synth

ROOT = Path(__file__).parents[1]
QUICK = ["--quality", "draft", "--sweeps", 2]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def textures(gravel):
    """A folder with each depth, colour, and names that a spreadsheet or a shell could misread."""
    grey = gravel[:32, :40]
    pictures = {
        "=1+1.png": grey,
        "-deep, 'dark'.png": grey * np.uint16(16),
        "sub/float.tif": grey / np.float32(255),
        "colour.jpg": np.dstack([grey, grey[::-1], grey // 2]),
    }
    Path("in/sub").mkdir(parents=True)
    for name, pixels in pictures.items():
        synth.write_image(f"in/{name}", pixels)
    return "in"


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def measured(path):
    pixels = synth.read_image(path).pixels
    scaled = pixels / {1: 255, 2: 65535}.get(pixels.itemsize, np.float64(1))
    grey = scaled if pixels.ndim == 2 else scaled @ [0.299, 0.587, 0.114]
    return grey.mean(), grey.std()


def remade(run, row):
    result = run(*shlex.split(row["command"])[1:])
    assert result.exit_code == 0, result.output
    return sha256(f"remade{Path(row['file']).suffix}")


@pytest.mark.parametrize("kind", ["sample", "spectrum", "pixels"])
def test_a_set_is_equalized_and_each_row_makes_its_stimulus_again(run, textures, monkeypatch, kind):
    options = [
        "--luminance",
        0.4,
        "--contrast",
        0.2,
        "--size",
        "36x32",
        "--count",
        2,
        "--even-lighting",
        *QUICK,
    ]
    options += ["--control", kind] * (kind != "sample")
    result = run("texture", textures, "-o", "out", "--manifest", "out/set.csv", *options)
    assert result.exit_code == 0, result.output
    monkeypatch.chdir("out")
    rows = rows_of("set.csv")
    assert len(rows) == 8 and not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    for row in rows:
        assert measured(row["file"]) == pytest.approx((0.4, 0.2), abs=3e-5)
        assert measured(row["file"]) == pytest.approx(
            (float(row["luminance"]), float(row["contrast"])), abs=1e-6
        )
        assert (row["sha256"], row["exemplar_sha256"]) == (sha256(row["file"]), sha256(row["exemplar"]))
        assert (row["kind"], row["version"]) == (kind, synth.__version__)
        assert f"histogram error {float(row['error']):.4f}" in result.stdout
        assert (
            not float(row["clipped"]) or f"{100 * float(row['clipped']):.3g}% of the pixels" in result.stdout
        )
    assert all(remade(run, row) == row["sha256"] for row in rows[1::2])


def test_masks_banks_and_pooled_exemplars_are_recorded(run, gravel):
    for name, pixels in {
        "a.png": gravel[:40, :40],
        "@b.png": gravel[40:80, :40],
        "m.png": np.tri(40) > 0,
    }.items():
        synth.write_image(name, pixels)
    synth.learn_filters(gravel, "pca", sizes=[3]).save("bank.npz")
    options = ["--mask", "m.png", "--filters", "bank.npz", "--manifest", "set.csv", *QUICK]
    run("texture", "a.png", "@b.png", "-o", "out.png", *options)
    (row,) = rows_of("set.csv")
    assert row["exemplar"].splitlines() == ["a.png", "./@b.png"]
    assert json.loads(row["option_files_sha256"]) == {name: sha256(name) for name in ("m.png", "bank.npz")}
    assert remade(run, row) == row["sha256"]


def test_reruns_and_resumed_batches_keep_one_true_row_a_file(run, textures):
    command = ["texture", textures, "-o", "out", "--control", "pixels"]
    run(*command)
    assert "4 already done" in run(*command, "--manifest", "set.csv").stderr
    first, whole = rows_of("set.csv"), Path("set.csv").read_bytes()
    assert len(first) == 4 and remade(run, first[0]) == first[0]["sha256"] and float(first[0]["error"]) > 0

    Path("set.csv").write_bytes(whole[:-90])  # As a kill would leave it.
    Path("out/=1+1.png").unlink()
    run(*command, "--manifest", "set.csv")
    rows = rows_of("set.csv")
    assert [row["file"] for row in rows] == [row["file"] for row in first]
    assert all(row["sha256"] == sha256(row["file"]) == remade(run, row) for row in rows)

    with open("set.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([[*rows[0], "rating"], *([*row.values(), "-1"] for row in rows)])
    run(*command, "--manifest", "set.csv", "--seed", 5)
    assert [(row["seed"], row["rating"]) for row in rows_of("set.csv")] == [("5", "-1")] * 4


def test_a_manifest_that_a_spreadsheet_saved_keeps_its_form_and_notes(run):
    command = ["texture", "example:gravel", "--size", 16, "--control", "pixels", "--manifest", "set.csv"]
    run(*command, "-o", Path("a.png").absolute())
    (row,) = rows_of("set.csv")
    table = [["Pilot"], [name.title() for name in row], list(row.values()), [], ["Shown on Monday"]]
    with open("set.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(table)
    for name in ("a.png", "b.png"):
        run(*command, "-o", name)
    with open("set.csv", newline="", encoding="utf-8") as file:
        firsts = [cells[:1] for cells in csv.reader(file, delimiter=";")]
    assert firsts == [["\ufeffPilot"], ["File"], ["a.png"], [], ["Shown on Monday"], ["b.png"]]


def test_another_table_is_not_overwritten(run):
    Path("trials.csv").write_text("subject,answer\n1,left\n")
    result = run("texture", "example:gravel", "-o", "out.png", "--manifest", "trials.csv")
    assert result.exit_code == 1 and "not a manifest" in result.stderr and not Path("out.png").exists()
    assert Path("trials.csv").read_text() == "subject,answer\n1,left\n"


def test_a_lossy_format_is_refused_and_clipping_is_never_quiet(run):
    command = ["texture", "example:gravel", "--size", 32, "--control", "spectrum", "--contrast", 0.4, "-q"]
    refused = run(*command, "-o", "out.jpg")
    assert refused.exit_code == 1 and "JPEG" in refused.stderr
    assert "clipped" in run(*command, "-o", "out.png").stderr


def test_controls_in_python_are_matched_to_the_exemplar_or_to_a_models_sample(gravel):
    faint = gravel[:48, :48] // 4 + np.uint8(90)
    model = synth.analyze(faint, quality="draft")
    sample = synth.texture(model, rng=1, sweeps=2)
    for source, matched in [(faint, faint), (model, sample)]:
        shuffled, noise = (
            synth.texture(source, rng=1, sweeps=2, control=one) for one in ("pixels", "spectrum")
        )
        np.testing.assert_array_equal(np.sort(shuffled, None), np.sort(matched, None))
        difference = np.abs(np.fft.fft2(noise)) - np.abs(np.fft.fft2(matched))
        assert np.sqrt(np.mean(difference**2) / noise.size) < 0.3  # Rounding alone gives about 0.2.
        assert not np.array_equal(shuffled, matched) and not np.array_equal(noise, matched)
    equalized = synth.texture(model, rng=1, sweeps=2, luminance=0.5, contrast=0.1)
    np.testing.assert_array_equal(equalized, synth.equalize(sample, 0.5, 0.1))


@pytest.mark.parametrize("control", [[], ["--control", "spectrum"], ["--control", "original"]])
def test_a_black_and_white_exemplar_gets_the_greys_that_it_needs(run, gravel, control):
    synth.write_image("in.png", gravel[:32, :32] > 120)
    run("texture", "in.png", "-o", "out.png", "--luminance", 0.4, "--contrast", 0.1, *control, *QUICK)
    assert measured("out.png") == pytest.approx((0.4, 0.1), abs=3e-5)


def test_the_original_is_the_exemplars_middle(gravel):
    np.testing.assert_array_equal(synth.texture(gravel, (32, 40), control="original"), gravel[32:64, 28:68])
    for exemplar, size, message in [(gravel, 97, "96x96"), ([gravel] * 2, 32, "one exemplar")]:
        with pytest.raises(synth.InputError, match=message):
            synth.texture(exemplar, size, control="original")


def test_the_pages_commands_make_an_equalized_set(run):
    page, names = (ROOT / "docs" / "stimuli.md").read_text("utf-8"), {}
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            command, _, table = line.partition(" > ")
            result = run(*shlex.split(command)[1:], *([] if table else QUICK))
            assert result.exit_code == 0, f"{line}\n{result.output}"
            if table:
                Path(table).write_text(result.stdout)
    rows = rows_of("set.csv")
    assert len(rows) == 4 * 24 + 5 and len(rows_of("distances.csv")) == 3 * 20
    assert all(measured(row["file"]) == pytest.approx((0.5, 0.12), abs=1e-5) for row in rows)
    assert all(f"`{column}`" in page for column in rows[0])


def test_the_citation_names_this_version():
    assert f"\nversion: {synth.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
