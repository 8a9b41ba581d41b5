#!/usr/bin/env python3
"""Remake the included exemplars from scikit-image's samples. synth/examples/CREDITS.md credits them."""

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont
from scipy.ndimage import distance_transform_edt, gaussian_filter
from skimage import color, data, draw, transform

import synth
from synth.examples import example_path


def shrunk(image: np.ndarray, factor: int) -> np.ndarray:
    return np.rint(transform.downscale_local_mean(image, (factor, factor, 1)[: image.ndim])).astype(np.uint8)


def disc(shape: tuple[int, ...], y: int, x: int, radius: int) -> np.ndarray:
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - y, columns - x) <= radius


def stroke(shape: tuple[int, ...], start: tuple[int, int], end: tuple[int, int], radius: float) -> np.ndarray:
    line = np.ones(shape[:2], bool)
    line[draw.line(*start, *end)] = False
    return distance_transform_edt(line) <= radius


def relief(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A 16-bit height map made up from the brightness, and its 8-bit normals."""
    height = gaussian_filter(grey / 255, 1.2)
    down, across = np.gradient(12 * height)
    vectors = np.dstack([-across, down, np.ones_like(height)])
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    return np.rint(height * 65535).astype(np.uint16), np.rint((vectors + 1) * 127.5).astype(np.uint8)


def crops(image: np.ndarray, side: int, count: int) -> list[np.ndarray]:
    """Squares that do not overlap, in rows of four from the top left."""
    corners = side * np.array([divmod(number, 4) for number in range(count)])
    return [image[y : y + side, x : x + side] for y, x in corners]


def strokes(shape: tuple[int, ...]) -> np.ndarray:
    """A coloured stroke in each region of the mosaic, on a transparent layer."""
    layer = np.zeros((*shape, 4), np.uint8)
    layer[stroke(shape, (30, 40), (220, 25), 4)] = 230, 60, 50, 255
    layer[stroke(shape, (95, 100), (160, 155), 4)] = 250, 200, 40, 255
    layer[stroke(shape, (35, 215), (225, 230), 4)] = 50, 110, 240, 255
    return layer


def flawed(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The image with a spot of another texture, as bright as the rest, and a scratch."""
    spot = np.clip(other - other.mean() + image.mean(), 0, 255).astype(np.uint8)
    image = np.where(disc(image.shape, 58, 132, 15), spot, image)
    return np.where(stroke(image.shape, (120, 30), (160, 85), 1), np.uint8(215), image)


def pavers(grain: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Rows of bevelled bricks at a pitch of no whole number of pixels, each in its own shade of `colours`."""
    rng = np.random.default_rng(0)
    y, x = np.indices(grain.shape) + 12 * gaussian_filter(rng.normal(size=(2, *grain.shape)), (0, 5, 5))
    row, down = np.divmod(y + 30, 19.6)
    column, across = np.divmod(x + 60 + row % 2 * 23.7, 47.4)
    inside = np.minimum(np.minimum(down, 19.6 - down), np.minimum(across, 47.4 - across))
    shades = rng.choice(colours.reshape(-1, 3), (20, 20)) * rng.uniform(0.65, 0.9, (20, 20, 1))
    bevel = 1 + 0.2 * np.gradient(inside.clip(1, 3), axis=0)
    bricks = shades[row.astype(int), column.astype(int)] * bevel[..., None]
    cover = (inside[..., None] - 1).clip(0, 1)
    wall = (cover * bricks + (1 - cover) * (185, 178, 165)) * (0.75 + 0.5 * grain[..., None] / 255)
    return np.rint(wall.clip(0, 255)).astype(np.uint8)


def cloth(grain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A twill of uneven threads, and the same with a broken thread and a faint stain in its last corner."""
    rng = np.random.default_rng(0)
    y, x = np.indices(grain.shape) + 14 * gaussian_filter(rng.normal(size=(2, *grain.shape)), (0, 7, 7))
    (row, down), (column, across) = np.divmod(y + 20, 4.3), np.divmod(x + 20, 4.3)
    dyes = rng.normal(1, 0.07, (2, 200))
    warp, weft = (
        (dye[thread.astype(int)] * (0.55 + 0.45 * np.sin(np.pi * inside / 4.3)))[..., None] * colour
        for dye, thread, inside, colour in zip(
            dyes, (column, row), (across, down), [(62, 96, 160), (178, 190, 208)], strict=True
        )
    )
    on_top, light = (row + column) % 4 < 3, 0.8 + 0.4 * grain / 255
    broken = (column == 93) & (row > 82) & (row < 100)
    stain = 1 - 0.4 * gaussian_filter(disc(grain.shape, 455, 455, 11) * 1.0, 3)
    whole, flawed = (
        np.where(shown[..., None], warp, weft) * shade[..., None]
        for shown, shade in [(on_top, light), (on_top & ~broken, light * stain)]
    )
    return np.rint(whole.clip(0, 255)).astype(np.uint8), np.rint(flawed.clip(0, 255)).astype(np.uint8)


def phases(grey: np.ndarray) -> np.ndarray:
    """Three values, as in a segmented micrograph."""
    smooth = gaussian_filter(grey.astype(float), 2)
    return np.uint8([0, 128, 255])[np.digitize(smooth, np.quantile(smooth, [0.25, 0.7]))]


def tinted(grey: np.ndarray, dark: tuple[int, ...], light: tuple[int, ...]) -> np.ndarray:
    share = ((grey - grey.mean()) / (4.5 * grey.std()) + 0.5).clip(0, 1)[..., None]
    return np.rint(np.multiply(dark, 1 - share) + np.multiply(light, share)).astype(np.uint8)


def garden(grass: np.ndarray, gravel: np.ndarray) -> dict[str, np.ndarray]:
    """A lawn beside gravel, the labels of the two, and a new plan drawn in those labels."""
    y, x = np.indices(grass.shape)
    is_gravel = np.hypot(y - 100, x - 104) < 66 + 7 * np.sin(3 * np.arctan2(y - 100, x - 104))
    lawn, stones = tinted(grass, (14, 38, 8), (150, 195, 80)), tinted(gravel, (62, 52, 44), (240, 226, 204))
    # The stones cast a shadow, and their edge follows their brightness.
    edge = (
        gaussian_filter(is_gravel * 1.0, 3) + 1.2 * gaussian_filter((gravel - gravel.mean()) / 255, 1) - 0.5
    )
    cover = (edge * 6 + 0.5).clip(0, 1)[..., None]
    shadow = 1 - 0.5 * gaussian_filter(cover, (2, 2, 0))
    plan = PIL.Image.new("L", (192, 192))
    ImageDraw.Draw(plan).text((96, 96), "S", 255, ImageFont.load_default(190), "mm", stroke_width=9)
    colours = np.uint8([(60, 150, 60), (235, 220, 190)])
    return {
        "garden": np.rint(cover * stones + (1 - cover) * shadow * lawn).astype(np.uint8),
        "garden-labels": colours[is_gravel * 1],
        "garden-plan": colours[(np.array(plan) > 127) * 1],
    }


def dabs(galaxies: np.ndarray) -> np.ndarray:
    """Strokes for the left half: a dab on some of its galaxies, and two lines across its sky."""
    bright = gaussian_filter(galaxies.max(2).astype(float), 0.7)
    layer = np.zeros((*bright.shape, 4), np.uint8)
    lines = stroke(bright.shape, (20, 10), (170, 60), 2) | stroke(bright.shape, (30, 85), (180, 20), 2)
    layer[lines & (bright < 35)] = 50, 110, 240, 255
    layer[(bright > 90) & (np.indices(bright.shape)[1] < 96)] = 250, 200, 40, 255
    return layer


def examples() -> dict[str, np.ndarray]:
    brick, grass, gravel = data.brick(), data.grass(), data.gravel()
    stones, square = gravel[160:352, 160:352], (192, 192)
    height, normal = relief(stones)
    galaxies = shrunk(data.hubble_deep_field()[380:764, 250:634], 2)
    twill, torn = cloth(grass)
    mosaic = np.hstack([gravel[:256, :128], grass[:256, :128]])
    return {
        "stones": stones,
        "stones-height": height,
        "stones-normal": normal,
        "stones-mask": disc(square, 84, 108, 44) | stroke(square, (120, 8), (180, 170), 1.5),
        "wall": shrunk(brick[:384, 64:448], 2),
        "wood": data.coffee()[20:148, 472:600],
        "fur": data.chelsea()[:96, 172:300],
        "galaxies": galaxies,
        "galaxies-strokes": dabs(galaxies),
        "face": shrunk(color.rgb2gray(data.astronaut()[10:202, 130:322]) * 255, 2),
        "cup": shrunk(data.coffee()[:, 70:490], 4),
        "tripod": data.camera()[320:, 320:],
        "tripod-mask": stroke(square, (10, 0), (191, 84), 13),
        "tower": data.camera()[90:282, 320:],
        "tower-mask": np.pad(np.ones((95, 50), bool), ((18, 79), (76, 66))),
        "mosaic": np.where(disc(mosaic.shape, 128, 128, 70), shrunk(brick, 2), mosaic),
        "pavers": pavers(grass[:192, :192], data.coffee()[20:148, 472:600]),
        "pavers-mask": disc(square, 92, 100, 42),
        **garden(shrunk(grass, 2)[:192, :192], shrunk(gravel, 2)[:192, :192]),
        "phases": phases(stones),
        "mosaic-strokes": strokes(mosaic.shape),
        "flawed": flawed(grass[320:, 320:], brick[:192, :192]),
        "cloth-flawed": torn[320:, 320:],
        **{f"cloth/{i + 1}": crop for i, crop in enumerate(crops(twill, 96, 8))},
        **{f"good/{i + 1}": crop for i, crop in enumerate(crops(grass, 96, 12))},
        **{
            f"surfaces/{name}/{i + 1}": crop
            for name, image in {"brick": brick, "grass": grass, "gravel": gravel}.items()
            for i, crop in enumerate(crops(shrunk(image, 2), 64, 8))
        },
    }


if __name__ == "__main__":
    for name, pixels in examples().items():
        path = example_path("brick").parent / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        synth.write_image(path, pixels)
