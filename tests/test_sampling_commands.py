"""What the sampling commands do around their one call: files, batches, folders and signals."""

import errno
import json
import signal
import subprocess
import sys
import time

import numba
import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms

import synth
from synth.cli import common

QUICK = ["--quality", "draft", "--sweeps", 2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, gravel):
    monkeypatch.chdir(tmp_path)
    synth.write_image("in.png", gravel[:48, :64])
    return tmp_path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_the_printed_seed_repeats_the_bytes_on_any_number_of_threads(run, folder):
    seed = run("texture", "in.png", "-o", "a.png", "--size", "150x140", "--sweeps", 3).stderr.split("Seed: ")[
        1
    ]
    for name, threads in [("b.png", 1), ("c.png", 3)]:
        options = ["--size", "150x140", "--sweeps", 3, "--seed", seed.split()[0], "--threads", threads]
        assert run("texture", "in.png", "-o", name, *options, "--quiet").output == ""
        assert (folder / name).read_bytes() == (folder / "a.png").read_bytes()


def test_the_output_keeps_depth_and_profile_and_records_how_it_was_made(run, gravel):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    pixels = np.dstack([gravel, gravel.T, gravel[::-1]])[:32] * np.uint16(251)
    synth.write_image("deep.png", synth.Image(pixels, icc_profile=profile, text={"Author": "someone"}))
    run("analyze", "deep.png", "-o", "model.npz", "--quality", "draft")
    for source in ("deep.png", "model.npz"):
        run("texture", source, "-o", "out.png", "--seed", 5, "--size", "30x20", *QUICK)
        out = synth.read_image("out.png")
        assert np.array_equal(out.pixels, synth.texture(pixels, (20, 30), rng=5, quality="draft", sweeps=2))
        assert (out.icc_profile, out.text["seed"], "Author" in out.text) == (profile, "5", False)
        expected = {"command": "texture", "size": "30x20", "quality": "draft", "sweeps": 2}
        assert json.loads(out.text["settings"]) == expected | {"distance": "wasserstein", "motifs": "mixed"}


def test_every_option_of_the_api_is_on_the_command_line(run):
    for name in set(synth.Options.__annotations__) - {"rng", "progress", "trace", "keep_checkpoint"}:
        assert f"--{name.replace('_', '-')}" in run("object", "--help").stdout


def test_ten_samples_differ_and_each_has_the_exemplars_statistics(run, folder, gravel):
    run("texture", "in.png", "-o", "out.png", "--count", 10, "--seed", 7, "--sweeps", 20)
    samples = [synth.read_image(f"out-{number:02}.png") for number in range(1, 11)]
    model = synth.analyze(gravel[:48, :64])
    assert all(one.mean["l1"] < one.halves for one in synth.compare(model, samples))
    assert np.triu(np.corrcoef([sample.pixels.ravel() for sample in samples]), 1).max() < 0.5
    run("texture", "in.png", "-o", "third.png", "--seed", 9, "--sweeps", 20)
    assert (folder / "third.png").read_bytes() == (folder / "out-03.png").read_bytes()


def test_several_exemplars_with_masks_make_one_texture(run, gravel):
    other, mask = np.dstack([gravel, gravel.T, gravel])[:48, :64] * np.uint16(257), np.tri(48, 64) > 0
    synth.write_image("other.tif", other)
    synth.write_image("mask.png", mask)
    run(
        "texture",
        "in.png",
        "other.tif",
        "-o",
        "out.png",
        "--mask",
        "mask.png",
        "--even-lighting",
        "--seed",
        0,
        *QUICK,
    )
    options = {"mask": mask, "even_lighting": True, "rng": 0, "quality": "draft", "sweeps": 2}
    assert np.array_equal(
        synth.read_image("out.png").pixels, synth.texture([gravel[:48, :64], other], **options)
    )


