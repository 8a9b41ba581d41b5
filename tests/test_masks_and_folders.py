"""Masks however they were saved, and folders with whatever they hold."""

import numpy as np
import PIL.Image
import pytest
from scipy.ndimage import gaussian_filter

from synth import InputError, example, read_mask, write_image
from synth.images import as_mask, list_classes, list_images

CHOSEN = np.pad(np.ones((8, 12), bool), 6)
WHITE = CHOSEN * np.uint8(255)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("zero_one.png", CHOSEN.astype("uint8")),
        ("eight.png", WHITE),
        ("lossy.jpg", WHITE),
        ("sixteen.png", CHOSEN * np.uint16(65535)),
        ("sixteen_zero_one.png", CHOSEN.astype("uint16")),
        ("rgb.png", np.dstack([WHITE] * 3)),
        ("red.png", np.dstack([WHITE, 0 * WHITE, 0 * WHITE])),
        ("opaque.png", np.dstack([WHITE] * 3 + [WHITE | 255])),
        ("cut_out.png", np.dstack([WHITE | 255, WHITE])),
        ("black_strokes.png", np.dstack([0 * WHITE, WHITE])),
        ("black_on_hidden_white.png", np.dstack([~WHITE] * 3 + [WHITE])),
        ("photograph_cut_out.png", np.dstack([example("gravel")[:20, :24], WHITE])),
        ("float.tif", CHOSEN.astype("float32")),
    ],
)
def test_masks_agree_however_they_were_saved(tmp_path, name, pixels):
    write_image(tmp_path / name, pixels)
    np.testing.assert_array_equal(read_mask(tmp_path / name, (20, 24, 3)), CHOSEN, strict=True)
    np.testing.assert_array_equal(as_mask(pixels, (20, 24)), CHOSEN, strict=True)


def test_one_bit_and_boolean_masks(tmp_path):
    PIL.Image.fromarray(CHOSEN).save(tmp_path / "a.png")
    np.save(tmp_path / "a.npy", CHOSEN)
    for name in "a.png", "a.npy":
        np.testing.assert_array_equal(read_mask(tmp_path / name, CHOSEN.shape), CHOSEN)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (0 * WHITE, "empty"),
        (WHITE | 255, "full"),
        (WHITE | 120, "80% mid-grey"),
        (example("gravel")[:20, :24], "like a photograph"),
        (np.dstack([0 * WHITE, ~WHITE]), "transparency alone"),
        (WHITE.T, "is 20x24 but the image is 24x20"),
    ],
)
def test_useless_masks_are_refused(mask, message):
    with pytest.raises(InputError, match=message):
        as_mask(mask, CHOSEN.shape)


def three_squares(colours):
    labels = np.zeros((64, 128), int)
    labels[11:51, 5:35], labels[11:51, 45:75], labels[11:51, 85:115] = 1, 2, 3
    return np.uint8(colours)[labels], labels > 0


@pytest.mark.parametrize(
    "colours",
    [[0, 1, 2, 3], [0, 1, 2, 255], [0, 85, 170, 255], [[0] * 3, [128, 0, 0], [0, 64, 0], [224] * 3]],
)
def test_no_label_is_lost(colours):
    mask, expected = three_squares(colours)
    np.testing.assert_array_equal(as_mask(mask, mask.shape), expected)


def test_no_label_is_lost_among_many_or_with_soft_edges(tmp_path):
    cells = np.kron(np.arange(400).reshape(20, 20), np.pad(np.ones((5, 5), int), 1)).astype(np.uint16)
    np.testing.assert_array_equal(as_mask(cells, cells.shape), cells > 0)
    mask, expected = three_squares([0, 85, 170, 255])
    PIL.Image.fromarray(mask).save(tmp_path / "a.jpg", quality=80)
    assert (read_mask(tmp_path / "a.jpg", mask.shape) != expected).mean() < 0.01
    assert as_mask(gaussian_filter(mask, 1), mask.shape)[13:49][expected[13:49]].all()


@pytest.mark.parametrize("softness", [0.5, 2, 8, 25])
def test_a_soft_edge_is_no_label(softness):
    soft = gaussian_filter(np.pad(np.full((200, 200), 255, np.uint8), 100), softness)
    np.testing.assert_array_equal(as_mask(soft, soft.shape), soft > soft.max() / 2)


@pytest.mark.parametrize("quality", [20, 40, 75, 95])
def test_compression_noise_is_no_label(tmp_path, quality):
    disc = np.hypot(*np.mgrid[-64:64, -64:64]) < 37
    PIL.Image.fromarray(disc * np.uint8(255)).save(tmp_path / "a.jpg", quality=quality)
    assert (read_mask(tmp_path / "a.jpg", disc.shape) != disc).sum() < 5


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_listing_finds_images_and_passes_over_the_rest(tmp_path, caplog):
    images = ["A.JPG", "b.png", "deep/c.tiff", "\u77f3.webp"]
    touch(tmp_path, *images, "Thumbs.db", "notes.txt", "._b.png", ".git/d.png", "__MACOSX/e.png", "f.HEIC")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert list_images(tmp_path) == [tmp_path / name for name in images]
    assert "f.HEIC" in caplog.text
    assert list_images([tmp_path / "notes.txt"]) == [tmp_path / "notes.txt"]


def test_listing_names_missing_paths_and_empty_folders(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        list_images(tmp_path)
    with pytest.raises(InputError, match="gone: No such file"):
        list_images(tmp_path / "gone")


def test_classes_are_the_sub_folders(tmp_path):
    touch(tmp_path, "wool/1.png", ".cache/1.png", "README")
    with pytest.raises(InputError, match="only one class"):
        list_classes(tmp_path)
    touch(tmp_path, "cork/Thumbs.db")
    with pytest.raises(InputError, match="cork holds no images"):
        list_classes(tmp_path)
    touch(tmp_path, "cork/2.png")
    assert list(list_classes(tmp_path).items()) == [
        ("cork", [tmp_path / "cork/2.png"]),
        ("wool", [tmp_path / "wool/1.png"]),
    ]
