"""Outputs whose names synth makes up: folders, counts and sets of maps. Also previews and help."""

import csv
import logging
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import synth

QUICK = ["--quality", "draft", "--sweeps", 2, "--seed", 0]
OPTIONS = {"quality": "draft", "sweeps": 2, "rng": 0}


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, gravel):
    monkeypatch.chdir(tmp_path)
    for name, corner in {"a": 8, "sub/b": 20}.items():
        hole = np.zeros((40, 40), bool)
        hole[corner : corner + 10, corner : corner + 10] = True
        put(f"photos/{name}.png", gravel[corner : corner + 40, :40])
        put(f"masks/{name}.png", hole)


def put(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    synth.write_image(name, pixels)
    return Path(name).read_bytes()


def pixels(name):
    return synth.read_image(name).pixels


def images_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.png"))


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("texture photos -o out", "out/sub/b.png"),
        ("texture photos -o photos/best", "photos/best/a.png"),
        ("texture photos/a.png -o new.png --count 2", "new-2.png"),
        ("texture photos/a.png -o new.png --count 2 --preview p.png", "p-1.png"),
        ("seamless photos/a.png -o masks", "masks/a.png"),
        ("material photos -o out", "out/b.png"),
    ],
)
def test_a_file_that_nobody_named_is_not_replaced(run, gravel, words, name):
    original = put(name, gravel)
    result = run(*words.split(), *QUICK)
    assert result.exit_code == 1 and f"{name} would be overwritten" in result.stderr
    assert Path(name).read_bytes() == original


def test_the_first_releases_outputs_are_replaced_unless_retouched(run, gravel):
    for name in ("out/a.png", "out/sub/b.png"):
        put(name, synth.Image(gravel, text={"Software": "synth 0.1.0"}))
    Path("out/.synth-done").write_text(f"\n{'0' * 64} 7")
    os.utime("out/sub/b.png", (2**32, 2**32))
    assert "b.png would be overwritten" in run("texture", "photos", "-o", "out", *QUICK).stderr
    Path("out/sub/b.png").unlink()
    assert "2 made" in run("texture", "photos", "-o", "out", *QUICK).stderr


def test_a_retouched_output_is_not_replaced(run):
    run("texture", "photos", "-o", "out", *QUICK)
    retouched = put("out/a.png", pixels("out/a.png")[::-1])
    assert run("texture", "photos", "-o", "out", *QUICK).exit_code == 1
    assert Path("out/a.png").read_bytes() == retouched


@pytest.mark.parametrize("command", ["texture", "material"])
def test_outputs_among_their_inputs_are_never_taken_for_more(run, command):
    for folder in ("photos/first", "photos/first", "photos/second"):
        assert run(command, "photos", "-o", folder, *QUICK).exit_code == 0
    assert len(images_in("photos/second")) == 2
    assert np.array_equal(pixels("photos/first/a.png"), pixels("photos/second/a.png"))
    assert "2 made" in run("texture", "photos/first", "-o", "again", *QUICK).stderr


def test_a_pooled_texture_may_lie_among_its_exemplars(run):
    run("texture", "photos", "-o", "photos/pooled.png", *QUICK)
    first = Path("photos/pooled.png").read_bytes()
    assert run("texture", "photos", "-o", "photos/pooled.png", *QUICK).exit_code == 0
    assert Path("photos/pooled.png").read_bytes() == first


def test_a_folder_is_filled_with_a_mask_each_and_only_changes_are_done_again(run):
    shutil.move("masks", "photos/masks")
    words = ["inpaint", "photos", "--mask", "photos/masks", "-o", "out", *QUICK]
    assert "2 made" in run(*words).stderr
    for name in ("a.png", "sub/b.png"):
        alone = synth.inpaint(pixels(f"photos/{name}"), pixels(f"photos/masks/{name}"), **OPTIONS)
        assert np.array_equal(pixels(f"out/{name}"), alone)
    shutil.copy("photos/masks/sub/b.png", "photos/masks/a.png")
    assert "1 made, 1 already done" in run(*words).stderr


@pytest.mark.parametrize("words", ["inpaint --mask masks/a.png", "seamless --band 6", "expand --size 48"])
def test_each_fill_takes_a_folder_and_a_count(run, words):
    Path("photos/bad.png").write_bytes(b"not a picture")
    result = run(*words.split(), "photos", "-o", "out", "--count", 2, *QUICK)
    assert result.exit_code == 1 and "1 of 3 images failed; 2 made" in result.stderr
    assert images_in("out") == ["a-1.png", "a-2.png", "sub/b-1.png", "sub/b-2.png"]
    run(*words.split(), "photos/a.png", "-o", "second.png", *QUICK, "--seed", 1)
    assert Path("second.png").read_bytes() == Path("out/a-2.png").read_bytes()