@pytest.mark.parametrize("command", ["texture", "object"])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cut.png -o out.png", "cut.png is a damaged or incomplete PNG"),
        ("small.png -o out.png", "8x8; it must be at least 16x16"),
        ("nan.npy -o out.npy", "nan.npy holds NaN"),
        ("missing.png -o out.png", "missing.png: No such file"),
        ("in.png -o out.xyz", ".xyz is not a known image extension"),
        ("in.png -o nowhere/out.png", "does not exist"),
        ("in.png -o .", "is a folder"),
        ("in.png -o ./in.png", "is also an input"),
        ("in.png -o link.png", "is also an input"),
        ("in.png -o out.png --report in.png", "is also an input"),
        ("in.png -o out.png --checkpoint in.png", "is also an input"),
        ("in.png -o out.png --checkpoint small.png", "checkpoint"),
        ("in.png -o out.png --report out.png", "two outputs"),
        ("in.png -o out.png --report report.txt", ".png or .pdf or .svg"),
        ("in.png -o out.png --animate run.mp4", ".gif or .webp"),
        ("in.png -o out.png --filters small.png", "filter bank"),
        ("in.png -o out.png --sweeps 0", "sweeps must be"),
    ],
)
def test_mistakes_are_named_before_any_work(run, folder, monkeypatch, command, words, message):
    (folder / "cut.png").write_bytes((folder / "in.png").read_bytes()[:500])
    (folder / "link.png").symlink_to("in.png")
    synth.write_image("small.png", np.eye(8, dtype=np.uint8))
    np.save("nan.npy", np.full((20, 20), np.nan))
    before = contents(folder)
    monkeypatch.setattr("synth.model.analysis.fit_channels", None)
    result = run(command, *words.split())
    assert result.exit_code in (1, 2) and message in result.stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("texture in.png -o out.png --size 9000", "8192x8192 fits"),
        ("texture in-2.png -o in.png --count 2", "is also an input"),
        ("texture in.png in.png -o out.pgn", "not a known image extension"),
        ("texture in.png -o out.png --count 2 --checkpoint run.npz", "one sample"),
        ("texture in.png in-2.png -o out.png --mask in.png", "mid-grey"),
        ("texture . -o .", "is also an input"),
        ("texture in.png in-2.png -o .", "is also an input"),
        ("texture in.png sub/in.png -o out", "would both make"),
        ("texture . -o out --report run.png", "not a folder"),
        ("analyze in.png -o model.png", "must end in .npz"),
    ],
)
def test_mistakes_in_batches(run, folder, words, message):
    (folder / "sub").mkdir()
    for name in ("in-2.png", "sub/in.png"):
        (folder / name).write_bytes((folder / "in.png").read_bytes())
    before = contents(folder)
    result = run(*words.split())
    assert result.exit_code in (1, 2) and message in result.stderr
    assert contents(folder) == before


def test_a_folder_goes_on_past_bad_files_and_skips_finished_work(run, folder, gravel):
    (folder / "all/sub").mkdir(parents=True)
    for name in ("a.jpg", "a.png", "b.JPG", "sub/c.tif"):
        synth.write_image(f"all/{name}", gravel[:24, :24])
    (folder / "all/bad.png").write_bytes(b"not a picture")
    (folder / "all/notes.txt").write_text("stray")

    def summary(*options):
        return run("texture", "all", "-o", "all/out", *QUICK, *options).stderr

    first = run("texture", "all", "-o", "all/out", *QUICK, "--seed", 1)
    assert first.exit_code == 1 and "bad.png is not an image" in first.stderr and "4 made" in first.stderr
    assert sorted(contents(folder / "all/out")) == ["a.jpg.png", "a.png", "b.png", "sub/c.tif"]
    run("texture", "all/a.png", "-o", "alone.png", *QUICK, "--seed", 1)
    assert (folder / "alone.png").read_bytes() == (folder / "all/out/a.png").read_bytes()

    (folder / "all/bad.png").unlink()
    assert "0 made, 4 already done" in summary()
    assert "0 made, 4 already done" in summary("--seed", 1)
    synth.write_image("all/a.png", gravel[-24:, :24])
    (folder / "all/out/b.png").unlink()
    assert "2 made, 2 already done" in summary()
    assert "2 made, 2 already done" in summary("--seed", 1)
    assert "4 made, 0 already done" in summary("--seed", 2)
    assert "4 made, 0 already done" in summary("--size", 20)


def test_a_cluster_gives_the_local_bytes(run, folder, cluster, gravel):
    synth.write_image("other.png", gravel[-20:])
    for name, options in [("local", []), ("remote", ["--scheduler", cluster[0]])]:
        run("texture", "in.png", "other.png", "-o", name, "--count", 2, "--seed", 0, *QUICK, *options)
        run("texture", "in.png", "-o", f"{name}/x.png", "--count", 2, "--seed", 0, *QUICK, *options)
        run(
            "expand",
            "in.png",
            "other.png",
            "-o",
            f"{name}/grown",
            "--size",
            100,
            "--seed",
            0,
            *QUICK,
            *options,
        )
    assert len(contents(folder / "local")) == 8
    assert contents(folder / "local") == contents(folder / "remote")


