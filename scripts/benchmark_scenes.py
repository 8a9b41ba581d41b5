"""Measure search and scene attributes on a labelled folder. The labels serve only for scoring.

python scripts/benchmark_scenes.py SCENES quality|speed

SCENES has a sub-folder of images for each class.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import synth
from synth.images import list_images

TAIL = 36  # The images in one of the paper's displays.
FEATURES = {
    "scene": {"preset": "scene"},
    "paper": {"preset": "paper"},
    "grey": {"preset": "grey"},
    "moments": {"statistic": "moments"},
    "order": {"statistic": "order"},
}


def precision(index, labels, top=10):
    """The share of each image's `top` matches, itself left out, that are of its class."""
    likeness = index.points @ index.points.T
    np.fill_diagonal(likeness, -np.inf)
    return np.mean(labels[np.argpartition(-likeness, top, axis=1)[:, :top]] == labels[:, None])


def purities(index, labels):
    """The share of its commonest class in each tail, shaped (2, attributes)."""
    return np.array([[np.bincount(labels[tail]).max() / TAIL for tail in end] for end in index.tails(TAIL)])


def quality(folder, names):
    print("| Features | Precision at 10 | Method | Purity, all tails | Better tail | Tails over half pure |")
    print("|---|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            for method in ("ica", "pca"):
                index = synth.categories(
                    folder, **FEATURES[name], method=method, cache=Path(scratch, "cache.npz")
                )
                labels = np.unique([path.parent.name for path in index.paths], return_inverse=True)[1]
                pure = purities(index, labels)
                print(
                    f"| {name} | {precision(index, labels):.3f} | {method.upper()} | {pure.mean():.2f} "
                    f"| {pure.max(0).mean():.2f} | {(pure > 0.5).sum()} of {pure.size} |",
                    flush=True,
                )


def command_seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "synth", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def speed(folder):
    paths = list_images(folder)
    synth.categories(paths[0].parent)  # Compiles and imports.
    print("| Images | `synth.categories`, s | Command, s | Again, 10 added, s | `synth search`, s |")
    print("|---|---|---|---|---|")
    for chosen in (paths[::10], paths):
        with tempfile.TemporaryDirectory() as scratch:
            images, out = Path(scratch, "images"), Path(scratch, "out")
            images.mkdir()
            for number, path in enumerate(chosen):
                shutil.copy(path, images / f"{number}{path.suffix}")
            start = time.perf_counter()
            synth.categories(images)
            times = [time.perf_counter() - start, command_seconds("categories", images, "-o", out)]
            for number, path in enumerate(chosen[:10]):
                synth.write_image(images / f"new{number}.png", synth.read_image(path).pixels[::-1])
            times += [
                command_seconds("categories", images, "-o", out),
                command_seconds("search", out, paths[0]),
            ]
            print(f"| {len(chosen)} |", " | ".join(f"{seconds:.2f}" for seconds in times), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    options = parser.parse_args()
    if options.part == "quality":
        quality(options.scenes, options.features)
    else:
        speed(options.scenes)


if __name__ == "__main__":
    main()
