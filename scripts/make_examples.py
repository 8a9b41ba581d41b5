#!/usr/bin/env python3
"""Remake the included exemplars from scikit-image's samples. synth/examples/CREDITS.md credits them."""

import numpy as np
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


def examples() -> dict[str, np.ndarray]:
    brick, grass, gravel = data.brick(), data.grass(), data.gravel()
    stones, square = gravel[160:352, 160:352], (192, 192)
    height, normal = relief(stones)
    mosaic = np.hstack([gravel[:256, :128], grass[:256, :128]])
    return {
        "stones": stones,
        "stones-height": height,
        "stones-normal": normal,
        "stones-mask": disc(square, 84, 108, 44) | stroke(square, (120, 8), (180, 170), 1.5),
        "wall": shrunk(brick[:384, 64:448], 2),
        "wood": data.coffee()[20:148, 472:600],
        "fur": data.chelsea()[:96, 172:300],
        "galaxies": shrunk(data.hubble_deep_field()[380:764, 250:634], 2),
        "face": shrunk(color.rgb2gray(data.astronaut()[10:202, 130:322]) * 255, 2),
        "cup": shrunk(data.coffee()[:, 70:490], 4),
        "tripod": data.camera()[320:, 320:],
        "tripod-mask": stroke(square, (10, 0), (191, 84), 13),
        "tower": data.camera()[90:282, 320:],
        "tower-mask": np.pad(np.ones((95, 50), bool), ((18, 79), (76, 66))),
        "mosaic": np.where(disc(mosaic.shape, 128, 128, 70), shrunk(brick, 2), mosaic),
    }


if __name__ == "__main__":
    for name, pixels in examples().items():
        synth.write_image(example_path(name), pixels)
