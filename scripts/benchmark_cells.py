"""Measure segmentation of small objects from scribbles, beside scikit-image's random forest.

python scripts/benchmark_cells.py DATA accuracy|speed

DATA holds cells/membranes, cells/alloy and cells/blobs, each with the folders image, truth and scribbles.
"""

import argparse
from pathlib import Path

import numpy as np
from benchmark_segmentation import basic_features, forest, seconds

import synth
from synth.parallel import threads

SETS = ["membranes", "alloy", "blobs"]
SEEDS = 3


def read(folder):
    """Images with their scribbles; and the others with their truth, or the same if there are no others."""

    def pairs(names, kind):
        return [[synth.read_image(folder / part / name).pixels for part in ("image", kind)] for name in names]

    every, marked = ({path.name for path in (folder / part).iterdir()} for part in ("image", "scribbles"))
    return pairs(sorted(marked), "scribbles"), pairs(sorted(every - marked or every), "truth")


def mean_iou(labels, truth):
    both = [((labels == label) & (truth == label)).sum() for label in np.unique(truth)]
    either = [((labels == label) | (truth == label)).sum() for label in np.unique(truth)]
    return np.mean(np.divide(both, either))


def peer_features(image):
    """Scaling each image by its percentiles is not in scikit-image's example, but helps the forest much."""
    low, high = np.percentile(image, [1, 99])
    return basic_features(np.float32((image - low) / (high - low)))


def train_peer(marked, seed=0):
    rows = np.vstack([peer_features(image)[strokes.ravel() > 0] for image, strokes in marked])
    labels = np.concatenate([strokes[strokes > 0] for _, strokes in marked])
    trees = forest(None).set_params(random_state=seed).fit(rows, labels)
    return lambda image: trees.predict(peer_features(image)).reshape(image.shape)


def train_synth(marked, seed=0):
    images, strokes = zip(*marked, strict=True)
    model = synth.train(images, scribbles=strokes, rng=seed)
    return lambda image: synth.segment(image, model=model)


def accuracy(data):
    print("| Mean IoU | synth | Its range over seeds | scikit-image's forest |\n|---|---|---|---|")
    for name in SETS:
        marked, tested = read(data / "cells" / name)
        labellers = [*(train_synth(marked, seed) for seed in range(SEEDS)), train_peer(marked)]
        *ours, peer = (
            np.mean([mean_iou(label(image), truth) for image, truth in tested]) for label in labellers
        )
        print(f"| {name} | {ours[0]:.3f} | {min(ours):.3f} to {max(ours):.3f} | {peer:.3f} |")


def speed(data):
    marked, _ = read(data / "cells" / "alloy")
    (image, strokes), ours, peer = marked[0], train_synth(marked), train_peer(marked)

    def at_once():
        rows = peer_features(image)
        return forest(None).fit(rows[strokes.ravel() > 0], strokes[strokes > 0]).predict(rows)

    print("| 512x512, one thread | synth, s | scikit-image, s | Ratio |\n|---|---|---|---|")
    for name, *jobs in [
        ("Labelling with a model", lambda: ours(image), lambda: peer(image)),
        ("Training on two images", lambda: train_synth(marked), lambda: train_peer(marked)),
        ("One image from its own scribbles", lambda: synth.segment(image, scribbles=strokes), at_once),
    ]:
        own, other = map(seconds, jobs)
        print(f"| {name} | {own:.3f} | {other:.3f} | {other / own:.1f} |")


def main():
    parts = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    with threads(1 if options.part == "speed" else None):
        parts[options.part](options.data)


if __name__ == "__main__":
    main()
