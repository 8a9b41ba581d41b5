"""The galleries, and the page of `categories`."""

import os
import re
import shlex
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest

import synth
from synth.cli import gallery as gallery_command
from synth.cli.main import SUMMARIES
from synth.report import gallery

ROOT = Path(__file__).parents[1]
IMAGES = "[...document.images].map(image => [image.getAttribute('src'), image.naturalWidth])"
FAST = ("--size", 48, "--count", 1, "--quality", "draft", "-q")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos/old").mkdir(parents=True)


def pictures_of(page):
    return [Path(page).parent / name for name in re.findall(r'<img src="(.*?)"', Path(page).read_text())]


def test_a_gallery_of_any_images(run, browser, gravel):
    hostile = "<img src=x onerror=alert(1)>  #1.png"
    for name in hostile, "wall.png", "old/wall.png":
        synth.write_image(f"photos/{name}", gravel[:32, :32])
    Path("photos/damaged.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    Path("photos/phone.heic").touch()
    for _ in range(2):  # The second run must not take the first one's pictures for exemplars.
        result = run("gallery", "photos", "-o", "photos/page", *FAST, "--filters", "pca")
    assert result.exit_code == 1 and "damaged.png" in result.output and "lacks 1 of the 4" in result.output
    texts = "['h3', 'code', '#skipped li'].map(tag => [...document.querySelectorAll(tag)].map(e => e.%s))"
    copy = """new Promise((copied) => {
        navigator.clipboard.writeText = copied;
        document.querySelector(".step button").click();
    })"""
    parts = f"{IMAGES}, {texts % 'textContent'}[0], {texts % 'innerText'}, {copy}"
    images, titles, (_, commands, skipped), copied = browser(
        "photos/page/index.html", f"Promise.all([{parts}])"
    )
    assert copied == commands[0]
    assert [width for _, width in images] == [32, 48, 96] * 3
    assert titles == [hostile, "old/wall.png", "photos/wall.png"]
    assert skipped[0].startswith("damaged.png is a damaged") and skipped[1].startswith("phone.heic is in")
    arguments = shlex.split(commands[0])[1:]
    assert arguments[-2:] == ["--filters", "pca"] and not os.path.exists(arguments[3])
    assert run(*arguments).exit_code == 0
    made, shown = (synth.read_image(file).pixels for file in (arguments[3], f"photos/page/{images[1][0]}"))
    np.testing.assert_array_equal(made, shown)


def test_exemplars_and_samples_are_shown_alike(run):
    wood, profile = synth.example("wood")[:48, :48], imagecodecs.cms_profile("adobergb")
    synth.write_image("photos/a.png", synth.Image(wood, icc_profile=profile))
    synth.write_image("photos/b.exr", np.float32(wood / 99) ** 2)
    assert run("gallery", "photos", "-o", "page", *FAST).exit_code == 0
    images = list(map(synth.read_image, pictures_of("page/index.html")))
    assert [image.icc_profile for image in images] == [profile] * 3 + [None] * 3
    assert np.ptp([image.pixels.mean() for image in images[3:]]) < 3


@pytest.mark.parametrize("kind", [{"linear": True}, {"icc_profile": imagecodecs.cms_profile("adobergb")}])
def test_a_run_is_shown_in_its_exemplar_s_colours(kind):
    pixels = synth.example("wood")[:32, :32]
    exemplar = synth.Image(np.float32(pixels / 99) ** 2 if "linear" in kind else pixels, **kind)
    trace = synth.Trace(frames=[exemplar.pixels[::-1], exemplar.pixels])
    given, _, made = (axes.images[0].get_array() for axes in synth.plot_run(trace, None, exemplar).axes[:3])
    np.testing.assert_array_equal(made, given)
    synth.animate_run(trace, "run.webp", exemplar=exemplar)
    assert abs(synth.read_image("run.webp").pixels.mean((0, 1)) - given.mean((0, 1))).max() < 2


def test_an_interrupted_gallery_leaves_the_old_one_whole(run, gravel, monkeypatch):
    synth.write_image("a.png", gravel[:32])
    synth.write_image("b.png", gravel[32:64])
    run("gallery", "a.png", "-o", "page", *FAST)
    before = {path: path.read_bytes() for path in [Path("page/index.html"), *pictures_of("page/index.html")]}

    def interrupt(*arguments, **context):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(gallery, "write_page", interrupt)
        assert run("gallery", "b.png", "-o", "page", *FAST).exit_code == 130
    assert before == {path: path.read_bytes() for path in before}
    run("gallery", "b.png", "-o", "page", *FAST)
    assert set(Path("page").glob("*/*.png")) == set(pictures_of("page/index.html"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("gallery", "README.md"),
        ("gallery", "wood.png"),
        ("gallery example:wood", "index.html"),
        *(("categories example:good", name) for name in ("index.html", "scores.csv", "index.cache.npz")),
    ],
)
def test_other_people_s_files_are_spared(run, command, name):
    Path(name).write_text("Mine")
    assert f"{name} would be overwritten" in run(*command.split(), "-o", ".").output
    assert Path(name).read_text() == "Mine"


@pytest.mark.parametrize("edited", [False, True])
def test_a_page_of_the_first_release_is_replaced_unless_its_table_was_edited(run, edited):
    style = (
        "font: 16px/1.5 system-ui, sans-serif; max-width: 80rem; margin: 0 auto; padding: 1rem 1.5rem 4rem;"
    )
    Path("index.html").write_text(f"<style>body {{ {style} }}</style>")
    Path("scores.csv").write_text("path,attribute_1")
    os.utime("scores.csv", (0, Path("index.html").stat().st_mtime + (60 if edited else -1)))
    assert run("categories", "example:good", "-o", ".", "--preset", "grey").exit_code == edited
    assert (Path("scores.csv").read_text() == "path,attribute_1") == edited


def test_any_file_name_can_be_copied_and_no_existing_one_is_offered():
    step = gallery.Step(["texture", os.fsdecode(b"\xe9.png"), "-o", "a b.png", "-q"], 0, None, "")
    assert step.phrases == ["synth texture", r"$'\xe9\x2e\x70\x6e\x67'", "-o 'a b.png'", "-q"]
    Path("wall-seed0.png").touch()
    assert gallery_command._free_name("wall.jpg", 0, ".png") == "wall-seed0-2.png"


def test_the_dialog_of_categories_opens_the_photo_and_closes_three_ways(run, browser, gravel, tmp_path):
    for number in range(6):
        PIL.Image.fromarray(gravel[number * 9 :, number * 9 :]).save(f"photos/{number}.png")
    Path("photos/damaged.png").write_bytes(b"\x89PNG")
    assert str(tmp_path) not in run("categories", "photos", "-o", "page").output
    run("categories", tmp_path / "photos", "-o", "page", "-q")
    assert str(tmp_path) not in Path("page/index.html").read_text()
    script = """(async () => {
        const states = [], $ = (selector) => document.querySelector(selector);
        const moved = () => new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
        const ways = [() => $("dialog button").click(), () => $("dialog").click(), () => history.back()];
        for (const close of ways) {
            $(".tiles a").click();
            await moved();
            $("#neighbours figure + figure a").click();
            states.push([$("dialog").open, $("#photo").getAttribute("href").startsWith("../photos/")]);
            close();
            await moved();
            states.push([!$("dialog").open, location.hash === ""]);
        }
        return states;
    })()"""
    assert browser("page/index.html", script) == [[True, True]] * 6


def test_the_project_s_gallery_rebuilds(run, browser):
    result = run("gallery", "-o", "page", "--quality", "draft", "-q")
    assert result.exit_code == 0, result.output
    on_a_phone = """(() => {
        document.documentElement.style.width = "390px";
        const all = [...document.body.querySelectorAll("*")];
        const wide = all.filter(e => e.getBoundingClientRect().right > 390);
        const lines = (e) => e.offsetHeight / parseFloat(getComputedStyle(e).lineHeight);
        const broken = [...document.querySelectorAll(".step span")].filter(e => lines(e) > 1.5);
        return [...wide, ...broken].map(e => e.textContent);
    })()"""
    images, misfits = browser("page/index.html", f"[{IMAGES}, {on_a_phone}]")
    assert all(width for _, width in images) and misfits == []
    files = [file for file, _ in images]
    assert {*files, "index.html", "README.md"} == set(gallery.showcase_files())
    assert re.findall(r"!\[.*?\]\((.*?)\)", Path("page/README.md").read_text()) == files


def test_the_showcase_runs_every_command_and_every_recipe():
    exhibits = [exhibit for section in gallery.read_showcase()["sections"].values() for exhibit in section]
    commands = {line for exhibit in exhibits for line in exhibit["commands"]}
    recipes = set(re.findall(r"^synth (.*)", (ROOT / "docs/recipes.md").read_text("utf-8"), re.MULTILINE))
    assert recipes <= commands
    assert {line.split()[0] for line in recipes} == set(SUMMARIES) - {"completion"}
    assert not {word for line in commands for word in line.split()} & set(gallery.showcase_files())
    for page, _, heading in (exhibit["manual"].partition("#") for exhibit in exhibits):
        headings = re.findall(r"^#+ (.*)", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE)
        assert heading in {"", *("-".join(re.findall(r"\w+", one.lower())) for one in headings)}


def test_the_committed_gallery_has_every_picture():
    files = set(gallery.showcase_files())
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        assert set(re.findall(r"\((?:\.\./)?gallery/([^\s#)]+)\)", page.read_text("utf-8"))) <= files
    assert all((ROOT / "gallery" / file).is_file() for file in files)
    assert sum(path.stat().st_size for path in (ROOT / "gallery").rglob("*")) < 6e6
