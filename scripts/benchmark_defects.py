"""Measure inspection from good images, beside the nearest DINOv2-S patch.

python scripts/benchmark_defects.py DATA accuracy|speed [--cache FOLDER] [--no-peer]

DATA holds defects/tile and defects/commutator, each with the folders train, good, bad and masks, and the
brodatz and vistex textures. The peer needs torch and transformers.
"""

import argparse
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import synth

WEAVES = [f"brodatz/D{number}.gif" for number in (6, 16, 19, 21, 53, 55, 77)]
WEAVES += [f"vistex/Fabric.{number:04}.png" for number in (0, 7, 11, 15)]
FLAWS = ["hole", "stain", "missing thread", "slub", "crooked weave", "worn patch"]
NEAR = 8
PEER_PATCHES = 20_000


class Case(NamedTuple):
    """Training images, and test images with the masks of their defects, which are empty for good ones."""

    train: list[np.ndarray]
    test: list[np.ndarray]
    masks: list[np.ndarray]


def parts(folder):
    train, good, bad, masks = (
        [synth.read_image(path).pixels for path in sorted((folder / name).iterdir())]
        for name in ("train", "good", "bad", "masks")
    )
    masks = [np.atleast_3d(mask)[..., 0] > mask.max() / 2 for mask in masks]
    return Case(train, good + bad, [np.zeros(image.shape[:2], bool) for image in good] + masks)


def with_flaw(image, flaw, rng):
    """Return the image with one flaw at a random place, and the flaw's mask."""
    pixels, side = np.atleast_3d(image).astype(float), len(image)
    y, x = np.indices((side, side)) - rng.uniform(0.2 * side, 0.8 * side, (2, 1, 1))
    along, across = (y, x) if rng.random() < 0.5 else (x, y)
    dark, light = np.percentile(pixels, [3, 97], axis=(0, 1))
    length, width, flawed = {
        "hole": (6, 5, dark),
        "stain": (14, 11, pixels * np.linspace(0.75, 0.5, pixels.shape[2])),
        "missing thread": (60, 2, 0.3 * pixels + 0.7 * dark),
        "slub": (16, 3, 0.2 * pixels + 0.8 * light),
        "crooked weave": (15, 15, ndimage.rotate(pixels, 30, reshape=False, mode="mirror")),
        "worn patch": (15, 12, ndimage.gaussian_filter(pixels, (2, 2, 0))),
    }[flaw]
    mask = np.hypot(along / length, across / width) < 1
    blend = ndimage.gaussian_filter(mask.astype(float), 0.8)[..., None]
    pixels += blend * (flawed - pixels)
    return np.rint(pixels.clip(0, 255)).astype(np.uint8).reshape(image.shape), mask


def fabric(path, seed=0):
    """Sixteen squares of a weave: eight to train on, and eight tested as they are and with two flaws each."""
    rng, image = np.random.default_rng(seed), synth.read_image(path).pixels
    squares = [square for row in np.split(image, 4) for square in np.split(row, 4, axis=1)]
    train, good = np.split(rng.permutation(squares), 2)
    bad, masks = zip(*(with_flaw(good[n % 8], FLAWS[n % len(FLAWS)], rng) for n in range(16)), strict=True)
    return Case(list(train), [*good, *bad], [np.zeros_like(masks[0])] * len(good) + list(masks))


def cases(data):
    return {
        "Tile": [parts(data / "defects" / "tile")],
        "Commutator": [parts(data / "defects" / "commutator")],
        "Fabric": [fabric(data / name, seed) for seed, name in enumerate(WEAVES)],
    }


def measures(case, scores, maps):
    """Image AUROC, pixel AUROC over every third row and column, and the share of defects located."""
    bad = [mask.any() for mask in case.masks]
    truth, values = (np.concatenate([one[::3, ::3].ravel() for one in many]) for many in (case.masks, maps))
    located = [
        np.hypot(*(np.argwhere(mask) - np.unravel_index(found.argmax(), found.shape)).T).min() <= NEAR
        for mask, found in zip(case.masks, maps, strict=True)
        if mask.any()
    ]
    return roc_auc_score(bad, scores), roc_auc_score(truth, values), np.mean(located)


