import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

import synth
from synth.images import list_classes
from synth.images.thumbnails import for_screen
from synth.recognition.retrieval import marginals, spaces
from synth.recognition.retrieval.collection import Collection
from synth.spectral.stack import Stack

NAMES = ["brick", "grass", "gravel"]
HOSTILE = ["<img src=x onerror=alert(1)>.png", "=1+1.png", "\"'&#%?<!--<script> é.png"]
SAVED = Path(__file__).parent / "saved"


def patch(name, number):
    y, x = divmod(number, 5)
    return synth.example(name)[96 * y : 96 * y + 96, 96 * x : 96 * x + 96]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for name in NAMES:
        (folder / name).mkdir()
        for number in range(6):
            synth.write_image(folder / name / f"{number}.png", patch(name, number))
    return folder


@pytest.fixture
def folder(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "images")


@pytest.fixture(scope="module")
def index(originals):
    return synth.categories(originals)


@pytest.fixture
def few_filters(monkeypatch):
    monkeypatch.setattr(marginals, "FILTERS", 12)
    monkeypatch.setattr(marginals, "WINDOWS", 2000)


def test_search_finds_the_image_and_then_its_kind(index):
    matches = synth.search(index, index.paths[7], top=4)
    assert matches[0] == (index.paths[7], 0)
    assert [match.distance for match in matches] == sorted(match.distance for match in matches)
    for name in NAMES:
        assert {match.path.parent.name for match in synth.search(index, patch(name, 20), top=3)} == {name}
    assert len(synth.search(index, np.dstack([patch("brick", 9), *[patch("grass", 9)] * 2]), top=99)) == 18


def test_small_folders_get_fewer_attributes_which_separate_kinds(index):
    assert index.scores.shape == (18, 3)
    np.testing.assert_allclose(np.cov(index.scores.T, bias=True), np.eye(3), atol=1e-3)
    kinds = [{index.paths[image].parent.name for image in tail} for end in index.tails(3) for tail in end]
    assert {"brick"} in kinds


def test_ica_unmixes_what_pca_leaves_mixed():
    rng = np.random.default_rng(0)
    sources = rng.exponential(size=(2000, 3))
    rows = list(sources @ np.linalg.qr(rng.normal(size=(20, 3)))[0].T)
    scores = spaces.attribute_scores(spaces.principal_projection(rows, None, rng).apply(rows), 50, "ica", rng)
    assert np.corrcoef(sources.T, scores.T)[:3, 3:].max(1).min() > 0.98


def test_the_search_metric_discounts_what_neighbours_differ_in():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(size=(100, 12)).repeat(6, 0), 0.3 * rng.normal(size=(600, 4))])
    weights = np.linalg.norm(spaces.search_metric(points), axis=1)
    assert weights[12:].max() < weights[:12].min()


@pytest.mark.parametrize("statistic", ["histogram", "moments", "order"])
def test_marginals_match_numpy(statistic, gravel):
    filters = np.random.default_rng(0).normal(size=(3, 1, 4, 4)).astype(np.float32)
    planes = gravel[None] / np.float32(255)
    responses = np.tensordot(filters[:, 0], sliding_window_view(planes[0], (4, 4)), ((1, 2), (2, 3))).reshape(
        3, -1
    )
    low, high = responses.min(1), responses.max(1)
    expected = {
        "histogram": lambda r: np.histogram(r, 10)[0],
        "moments": lambda r: [r.mean(), r.std(), np.cbrt(stats.moment(r, 3)), stats.moment(r, 4) ** 0.25],
        "order": lambda r: np.quantile(r, marginals.QUANTILES),
    }[statistic]
    expected = np.concatenate([expected(row) for row in responses])
    found = marginals.MarginalFeatures(filters, low, high, 10, statistic).describe([Stack(planes)])
    np.testing.assert_allclose(found[0], expected / np.linalg.norm(expected), atol=3e-3)


