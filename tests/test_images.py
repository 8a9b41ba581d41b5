"""Reading and writing image files."""

import os
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageCms, ImageOps

import synth
from synth import Image, InputError, read_image, write_image
from synth.images import (
    check_image,
    check_size,
    check_writable,
    to_display,
    to_grey,
    to_planes,
    write_animation,
    write_labels,
)

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

LOSSLESS = [
    (suffix, dtype, channels)
    for suffix, dtypes, channel_counts in [
        (".png", ["uint8", "uint16"], [1, 2, 3, 4]),
        (".tif", ["uint8", "uint16", "int16", "float16", "float32", "float64"], [1, 2, 3, 4, 7]),
        (".exr", ["float16", "float32"], [1, 2, 3, 4]),
        (".npy", ["uint8", "int64", "float64"], [1, 3, 7]),
        (".webp", ["uint8"], [3, 4]),
        (".jxl", ["uint8", "uint16"], [1, 2, 3, 4]),
        (".gif", ["uint8"], [1]),
        (".BMP", ["uint8"], [1, 3]),
        (".tga", ["uint8"], [1, 2, 3, 4]),
        (".pgm", ["uint8", "uint16"], [1]),
        (".ppm", ["uint8", "uint16"], [3]),
    ]
    for dtype in dtypes
    for channels in channel_counts
]


def noise(dtype="uint8", channels=3, size=(9, 13)):
    values = np.random.default_rng(0).random(size if channels == 1 else (*size, channels))
    if np.dtype(dtype).kind == "f":
        return (values * 9 - 2).astype(dtype)
    return (values * min(np.iinfo(dtype).max, 2**40)).astype(dtype)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(("suffix", "dtype", "channels"), LOSSLESS)
def test_round_trip_keeps_every_bit_and_repeats_its_bytes(tmp_path, suffix, dtype, channels):
    pixels = noise(dtype, channels)
    first, second = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    write_image(first, pixels)
    write_image(second, np.asfortranarray(pixels).astype(pixels.dtype.newbyteorder()))
    image = read_image(first)
    assert_same(image.pixels, pixels)
    assert image.has_alpha == (channels in (2, 4))
    assert image.pixels.flags.writeable
    assert first.read_bytes() == second.read_bytes()


@given(st.sampled_from(LOSSLESS), st.integers(1, 5), st.integers(1, 5))
def test_tiny_sides_are_never_taken_for_channels(tmp_path_factory, case, height, width):
    suffix, dtype, channels = case
    pixels = noise(dtype, channels, (height, width))
    path = tmp_path_factory.getbasetemp() / f"tiny{suffix}"
    write_image(path, pixels)
    assert_same(read_image(path).pixels, pixels)


def test_jpeg_stays_close(tmp_path, gravel):
    write_image(tmp_path / "a.jpg", gravel)
    assert np.abs(read_image(tmp_path / "a.jpg").pixels - gravel.astype(int)).mean() < 2


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"a{suffix}"
    PIL.Image.fromarray(noise()).save(path, exif=exif)
    with PIL.Image.open(path) as picture:
        assert_same(read_image(path).pixels, np.asarray(ImageOps.exif_transpose(picture)))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".bmp"])
def test_palettes_give_true_colours_and_grey_ones_give_grey(tmp_path, suffix):
    indices, path = noise(channels=1), tmp_path / f"a{suffix}"
    colours = np.random.default_rng(1).integers(0, 256, (256, 3), np.uint8)
    for palette, expected in (colours, colours[indices]), (colours[:, [0, 0, 0]], colours[indices, 0]):
        picture = PIL.Image.fromarray(indices)
        picture.putpalette(palette.tobytes())
        picture.save(path)
        assert_same(read_image(path).pixels, expected)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".pbm"])
def test_one_bit_files_give_black_and_white(tmp_path, suffix):
    white = noise(channels=1) > 127
    PIL.Image.fromarray(white).save(tmp_path / f"a{suffix}")
    assert_same(read_image(tmp_path / f"a{suffix}").pixels, white * np.uint8(255))


