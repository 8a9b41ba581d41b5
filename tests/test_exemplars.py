"""Which pixels of an image are texture."""

import io

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import synth
from synth.model.blanks import convex_hull
from synth.model.exemplar import as_exemplar

QUICK = {"quality": "draft", "rng": 0}
WOOD = synth.example("wood")[:96, :96]
Y, X = np.mgrid[:96, :96]
DISC = np.hypot(Y - 48, X - 48) < 44
MESH = (Y % 12 < 5) | (X % 12 < 5)


def with_alpha(opaque):
    return np.dstack([WOOD, np.full_like(WOOD[..., 0], 255)]) * opaque[..., None]


def as_jpeg(pixels):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.array(PIL.Image.open(file))


def test_the_hull_of_a_notched_diamond_is_the_diamond():
    diamond = np.abs(Y - 48) + np.abs(X - 48) <= 40
    assert np.array_equal(convex_hull(diamond & (np.hypot(Y - 30, X - 30) > 15)), diamond)


@pytest.mark.parametrize("save", [np.array, as_jpeg])
@pytest.mark.parametrize("colour", [0, 255])
@pytest.mark.parametrize("shape", ["frame", "bars", "corners", "slightly turned"])
def test_a_frame_or_blank_corners_are_left_out(shape, colour, save):
    if shape in ("frame", "bars"):
        image = np.pad(WOOD, [(7, 11), (9 * (shape == "frame"),) * 2, (0, 0)], constant_values=colour)
    else:
        angle, blank = 30 if shape == "corners" else 9, (colour,) * 3
        image = np.array(PIL.Image.fromarray(WOOD).rotate(angle, PIL.Image.BICUBIC, fillcolor=blank))
    values = as_exemplar(save(image)).values
    assert np.abs(values.astype(int) - colour).max(1).min() > 20
    assert len(values) > 0.6 * WOOD[..., 0].size


@pytest.mark.parametrize(
    "image",
    [
        (Y % 24 - 12) ** 2 + (X % 24 - 12) ** 2 < 20,
        X % 36 < 24,
        np.where(Y < 40, 255, WOOD[..., 0]),
        np.hypot(Y - 48, X - 48),
        ndimage.gaussian_filter(np.random.default_rng(0).random((96, 96)), 3) > 0.52,
    ],
    ids=["dots", "stripes", "sky", "vignette", "blobs"],
)
def test_a_flat_background_is_no_frame(image):
    assert as_exemplar(image).values.size == image.size


@pytest.mark.parametrize("opaque", [MESH, ~MESH, X % 12 < 6], ids=["mesh", "islands", "slats"])
def test_a_cut_out_pattern_keeps_its_gaps(opaque):
    sample = synth.texture(with_alpha(opaque), **QUICK)
    assert set(np.unique(sample[..., 3])) == {0, 255}
    assert np.mean(sample[..., 3] > 0) == pytest.approx(opaque.mean(), abs=0.06)
    assert sample[sample[..., 3] > 0, 0].min() >= WOOD[..., 0].min()


def test_a_mesh_s_own_surround_is_left_out():
    small = np.hypot(Y - 48, X - 48) < 34
    assert as_exemplar(with_alpha(MESH & small)).values[:, 3].mean() / 255 == pytest.approx(
        MESH.mean(), abs=0.06
    )


@pytest.mark.parametrize("opaque", [DISC, DISC & (np.hypot(Y - 40, X - 40) > 12)], ids=["disc", "erased"])
def test_a_transparent_surround_gives_an_opaque_texture(opaque):
    assert (synth.texture(with_alpha(opaque), **QUICK)[..., 3] == 255).all()


@pytest.mark.parametrize(
    ("dtype", "code", "tag"),
    [("int16", 0, 0), ("float32", np.nan, np.nan), ("float32", -3.4e38, None), ("int32", -9999, None)],
)
def test_no_data_is_no_texture(dtype, code, tag):
    heights = WOOD[..., 0].astype(dtype) + 500
    heights[:12, :30] = heights[50, 50] = code
    sample = synth.texture(synth.Image(heights, no_data=tag), **QUICK)
    assert sample.min() >= 500 and sample.std() > WOOD[..., 0].std() / 2
