"""Files and arguments as other programs make them, and what must pass from an input to its outputs."""

import io
import json
import struct
from dataclasses import replace

import imagecodecs
import numpy as np
import OpenEXR
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import PngImagePlugin
from PIL.ExifTags import IFD

import synth
from synth import Image, InputError, read_image, write_image
from synth.images import Metadata, as_image, as_mask
from synth.images.colour import ADOBE_RGB
from synth.images.thumbnails import for_screen, jpeg_thumbnail

WOOD = synth.example("wood")[:32, :48]
GREY = synth.example("gravel")[:32, :48]
LIGHT = np.float32(WOOD / 255)
ALPHA = np.float32(GREY / 255)[..., None]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, data):
    with open(name, "wb") as file:
        file.write(data)
    return name


def put_exr(channels, **header):
    OpenEXR.File(header, {key: np.ascontiguousarray(plane) for key, plane in channels.items()}).write(
        "in.exr"
    )


def copy(source, output):
    write_image(output, read_image(source))


def tags(name):
    with tifffile.TiffFile(name) as tiff:
        return {tag.code: tag.value for tag in tiff.pages.first.tags}


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, "png") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")]
    + [(mode, "tif") for mode in ("CMYK", "YCbCr", "LAB", "I", "F", "PA")],
)
def test_a_pillow_image_gives_what_its_file_does(mode, suffix):
    picture = PIL.Image.fromarray(GREY if mode == "I;16" else WOOD).convert(mode)
    picture.save(f"a.{suffix}")
    given, read = as_image(picture), read_image(f"a.{suffix}")
    assert (given.pixels.dtype, given.has_alpha) == (read.pixels.dtype, read.has_alpha)
    assert_allclose(given.pixels, read.pixels, atol=2 * (mode == "YCbCr"))


def test_an_opened_pillow_image_is_upright_and_keeps_its_depth():
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(WOOD).save("a.jpg", exif=exif)
    write_image("deep.png", WOOD * np.uint16(200))
    for name in "a.jpg", "deep.png":
        with PIL.Image.open(name) as picture:
            assert_array_equal(as_image(picture).pixels, read_image(name).pixels, strict=True)


def test_arrays_of_other_kinds():
    heights = np.where(GREY > 150, -9999, GREY.astype(np.int16))
    assert_array_equal(as_image(np.ma.masked_equal(heights, -9999)).visible, GREY <= 150)
    assert as_image(np.dstack([LIGHT, ALPHA > 0.5])).has_alpha
    assert not as_image(np.dstack([ALPHA - 0.5, ALPHA])).has_alpha
    with pytest.raises(InputError, match=r"\(3, 32, 48\); channels must come last"):
        as_image(np.moveaxis(WOOD, 2, 0), min_side=16)
    with pytest.raises(InputError, match="shape"):
        as_image([[1, 2], [3]])


@pytest.mark.parametrize(("quality", "subsampling"), [(60, 2), (85, 1), (100, 0)])
def test_a_jpeg_keeps_its_tables_and_subsampling(quality, subsampling):
    PIL.Image.fromarray(WOOD).save("in.jpg", quality=quality, subsampling=subsampling)
    copy("in.jpg", "out.jpg")
    with PIL.Image.open("in.jpg") as given, PIL.Image.open("out.jpg") as made:
        assert (made.quantization, made.layer) == (given.quantization, given.layer)


@pytest.mark.parametrize("source", ["in.png", "in.tif", "in.jpg", "in.bmp"])
@pytest.mark.parametrize("output", ["out.png", "out.tif", "out.jpg"])
def test_resolution_passes_between_formats(source, output):
    PIL.Image.fromarray(WOOD).save(source, dpi=(300, 150))
    copy(source, output)
    with PIL.Image.open(output) as picture:
        assert_allclose(np.float64(picture.info["dpi"]), (300, 150), atol=0.02)


def test_a_micrograph_keeps_its_scale():
    tifffile.imwrite("in.tif", GREY, imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    copy("in.tif", "out.tif")
    assert read_image("out.tif").metadata.dpi == (101600, 101600)
    assert (tags("out.tif")[282], "unit=micron" in tags("out.tif")[270]) == ((4, 1), True)


def test_a_png_s_colour_chunks_stay_and_become_a_profile_elsewhere():
    chunks = {
        b"gAMA": struct.pack(">I", 100000),
        b"cHRM": struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000),
        b"cICP": bytes([12, 8, 0, 1]),
    }
    info = PngImagePlugin.PngInfo()
    for kind, body in chunks.items():
        info.add(kind, body)
    PIL.Image.new("RGB", (4, 4), (55, 55, 55)).save("in.png", pnginfo=info)
    copy("in.png", "out.png")
    with open("out.png", "rb") as file:
        data = file.read()
    assert all(kind + body in data for kind, body in chunks.items())
    copy("in.png", "out.tif")
    assert_allclose(for_screen(read_image("out.tif")), 128, atol=1)  # 55 in linear light is mid-grey.


