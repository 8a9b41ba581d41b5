"""Inpainting, and the parts that it is made of."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage

import synth
from synth.synthesis.fill.gaussian import expect
from synth.synthesis.fill.holes import cut_holes
from synth.synthesis.fill.looks import blur

QUICK = {"quality": "draft", "rng": 0}


def box(shape, top, left, height, width):
    mask = np.zeros(shape[:2], bool)
    mask[top : top + height, left : left + width] = True
    return mask


def step_across(image, hole):
    """The mean step over the hole's outline, against the mean step elsewhere."""
    steps, outline = np.abs(np.diff(image.astype(float), axis=1)), hole[:, 1:] != hole[:, :-1]
    return steps[outline].mean() / steps[~outline].mean()


def test_a_hole_gets_the_texture_and_no_outline():
    image = synth.example("stones")
    hole = box(image.shape, 60, 60, 64, 64)
    filled = synth.inpaint(image, hole, rng=0)
    assert np.array_equal(filled[~hole], image[~hole])
    assert filled[hole].std() == pytest.approx(image[~hole].std(), rel=0.15)
    assert step_across(filled, hole) < 1.5


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_old_pixels_influence_nothing(gravel, channels):
    image = np.dstack([gravel, gravel.T, gravel[::-1], np.full_like(gravel, 255)][:channels]) / np.float32(
        255
    )
    hole = box(image.shape, 30, 30, 24, 24) | box(image.shape, 80, 5, 2, 60)
    spoiled = np.where(hole[..., None], np.nan, image)
    filled = synth.inpaint(image, hole, **QUICK)
    assert np.isfinite(filled).all()
    assert np.array_equal(filled, synth.inpaint(spoiled, hole, **QUICK, threads=1))


def test_without_a_mask_nan_and_transparent_pixels_are_filled(gravel):
    hole = box(gravel.shape, 30, 30, 20, 20)
    assert np.isfinite(synth.inpaint(np.where(hole, np.nan, gravel), **QUICK)).all()
    filled = synth.inpaint(np.dstack([gravel * ~hole, np.uint8(255) * ~hole]), **QUICK)
    assert (filled[..., 1] == 255).all() and filled[hole, 0].mean() > 60
    with pytest.raises(synth.InputError, match="give a mask"):
        synth.inpaint(gravel)


def test_hidden_colours_stay_hidden_and_untouched(gravel):
    hidden, hole = box(gravel.shape, 0, 0, 96, 30), box(gravel.shape, 40, 30, 20, 20)
    images = [
        np.dstack([np.where(hidden, np.uint8(value), gravel), np.uint8(255) * ~hidden]) for value in (0, 255)
    ]
    dark, bright = (synth.inpaint(image, hole, **QUICK) for image in images)
    assert np.array_equal(dark[hole], bright[hole])
    assert np.array_equal(bright[~hole], images[1][~hole])


def test_the_fill_follows_uneven_light():
    light = np.linspace(0.2, 1, 192)
    image = np.rint(synth.example("grass")[:192, :192] * light).astype(np.uint8)
    filled = synth.inpaint(image, box(image.shape, 48, 48, 96, 96), rng=0)
    for columns in (np.s_[48:72], np.s_[120:144]):
        assert filled[48:144, columns].mean() == pytest.approx(image[:, columns].mean(), rel=0.1)


def test_a_nearby_object_does_not_grow_in_the_hole():
    image = np.random.default_rng(0).normal(160, 5, (128, 128)).astype(np.uint8)
    image[:, 20:34] = 10
    hole = box(image.shape, 44, 48, 40, 40)
    assert synth.inpaint(image, hole, **QUICK)[hole].min() > 130


def test_opposite_edges_do_not_bleed():
    image = np.random.default_rng(0).normal(60, 5, (96, 96)).astype(np.uint8)
    image[:, 48:] += 140
    for hole in (
        box(image.shape, 0, 0, 96, 24),
        box(image.shape, 0, 0, 96, 2),
        box(image.shape, 0, 0, 20, 20),
    ):
        assert synth.inpaint(image, hole, **QUICK)[hole].max() < 90


