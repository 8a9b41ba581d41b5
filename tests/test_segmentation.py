import itertools
import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageDraw, ImageFilter
from scipy import ndimage

import synth
from synth.recognition.features import cells
from synth.recognition.segmentation import grids, potts, textures
from synth.recognition.segmentation.windows import fit_window_classifier

NAMES = ["brick", "grass", "gravel"]
TEXTURES = [synth.example(name) for name in NAMES]
Y, X = np.indices((203, 230))
TRUTH = np.where(np.hypot(Y - 100, X - 120) < 55, 2, X + 15 * np.sin(Y / 25) > 110)
MOSAIC = np.choose(TRUTH, [texture[:203, :230] for texture in TEXTURES])
MOSAIC.flags.writeable = False
STROKES = [(20, 30, 40, 170), (205, 30, 215, 170), (95, 85, 145, 115)]
COLOURS = [(0, 0, 255), (0, 255, 0), (255, 0, 0)]


def painted(canvas, fills=COLOURS, scale=1, width=5):
    for stroke, fill in zip(STROKES, fills, strict=True):
        ImageDraw.Draw(canvas).line([scale * value for value in stroke], fill, width * scale)
    return canvas


SCRIBBLES = np.array(painted(PIL.Image.new("L", (230, 203)), [1, 2, 3]))


def error_after_renaming(labels, truth=TRUTH):
    return min(np.mean(np.array(order)[labels] != truth) for order in itertools.permutations(range(3)))


@pytest.fixture(scope="module")
def model():
    return synth.train([texture[256:] for texture in TEXTURES], NAMES, rng=0)


@pytest.fixture
def mosaic_file(tmp_path):
    synth.write_image(tmp_path / "mosaic.png", MOSAIC)
    return tmp_path / "mosaic.png"


def naive_histogram(level, filters, top, left, side, dilation):
    votes = []
    for y, x in itertools.product(range(top, top + side), range(left, left + side)):
        taps = cells.MARGIN + dilation * np.arange(-2, 3)
        responses = (filters[:, 0] * level[0][np.ix_(y + taps, x + taps)]).sum((1, 2))
        energy = np.sqrt(np.mean(responses**2))
        z = 0.7 * np.append(responses / (energy + 0.1), level[:, y + cells.MARGIN, x + cells.MARGIN])
        values = np.insert(z / np.hypot(z, 1), cells.FILTERS, (energy - 0.7) / (energy + 0.7))
        votes.append(np.maximum(1 - 2 * abs(values[:, None] - [-1, -0.5, 0.5, 1]), 0))
    return np.mean(votes, 0).ravel()


