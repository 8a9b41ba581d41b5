#!/usr/bin/env python3
"""Measure inpaint, expand, seamless and material. docs/benchmarks/tools.md holds the results.

TEXTURES is a folder of 8-bit pictures. Needs the `bench` extra and G'MIC. If JUDGE_CACHE names a folder, the
peers' fills are kept there.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import peers
from PIL import Image
from skimage import data, restoration, transform

import synth
from synth.images import list_images, read_mask

PEERS = {
    "G'MIC": peers.fill_by_gmic,
    "Resynthesizer": peers.fill_by_resynthesizer,
    "PatchMatch": peers.fill_by_patchmatch,
}


def square(shape: tuple[int, ...], side: int) -> np.ndarray:
    hole = np.zeros(shape[:2], bool)
    top, left = (length // 2 - side // 2 for length in hole.shape)
    hole[top : top + side, left : left + side] = True
    return hole


def biharmonic(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    filled = restoration.inpaint_biharmonic(image, hole, channel_axis=2 if image.ndim == 3 else None)
    return np.rint(filled * 255).astype(np.uint8)


def cases(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each picture in colour, with its hole: NAME-mask.png, or else a square in the middle."""
    found = {}
    for path in list_images([folder]):
        if not path.stem.endswith("-mask"):
            image, mask = np.array(Image.open(path).convert("RGB")), path.with_stem(f"{path.stem}-mask")
            found[path.stem] = (
                image,
                read_mask(mask, image.shape) if mask.exists() else square(image.shape, 96),
            )
    return found


def holes(folder: Path, sheet: Path | None) -> None:
    import judge

    remembered = joblib.Memory(os.environ.get("JUDGE_CACHE"), verbose=0).cache
    fillers = {"synth": partial(synth.inpaint, rng=0)} | {
        name: remembered(peer) for name, peer in PEERS.items()
    }
    print(f"{'':14}", *(f"{name:>14}" for name in [*fillers, "best peer", "synth copied"]))
    rows, pictures = [], []
    for name, (image, hole) in cases(folder).items():
        cut = image * ~hole[..., None]
        fills = [np.where(hole[..., None], filler(cut, hole), image) for filler in fillers.values()]
        scores = [remembered(judge.fill)(image, fill, hole) for fill in fills]
        y, x = np.mean(np.nonzero(hole), 1).astype(int) - 32
        rows.append(
            [*scores, min(scores[1:]), judge.copied(cut * 1.0, fills[0][y : y + 64, x : x + 64] * 1.0)]
        )
        print(f"{name:14}", *(f"{score:14.2f}" for score in rows[-1]))
        pictures.append(Image.fromarray(fills[0]).crop((0, 0, 320, 320)))
    print(f"{'mean':14}", *(f"{score:14.3f}" for score in np.mean(rows, 0)))
    print(f"synth is at most {max(row[0] - row[-2] for row in rows):.2f} behind a hole's best peer")
    if sheet is not None:
        pictures += [np.zeros_like(pictures[0])] * (-len(pictures) % 4)
        synth.write_image(
            sheet, np.vstack([np.hstack(pictures[i : i + 4]) for i in range(0, len(pictures), 4)])
        )


def hole_times(folder: Path) -> None:
    fillers, pairs = (
        [partial(synth.inpaint, rng=0, threads=1), peers.fill_by_patchmatch],
        cases(folder).values(),
    )
    times = [[seconds(partial(filler, *pair), 1) for filler in fillers] for pair in pairs]
    ours, theirs = np.median(times, 0)
    print(
        f"median seconds on one thread: synth {ours:.2f}, PatchMatch {theirs:.2f}, ratio {ours / theirs:.2f}"
    )


def specks() -> None:
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:256, :256]
    masks = {"5% of pixels": rng.random(x.shape) < 0.05, "scratches 3 wide": (x + 2 * y) % 90 < 6}
    for name, hole in masks.items():
        errors = []
        for image in (
            load()[40:296, 150:406] for load in (data.camera, data.astronaut, data.chelsea, data.coffee)
        ):
            fills = synth.inpaint(image, hole, rng=0), biharmonic(image, hole)
            errors.append([np.sqrt(np.mean((fill[hole] - image[hole].astype(float)) ** 2)) for fill in fills])
        print("{}: RMS error synth {:.1f}  biharmonic {:.1f}".format(name, *np.mean(errors, 0)))


def seconds(job: Callable[[], object], repeats: int = 2) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def timing() -> None:
    rng = np.random.default_rng(0)
    small = np.rint(
        transform.resize(data.coffee()[:200, 400:], (512, 512)) * 240 + rng.random((512, 512, 3)) * 15
    )
    small = small.astype(np.uint8)
    large = np.pad(small, ((1244, 1244), (1744, 1744), (0, 0)), "symmetric")
    dust = np.zeros(large.shape[:2], bool)
    for top, left in rng.integers(0, (2997, 3997), (200, 2)):
        dust[top : top + 3, left : left + 3] = True
    grey = synth.example("gravel")[:256, :256]
    maps = [synth.example(name) for name in ("stones", "stones-normal", "stones-height")]
    fills = {
        "96x96 hole, 256x256 grey": (grey, square(grey.shape, 96)),
        "128x128 hole, 512x512 colour": (small, square(small.shape, 128)),
        "128x128 hole, 4000x3000 colour": (large, square(large.shape, 128)),
        "200 specks, 4000x3000 colour": (large, dust),
    }
    for name, (image, hole) in fills.items():
        print(f"inpaint, {name}: {seconds(partial(synth.inpaint, image, hole, rng=0)):.2f} s")
    jobs = {
        "expand, 256x256 grey to 512x512": partial(synth.expand, grey, 512),
        "expand, 512x512 colour to 640x640": partial(synth.expand, small, 640),
        "seamless, 512x512 colour": partial(synth.seamless, small),
        "seamless, 256x256 grey": partial(synth.seamless, grey),
        "material, 5 channels to 256x256": partial(synth.material, maps, 256),
    }
    for name, job in jobs.items():
        print(f"{name}: {seconds(partial(job, rng=0)):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["holes", "hole-times", "specks", "time"])
    parser.add_argument("textures", metavar="TEXTURES", nargs="?", type=Path)
    parser.add_argument("--sheet", type=Path, help="save the filled holes as a contact sheet")
    given = parser.parse_args()
    if given.part in ("specks", "time"):
        (specks if given.part == "specks" else timing)()
    elif given.textures is None:
        parser.error(f"{given.part} needs TEXTURES")
    else:
        (partial(holes, sheet=given.sheet) if given.part == "holes" else hole_times)(given.textures)