@pytest.mark.parametrize(("command", "movie"), [("texture", "run.gif"), ("object", "run.webp")])
def test_reports_and_animations_leave_the_sample_as_it_is(run, folder, command, movie):
    options = ["--seed", 0, "--quality", "draft"]
    run(command, "in.png", "-o", "plain.png", *options)
    run(command, "in.png", "-o", "out.png", *options, "--report", "run.svg", "--animate", movie)
    assert (folder / "out.png").read_bytes() == (folder / "plain.png").read_bytes()
    report = (folder / "run.svg").read_text()
    assert all(
        title in report for title in ("Exemplar", "Starting noise", "Sample", "Energy", "Worst-matched")
    )
    assert ("Fixed pixels" in report) == (command == "object")
    with PIL.Image.open(movie) as frames:
        assert frames.n_frames > 20
        frames.seek(frames.n_frames - 1)
        assert np.abs(np.asarray(frames.convert("L"), int) - synth.read_image("out.png").pixels).mean() < 4


def test_a_flat_image_with_alpha_has_a_report(run, folder):
    synth.write_image("flat.png", np.full((16, 16, 2), 255, np.uint8))
    assert (
        run("texture", "flat.png", "-o", "out.png", "--report", "run.png", "--animate", "run.gif").exit_code
        == 0
    )
    assert (folder / "run.png").exists()


def test_compiling_is_announced_once(capsys, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "in.png")
    with common.announcing_compilation():
        for _ in range(2):
            numba.njit(lambda: 0)()
    assert capsys.readouterr().err.count("Compiling for this machine; to keep the result, set") == 1


def start(*words):
    # A shell's background jobs ignore Ctrl-C, and so would this child of one.
    program = "from signal import *; signal(SIGINT, default_int_handler); from synth.__main__ import *; run()"
    command = [sys.executable, "-c", program, "texture", "in.png", "-o", "out.png", *map(str, words)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)


def wait_for(path, process):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.002)


def test_a_killed_run_resumes_without_its_seed_to_the_same_bytes(run, folder):
    options = ["--sweeps", 200, "--size", 96, "--quality", "draft"]
    with start(*options, "--checkpoint", "run.npz") as process:
        wait_for(folder / "run.npz", process)
        process.kill()
        seed = process.stderr.readline().split()[1]
    assert not (folder / "out.png").exists()
    assert (
        "another input, seed or settings"
        in run("texture", "in.png", "-o", "out.png", "--checkpoint", "run.npz").stderr
    )
    assert "Resuming" in run("texture", "in.png", "-o", "out.png", *options, "--checkpoint", "run.npz").stderr
    run("texture", "in.png", "-o", "unbroken.png", *options, "--seed", seed)
    assert (folder / "out.png").read_bytes() == (folder / "unbroken.png").read_bytes()
    assert not (folder / "run.npz").exists()


@pytest.mark.parametrize("command", ["texture", "object"])
def test_a_checkpoint_outlives_a_full_disk(run, folder, monkeypatch, command):
    def fill_disk(path, image):
        raise OSError(errno.ENOSPC, "No space left on device", path)

    arguments = [command, "in.png", "-o", "out.png", *QUICK, "--checkpoint", "run.npz"]
    with monkeypatch.context() as patch:
        patch.setattr(synth, "write_image", fill_disk)
        assert "out.png: No space left" in run(*arguments).stderr
    assert "Resuming" in run(*arguments).stderr
    assert set(contents(folder)) == {"in.png", "out.png"}


@pytest.mark.parametrize(
    ("options", "sign_of_work"),
    [("--sweeps 1000000 --checkpoint run.npz", "run.npz"), ("--count 999 --threads 2", "out-001.png")],
)
def test_ctrl_c_ends_a_long_run(folder, options, sign_of_work):
    with start(*options.split()) as process:
        try:
            wait_for(folder / sign_of_work, process)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert process.stderr.read().endswith("\nInterrupted.\n")
    assert not {"out.png", "out-999.png"} & set(contents(folder))
    assert not list(folder.glob("*.partial"))
