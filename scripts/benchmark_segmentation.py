"""Measure segmentation on Brodatz mosaics, beside local binary patterns and scikit-image's random forest.

python scripts/benchmark_segmentation.py DATA accuracy|speed|large

DATA holds brodatz/D1.gif to D112.gif, and randen/fig11f.png with fig11f_mask.png.
"""

import argparse
import resource
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage import feature
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier

import synth
from synth.parallel import threads

BRODATZ_40 = [1, 3, 4, 5, 6, 9, 10, 11, 15, 16, 17, 18, 19, 20, 21, 22, 24, 26, 28, 29]
BRODATZ_40 += [32, 33, 34, 35, 36, 37, 38, 49, 52, 53, 55, 56, 57, 65, 68, 77, 82, 84, 92, 101]
TEXTURES = 5


class Mosaic(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    examples: list[np.ndarray]
    scribbles: np.ndarray
    textures: list[np.ndarray]


def curved_regions(side, rng):
    """The cells of random points on a smoothly warped plane, each at least 8% of it."""
    while True:
        warp = ndimage.zoom(rng.normal(0, 0.05 * side, (2, 5, 5)), (1, side / 5, side / 5))
        points = rng.uniform(0.1 * side, 0.9 * side, (TEXTURES, 2, 1, 1))
        truth = np.square(np.indices((side, side)) + warp - points).sum(1).argmin(0)
        if np.bincount(truth.ravel(), minlength=TEXTURES).min() >= 0.08 * side**2:
            return truth


def strokes(truth, rng):
    """One straight stroke in the middle of each region: 3 pixels wide, up to a sixth of the side long."""
    scribbles = np.zeros(truth.shape, np.uint8)
    for label in range(TEXTURES):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        y, x = np.indices(truth.shape) - np.reshape(np.unravel_index(depth.argmax(), depth.shape), (2, 1, 1))
        turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
        scribbles[(abs(turned.real) < len(truth) / 12) & (abs(turned.imag) < 1.5) & (depth > 6)] = label + 1
    return scribbles


def make_mosaic(data, seed, side=512, pool=BRODATZ_40):
    """The mosaic takes each texture's top left corner, and training takes the rows below that."""
    rng = np.random.default_rng(seed)
    numbers = rng.choice(pool, TEXTURES, replace=False)
    textures = [synth.read_image(data / "brodatz" / f"D{number}.gif").pixels for number in numbers]
    truth = curved_regions(side, rng)
    image = np.choose(truth, [texture[:side, :side] for texture in textures])
    return Mosaic(image, truth, [texture[side:] for texture in textures], strokes(truth, rng), textures)


def error(labels, truth, match=False):
    """The percentage of wrong pixels; with `match`, after the best one-to-one renaming."""
    if not match:
        return 100 * np.mean(labels != truth)
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return 100 - 100 * table[linear_sum_assignment(-table)].sum() / truth.size


def lbp_features(image):
    """Root histograms of uniform patterns at radii 1 to 3, and of brightness, in 25x25 windows."""
    codes = [(feature.local_binary_pattern(image, 8 * r, r, "uniform"), 8 * r + 2) for r in (1, 2, 3)]
    planes = [
        (code == k).astype(np.float32) for code, count in [*codes, (image // 32, 8)] for k in range(count)
    ]
    shares = np.stack([ndimage.uniform_filter(plane, 25) for plane in planes], -1)
    return np.sqrt(shares.clip(0)).reshape(image.size, -1)


def basic_features(image):
    return feature.multiscale_basic_features(image, sigma_min=1, sigma_max=16, workers=1).reshape(
        image.size, -1
    )


def forest(share):
    """As in scikit-image's trainable segmentation example."""
    return RandomForestClassifier(50, max_depth=10, max_samples=share, random_state=0)


def fit_peer(classifier, describe, mosaic):
    rows = [describe(example)[::3] for example in mosaic.examples]
    return classifier.fit(np.vstack(rows), np.repeat(range(TEXTURES), len(rows[0])))


def forest_from_scribbles(mosaic):
    rows, marks = basic_features(mosaic.image), mosaic.scribbles.ravel()
    return forest(None).fit(rows[marks > 0], marks[marks > 0]).predict(rows) - 1


def train(mosaic):
    return synth.train(mosaic.examples, list("abcde"), rng=0)


def peer_errors(mosaic):
    truth, patterns = mosaic.truth.ravel(), lbp_features(mosaic.image)
    discriminant = fit_peer(LinearDiscriminantAnalysis("lsqr", 0.01), lbp_features, mosaic)
    clusters = KMeans(TEXTURES, n_init=5, random_state=0).fit(patterns[::23]).predict(patterns)
    trees = fit_peer(forest(0.05), basic_features, mosaic)
    return {
        "LBP + LDA, model": error(discriminant.predict(patterns), truth),
        "LBP + k-means, unsupervised": error(clusters, truth, match=True),
        "scikit-image, model": error(trees.predict(basic_features(mosaic.image)), truth),
        "scikit-image, scribbles": error(forest_from_scribbles(mosaic), truth),
    }


def accuracy(data, options):
    errors = defaultdict(list)
    for seed in range(options.mosaics):
        mosaic = make_mosaic(data, seed, options.side, range(1, 113) if options.all_textures else BRODATZ_40)
        image, truth = mosaic.image, mosaic.truth
        # The same textures from other places, in regions that are upside down.
        other = np.choose(truth[::-1], [texture[-len(truth) :, -len(truth) :] for texture in mosaic.textures])
        taught = synth.train([image], scribbles=[mosaic.scribbles])
        found = {
            "synth, model": error(synth.segment(image, model=train(mosaic)), truth),
            "synth, scribbles": error(synth.segment(image, scribbles=mosaic.scribbles) - 1, truth),
            "synth, model from scribbles": error(synth.segment(other, model=taught) - 1, truth[::-1]),
            "synth, unsupervised": error(synth.segment(image, regions=TEXTURES), truth, match=True),
        }
        for name, value in (found | ({} if options.no_peers else peer_errors(mosaic))).items():
            errors[name].append(value)
    image, truth = (synth.read_image(data / "randen" / f"fig11f{end}.png").pixels for end in ("", "_mask"))
    errors["synth, unsupervised, Randen 11(f), 10 seeds"] = [
        error(synth.segment(image, regions=16, rng=seed), truth, match=True) for seed in range(10)
    ]
    print("| Pixel error, % | Mean | Median | Worst |\n|---|---|---|---|")
    for name, values in errors.items():
        print(f"| {name} | {np.mean(values):.2f} | {np.median(values):.2f} | {max(values):.2f} |")


def seconds(job, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def speed(data, options):
    mosaic = make_mosaic(data, 0, options.side)
    image, model, trees = mosaic.image, train(mosaic), fit_peer(forest(0.05), basic_features, mosaic)
    with_model = seconds(lambda: trees.predict(basic_features(image)))
    with_scribbles = seconds(lambda: forest_from_scribbles(mosaic))
    print("| One thread | synth, s | scikit-image, s | Ratio |\n|---|---|---|---|")
    for name, way, peer in [
        ("model", {"model": model}, with_model),
        ("model, window 64", {"model": model, "window": 64}, with_model),
        ("model, window 128", {"model": model, "window": 128}, with_model),
        ("scribbles", {"scribbles": mosaic.scribbles}, with_scribbles),
        ("unsupervised (peer: scribbles)", {"regions": TEXTURES}, with_scribbles),
    ]:
        ours = seconds(lambda way=way: synth.segment(image, **way))
        print(f"| {name} | {ours:.3f} | {peer:.3f} | {peer / ours:.1f} |")


def large(data, options):
    """The mosaic, repeated out to 4096x4096."""
    mosaic = make_mosaic(data, 0, options.side)
    image, truth = (np.pad(array, (0, 4096 - options.side), "wrap") for array in mosaic[:2])
    scribbles = np.pad(mosaic.scribbles, (0, 4096 - options.side))
    truth = truth.astype(np.uint8)
    print("| 4096x4096, every core | Seconds | Error, % |\n|---|---|---|")
    for name, value in [("model", train(mosaic)), ("scribbles", scribbles), ("regions", TEXTURES)]:
        start = time.perf_counter()
        labels = synth.segment(image, **{name: value}) - (name == "scribbles")
        print(
            f"| {name} | {time.perf_counter() - start:.1f} | {error(labels, truth, name == 'regions'):.1f} |"
        )
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


def main():
    parts = {"accuracy": accuracy, "speed": speed, "large": large}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--mosaics", type=int, default=10)
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--all-textures", action="store_true", help="draw from all 112, not the uniform 40")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with threads(1 if options.part == "speed" else None):
        parts[options.part](options.data, options)


if __name__ == "__main__":
    main()
