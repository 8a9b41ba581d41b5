"""Learn the filters that the texture, face and scene presets share, and save them in the package.

They come from a dead-leaves image: overlapping discs with a power law of sizes, which has the edges, corners
and spectrum of photographs. No data set is involved, so no test image can have shaped them.

    python scripts/make_generic_filters.py synth/recognition/generic_filters.npz
"""

import argparse

import numpy as np
from scipy import ndimage

from synth.filters import Bank, kmeans_filters, sample_windows
from synth.recognition.features.pyramid import SIZE, pyramid

FILTERS = 64
WHITENINGS = (0.5, 0.7)
"""Each gives `FILTERS` filters a level. The second set favours finer detail."""
WINDOWS = 40_000


def dead_leaves(side: int, rng: np.random.Generator) -> np.ndarray:
    canvas = np.zeros((2 * side, 2 * side), np.float32)
    for _ in range(side * side // 8):
        radius = min(3 / np.sqrt(rng.uniform(1e-4, 1)), 200)
        y, x = rng.uniform(0, 2 * side, 2)
        box = tuple(slice(max(int(at - radius), 0), min(int(at + radius) + 1, 2 * side)) for at in (y, x))
        rows, columns = np.ogrid[box]
        canvas[box][(rows - y) ** 2 + (columns - x) ** 2 < radius**2] = rng.uniform()
    return ndimage.gaussian_filter(canvas, 0.7)[::2, ::2]


def learn_stacks(seed: int, whitening: float) -> list[np.ndarray]:
    rng = np.random.default_rng(seed)
    stacks = []
    for level, dilation in pyramid(dead_leaves(512, rng)[None, None]):
        windows = sample_windows([level[:, 0]], SIZE, WINDOWS, dilation=dilation, rng=rng)
        windows -= windows.mean((1, 2, 3), keepdims=True)
        windows /= windows.std((1, 2, 3), keepdims=True) + 0.02
        stack = kmeans_filters(windows, FILTERS, whitening=whitening, rounds=8, zero_mean=True, rng=rng)
        stacks.append(stack / np.sqrt(np.square(stack).sum((1, 2, 3))).mean())
    return stacks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output")
    output = parser.parse_args().output
    sets = [learn_stacks(seed, whitening) for seed, whitening in enumerate(WHITENINGS)]
    Bank(tuple(map(np.concatenate, zip(*sets, strict=True))), "generic").save(output)