def test_cmyk_gives_rgb_at_its_own_depth(tmp_path):
    inks = np.array([[[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]]], np.uint16)
    colours = np.array([[[1, 1, 1], [0, 1, 1], [1, 0, 0], [0, 0, 0]]], np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", inks * 65535, photometric="separated")
    assert_same(read_image(tmp_path / "a.tif").pixels, colours * 65535)
    PIL.Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "a.jpg")
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg").pixels[4, 4], [255, 0, 0], atol=2)


def test_tiff_layouts_give_the_same_pixels(tmp_path):
    path, rgb, grey = tmp_path / "a.tif", noise("uint16"), noise("uint16", 1)
    for stored, options, expected in [
        (np.moveaxis(rgb, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, rgb),
        (rgb, {"tile": (16, 16), "compression": "lzw", "byteorder": ">", "bigtiff": True}, rgb),
        (np.uint16([[0, 273, 4095]]), {"bitspersample": 12}, np.uint16([[0, 4369, 65535]])),
        (65535 - grey, {"photometric": "miniswhite"}, grey),
        (np.uint8([[[10, 20, 30, 51]]]), {"extrasamples": ["assocalpha"]}, np.uint8([[[50, 100, 150, 51]]])),
    ]:
        tifffile.imwrite(path, stored, **options)
        assert_same(read_image(path).pixels, expected)


def test_netpbm_text_comments_and_other_maxima(tmp_path):
    path = tmp_path / "a.pgm"
    path.write_bytes(b"P2\r\n# made by hand\r\n3 1\r\n15\r\n0 5 # a remark\r\n15\r\n")
    assert_same(read_image(path).pixels, np.uint8([[0, 85, 255]]))
    path.write_bytes(b"P5 2 1 4095\n" + struct.pack(">2H", 0, 4095))
    assert_same(read_image(path).pixels, np.uint16([[0, 65535]]))


def test_contents_decide_the_format(tmp_path):
    PIL.Image.fromarray(noise()).save(tmp_path / "a.jpg", "PNG")
    assert_same(read_image(tmp_path / "a.jpg").pixels, noise())


@pytest.mark.parametrize("suffix", [".gif", ".tif", ".png", ".webp"])
def test_several_frames_give_the_first_and_say_so(tmp_path, caplog, suffix):
    first, second = (PIL.Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=[second], lossless=True)
    assert read_image(tmp_path / f"a{suffix}").colour[0, 0].tolist() == [255, 0, 0]
    assert "several frames" in caplog.text


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
def test_a_profile_is_carried_over_only_where_it_applies(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    write_image(path, Image(noise(), icc_profile=SRGB))
    assert read_image(path).icc_profile == SRGB
    write_image(path, Image(noise(channels=1), icc_profile=SRGB))
    assert read_image(path).icc_profile is None


def test_png_text_survives_at_any_depth(tmp_path):
    text = {"seed": "7", "Source": "\u77f3.png"}
    write_image(tmp_path / "a.png", Image(noise("uint16"), text=text))
    assert read_image(tmp_path / "a.png").text == text
    with PIL.Image.open(tmp_path / "a.png") as picture:
        assert picture.text == text


def test_transparent_pixels_are_not_visible():
    pixels = np.uint8([[[255, 0, 255, 0], [1, 2, 3, 255], [255, 0, 255, 9]]])
    assert Image.of(pixels).visible.tolist() == [[False, True, False]]
    assert Image.of(pixels[:, 1:2]).visible is None
    assert_same(Image.of(pixels).colour, pixels[..., :3])


def test_van_hateren_files_are_linear_and_big_endian(tmp_path):
    pixels = noise("uint16", 1, (1024, 1536))
    pixels.astype(">u2").tofile(tmp_path / "a.iml")
    image = read_image(tmp_path / "a.iml")
    assert_same(image.pixels, pixels)
    assert image.linear
    (tmp_path / "b.imc").write_bytes(bytes(100))
    with pytest.raises(InputError, match="3,145,728 bytes"):
        read_image(tmp_path / "b.imc")


@pytest.mark.parametrize("suffix", sorted({suffix for suffix, _, _ in LOSSLESS} | {".jpg"}))
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_truncated_files_are_named(tmp_path, gravel, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    write_image(path, gravel.astype("float32") if suffix == ".exr" else gravel)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut{suffix}"):
        read_image(path)


def test_a_flipped_bit_in_a_png_is_caught(tmp_path, gravel):
    data = bytearray(imagecodecs.png_encode(gravel, level=0))
    data[len(data) // 2] ^= 1
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "a.png")


def test_missing_foreign_and_nan_files_are_named(tmp_path):
    (tmp_path / "text.png").write_text("<html>")
    np.save(tmp_path / "nan.npy", [[0, 1], [np.nan, 1]])
    np.save(tmp_path / "pickle.npy", np.array([[{}]]))
    for name, reason in [
        ("none.png", "No such file"),
        ("text.png", "not an image"),
        ("nan.npy", "NaN or infinity, first at x=0, y=1"),
        ("pickle.npy", "not object"),
    ]:
        with pytest.raises(InputError, match=f"{name}.*{reason}"):
            read_image(tmp_path / name)
    assert np.isnan(read_image(tmp_path / "nan.npy", allow_nan=True).pixels[1, 0])


def claim_huge_size(path, side):
    """Write a few bytes whose header claims `side` by `side` pixels."""
    write_image(path, noise("float32" if path.suffix == ".exr" else "uint8", 1))
    data = bytearray(path.read_bytes())
    match path.suffix:
        case ".png":
            data[16:24] = struct.pack(">2I", side, side)
            data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        case ".jpg":
            struct.pack_into(">2H", data, data.index(b"\xff\xc0") + 5, side, side)
        case ".gif":
            struct.pack_into("<2H", data, 6, side, side)
        case ".bmp":
            struct.pack_into("<2I", data, 18, side, side)
        case ".tif":
            data = data.replace(struct.pack("<2H2I", 256, 4, 1, 13), struct.pack("<2H2I", 256, 4, 1, side))
            data = data.replace(struct.pack("<2H2I", 257, 4, 1, 9), struct.pack("<2H2I", 257, 4, 1, side))
        case ".exr":
            data = data.replace(struct.pack("<4i", 0, 0, 12, 8), struct.pack("<4i", 0, 0, side - 1, side - 1))
            data += bytes(2**16)
        case ".pgm":
            data = data.replace(b"13 9", b"%d %d" % (side, side))
        case ".npy":
            data = data.replace(b"(9, 13), }       ", b"(%d, %d), }" % (side, side))
    path.write_bytes(data)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".bmp", ".tif", ".exr", ".pgm", ".npy"])
def test_the_pixel_limit_is_enforced_from_the_header(tmp_path, suffix):
    claim_huge_size(tmp_path / f"huge{suffix}", 60000)
    with pytest.raises(InputError, match=r"huge.*60000x60000 is past the limit"):
        read_image(tmp_path / f"huge{suffix}")


def test_limits_are_refused_by_the_command_under_a_cap_on_memory_and_time(tmp_path):
    pytest.importorskip("resource")
    claim_huge_size(tmp_path / "huge.png", 60000)
    synth.learn_filters(kind="classic").save(tmp_path / "huge.npz")
    bank = bytearray((tmp_path / "huge.npz").read_bytes())
    struct.pack_into("<I", bank, bank.rindex(b"PK\1\2") + 24, 2**32 - 2)  # The last member's unpacked size.
    (tmp_path / "huge.npz").write_bytes(bank)
    capped = (
        "from resource import *; setrlimit(RLIMIT_DATA, (2**29,) * 2); setrlimit(RLIMIT_CPU, (10, 10));"
        "from synth.cli.main import main; main()"
    )
    for name in "huge.png", "huge.npz":
        command = [sys.executable, "-c", capped, "filters", tmp_path / name, "-o", tmp_path / "out.npz", "-q"]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert name in done.stderr and "past the limit" in done.stderr


def test_8192_squared_is_allowed():
    check_size(8192, 8192, 4)
    with pytest.raises(InputError, match="past the limit"):
        check_size(8192, 8192, 5)


@pytest.mark.parametrize(
    ("name", "pixels", "size", "message"),
    [
        ("a.jpg", noise("uint16"), None, "JPEG cannot hold uint16 pixels; use .png, .tif, .npy, .jxl, .ppm$"),
        (
            "a.png",
            noise("float32"),
            None,
            "PNG cannot hold float32 pixels; use .tif, .exr, .npy, .jxl, .hdr$",
        ),
        ("a.exr", noise("float64"), None, "OpenEXR cannot hold float64"),
        ("a.jpg", noise(channels=4), None, "JPEG cannot hold transparency"),
        ("a.png", noise(channels=5), None, "PNG cannot hold 5 channels"),
        ("a.webp", noise(), (10, 20000), "WebP cannot hold more than 16383"),
        ("a.xyz", noise(), None, ".xyz is not a known image extension; use .png"),
        ("a.iml", noise("uint16", 1), None, "can only be read"),
    ],
)
def test_a_format_that_would_lose_something_is_refused(name, pixels, size, message):
    with pytest.raises(InputError, match=message):
        check_writable(name, pixels, size)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros(5), "shape"),
        (np.zeros((0, 20)), "at least 1x1"),
        (np.zeros((8, 9)), "is 9x8; it must be at least 16x16"),
        (np.zeros((3, 99, 99)), "channels must come last"),
        (np.zeros((20, 20), complex), "real numbers"),
        (np.full((20, 20), np.inf), "infinity"),
    ],
)
def test_bad_arrays_are_named(image, message):
    with pytest.raises(InputError, match=f"exemplar.*{message}"):
        check_image(image, "exemplar", min_side=16)