@pytest.mark.parametrize("output", ["out.jpg", "out.png", "out.webp"])
def test_a_photograph_keeps_its_position_but_a_sample_has_none(output):
    exif = PIL.Image.Exif()
    exif[274] = 6
    exif.get_ifd(IFD.GPSInfo).update({1: "N", 2: (60.0, 10.0, 0.0)})
    PIL.Image.fromarray(WOOD).save("in.jpg", exif=exif, dpi=(300, 150))
    image = read_image("in.jpg")
    assert image.metadata.dpi == (150, 300)
    for made, position in (image, {1: "N", 2: (60, 10, 0)}), (image.sample(image.pixels), {}):
        write_image(output, made)
        with PIL.Image.open(output) as picture:
            assert (picture.getexif().get_ifd(IFD.GPSInfo), picture.getexif().get(274)) == (position, None)


def test_a_geotiff_s_place_stays_moves_or_goes():
    place = {33550: (30.0, 20.0, 0.0), 33922: (0, 0, 0, 5e5, 4e6, 0.0), 34735: (1, 1, 0, 0), 34737: "WGS 84|"}
    kinds = {34735: "H", 34737: "s"}
    extra = [(code, kinds.get(code, "d"), len(value), value) for code, value in place.items()]
    tifffile.imwrite("in.tif", GREY, extratags=extra)
    image, larger = read_image("in.tif"), np.pad(GREY, 5)
    for made, expected in [
        (image, place),
        (image.expanded(larger, 2, 5), place | {33922: (0, 0, 0, 5e5 - 150, 4e6 + 40, 0)}),
        (replace(image, pixels=larger), {}),
        (image.sample(GREY), {}),
    ]:
        write_image("out.tif", made)
        assert {code: value for code, value in tags("out.tif").items() if code > 30000} == expected


@pytest.mark.parametrize(
    ("dtype", "code"), [("int16", "-32768"), ("float32", "nan"), ("float32", "-3.4028234663852886e+38")]
)
def test_no_data_is_not_visible_and_keeps_its_tag(dtype, code):
    heights = np.where(GREY > 150, float(code), GREY).astype(dtype)
    tifffile.imwrite("in.tif", heights, extratags=[(42113, "s", 0, code)])
    image = read_image("in.tif")
    assert_array_equal(image.visible, GREY <= 150)
    assert for_screen(image)[GREY <= 150].std() > 30
    write_image("out.tif", image)
    assert tags("out.tif")[42113] == code


def test_alpha_is_converted_between_formats():
    straight, premultiplied = np.dstack([LIGHT, ALPHA]), np.dstack([LIGHT * ALPHA, ALPHA])
    for stored, kind in (straight, "unassalpha"), (premultiplied, "assocalpha"):
        tifffile.imwrite("in.tif", stored, photometric="rgb", extrasamples=[kind])
        copy("in.tif", "out.tif")
        assert_allclose(tifffile.imread("out.tif"), stored, atol=1e-6)
        assert tags("out.tif")[338] == tags("in.tif")[338]
        copy("in.tif", "a.exr")
        assert_allclose(OpenEXR.File("a.exr").channels()["RGBA"].pixels, premultiplied, atol=1e-6)
    copy("a.exr", "b.exr")
    assert_array_equal(read_image("b.exr").pixels, read_image("a.exr").pixels)
    copy("a.exr", "b.tif")
    assert_allclose(tifffile.imread("b.tif"), straight, atol=1e-6)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (np.dstack([WOOD, GREY]), {"photometric": "rgb", "extrasamples": ["unspecified"]}),
        (WOOD, {"photometric": "minisblack", "planarconfig": "contig"}),
        (GREY, {"photometric": "miniswhite"}),
        (GREY.astype("int16"), {"photometric": "miniswhite"}),
        (np.float32(GREY / 256), {"photometric": "miniswhite"}),
    ],
)
def test_a_tiff_keeps_what_its_channels_mean(stored, options):
    tifffile.imwrite("in.tif", stored, **options)
    if stored.ndim == 2:
        assert np.corrcoef(read_image("in.tif").pixels.ravel(), GREY.ravel())[0, 1] < -0.99
    copy("in.tif", "out.tif")
    assert_array_equal(tifffile.imread("out.tif"), stored, strict=True)
    assert [tags("out.tif").get(code) for code in (262, 338)] == [tags("in.tif").get(c) for c in (262, 338)]


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
def test_a_tiff_s_channels_may_lie_on_pages(kind, caplog):
    bands = np.dstack([WOOD, GREY, ~GREY])
    planes, options = np.moveaxis(bands, 2, 0), {kind: True, "photometric": "minisblack"}
    for stored, axes in (planes, "CYX"), (np.stack([planes, 0 * planes]), "ZCYX"):
        tifffile.imwrite("in.tif", stored, metadata={"axes": axes}, **options)
        assert_array_equal(read_image("in.tif").pixels, bands)
        assert ("several frames" in caplog.text) == ("Z" in axes)