@pytest.mark.parametrize(
    ("options", "length"),
    [({"preset": "paper"}, 120), ({"preset": "grey", "method": "pca"}, 64), ({"statistic": "moments"}, 48)],
)
def test_the_papers_variants_survive_saving(originals, few_filters, tmp_path, options, length):
    index = synth.categories(originals, **options, cache=tmp_path / "cache.npz")
    assert len(index.featurizer) == length
    index.save(tmp_path / "index.npz")
    matches = synth.search(tmp_path / "index.npz", patch("brick", 20), top=2)
    assert matches == synth.search(index, patch("brick", 20), top=2)
    assert matches[0].path.parent.name == "brick"
    again = synth.categories(originals, **options, cache=tmp_path / "cache.npz")
    assert again.featurized == 0
    assert np.array_equal(again.scores, index.scores)


def test_a_second_run_featurizes_only_what_changed(folder, tmp_path):
    cache = tmp_path / "cache.npz"
    assert synth.categories(folder, cache=cache).featurized == 18
    synth.write_image(folder / "new.png", patch("brick", 10))
    changed = folder / "grass" / "0.png"
    before = changed.stat()
    synth.write_image(changed, patch("grass", 10))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "gravel" / "0.png").unlink()
    (folder / "gravel" / "1.png").rename(folder / "moved.png")
    grown, fresh = synth.categories(folder, cache=cache, threads=1), synth.categories(folder, threads=3)
    assert grown.featurized == 2
    assert grown.names == fresh.names
    assert np.array_equal(grown.scores, fresh.scores)
    assert np.array_equal(grown.points, fresh.points)
    assert synth.categories(folder, preset="grey", cache=cache).featurized == 18
    cache.write_bytes(cache.read_bytes()[:500])
    assert synth.categories(folder, preset="grey", cache=cache).featurized == 18


def test_damaged_files_are_named_and_strays_ignored(folder, caplog):
    for name in ("broken.jpg", "copy.jpg", "Thumbs.db"):
        (folder / name).write_bytes(b"nothing")
    index = synth.categories(folder)
    assert len(index.names) == 18
    assert ["broken.jpg" in reason for reason in index.skipped] == [True, False]
    assert "copy.jpg" in caplog.text


def test_an_index_follows_its_images(folder, tmp_path):
    synth.write_categories(synth.categories(folder), folder / "out")
    moved = folder.rename(tmp_path / "moved")
    assert synth.search(moved / "out" / "index.npz", patch("brick", 0))[0].path == moved / "brick" / "0.png"


def test_mistakes_are_named(tmp_path, index):
    for count, message in [(0, "no images"), (1, "1 image"), (2, "look the same")]:
        if count:
            synth.write_image(tmp_path / f"{count}.png", patch("brick", 0))
        with pytest.raises(synth.InputError, match=message):
            synth.categories(tmp_path)
    for options in ({"preset": "x"}, {"components": 0}, {"preset": "scene", "statistic": "order"}):
        with pytest.raises(synth.InputError, match=list(options)[-1]):
            synth.categories(tmp_path, **options)
    with pytest.raises(synth.InputError, match="top"):
        synth.search(index, patch("brick", 0), top=0)
    synth.write_image(tmp_path / "3.png", patch("grass", 0)[:5, :7])
    assert synth.categories(tmp_path).scores.shape == (3, 1)


def test_linear_images_are_shown_with_the_papers_gamma():
    pixels = np.tile(np.array([4000, 1000, 0, 0], np.uint16), (4, 1))
    assert for_screen(synth.Image(pixels, linear=True))[0].tolist() == [255, round(255 * 0.25**0.6), 0, 0]


