"""Sets of aligned maps, in material and in the fills."""

import numpy as np
import pytest
from scipy import ndimage

import synth
from synth.synthesis.normals import is_normal_map
from synth.synthesis.relief import measure_relief

QUICK = {"quality": "draft", "rng": 0}


@pytest.fixture
def stones():
    return {name: synth.example(name)[:96, :96] for name in ("stones", "stones-normal", "stones-height")}


def agreement(heights, normals, where=np.s_[:, :]):
    slopes = np.gradient(heights.astype(float))[::-1]
    return min(
        abs(np.corrcoef(slopes[i][where].ravel(), normals[where][..., i].ravel())[0, 1]) for i in (0, 1)
    )


def test_material_keeps_maps_aligned_and_normals_unit(run, tmp_path):
    colour = synth.example("fur")[:64, :64]
    normal = synth.example("stones-normal")[:64, :64]
    vectors = normal / np.float32(127.5) - 1
    maps = {
        "colour.png": colour,
        "height.png": np.rint(colour @ [0.299, 0.587, 0.114] * 257).astype(np.uint16),
        "bumps.png": normal,
        "signed.exr": vectors,
        "metal.exr": np.zeros((64, 64), np.float16),
    }
    (tmp_path / "in").mkdir()
    for name, pixels in maps.items():
        synth.write_image(tmp_path / "in" / name, pixels)
    result = run("material", tmp_path / "in", "-o", tmp_path / "out", "--size", "80x48", "--quality", "draft")
    assert result.exit_code == 0, result.output
    new = {name: synth.read_image(tmp_path / "out" / name).pixels for name in maps}
    for name, pixels in maps.items():
        assert (new[name].shape, new[name].dtype) == ((48, 80, *pixels.shape[2:]), pixels.dtype)
    assert (
        np.corrcoef((new["colour.png"] @ [0.299, 0.587, 0.114]).ravel(), new["height.png"].ravel())[0, 1]
        > 0.98
    )
    assert np.linalg.norm(new["bumps.png"] / 127.5 - 1, axis=2) == pytest.approx(1, abs=0.007)
    assert np.linalg.norm(new["signed.exr"], axis=2) == pytest.approx(1, abs=1e-5)
    assert not new["metal.exr"].any()
    assert "also an input" in run("material", tmp_path / "in", "-o", tmp_path / "in").output


def test_colour_is_not_taken_for_normals(gravel):
    assert is_normal_map(synth.example("stones-normal"))
    assert not is_normal_map(synth.example("wood"), "wood_n.png")
    assert not is_normal_map(np.dstack([198 + gravel // 40] * 3))


def test_material_refuses_maps_that_do_not_fit(run, gravel, tmp_path):
    with pytest.raises(synth.InputError, match="height is 96x50 but colour is 96x96"):
        synth.material({"colour": gravel, "height": gravel[:50]})
    with pytest.raises(synth.InputError, match="two or three channels"):
        synth.material([gravel], normals=[0])
    synth.write_image(tmp_path / "gravel.png", gravel)
    assert (
        "two maps"
        in run("material", tmp_path / "gravel.png", "example:gravel", "-o", tmp_path / "out").output
    )


@pytest.mark.parametrize("tool", ["inpaint", "seamless", "expand"])
def test_a_fill_takes_a_set_of_maps(stones, tool):
    stones["metal"] = np.where(stones["stones"] > 150, np.float32(1), np.float32(0))
    hole = np.pad(np.ones((32, 32), bool), 32)
    arguments, new = {
        "inpaint": ([hole], hole),
        "seamless": ([], np.pad(np.zeros((72, 72), bool), 12, constant_values=True)),
        "expand": ([128], np.pad(np.zeros((96, 96), bool), 16, constant_values=True)),
    }[tool]
    made = getattr(synth, tool)(stones, *arguments, maps=True, **QUICK)
    assert list(made) == list(stones)
    for name, old in stones.items():
        kept = old.reshape(-1, *old.shape[2:]) if tool == "expand" else old[~new]
        assert made[name].dtype == old.dtype and np.array_equal(made[name][~new], kept)
    assert np.linalg.norm(made["stones-normal"][new] / 127.5 - 1, axis=1) == pytest.approx(1, abs=0.007)
    assert agreement(made["stones-height"], made["stones-normal"], new) > 0.88
    assert set(np.unique(made["metal"])) == {0, 1}
    assert np.mean((made["stones"] > 150)[new] == made["metal"][new]) > 0.9


def test_noise_in_heights_gives_way_to_the_normals(stones):
    heights, normals = stones["stones-height"], stones["stones-normal"]
    noisy = heights + np.random.default_rng(0).normal(0, 2500, heights.shape)
    mended = measure_relief(heights, normals, None).impose(noisy, normals, None, wrap=False)
    assert agreement(noisy, normals) < 0.85 and agreement(mended, normals) > 0.96
    assert ndimage.laplace(mended).std() == pytest.approx(ndimage.laplace(heights * 1.0).std(), rel=0.2)
    assert measure_relief(heights[::-1], normals, None) is None


@pytest.mark.parametrize("blue", [None, 0, 255])
def test_normals_of_two_channels_keep_their_slopes(stones, blue, caplog):
    caplog.set_level("INFO")
    packed = stones["stones-normal"][:64, :64, :2]
    packed = packed if blue is None else np.dstack([packed, np.full_like(packed[..., 0], blue)])
    (made,) = synth.material([packed], **QUICK)
    assert "Taken as normals: map 0" in caplog.text
    assert made[..., :2].std() == pytest.approx(packed[..., :2].std(), rel=0.05)
    assert (made[..., 2:] == blue).all()


@pytest.mark.parametrize("name", ["normandy_diff", "abnormal_diff", "normal_wall_albedo", "wall_n"])
def test_a_name_makes_no_normals_of_a_colour(gravel, name):
    for colour in (synth.example("wood") // 2, np.dstack([198 + gravel // 40] * 3), np.dstack([gravel] * 3)):
        assert not is_normal_map(colour, name)


def test_no_data_in_one_map_reaches_none(stones):
    heights = stones["stones-height"].astype(np.float32)
    heights[:20, :20] = -99999
    maps = [stones["stones"], synth.Image(heights, no_data=-99999)]
    assert synth.material(maps, 48, **QUICK)[1].min() >= 0
    assert synth.inpaint(maps, maps=True, **QUICK)[1].min() >= 0


def test_previews_in_a_downloaded_folder_are_left_out(run, stones, tmp_path):
    ball = np.dstack([stones["stones"], np.uint8(255) * (np.hypot(*np.mgrid[-48:48, -48:48]) < 44)])
    files = {"Metal01_Color": stones["stones"], "Metal01_Bump": stones["stones-height"]}
    previews = {"Metal01": ball, "Metal01_sphere": ball[:40, :40, 0], "Metal01_PREVIEW": ball[..., 0]}
    (tmp_path / "in").mkdir()
    for name, pixels in (files | previews).items():
        synth.write_image(tmp_path / "in" / f"{name}.png", pixels)
    result = run("material", tmp_path / "in", "-o", tmp_path / "out", "--size", 32, "--quality", "draft")
    assert result.exit_code == 0, result.output
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == set(files)