@pytest.mark.parametrize("count", [2, 6, 16])
def test_an_array_saved_by_tifffile_with_its_bands_last(count):
    bands = np.dstack([WOOD] * 6)[..., :count]
    tifffile.imwrite("in.tif", bands)
    assert_array_equal(read_image("in.tif").pixels, bands)


@pytest.mark.parametrize("small", [WOOD[::4, ::4], WOOD[:16, :16]])
@pytest.mark.parametrize("first", [{"subfiletype": 1}, {}, {"subfiletype": 1, "subifds": 1}])
def test_a_tiff_s_thumbnail_is_passed_over(first, small, caplog):
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(small, metadata=None, **first)
        tiff.write(WOOD, metadata=None)
    assert_array_equal(read_image("in.tif").pixels, WOOD)
    assert not caplog.text


def test_an_openexr_keeps_its_primaries_and_its_place_in_the_frame():
    frame = np.int32([0, 0]), np.int32([99, 99])
    window = np.int32([10, 20]), np.int32([57, 51])
    put_exr({"RGB": LIGHT}, chromaticities=ADOBE_RGB, dataWindow=window, displayWindow=frame)
    image = read_image("in.exr")
    write_image("out.exr", image.expanded(np.pad(LIGHT, [(4, 0), (1, 0), (0, 0)]), 4, 1))
    exr = OpenEXR.File("out.exr")
    assert_allclose(exr.header()["chromaticities"], ADOBE_RGB, atol=1e-6)
    assert_array_equal(
        [exr.header()["dataWindow"], exr.header()["displayWindow"]], [[[9, 16], [57, 51]], frame]
    )


@pytest.mark.parametrize(
    ("names", "others"),
    [
        (["View.Combined.R", "View.Combined.G", "View.Combined.B"], ["View.AO.R", "View.AO.G", "View.AO.B"]),
        (["diffuse.r", "diffuse.g", "diffuse.b"], ["depth.Z"]),
        (["R", "G", "B"], ["Z", "View.Combined.R", "View.Combined.G", "View.Combined.B"]),
        (["Image.R", "Image.G", "Image.B"], ["Mist.R", "Mist.G", "Mist.B"]),
        (["rgba.red", "rgba.green", "rgba.blue"], []),
        (["R", "G"], []),
        (["X", "Y"], []),
        (["Y"], ["Z"]),
    ],
)
def test_an_openexr_s_picture_is_found_among_its_channels(names, others):
    put_exr({name: LIGHT[..., i] for i, name in enumerate(names)} | dict.fromkeys(others, ALPHA[..., 0]))
    copy("in.exr", "out.exr")
    for image in read_image("in.exr"), read_image("out.exr"):
        assert not image.has_alpha
        assert_array_equal(np.atleast_3d(image.pixels), LIGHT[..., : len(names)])


@pytest.mark.parametrize("letters", ["Z", "UV", "XYZ", "RA"])
def test_an_openexr_keeps_the_names_of_its_channels(letters):
    put_exr({letter: LIGHT[..., i] for i, letter in enumerate(letters)})
    copy("in.exr", "out.exr")
    channels = OpenEXR.File("out.exr", separate_channels=True).channels()
    assert_array_equal(np.dstack([channels[letter].pixels for letter in letters]), LIGHT[..., : len(letters)])


def test_a_jpeg_repacked_as_jpeg_xl_is_that_jpeg():
    PIL.Image.fromarray(WOOD).save("a.jpg", icc_profile=imagecodecs.cms_profile("adobergb"), dpi=(300, 300))
    with open("a.jpg", "rb") as file:
        repacked, jpeg = (
            read_image(put("a.jxl", imagecodecs.jpegxl_encode_jpeg(file.read()))),
            read_image("a.jpg"),
        )
    assert_array_equal(repacked.pixels, jpeg.pixels)
    assert (repacked.icc_profile, repacked.metadata) == (jpeg.icc_profile, jpeg.metadata)


def test_a_jpeg_xl_s_alpha_is_straight():
    copy(put("a.jxl", imagecodecs.jpegxl_encode(np.dstack([LIGHT, ALPHA]), lossless=True)), "a.exr")
    assert_allclose(read_image("a.exr").colour, LIGHT * ALPHA, atol=1e-6)


def test_a_jpeg_without_a_resolution_gets_none():
    PIL.Image.fromarray(WOOD).save("a.jpg", exif=PIL.Image.Exif())
    assert read_image("a.jpg").metadata.dpi is None


