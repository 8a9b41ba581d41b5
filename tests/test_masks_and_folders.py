"""Masks however they were saved, and folders with whatever they hold."""

import numpy as np
import PIL.Image
import pytest

from synth import InputError, read_mask, write_image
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
        (WHITE.T, "is 20x24 but the image is 24x20"),
    ],
)
def test_useless_masks_are_refused(mask, message):
    with pytest.raises(InputError, match=message):
        as_mask(mask, CHOSEN.shape)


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
