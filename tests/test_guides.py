"""Textures that follow labels, a ramp, a picture or a draft."""

import io

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import synth
from synth.guides.clusters import nearest
from synth.guides.following import wrapping_of

QUICK = {"quality": "draft", "rng": 0}
GREY = synth.example("gravel")[:72, :72]
TINTS = np.array([[1, 0.4, 0.4], [0.4, 1, 0.4], [0.4, 0.4, 1]])
BANDS = np.broadcast_to(np.arange(72) // 24, (72, 72))
TINTED = np.uint8((GREY[..., None] * 0.7 + 60) * TINTS[BANDS])
Y, X = np.mgrid[:64, :80]
RINGS = np.digitize(np.hypot(Y - 32, X - 40), [14, 26])
PAINTS = np.array([[255, 200, 0], [20, 20, 20], [200, 0, 255]], np.uint8)
RAMP = np.broadcast_to(np.linspace(0, 1, 72), (72, 72))
FADING = np.uint8(GREY * (0.3 + 0.7 * RAMP))


def as_soft_jpeg(pixels):
    file = io.BytesIO()
    PIL.Image.fromarray(ndimage.gaussian_filter(pixels, 1, axes=(0, 1))).save(file, "JPEG", quality=70)
    return np.asarray(PIL.Image.open(file))


def layout_likeness(first, second):
    return np.corrcoef(*(ndimage.gaussian_filter(one * 1.0, 2).ravel() for one in (first, second)))[0, 1]


def test_the_nearest_centre_is_found():
    rng = np.random.default_rng(0)
    planes, centres = rng.random((3, 100, 90), np.float32), rng.random((7, 3), np.float32)
    gaps = np.linalg.norm(planes - centres[..., None, None], axis=1)
    np.testing.assert_array_equal(nearest(planes, centres), gaps.argmin(0))


@pytest.mark.parametrize(
    "paint",
    [
        lambda labels: labels,
        lambda labels: as_soft_jpeg(PAINTS[labels]),
        lambda labels: as_soft_jpeg(np.uint8([128, 0, 255])[labels]),
        lambda labels: np.dstack([PAINTS[labels], np.uint8([255, 0, 255])[labels]]),
    ],
    ids=["numbers", "colours", "greys", "transparent"],
)
def test_labels_are_followed_along_edges_that_the_exemplar_lacks(paint):
    sample = synth.texture(TINTED, guide=paint(RINGS), exemplar_guide=paint(BANDS), **QUICK)
    assert sample.shape == (64, 80, 3) and np.mean(sample.argmax(2) == RINGS) >= 0.95
    assert sample[RINGS == 2, 2].std() == pytest.approx(TINTED[BANDS == 2, 2].std(), rel=0.25)


def test_a_ramp_is_followed_and_wraps_only_as_its_guide_does():
    sample = synth.texture(FADING, (64, 48), guide=RAMP.T, exemplar_guide=RAMP, **QUICK).astype(float)
    means = sample.reshape(4, -1).mean(1)
    assert means == pytest.approx(FADING.T.reshape(4, -1).mean(1), abs=12)
    assert sample[-1].mean() > 1.6 * sample[0].mean()
    assert np.abs(sample[:, 0] - sample[:, -1]).mean() < 1.5 * np.abs(np.diff(sample, axis=1)).mean()


@pytest.mark.parametrize(
    ("guide", "wrapping"),
    [
        (RAMP, (True, False)),
        (RINGS, (True, True)),
        (X + Y, (False, False)),
        (np.sin(X * np.pi / 20), (True, True)),
    ],
)
def test_the_axes_on_which_a_guide_wraps(guide, wrapping):
    assert wrapping_of(guide[None].astype(np.float32)) == wrapping


def test_a_guide_follows_the_exemplars_mask_and_scale():
    mask = np.broadcast_to(np.arange(72) >= 20, (72, 72))
    guide = 1 + (X > 40)
    sample = synth.texture(TINTED, mask=mask, scale=0.75, guide=guide, exemplar_guide=BANDS, **QUICK)
    assert np.mean(sample.argmax(2) == guide) >= 0.95


@pytest.mark.parametrize("source", [GREY, synth.analyze(GREY, quality="draft")], ids=["image", "model"])
def test_a_picture_chooses_light_and_dark_as_strongly_as_asked(source):
    picture = np.uint8(RINGS == 1) * 255
    weak, strong = (synth.texture(source, guide=picture, guide_strength=s, **QUICK) for s in (0.2, 1))
    assert layout_likeness(picture, strong) > max(0.8, layout_likeness(picture, weak))
    assert GREY.min() <= strong.min() and strong.max() <= GREY.max()


def test_a_material_follows_labels():
    maps = {"rough": np.uint8(BANDS * 60 + GREY // 4), "colour": TINTED}
    made = synth.material(maps, guide=RINGS, exemplar_guide=BANDS, **QUICK)
    assert np.mean(made["colour"].argmax(2) == RINGS) >= 0.95 and np.mean(made["rough"] // 60 == RINGS) > 0.85


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("saved", [False, True])
def test_a_draft_keeps_its_layout_and_gains_detail(times, saved):
    draft = synth.texture(GREY, 48, quality="draft", rng=5)
    source = synth.analyze(GREY, quality="draft") if saved else GREY
    refined = synth.texture(source, 48 * times, draft=draft, **QUICK).astype(float)
    assert layout_likeness(draft, refined.reshape(48, times, 48, times).mean((1, 3))) > 0.9
    assert np.diff(refined).std() > 0.8 * np.diff(GREY * 1.0).std()


def test_a_materials_draft_is_its_colour_map():
    maps = {"height": 255 - GREY, "colour": np.uint8(GREY[..., None] * TINTS[0])}
    draft = synth.material(maps, 48, quality="draft", rng=5)
    refined = synth.material(maps, draft=draft["colour"], **QUICK)
    assert layout_likeness(draft["height"], refined["height"]) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guide": RINGS, "exemplar_guide": RINGS}, "guide is 80x64 but the exemplar is 72x72"),
        ({"guide": PAINTS[RINGS], "exemplar_guide": PAINTS[BANDS % 2]}, r"colour \(200, 0, 255\), which"),
        ({"guide": RINGS, "exemplar_guide": BANDS % 2}, "the value 2, which the exemplar's guide lacks"),
        ({"guide": RAMP * 3, "exemplar_guide": RAMP}, "the value 3, which the exemplar's guide lacks"),
        ({"guide": RINGS, "exemplar_guide": BANDS * 0}, "has only the value 0"),
        ({"exemplar_guide": BANDS}, "need a guide"),
        ({"guide": RINGS, "guide_strength": 0}, "guide strength must be"),
    ],
)
def test_a_guide_that_cannot_be_followed_is_explained(options, message):
    with pytest.raises(synth.InputError, match=message):
        synth.texture(TINTED, **options)


@pytest.mark.parametrize("exemplar", [GREY[:16, :16], np.full((20, 20), 7, np.uint8), (GREY > 120)[:32, :32]])
@pytest.mark.parametrize("guide", [RINGS[:1, :1], np.uint8(RINGS[::2, ::2] * 100)])
def test_odd_exemplars_and_pictures_give_the_exemplars_values(exemplar, guide):
    sample = synth.texture(exemplar, guide=guide, sweeps=3, **QUICK)
    assert sample.shape == guide.shape and exemplar.min() <= sample.min() <= sample.max() <= exemplar.max()


def test_pixels_without_data_in_a_guide_or_a_draft_take_their_neighbours_values():
    whole = np.where(X < 40, 60.0, 180.0)
    holed = synth.Image(np.where(np.hypot(X - 15, Y - 30) < 6, np.nan, whole), no_data=np.nan)
    for name in ("guide", "draft"):
        ours, theirs = (synth.texture(GREY * 1.0, sweeps=2, **{name: one}, **QUICK) for one in (holed, whole))
        np.testing.assert_array_equal(ours, theirs)


def test_the_command_takes_guides(run, tmp_path):
    guides = ["--exemplar-guide", "example:garden-labels", "--guide", "example:garden-plan"]
    options = ["--quality", "draft", "--scale", 0.5, "--size", 64, "--seed", 0]
    assert run("texture", "example:garden", "-o", tmp_path / "out.png", *guides, *options).exit_code == 0
    names = {"guide": "garden-plan", "exemplar_guide": "garden-labels", "exemplar": "garden"}
    expected = synth.texture(size=64, scale=0.5, **{k: synth.example(v) for k, v in names.items()}, **QUICK)
    np.testing.assert_array_equal(synth.read_image(tmp_path / "out.png").pixels, expected)