def test_filters_are_learned_from_a_pillow_image_as_from_its_colours():
    picture = PIL.Image.fromarray(WOOD).quantize(32)
    given, plain = (
        synth.learn_filters(one, "pca", sizes=[3], rng=0)
        for one in (picture, np.array(picture.convert("RGB")))
    )
    assert_array_equal(given.stacks[0], plain.stacks[0])


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_a_layer_of_any_shade_chooses_its_strokes_and_is_refused_with_erased_ones(shade):
    strokes = np.pad(np.ones((8, 8), bool), [(12, 12), (20, 20)])
    painted, erased = (
        np.dstack([0 * WOOD + shade, 255 * one]).astype(np.uint8) for one in (strokes, ~strokes)
    )
    write_image("mask.png", painted)
    assert_array_equal(as_mask("mask.png", WOOD.shape), strokes)
    with pytest.raises(InputError, match="either part"):
        as_mask(erased, WOOD.shape)


@pytest.mark.parametrize("labels", [(0, 128, 255), (0, 150, 235), (0, 2, 3), (0, 1, 2)])
def test_all_labels_but_the_darkest_are_chosen(labels):
    mask = np.tile(np.repeat(np.uint8(labels), 12), (12, 1))
    assert_array_equal(as_mask(mask, mask.shape), mask != labels[0])


def test_a_tga_that_declares_no_alpha_is_opaque():
    put(
        "grey.tga",
        struct.pack("<3B5x4H2B", 0, 0, 3, 0, 0, 48, 32, 16, 0x20) + np.dstack([GREY, ~GREY]).tobytes(),
    )
    assert_array_equal(read_image("grey.tga").pixels, GREY)
    header = struct.pack("<3B5x4H2B", 0, 0, 2, 0, 0, 48, 32, 32, 0x20)
    put("in.tga", header + np.dstack([WOOD[..., ::-1], GREY]).tobytes())
    assert_array_equal(read_image("in.tga").pixels, WOOD)


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("codec", ["avif", "jpegxl"])
def test_avif_and_jpeg_xl_fill_the_range_of_their_dtype(codec, bits):
    light = np.dstack([LIGHT, ALPHA])
    stored = np.rint(light * (2**bits - 1)).astype("u1" if bits == 8 else "u2")
    options = {"speed": 10} if codec == "avif" else {"lossless": True, "effort": 1}
    image = read_image(
        put("in", getattr(imagecodecs, f"{codec}_encode")(stored, bitspersample=bits, **options))
    )
    assert image.has_alpha
    assert_allclose(image.pixels / np.iinfo(stored.dtype).max, light, atol=0.01)


def test_a_jpeg_xl_past_the_limit_is_refused_from_its_header():
    side = 3 | 59999 << 2  # The widest of four codings, and the side less one.
    with pytest.raises(InputError, match="60000x60000 is past the limit"):
        read_image(put("huge.jxl", b"\xff\x0a" + (side << 1 | 1 << 33).to_bytes(9, "little")))


def test_radiance_files_are_linear_and_upright():
    write_image("a.hdr", LIGHT * 40)
    image = read_image("a.hdr")
    assert image.linear
    assert_allclose(image.pixels, LIGHT * 40, atol=0.3)
    with open("a.hdr", "rb") as file:
        flipped = file.read().replace(b"-Y 32", b"+Y 32").replace(b"FORMAT", b"EXPOSURE=1\n# Remark\nFORMAT")
    assert_array_equal(read_image(put("b.hdr", flipped)).pixels, image.pixels[::-1])


def test_metadata_survives_json_and_refuses_what_is_malformed():
    metadata = Metadata((300.0, 150.0), 0.5, ADOBE_RGB, 0, (1, 13, 0, 1), ((7,) * 64,), 2, False, True, 2, 3)
    metadata = replace(metadata, exr_letters="UV")
    assert Metadata.from_json(json.loads(json.dumps(metadata.to_json()))) == metadata
    for fields in {"dpi": [1]}, {"gamma": "dark"}, {"gamma": None}, {"colour": 1}:
        with pytest.raises((TypeError, ValueError)):
            Metadata.from_json(fields)


def test_pictures_for_a_screen_have_true_colours():
    profile = imagecodecs.cms_profile("adobergb")
    green = Image(np.full((8, 8, 3), (100, 150, 100), np.uint8), icc_profile=profile)
    assert_allclose(for_screen(green)[0, 0], (66, 151, 97), atol=2)
    assert PIL.Image.open(io.BytesIO(jpeg_thumbnail(green))).info["icc_profile"] == profile
    exemplar = Image(LIGHT * 9, linear=True)
    assert_array_equal(for_screen(Image(LIGHT[:4] * 9), like=exemplar), for_screen(exemplar)[:4])