@pytest.mark.parametrize(("cell", "channels"), [(1, 1), (4, 3), (16, 2)])
def test_cell_histograms_match_a_plain_loop(cell, channels):
    rng = np.random.default_rng(0)
    planes = rng.random((channels, 45, 39), np.float32)
    levels = cells.build_levels(planes, cells.value_scales(planes.reshape(channels, -1)), 3, cell * 2)
    filters = rng.normal(0, 0.2, (3, cells.FILTERS, 1, 5, 5)).astype(np.float32)
    ys, xs = rng.integers(38 // cell + 1, size=(2, 70)) * cell
    found = cells.Cells(levels, filters).histograms(ys, xs, cell)
    for row in (0, 69):
        layouts = [(1, 1), (1, 2), (2, 2)][: cells.level_count(cell)]
        expected = [
            naive_histogram(levels[n], filters[n], ys[row] // step, xs[row] // step, cell // step, dilation)
            for n, (step, dilation) in enumerate(layouts)
        ]
        np.testing.assert_allclose(found[row], np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_potts_nears_the_best_labels_of_a_small_grid(seed):
    costs = np.random.default_rng(seed).random((12, 2)) * 2
    options = np.array(list(itertools.product(range(2), repeat=12)))
    energies = costs[np.arange(12), options].sum(1)
    for a, b in itertools.combinations(range(12), 2):
        if (length := np.hypot(a // 4 - b // 4, a % 4 - b % 4)) < 2:
            energies += 0.5 * 0.414 / length * (options[:, a] != options[:, b])
    found = potts.solve(costs, np.ones((3, 4), bool), 0.5).ravel()
    assert energies[(options == found).all(1)] <= 1.02 * energies.min()


def test_potts_follows_fixed_neighbours():
    free = np.array([[False, True, True]])
    assert potts.solve(np.array([[0, 0.1], [0, 0.1]]), free, 1.0, np.array([[1, 0, 0]])).tolist() == [
        [1, 1, 1]
    ]


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 3))
def test_dilation_matches_scipy(height, width, radius):
    grid = np.random.default_rng(0).integers(-1, 9, (height, width))
    assert np.array_equal(grids.dilated(grid, radius), ndimage.maximum_filter(grid, 2 * radius + 1))


def test_tiles_cover_the_grid():
    grid = np.arange(70 * 45).reshape(70, 45)
    assert np.array_equal(grids.by_tiles(lambda tile: grid[tile], grid.shape, 16), grid)


@pytest.mark.parametrize(("window", "most"), [(None, 0.03), (20, 0.06), (50, 0.05)])
def test_a_model_labels_by_its_classes(model, window, most):
    assert np.mean(synth.segment(MOSAIC, model=model, window=window) != TRUTH) < most


def test_a_model_of_the_first_release_segments():
    labels = synth.segment(MOSAIC, model=Path(__file__).parent / "saved" / "recognition-texture-v1.npz")
    assert np.mean(labels != TRUTH) < 0.15  # It was trained on very little.


def test_scribbles_keep_their_values_and_their_pixels():
    scribbles = np.array([0, 7, 3, 200])[SCRIBBLES]
    scribbles[5, 5] = 3
    labels = synth.segment(MOSAIC, scribbles=scribbles)
    assert np.mean(labels != np.array([7, 3, 200])[TRUTH]) < 0.04
    assert np.array_equal(labels[scribbles > 0], scribbles[scribbles > 0])


def test_regions_are_found_and_numbered_by_area():
    assert error_after_renaming(synth.segment(MOSAIC, regions=3)) < 0.05
    for regions in (2, 3, 7):
        areas = np.bincount(synth.segment(synth.example("mosaic")[::2, ::2], regions=regions).ravel())
        assert areas.all()
        assert (np.diff(areas) <= 0).all()


def test_learning_on_coarser_cells_than_the_window(monkeypatch):
    monkeypatch.setattr(textures, "_LEARNING_CELLS", 900)
    assert np.mean(synth.segment(MOSAIC, scribbles=SCRIBBLES, window=20) - 1 != TRUTH) < 0.08


def test_threads_and_tiles_do_not_matter(model):
    image, truth = (np.pad(array, [(0, 0), (0, 900)], "symmetric") for array in (MOSAIC, TRUTH))
    one, three = (synth.segment(image, model=model, threads=count) for count in (1, 3))
    assert np.array_equal(one, three)
    assert np.mean(one != truth) < 0.04
    assert np.array_equal(*(synth.segment(MOSAIC, regions=3, threads=count) for count in (1, 3)))


def test_depth_and_grey_saved_as_colour_do_not_matter(model):
    expected = synth.segment(MOSAIC, model=model)
    for image in (MOSAIC * np.uint16(257), MOSAIC / 255, np.dstack([MOSAIC] * 3), np.asfortranarray(MOSAIC)):
        assert np.mean(synth.segment(image, model=model) != expected) < 0.002


def test_colour_alone_tells_regions_apart():
    tints = np.array([(1.0, 0.8, 0.8), (0.8, 0.9, 0.8), (0.8, 0.85, 1.0)])
    image = TEXTURES[2][:203, :230, None] / 255 * tints[TRUTH]
    examples = [(TEXTURES[2][256:, :, None] / 255 * tint, label, None) for label, tint in enumerate(tints)]
    assert np.mean(synth.segment(image, model=fit_window_classifier(examples, 3)) != TRUTH) < 0.02
    assert error_after_renaming(synth.segment(image, regions=3)) < 0.02


def test_a_colour_model_segments_grey_and_the_reverse(model):
    tint = np.array([1, 0.97, 0.9])
    examples = [(texture[256:, :, None] / 255 * tint, label, None) for label, texture in enumerate(TEXTURES)]
    assert np.mean(synth.segment(MOSAIC, model=fit_window_classifier(examples, 3)) != TRUTH) < 0.04
    assert np.mean(synth.segment(MOSAIC[..., None] / 255 * tint, model=model) != TRUTH) < 0.04


def test_training_keeps_to_masks():
    examples = [(MOSAIC, label, ndimage.binary_erosion(label == TRUTH)) for label in range(3)]
    assert np.mean(synth.segment(MOSAIC, model=fit_window_classifier(examples, 3)) != TRUTH) < 0.03


def test_hidden_pixels_get_no_label_and_no_say(model):
    visible = (Y > 12) & (np.hypot(Y - 200, X) > 60)
    labels = synth.segment(np.where(visible, MOSAIC / 255, np.nan), model=model, mask=visible)
    assert np.array_equal(labels >= 0, visible)
    assert np.mean((labels != TRUTH)[visible]) < 0.04
    assert np.array_equal(labels, synth.segment(np.dstack([MOSAIC / 255, visible]), model=model))


@settings(max_examples=30)
@given(
    shape=st.tuples(st.integers(16, 70), st.integers(16, 70), st.sampled_from([1, 2, 3, 4, 6])),
    dtype=st.sampled_from(["u1", ">u2", "i4", "f4", "f8", "?"]),
    levels=st.sampled_from([1, 2, 200]),
    regions=st.integers(1, 9),
    window=st.none() | st.integers(8, 200),
)
def test_any_image_gets_labels(shape, dtype, levels, regions, window):
    image = (1 + np.random.default_rng(0).integers(levels, size=shape)).astype(dtype)
    labels = synth.segment(image, regions=regions, window=window)
    visible = synth.Image.of(image).visible
    assert np.array_equal(labels >= 0, np.ones(shape[:2], bool) if visible is None else visible)
    assert labels.max() < regions


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (MOSAIC, {}, "exactly one"),
        (MOSAIC, {"regions": 2, "scribbles": SCRIBBLES}, "exactly one"),
        (MOSAIC, {"regions": 0}, "from 1 to 64"),
        (MOSAIC, {"regions": 2, "window": 2}, "from 8"),
        (MOSAIC[:5], {"regions": 2}, "at least 16x16"),
        (MOSAIC * np.nan, {"regions": 2}, "NaN"),
        (MOSAIC, {"scribbles": SCRIBBLES[1:]}, "must match"),
        (MOSAIC, {"scribbles": SCRIBBLES.clip(0, 1)}, "1 colour"),
    ],
)
def test_mistakes_are_named(image, options, message):
    with pytest.raises(synth.InputError, match=message):
        synth.segment(image, **options)


def test_an_image_on_another_scale_than_the_model_is_refused(model):
    with pytest.raises(synth.InputError, match="times those"):
        synth.segment(MOSAIC * 1e6, model=model)


def drawing(kind):
    size = (230, 203)
    if kind == "soft":
        return painted(PIL.Image.new("RGB", (920, 812), "white"), scale=4).resize(size)
    if kind == "soft on clear":
        return painted(PIL.Image.new("RGBA", (920, 812)), scale=4).resize(size)
    if kind == "on the image":
        return painted(PIL.Image.fromarray(MOSAIC).convert("RGB"))
    if kind == "thin on the image":
        return painted(PIL.Image.fromarray(MOSAIC).convert("RGB"), width=1)
    if kind == "thin":
        return painted(PIL.Image.new("RGB", size), width=1)
    if kind == "16 bits":
        return PIL.Image.fromarray(SCRIBBLES.astype(np.uint16))
    if kind == "grey":
        return PIL.Image.fromarray(SCRIBBLES)
    return painted(PIL.Image.new("RGBA", size, (0, 0, 0, 0) if kind == "clear" else kind))


@pytest.mark.parametrize(
    "name",
    [
        *(
            f"{kind}.png"
            for kind in ("black", "white", "clear", "grey", "16 bits", "thin", "thin on the image")
        ),
        *(f"{kind}.{end}" for kind in ("soft", "on the image") for end in ("png", "jpg")),
        "soft on clear.png",
        "white.gif",
    ],
)
def test_scribbles_are_read_however_they_were_saved(tmp_path, name):
    drawing(name[:-4]).save(tmp_path / name)
    labels = synth.read_scribbles(tmp_path / name, MOSAIC).labels
    marked = labels > 0
    # The numbers follow the colours' codes, which compression may reorder.
    assert np.unique(labels).tolist() == [0, 1, 2, 3]
    assert error_after_renaming(labels[marked] - 1, TRUTH[marked]) == 0
    assert ndimage.binary_dilation(SCRIBBLES, iterations=3)[marked].all()


def test_palette_indices_and_dense_label_maps_are_kept(tmp_path):
    picture = PIL.Image.fromarray(np.array([0, 5, 2, 4], np.uint8)[SCRIBBLES])
    picture.putpalette(np.random.default_rng(0).integers(256, size=18).tolist())
    picture.save(tmp_path / "palette.png")
    assert np.array_equal(synth.read_scribbles(tmp_path / "palette.png", MOSAIC).labels, picture)
    dense = ((TRUTH + 1) * (Y > 10)).astype(np.uint8)
    synth.write_image(tmp_path / "dense.png", dense)
    assert np.array_equal(synth.read_scribbles(tmp_path / "dense.png", MOSAIC).labels, dense)


SOFT_LINES = [(15, 0, 8), (42, 0, 2), (70, 1, 2), (95, 2, 14), (118, 2, 3)]  # x, colour, width


@pytest.mark.parametrize("softness", [0.4, 0.8, 1.5])
@pytest.mark.parametrize("kind", ["white.png", "black.png", "white.jpg", "clear.png", "photo.png"])
def test_soft_strokes_of_any_width_give_one_label_a_colour(tmp_path, kind, softness):
    photo = MOSAIC[:128, :140]
    backgrounds = {"clear": (0, 0, 0, 0), "black": "black"}
    canvas = PIL.Image.new("RGBA", (140, 128), backgrounds.get(kind[:-4], "white"))
    if kind == "photo.png":
        canvas = PIL.Image.fromarray(photo).convert("RGBA")
    for x, colour, width in SOFT_LINES:
        cover = PIL.Image.new("L", canvas.size)
        ImageDraw.Draw(cover).line((x, 20, x + 8, 108), 255, width)
        layer = PIL.Image.new("RGBA", canvas.size, COLOURS[colour])
        layer.putalpha(cover.filter(ImageFilter.GaussianBlur(softness)))
        canvas.alpha_composite(layer)
    (canvas if kind == "clear.png" else canvas.convert("RGB")).save(tmp_path / kind, quality=90)
    labels = synth.read_scribbles(tmp_path / kind, photo).labels
    found = [set(labels[:, x - 6 : x + 15].ravel()) - {0} for x, _, _ in SOFT_LINES[:3]]
    found += [set(labels[:, 86:].ravel()) - {0}]
    assert [len(own) for own in found] == [1] * 4
    assert found[0] == found[1]
    assert len(set.union(*found)) == labels.max() == 3


def test_solid_shades_of_one_colour_and_small_dabs_stay_labels():
    canvas = PIL.Image.new("RGB", (230, 203), "white")
    painted(canvas, [(255, 0, 0), (255, 150, 150), (0, 0, 0)], width=24)
    ImageDraw.Draw(canvas).ellipse((150, 20, 154, 24), "blue")
    labels = synth.read_scribbles(canvas.filter(ImageFilter.GaussianBlur(1)), MOSAIC).labels
    assert labels[[100, 22, 100, 100], [120, 152, 30, 210]].tolist() == [1, 2, 3, 4]
    assert labels.max() == 4


@pytest.mark.parametrize(
    ("values", "dtype"), [((1, 2, 3), "u1"), ((85, 170, 255), "u1"), ((300, 301, 9), "u2"), ((1, 2, 7), "f4")]
)
def test_a_label_image_loses_no_label(tmp_path, values, dtype):
    """The first label is only an outline of the second, as in maps of cells and their borders."""
    marks = np.array([0, values[1], values[1], values[2]], dtype)[SCRIBBLES]
    marks[ndimage.binary_dilation(SCRIBBLES == 1) & (SCRIBBLES == 0)] = values[0]
    synth.write_image(tmp_path / "marks.tif", marks)
    assert np.array_equal(synth.read_scribbles(tmp_path / "marks.tif", MOSAIC).labels, marks)


def test_labels_past_a_palette_are_written_in_16_bits(tmp_path):
    for labels, written in [
        ([[255, 3]], [[255, 3]]),
        ([[255, -1]], [[255, 65535]]),
        ([[300, 3]], [[300, 3]]),
    ]:
        legend = synth.write_segmentation(tmp_path / "labels.png", np.array(labels, np.int16))
        assert np.array(PIL.Image.open(tmp_path / "labels.png")).tolist() == written
        assert [entry["label"] for entry in legend] == sorted(written[0])


def test_pillow_images_give_what_their_files_give(tmp_path):
    picture, strokes = PIL.Image.fromarray(MOSAIC).quantize(64), drawing("white")
    picture.save(tmp_path / "image.png")
    strokes.save(tmp_path / "strokes.png")
    expected = synth.segment(synth.read_image(tmp_path / "image.png"), scribbles=tmp_path / "strokes.png")
    for marks in (strokes, np.array(strokes), strokes.convert("RGB")):
        assert np.array_equal(synth.segment(picture, scribbles=marks), expected)


def test_command_writes_labels_legend_and_overlay(run, model, mosaic_file, tmp_path):
    model.save(tmp_path / "model.npz")
    out, overlay = tmp_path / "labels.png", tmp_path / "overlay.png"
    result = run("segment", mosaic_file, "-o", out, "--model", tmp_path / "model.npz", "--overlay", overlay)
    assert result.exit_code == 0
    assert [line.split()[-1] for line in result.stdout.splitlines()] == NAMES
    with PIL.Image.open(out) as picture:
        assert picture.mode == "P"
        assert np.array_equal(picture, synth.segment(MOSAIC, model=model))
        legend = json.loads(picture.info["legend"])
        assert legend[1]["colour"] == "#" + bytes(picture.getpalette()[3:6]).hex()
    assert legend == json.loads((tmp_path / "labels.legend.json").read_text())
    assert synth.read_image(overlay).pixels.shape == (203, 230, 3)


def test_command_keeps_the_scribbles_colours(run, mosaic_file, tmp_path):
    drawing("white").save(tmp_path / "strokes.png")
    assert (
        run(
            "segment", mosaic_file, "-o", tmp_path / "out.png", "--scribbles", tmp_path / "strokes.png"
        ).exit_code
        == 0
    )
    assert np.mean(synth.read_image(tmp_path / "out.png").pixels != np.array(COLOURS)[TRUTH]) < 0.03


def test_command_refuses_mistakes_and_writes_nothing(run, mosaic_file, tmp_path):
    out = tmp_path / "out.png"
    for arguments, message in [
        (["-o", out], "exactly one"),
        (["-o", tmp_path / "out.jpg", "--regions", 2], ".png"),
        (["-o", mosaic_file, "--regions", 2], "also an input"),
        (["-o", out, "--regions", 2, "--overlay", out], "its own name"),
        (["-o", out, "--model", mosaic_file], "saved by synth"),
        (["-o", out, "--scribbles", mosaic_file], "0 colour"),
        (["-o", out, "--scribbles", "example:brick"], "must match"),
    ]:
        result = run("segment", mosaic_file, *arguments)
        assert result.exit_code in (1, 2)
        assert message in result.stderr
    assert list(tmp_path.iterdir()) == [mosaic_file]