def test_planes_agree_across_depths_and_grey_saved_as_rgb(gravel):
    planes = to_planes(gravel)
    assert_same(to_planes(gravel * np.uint16(257)), planes)
    assert_same(to_grey(to_planes(np.dstack([gravel] * 3))), planes)
    np.testing.assert_allclose(to_grey(np.eye(3, dtype="f")[:, None]), [[[0.299, 0.587, 0.114]]], atol=1e-6)


def test_display_keeps_ordinary_ranges_and_stretches_others():
    assert to_display(np.uint16([[0, 257 * 100, 257 * 200]])).tolist() == [[0, 100, 200]]
    assert to_display(np.uint16([[0, 819, 4095]])).tolist() == [[0, 51, 255]]
    assert to_display(np.float32([[-1, 0, 4]])).tolist() == [[0, 51, 255]]
    assert to_display(np.float32([[0, 0.04, 1]]), gamma=0.5).tolist() == [[0, 51, 255]]


def test_labels_are_the_palette_indices(tmp_path):
    labels = np.array([[2, 0], [0, 2]])
    write_labels(tmp_path / "a.png", labels, [[9, 9, 9], [0, 255, 0], [255, 0, 0]], {"2": "brick"})
    with PIL.Image.open(tmp_path / "a.png") as picture:
        assert (picture.mode, picture.text) == ("P", {"2": "brick"})
        assert np.asarray(picture).tolist() == labels.tolist()


@pytest.mark.parametrize("name", ["a.gif", "a.WEBP"])
def test_animations_hold_every_frame(tmp_path, gravel, name):
    write_animation(tmp_path / name, [gravel, gravel.T, gravel[::-1]])
    with PIL.Image.open(tmp_path / name) as picture:
        assert picture.n_frames == 3


def test_examples_are_included():
    assert synth.example("brick").shape == (512, 512)
    assert_same(read_image("example:grass").pixels, synth.example("grass"))
    with pytest.raises(InputError, match="brick, grass, gravel"):
        synth.example("moss")