def test_a_regular_pattern_lines_up():
    y, x = np.mgrid[:128, :128]
    board = ((x // 7 + y // 7) % 2 * 255).astype(np.uint8)
    hole = box(board.shape, 36, 36, 56, 56)
    filled = synth.inpaint(board, hole, rng=0)
    assert set(np.unique(filled)) == {0, 255}
    assert np.mean(filled[hole] == board[hole]) > 0.95


def test_specks_and_scratches_beat_the_median_of_their_neighbours():
    image = synth.example("tower")
    hole = (np.random.default_rng(0).random(image.shape) < 0.05) | box(image.shape, 20, 0, 2, 192)
    filled = synth.inpaint(image, hole, rng=0).astype(int)
    median = ndimage.generic_filter(np.where(hole, np.nan, image)[80:130], np.nanmedian, 3)
    assert (
        np.abs(filled - image)[80:130][hole[80:130]].mean()
        < 1.3 * np.abs(median - image[80:130])[hole[80:130]].mean()
    )
    assert np.abs(filled - image)[20:22, 20:60].max() <= 4


def test_a_far_part_of_the_image_changes_nothing(gravel):
    hole = box((96, 400), 40, 20, 16, 16)
    first, second = (
        synth.inpaint(np.pad(gravel, ((0, 0), (0, 304)), constant_values=value), hole, **QUICK)
        for value in (0, 255)
    )
    assert np.array_equal(first[hole], second[hole])


def test_a_source_gives_its_own_texture_at_the_image_s_depth(gravel):
    image, hole = np.dstack([gravel] * 3).astype(np.uint16) * 257, box(gravel.shape, 24, 24, 48, 48)
    filled = synth.inpaint(image, hole, source=gravel // 4, **QUICK)
    assert filled[30:66, 30:66].mean() == pytest.approx(image.mean() / 4, rel=0.25)
    with pytest.raises(synth.InputError, match="3 colour channels"):
        synth.inpaint(gravel, hole, source=image)


def test_a_hole_may_be_most_of_the_image_but_not_all(gravel):
    filled = synth.inpaint(gravel, box(gravel.shape, 0, 16, 96, 80), **QUICK)
    assert filled[:, 48:].std() > gravel[:, :16].std() / 2
    with pytest.raises(synth.InputError, match="too little"):
        synth.inpaint(gravel, box(gravel.shape, 1, 1, 95, 95), **QUICK)


def test_nan_outside_the_hole_is_refused(gravel):
    with pytest.raises(synth.InputError, match="NaN"):
        synth.inpaint(
            np.where(box(gravel.shape, 90, 90, 1, 1), np.nan, gravel), box(gravel.shape, 9, 9, 9, 9)
        )


@pytest.mark.parametrize("slope", [0, 0.5])
def test_a_line_goes_through_a_hole(slope):
    y, x = np.mgrid[:192, :192]
    line = np.abs(y - 96 - slope * (x - 96)) < 4
    image, hole = (
        np.where(line, 10, 130 + synth.example("gravel")[:192, :192] // 4),
        box(y.shape, 66, 66, 60, 60),
    )
    filled = synth.inpaint(image.astype(np.uint8), hole, rng=0)
    assert np.mean(filled[hole & line] < 70) > 0.85 and np.mean(filled[hole & ~line] < 70) < 0.03


def test_the_grain_is_no_copy():
    image = np.random.default_rng(0).normal(128, 20, (96, 96))
    filled = synth.inpaint(image, box(image.shape, 32, 32, 32, 32), **QUICK)
    block = filled[40:56, 40:56] - filled[40:56, 40:56].mean()
    likeness = ndimage.correlate(image - 128, block / np.linalg.norm(block)) / (16 * 20)
    assert likeness.max() < 0.7 and block.std() > 12


def test_a_source_mask_says_where_texture_comes_from(gravel):
    image = np.hstack([gravel // 2, 128 + gravel.T // 2])
    hole, right = box(image.shape, 30, 30, 30, 30), box(image.shape, 0, 100, 96, 92)
    assert synth.inpaint(image, hole, source_mask=right, **QUICK)[hole].min() >= 128
    assert synth.inpaint(image, hole, source=image[:, ::-1], source_mask=right, **QUICK)[hole].max() < 128
    with pytest.raises(synth.InputError, match="solid 8x8 patch"):
        synth.inpaint(image, hole, source_mask=hole)


@pytest.mark.parametrize("ground", [0, 255])
def test_a_source_in_a_letter_does_not_glow_at_the_rim(gravel, ground):
    letter = box((96, 96), 10, 20, 76, 12) | box((96, 96), 74, 20, 12, 60)
    filled = synth.inpaint(np.full((96, 96), ground, np.uint8), letter, source=gravel, **QUICK)
    rim = letter & ~ndimage.binary_erosion(letter, iterations=2)
    assert filled[rim].mean() == pytest.approx(gravel.mean(), abs=12)


def test_a_model_serves_as_a_source(gravel):
    hole = box((64, 64), 10, 10, 40, 40)
    filled = synth.inpaint(
        np.zeros((64, 64), np.uint8), hole, source=synth.analyze(gravel, quality="draft"), **QUICK
    )
    assert (
        filled[hole].mean() == pytest.approx(gravel.mean(), abs=15) and filled[hole].std() > gravel.std() / 2
    )


def test_masks_are_inverted_and_grown_and_fills_counted(gravel, caplog):
    hole = box(gravel.shape, 40, 40, 12, 12)
    first, second = synth.inpaint(gravel, ~hole, invert_mask=True, grow=3, count=2, **QUICK)
    grown = ndimage.distance_transform_edt(~hole) <= 3
    assert np.array_equal(second, synth.inpaint(gravel, grown, quality="draft", rng=1))
    assert np.array_equal(first[~grown], gravel[~grown]) and (first != second)[grown].mean() > 0.8
    assert not caplog.text
    synth.inpaint(gravel[:48, :48], ~box((48, 48), 8, 8, 24, 24), **QUICK)
    assert "covers 75% of the picture" in caplog.text and "add --invert-mask" in caplog.text


def test_a_tile_still_tiles_after_a_fill_at_its_edge():
    noise = np.random.default_rng(0).normal(0, 150, (96, 96))
    tile = np.uint8(128 + ndimage.gaussian_filter(noise, 2, mode="wrap"))
    step = np.abs(np.diff(tile.astype(int))).mean()
    for hole in (box(tile.shape, 30, 0, 30, 20), np.roll(box(tile.shape, 0, 0, 30, 30), -15, (0, 1))):
        tiled, apart = (synth.inpaint(tile, hole, tile=asked, **QUICK).astype(int) for asked in (None, False))
        tiled_step, apart_step = (np.abs(one[:, 0] - one[:, -1])[hole[:, 0]].mean() for one in (tiled, apart))
        assert tiled_step < 1.6 * step < apart_step


@pytest.mark.parametrize(("opaque", "nearly"), [(255, 250), (128, 128), (65535, 65000), (1.0, 0.999)])
def test_nearly_opaque_pixels_are_no_hole(gravel, opaque, nearly):
    hole = box(gravel.shape, 40, 40, 12, 12)
    alpha = np.where(hole, 0, np.where(box(gravel.shape, 0, 0, 20, 96), nearly, opaque))
    image = np.dstack([gravel / 255 * opaque, alpha]).astype(np.min_scalar_type(opaque))
    filled = synth.inpaint(synth.Image(image, has_alpha=True), **QUICK)
    assert np.array_equal(filled[~hole], image[~hole]) and filled[hole, 1].min() >= image[0, 0, 1]


def test_a_mark_on_a_frame_becomes_frame_and_one_beside_it_texture(gravel):
    image = np.pad(gravel, 16, constant_values=255)
    for hole in (box(image.shape, 50, 4, 20, 30), box(image.shape, 50, 20, 30, 30)):
        filled = synth.inpaint(image, hole, **QUICK)
        assert (filled[:, :14] == 255).all() and filled[18:-18, 19:-19].max() <= gravel.max()


def test_the_box_blur_is_scipy_s():
    planes = np.random.default_rng(0).random((2, 3, 40), np.float32)
    assert blur(planes, 9, 1) == pytest.approx(
        ndimage.uniform_filter(planes, (1, 9, 9), mode="nearest"), abs=1e-5
    )


def test_progress_runs_once_from_start_to_end(gravel):
    hole, seen = (
        box(gravel.shape, 5, 5, 12, 12) | box(gravel.shape, 70, 70, 20, 20) | box(gravel.shape, 9, 80, 1, 1),
        [],
    )
    trace = synth.Trace(3)
    synth.inpaint(gravel, hole, progress=lambda done, total: seen.append(done / total), trace=trace, **QUICK)
    assert seen == sorted(seen) and seen[-1] == 1
    assert trace.free.sum() >= 400 and trace.frames[-1].dtype == np.uint8


@settings(max_examples=30)
@given(
    st.integers(2, 60),
    st.integers(2, 60),
    st.sampled_from([(), (1,), (2,), (3,)]),
    st.sampled_from(["bool", "uint8", "uint16", "int32", "float16", "float64"]),
    st.sampled_from([0, 1, 100]),
    st.integers(0, 999),
)
def test_any_image_keeps_its_form_and_range(height, width, channels, dtype, contrast, seed):
    rng = np.random.default_rng(seed)
    image = (
        rng.random((height, width, *channels)) * contrast
        + np.linspace(0, contrast, height).reshape(-1, 1, *[1] * len(channels))
    ).astype(dtype)
    image = synth.Image(image)
    hole = box((height, width), rng.integers(height), rng.integers(width), height // 3 + 1, width // 3 + 1)
    try:
        filled = synth.inpaint(image, hole, sweeps=3, **QUICK)
    except synth.InputError as error:
        assert "too little" in str(error) and min(height, width) < 16
        return
    kept = image.pixels[~hole]
    assert (filled.shape, filled.dtype) == (image.pixels.shape, image.pixels.dtype)
    assert np.array_equal(filled[~hole], kept)
    assert kept.min() - 1e-6 <= filled.min() and filled.max() <= kept.max() + 1e-6


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 999), st.tuples(st.booleans(), st.booleans()))
def test_pieces_cover_the_mask_once(height, width, seed, wraps):
    rng = np.random.default_rng(seed)
    free = ndimage.maximum_filter(rng.random((height, width)) < 0.001, rng.integers(1, 30, 2))
    free |= rng.random(free.shape) < 0.001
    free[0, 0] = False
    covered = np.zeros(free.shape, int)
    for pieces in cut_holes(free, 3, wraps):
        for piece in pieces:
            np.add.at(covered, piece.places(free.shape), 1)
    assert np.array_equal(covered, free)


def test_the_gaussian_mean_is_that_of_a_dense_solve():
    rng = np.random.default_rng(0)
    planes, free = rng.normal(size=(1, 8, 8)), box((8, 8), 2, 3, 2, 3)
    power = 1 / (0.05 + fft.fftfreq(8)[:, None] ** 2 + fft.rfftfreq(8) ** 2)
    precision = fft.irfft2(fft.rfft2(np.eye(64).reshape(64, 8, 8)) / power).reshape(64, 64)
    inside = free.ravel()
    wanted = -np.linalg.solve(precision[inside][:, inside], precision[inside][:, ~inside] @ planes[0][~free])
    assert expect(planes, free, power[None])[0][free] == pytest.approx(wanted, abs=0.02)


def test_the_command(run, gravel, tmp_path):
    image, mask, out = (tmp_path / f"{name}.png" for name in ("image", "mask", "out"))
    synth.write_image(image, gravel)
    for hole in (box(gravel.shape, 30, 30, 20, 20), box(gravel.shape, 30, 30, 1, 20)):
        synth.write_image(mask, hole)
        extras = ["--report", tmp_path / "run.png", "--animate", tmp_path / "run.gif"]
        result = run("inpaint", image, "--mask", mask, "-o", out, "--seed", 0, "--quality", "draft", *extras)
        assert result.exit_code == 0, result.output
        assert np.array_equal(synth.read_image(out).pixels, synth.inpaint(gravel, hole, **QUICK))
    assert "also an input" in run("inpaint", image, "--mask", mask, "-o", mask).output
