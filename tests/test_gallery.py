"""The gallery, and the recipes that show its pictures."""

import re
import shlex
from pathlib import Path

import numpy as np

import synth
from synth.report.showcase import SHOWCASE

ROOT = Path(__file__).parents[1]
IMAGES = "[...document.images].map(image => [image.getAttribute('src'), image.naturalWidth])"
RECIPES = (ROOT / "docs" / "recipes.md").read_text("utf-8")


def test_a_gallery_of_any_images(run, browser, gravel, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    hostile = "<img src=x onerror=alert(1)> #1.png"
    synth.write_image(photos / hostile, gravel)
    synth.write_image(photos / "deep.exr", gravel / np.float32(50))
    (photos / "damaged.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    for _ in range(2):  # The second run must not take the first one's pictures for exemplars.
        options = ["--size", 48, "--quality", "draft", "--filters", "pca", "-q"]
        result = run("gallery", photos, "-o", photos / "page", *options)
    assert result.exit_code == 1 and "damaged.png" in result.output and "lacks 1 of the 3" in result.output
    texts = "['h3', 'code'].map(tag => [...document.querySelectorAll(tag)].map(e => e.textContent))"
    images, titles, commands = browser(
        photos / "page" / "index.html",
        f"[{IMAGES}, ...{texts}]",
    )
    assert [width for _, width in images] == [96, 48, 48, 96] * 2
    assert titles == [hostile, "deep.exr"]
    arguments = shlex.split(commands[0])[1:]
    assert arguments[-2:] == ["--filters", "pca"]
    sample = Path(arguments[3])
    made = sample.read_bytes()
    sample.unlink()
    assert run(*arguments).exit_code == 0 and sample.read_bytes() == made


def test_the_project_s_gallery_rebuilds(run, browser, tmp_path):
    result = run("gallery", "-o", tmp_path, "--quality", "draft", "-q")
    assert result.exit_code == 0, result.output
    images = browser(tmp_path / "index.html", IMAGES)
    assert all(width for _, width in images)
    assert len(images) == sum(len(exhibit.pictures) for section in SHOWCASE.values() for exhibit in section)
    assert re.findall(r"!\[.*?\]\((.*?)\)", (tmp_path / "README.md").read_text()) == [
        file for file, _ in images
    ]


def test_the_project_s_gallery_spares_other_files(run, tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    assert "would be overwritten" in run("gallery", "-o", tmp_path).output
    assert (tmp_path / "README.md").read_text() == "Mine"


def test_the_committed_gallery_has_every_picture():
    pictures = {p.file for section in SHOWCASE.values() for exhibit in section for p in exhibit.pictures}
    assert set(re.findall(r"\(\.\./gallery/(\S+\.(?:png|jpg|webp))\)", RECIPES)) <= pictures
    assert all((ROOT / "gallery" / file).is_file() for file in pictures)
    assert sum(path.stat().st_size for path in (ROOT / "gallery").rglob("*")) < 10e6