def test_commands(run, folder, tmp_path):
    out = folder / "out"
    assert "18 images (18 featurized)" in run("categories", folder, "-o", out).stderr
    (folder / "brick" / "5.png").unlink()
    (out / "synth-thumbnails" / "mine.txt").touch()
    assert "17 images (0 featurized)" in run("categories", folder, "-o", out).stderr
    assert len(list((out / "synth-thumbnails").glob("[!.]*"))) == 18
    query = folder / "grass" / "2.png"
    found = json.loads(run("search", out / "index.npz", query, "--top", 3, "--json").stdout)
    assert len(found) == 3
    assert found[0] == {"path": str(query), "distance": 0}
    assert run("search", out, query, "--sheet", tmp_path / "sheet.png").stdout.startswith(
        f"0.0000  {query}\n"
    )
    assert synth.read_image(tmp_path / "sheet.png").pixels.shape == (272, 632, 3)
    assert "also an input" in run("search", out, query, "--sheet", folder / "brick" / "0.png").stderr
    assert "search index is needed" in run("search", out / "index.cache.npz", query).stderr


def test_a_page_inside_a_data_set_adds_no_class(run, folder):
    run("categories", folder, "-o", folder)
    assert list(list_classes(folder)) == NAMES


def test_a_cluster_gives_the_local_index(run, cluster, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)  # The workers stand in another folder.
    for name, options in [("local", []), ("remote", ["--scheduler", cluster[0]])]:
        assert "18 featurized" in run("categories", ".", "-o", tmp_path / name, *options).stderr
    for name in ("index.npz", "scores.csv"):
        assert (tmp_path / "local" / name).read_bytes() == (tmp_path / "remote" / name).read_bytes()


@pytest.fixture
def hostile_index(tmp_path):
    folder = tmp_path / "<b>images"
    folder.mkdir()
    for number, name in enumerate([*HOSTILE, "plain.png"]):
        synth.write_image(folder / name, patch(NAMES[number % 3], number))
    (folder / "<b>broken.png").write_text("nothing")
    index = synth.categories(folder)
    synth.write_categories(index, tmp_path / "out")
    return index


def test_names_stay_text_in_the_csv(hostile_index, tmp_path):
    with open(tmp_path / "out" / "scores.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert {row[0] for row in rows} == {HOSTILE[0], "'=1+1.png", HOSTILE[2], "plain.png"}
    np.testing.assert_allclose([float(row[1]) for row in rows], hostile_index.scores[:, 0], atol=1e-4)


def test_the_page_leads_to_neighbours_and_names_stay_text(hostile_index, browser, tmp_path):
    seen = browser(
        tmp_path / "out" / "index.html",
        """(async () => {
          const alts = (selector) => [...document.querySelectorAll(selector)].map((image) => image.alt);
          const changed = new Promise((done) => addEventListener("hashchange", done));
          document.querySelector("section a").click();
          await changed;
          const tiles = [...document.querySelectorAll("#neighbours img")];
          const loaded = tiles.map((image) => new Promise((done) => {
            const report = (event) => done(event.target.width);
            Object.assign(new Image(), {onload: report, onerror: report, src: image.src});
          }));
          return {
            tails: alts("section img"), neighbours: alts("dialog[open] #neighbours img"),
            widths: await Promise.all(loaded),
            markup: document.querySelectorAll("b, [onerror]").length,
            original: decodeURIComponent(document.getElementById("original").pathname),
          };
        })()""",
    )
    assert sorted(seen["tails"]) == hostile_index.names
    query = hostile_index.folder / seen["tails"][0]
    assert seen["neighbours"] == [match.path.name for match in synth.search(hostile_index, query)]
    assert (seen["markup"], seen["widths"], seen["original"]) == (0, [96] * 4, str(query))


@pytest.mark.parametrize(
    ("preset", "distances"), [("texture", [0.00001, 1.0911, 1.58764]), ("paper", [0.00053, 0.74351, 1.82738])]
)
def test_an_index_of_the_first_release_answers_as_it_did(preset, distances):
    matches = synth.search(SAVED / f"index-{preset}-v1.npz", synth.example("gravel")[-48:, -48:])
    assert [match.path.stem for match in matches] == ["gravel", "grass", "brick"]
    assert [match.distance for match in matches] == pytest.approx(distances, abs=1e-3)


def test_a_cache_of_the_first_release_opens():
    collection = Collection.load(SAVED / "feature-cache-v1.npz")
    assert [entry.features.shape for entry in collection.entries.values()] == [(64,)] * 3