@cache
def network():
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


def tokens(image):
    """Unit patch tokens, (rows, columns, 384), of the image at the nearest multiple of 14 pixels."""
    import torch

    rows, columns = (round(side / 14) for side in image.shape[:2])
    rgb = (np.atleast_3d(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(rgb, dtype=torch.float32).permute(2, 0, 1)[None]
    batch = torch.nn.functional.interpolate(batch, (14 * rows, 14 * columns), mode="bilinear")
    found = network()(batch).last_hidden_state[0, 1:].numpy()
    return (found / np.linalg.norm(found, axis=1, keepdims=True)).reshape(rows, columns, -1)


def peer_memory(images):
    patches = np.vstack([tokens(image).reshape(-1, 384) for image in images])
    return np.random.default_rng(0).permutation(patches)[:PEER_PATCHES]


def peer_distances(memory, image):
    found = tokens(image)
    return 1 - (found.reshape(-1, 384) @ memory.T).max(1).reshape(found.shape[:2])


def peer(case, saved):
    """Each patch's cosine distance from the nearest good patch. An image scores the mean of its top 1%."""
    if saved and saved.exists():
        grids = list(np.load(saved).values())
    else:
        memory = peer_memory(case.train)
        grids = [peer_distances(memory, image) for image in case.test]
        if saved:
            np.savez(saved, *grids)
    maps = [
        ndimage.zoom(grid, np.divide(mask.shape, grid.shape), order=1, mode="nearest", grid_mode=True)
        for grid, mask in zip(grids, case.masks, strict=True)
    ]
    scores = [np.sort(grid, None)[-max(grid.size // 100, 1) :].mean() for grid in grids]
    return measures(case, scores, [ndimage.gaussian_filter(found, 4) for found in maps])


def ours(case):
    found = synth.inspect(synth.train(case.train, good_only=True), case.test)
    alarms, bad = np.array([one.defective for one in found]), np.array([mask.any() for mask in case.masks])
    scores = measures(case, [one.score for one in found], [one.map for one in found])
    return *scores, alarms[bad].mean(), alarms[~bad].mean()


def accuracy(data, options):
    print("| Data | Method | Image AUROC | Pixel AUROC | Located | Caught | False alarms |")
    print("|---|---|---|---|---|---|---|")
    for name, group in cases(data).items():
        rows = {"synth": [ours(case) for case in group]}
        if not options.no_peer:
            rows["DINOv2-S"] = [
                peer(case, options.cache and options.cache / f"{name}-{number}.npz")
                for number, case in enumerate(group)
            ]
        for method, values in rows.items():
            image, pixel, *shares = np.mean(values, 0)
            shown = " | ".join([f"{share:.0%}" for share in shares] + [""] * (3 - len(shares)))
            print(f"| {name} | {method} | {image:.3f} | {pixel:.3f} | {shown} |")


def seconds_each(job, images):
    """The better of two runs."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job(images)
        times.append(time.perf_counter() - start)
    return min(times) / len(images)


def speed(data, options):
    """From arrays to maps. The peer's memory is random here, which does not change its time."""
    from threadpoolctl import threadpool_limits

    memory = np.random.default_rng(0).random((PEER_PATCHES, 384), np.float32)
    print("| One thread | synth, s | DINOv2-S, s | Ratio | synth's training, s |\n|---|---|---|---|---|")
    for name in ("tile", "commutator"):
        case, start = parts(data / "defects" / name), time.perf_counter()
        model = synth.train(case.train, good_only=True, threads=1)
        training, images = time.perf_counter() - start, case.test[:: len(case.test) // 6]
        with threadpool_limits(1):
            own = seconds_each(
                lambda some, m=model: [one.map for one in synth.inspect(m, some, threads=1)], images
            )
            other = seconds_each(lambda some: [peer_distances(memory, image) for image in some], images)
        print(f"| {name} | {own:.4f} | {other:.2f} | {other / own:.0f} | {training:.1f} |")


def main():
    jobs = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=jobs)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peer's distances between runs")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    jobs[options.part](options.data, options)


if __name__ == "__main__":
    main()