def test_a_batch_says_which_file_a_message_is_about(run, monkeypatch):
    def talkative(image, **options):
        logging.getLogger("synth").info("Found something.")
        return image.pixels

    monkeypatch.setattr(synth, "seamless", talkative, raising=False)
    assert "photos/sub/b.png: Found something." in run("seamless", "photos", "-o", "out").stderr
    assert run("seamless", "photos", "-o", "other", "--quiet").output == ""


def test_a_preview_is_the_result_tiled(run):
    run("texture", "photos/a.png", "-o", "out.png", "--size", "30x20", "--preview", "tiled.png", *QUICK)
    assert np.array_equal(pixels("tiled.png"), np.tile(pixels("out.png"), (2, 2)))
    put("deep.exr", np.float32(pixels("photos/a.png") / 255))
    run("texture", "deep.exr", "-o", "out.exr", "--preview", "tiled.jpg", *QUICK)
    assert pixels("tiled.jpg").shape == (80, 80)


def test_a_batch_has_a_folder_of_previews(run):
    assert "must be one too" in run("seamless", "photos", "-o", "out", "--preview", "tiled.png").stderr
    for made in (2, 0):
        assert (
            f"{made} made" in run("seamless", "photos", "-o", "out", "--preview", "photos/p", *QUICK).stderr
        )
    assert np.array_equal(pixels("photos/p/sub/b.png"), np.tile(pixels("out/sub/b.png"), (2, 2)))


def test_an_image_without_a_mask_is_named_and_passed_over(run):
    Path("masks/a.png").unlink()
    result = run("inpaint", "photos", "--mask", "masks", "-o", "out", "--no-tile", *QUICK)
    assert "no mask for photos/a.png" in result.stderr and "1 of 2 images failed; 1 made" in result.stderr
    assert '"tile": false' in synth.read_image("out/sub/b.png").text["settings"]


def test_a_final_slash_names_a_folder_for_one_image(run):
    run("texture", "photos/a.png", "-o", "new/", *QUICK)
    assert images_in("new") == ["a.png"]


@pytest.mark.parametrize(
    ("words", "made"),
    [
        ("material photos -o new", "new-2/b.png"),
        ("mix photos/a.png photos/sub/b.png -o new.png", "new-2.png"),
        ("object photos/a.png -o new.png", "new-2.png"),
    ],
)
def test_a_count_gives_the_files_of_single_seeds(run, words, made):
    run(*words.split(), "--count", 2, *QUICK)
    run(*words.split(), *QUICK, "--seed", 1)
    assert Path(made).read_bytes() == Path(made.replace("-2", "")).read_bytes()


def test_pooled_exemplars_have_a_guide_each(run):
    words = [
        "--guide",
        "masks/a.png",
        "--exemplar-guide",
        "masks/a.png",
        "--exemplar-guide",
        "masks/sub/b.png",
    ]
    run("texture", "photos", "-o", "out.png", *words, *QUICK)
    images, guides = ([pixels(f"{one}/a.png"), pixels(f"{one}/sub/b.png")] for one in ("photos", "masks"))
    expected = synth.texture(images, guide=guides[0], exemplar_guide=guides, **OPTIONS)
    assert np.array_equal(pixels("out.png"), expected)


def test_help_leads_with_what_most_people_need(run):
    first, rest = run("texture", "--help").stdout.split("\nOptions:")[1].split("\n\n", 1)
    assert all(f" --{name} " in first for name in ("output", "size", "seed", "quality"))
    assert first.count("\n  -") <= 10
    assert "--temperature" in rest.split("Research:")[1]


def test_a_manifest_lists_work_that_was_done_before(run):
    run("texture", "photos", "-o", "out", "--count", 2, *QUICK)
    result = run("texture", "photos", "-o", "out", "--count", 2, "--manifest", "out/set.csv", *QUICK)
    assert "0 made" in result.stderr
    with open("out/set.csv") as file:
        rows = [(row["file"], row["seed"], float(row["error"]) > 0) for row in csv.DictReader(file)]
    assert rows == [(f"{name}-{seed + 1}.png", str(seed), True) for name in ("a", "sub/b") for seed in (0, 1)]
