"""Print the tables of docs/benchmarks/recognition.md.

    python scripts/benchmark_recognition.py DATA [TABLE ...] [--results FILE]

DATA holds the folders orl, thermal, kth_tips, steel and scenes, each with a sub-folder for each class, and
brodatz with D1.gif to D112.gif. With --results, finished rows are kept in FILE and a second run resumes;
DINOv2's features are then kept beside it. The tables few and novelty need torch and transformers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from network_peer import dinov2_features
from recognition_peer import PeerFeatures
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import synth
from synth import parallel
from synth.images import list_classes, to_grey, to_planes
from synth.recognition.classify.evaluation import draw_split, run_evaluation, training_counts
from synth.recognition.classify.novelty import REFUSED
from synth.recognition.classify.presets import Learner, fixed_features
from synth.recognition.datasets import as_dataset
from synth.recognition.geometry import centre
from synth.recognition.pictures import Source
from synth.spectral.stack import Stack

SEED = 20030701  # Tuning used seeds below 50.

BRODATZ_40 = [1, 3, 4, 5, 6, 9, 10, 11, 15, 16, 17, 18, 19, 20, 21, 22, 24, 26, 28, 29, 32, 33, 34, 35, 36]
BRODATZ_40 += [37, 38, 49, 52, 53, 55, 56, 57, 65, 68, 77, 82, 84, 92, 101]
TEN_TEXTURES = {"a": [4, 9, 19, 21, 24, 28, 29, 36, 37, 38], "b": [2, 5, 12, 15, 54, 57, 84, 92, 98, 112]}

# Data set, training images in each class, preset, trials.
PROTOCOLS = [
    ("ORL", 5, "face", 100),
    ("ORL", 3, "face", 100),
    ("Brodatz-40", 32, "texture", 30),
    ("Brodatz-40", 8, "texture", 100),
    ("Brodatz-112", 32, "texture", 5),
    ("KTH-TIPS", 5, "texture", 40),
    ("KTH-TIPS", 20, "texture", 30),
    ("KTH-TIPS", 40, "texture", 30),
    ("Scenes", 100, "scene", 10),
    ("Thermal", 0.5, "face", 100),
]
FOLDERS = {"ORL": "orl", "KTH-TIPS": "kth_tips", "Scenes": "scenes", "Thermal": "thermal", "Steel": "steel"}

PUBLISHED_TEXTURES = {
    "pixel-pca": (22.84, 20.57, 18.74, 15.88),
    "pixel-ica": (23.17, 21.80, 20.32, 18.54),
    "ica": (97.81, 97.44, 95.42, 92.19),
    "pca": (95.44, 94.64, 94.67, 92.24),
}
# Mean, best and worst, training on 5 and on 3.
PUBLISHED_FACES = {
    "pixel-pca": ((94.53, 98.5, 89.0), (88.00, 92.14, 80.71)),
    "pixel-ica": ((94.00, 97.50, 89.0), (85.95, 92.50, 75.36)),
    "ica": ((97.88, 100, 95.00), (92.74, 96.77, 87.14)),
}
METHODS = {
    "pixel-pca": "PCA on pixels",
    "pixel-ica": "ICA on pixels",
    "ica": "Independent filters",
    "pca": "Principal filters",
}
PAPER_TRIALS = {"ORL": 10, "Brodatz-40": 5, "Thermal": 10}


PEER_ROWS: dict[tuple, np.ndarray] = {}


class RememberingPeer(PeerFeatures):
    """The protocols of one data set share their images and training views, which are described once."""

    def describe_one(self, picture: Stack) -> np.ndarray:
        key = self, picture.shape, hash(picture.planes.tobytes())
        if key not in PEER_ROWS:
            PEER_ROWS[key] = super().describe_one(picture)
        return PEER_ROWS[key]


@dataclass(frozen=True)
class PeerLearner(Learner):
    """The preset's size, bands, training views and classifier, on the peer's features."""

    def fixed_featurizer(self) -> PeerFeatures:
        ours = fixed_features(self.preset)
        return RememberingPeer(ours.area, ours.bands)


class Benchmark:
    def __init__(self, data: Path, results: Path | None) -> None:
        self.data, self.results = data, results
        self.rows = json.loads(results.read_text()) if results and results.exists() else {}
        self.load, self.network = cache(self._load), cache(self._network)

    def remember(self, key: str, measure: Callable[[], object]):
        if key not in self.rows:
            self.rows[key] = measure()
            if self.results:
                self.results.write_text(json.dumps(self.rows))
        return self.rows[key]

    def brodatz(self, number: int) -> np.ndarray:
        return to_grey(to_planes(synth.read_image(self.data / "brodatz" / f"D{number}.gif").colour))[0]

    def _load(self, name: str) -> tuple[list, np.ndarray]:
        if name == "Far":
            classes = [faces[:1] for faces in list_classes(self.data / "orl").values()]
        elif name in FOLDERS:
            classes = list(list_classes(self.data / FOLDERS[name]).values())
        else:
            numbers = BRODATZ_40 if name == "Brodatz-40" else range(1, 113)
            classes = [patches(centre(Stack(self.brodatz(n)[None]), 256).planes[0], 32) for n in numbers]
        return labelled(classes)

    def _network(self, name: str) -> np.ndarray:
        kept = self.results and self.results.with_name(f"dinov2-{name}.npy")
        return normalize(dinov2_features(self.load(name)[0], kept))

    def splits(self, name: str, train: int, trials: int) -> list[np.ndarray]:
        """Which images each trial of `percentages` trains on."""
        labels = self.load(name)[1]
        counts = np.full(labels.max() + 1, train)
        return [draw_split(labels, counts, rng) for rng in np.random.default_rng(SEED).spawn(trials)]

    def percentages(self, name: str, train: float, trials: int, method: Learner) -> np.ndarray:
        def measure() -> list[float]:
            dataset = as_dataset(*self.load(name), None)
            return run_evaluation(dataset, method, train, trials, rng=SEED).accuracies.tolist()

        return 100 * np.array(self.remember(f"{name} {train} {trials} {method}", measure))

    def accuracy(self) -> Iterable[list]:
        yield ["Data set", "Training", "Preset", "Trials", "synth", "Worst", "Best", "LBP + Gabor"]
        for name, train, preset, trials in PROTOCOLS:
            ours = self.percentages(name, train, trials, Learner(preset))
            peer = self.percentages(name, train, trials, PeerLearner(preset))
            extremes = f"{ours.min():.1f}", f"{ours.max():.1f}"
            yield [name, "half" if train < 1 else train, preset, trials, mean(ours), *extremes, mean(peer)]

    def few(self) -> Iterable[list]:
        yield ["Data set", "Training", "Trials", "synth", "DINOv2-S, logistic regression"]
        for name, train, trials in [
            ("Steel", 1, 40),
            ("Steel", 5, 40),
            ("KTH-TIPS", 1, 20),
            ("KTH-TIPS", 5, 40),
        ]:
            features, labels, peer = self.network(name), self.load(name)[1], []
            for trains in self.splits(name, train, trials):
                fitted = LogisticRegression(C=100, max_iter=1000).fit(features[trains], labels[trains])
                peer.append(100 * fitted.score(features[~trains], labels[~trains]))
            ours = self.percentages(name, train, trials, Learner())
            yield [name, train, trials, mean(ours), mean(np.array(peer))]

    def novelty(self) -> Iterable[list]:
        yield [
            "Data set",
            "Training",
            "Method",
            "AUROC, near",
            "AUROC, far",
            "Near caught",
            "Far caught",
            "Known refused",
        ]
        for name, train, trials in [
            ("Steel", 20, 5),
            ("KTH-TIPS", 20, 5),
            ("Steel", 5, 2),
            ("KTH-TIPS", 5, 1),
        ]:
            labels = self.load(name)[1]
            folds = [
                (trains, labels % 3 == fold)
                for trains in self.splits(name, train, trials)
                for fold in range(3)
            ]
            for method, score in (("synth", self.our_novelty), ("DINOv2-S, nearest", self.network_novelty)):

                def measure(name=name, folds=folds, score=score) -> list:
                    return [
                        stranger_figures(score(name, trains & ~out), trains, out) for trains, out in folds
                    ]

                found = np.array(self.remember(f"novelty {name} {train} {trials} {method}", measure))
                errors = found.std(0, ddof=1) / len(found) ** 0.5
                areas = (f"{found[:, k].mean():.4f} ± {errors[k]:.4f}" for k in (0, 1))
                yield [name, train, method, *areas, *(f"{100 * share:.1f}" for share in found.mean(0)[2:])]

    def our_novelty(self, name: str, trains: np.ndarray) -> np.ndarray:
        """The novelty of every image of the data set and then of the faces. Above 1 is refused."""
        paths, labels = self.load(name)
        detector = synth.SpectralNoveltyDetector().fit(
            [paths[i] for i in np.flatnonzero(trains)], labels[trains]
        )
        return -detector.score_samples(paths + self.load("Far")[0])

    def network_novelty(self, name: str, trains: np.ndarray) -> np.ndarray:
        """Likewise, by the cosine distance from the nearest training image. The limit is leave-one-out."""
        distances = 1 - np.vstack([self.network(name), self.network("Far")]) @ self.network(name)[trains].T
        left_out = np.sort(distances[np.flatnonzero(trains)], 1)[:, 1]
        return distances.min(1) / np.quantile(left_out, 1 - REFUSED, method="weibull")

    def discriminative(self) -> Iterable[list]:
        yield ["Data set", "Training", "Trials", "Generic", "Discriminative", "Gain"]
        for name, train, preset, trials in [
            ("KTH-TIPS", 5, "texture", 10),
        ]:
            generic = self.percentages(name, train, trials, Learner(preset, "generic"))
            learned = self.percentages(name, train, trials, Learner(preset, "discriminative"))
            yield [
                name,
                train,
                trials,
                f"{generic.mean():.2f}",
                f"{learned.mean():.2f}",
                mean(learned - generic),
            ]

    def paper(self, name: str, train: float, filters: str) -> np.ndarray:
        classifier = "nearest" if filters.startswith("pixel") else None
        return self.percentages(name, train, PAPER_TRIALS[name], Learner("paper", filters, classifier))

    def paper_textures(self) -> Iterable[list]:
        yield ["Method (published in brackets)", "32 / 32", "22 / 42", "16 / 48", "8 / 56"]
        for filters, published in PUBLISHED_TEXTURES.items():
            found = [self.paper("Brodatz-40", train, filters).mean() for train in (32, 22, 16, 8)]
            yield [METHODS[filters], *map(beside, found, published)]

    def paper_faces(self) -> Iterable[list]:
        yield ["Method (published in brackets)", "Training", "Mean", "Best", "Worst"]
        for filters, settings in PUBLISHED_FACES.items():
            for train, published in zip((5, 3), settings, strict=True):
                found = self.paper("ORL", train, filters)
                yield [
                    METHODS[filters],
                    train,
                    *map(beside, (found.mean(), found.max(), found.min()), published),
                ]
        for train in (5, 3):
            found = self.percentages("ORL", train, PAPER_TRIALS["ORL"], Learner("paper", "ica", "nearest"))
            figures = (f"{figure:.2f}" for figure in (found.mean(), found.max(), found.min()))
            yield ["Independent filters, nearest neighbour", train, *figures]

    def paper_others(self) -> Iterable[list]:
        yield ["Experiment", "Trials", "Published", "paper", "texture or face"]
        for (group, numbers), published in zip(TEN_TEXTURES.items(), (91.01, 91.72), strict=True):
            images = [self.brodatz(number) for number in numbers]
            known = labelled(patches(image[32:288, 32:288], 32, 16) for image in images)
            unseen = labelled(patches(image[-288:-32, -288:-32], 32, 8) for image in images)
            found = [
                self.holdout(f"ten {group}", known, unseen, preset=preset) for preset in ("paper", "texture")
            ]
            yield [f"Ten textures ({group})", 1, published, *found]
        face = self.percentages("Thermal", 0.5, PAPER_TRIALS["Thermal"], Learner("face"))
        yield [
            "Infrared faces",
            len(face),
            "99.05, 99.43",
            mean(self.paper("Thermal", 0.5, "ica")),
            mean(face),
        ]

    def holdout(self, key: str, known: tuple, unseen: tuple, **options: object) -> str:
        def measure() -> float:
            answers = synth.classify(synth.train(*known, rng=SEED, **options), unseen[0])
            return float(np.mean([int(answer.label) for answer in answers] == unseen[1]))

        return f"{100 * self.remember(f'{key} {options}', measure):.1f}"

    def one_image(self) -> Iterable[list]:
        """Train on the upper half of each Brodatz-40 texture, and test on the lower half."""
        from scipy import ndimage

        images = [self.brodatz(number) for number in BRODATZ_40]
        known = [image[:320] for image in images], np.arange(len(images))
        yield ["Test images", "Default", "--rotation-invariant"]
        models = [synth.train(*known, rotation_invariant=invariant) for invariant in (False, True)]
        rng = np.random.default_rng(SEED)
        for side, turned in ((32, False), (64, False), (128, False), (320, False), (128, True)):
            classes = []
            for image in images:
                crops = patches(image[320:], side * 3 // 2 if turned else side)[:10]
                if turned:
                    crops = [ndimage.rotate(crop, rng.uniform(0, 360), reshape=False) for crop in crops]
                classes.append([centre(Stack(crop[None]), side).planes[0] for crop in crops])
            crops, truth = labelled(classes)
            answers = ([int(answer.label) for answer in synth.classify(model, crops)] for model in models)
            yield [
                f"{side}x{side}" + ", at random angles" * turned,
                *(f"{np.mean(a == truth):.1%}" for a in answers),
            ]

    def calibration(self) -> Iterable[list]:
        yield ["Data set", "Training", "Accuracy", "Mean confidence", "Calibration error"]
        for name, train, preset in [
            ("ORL", 1, "face"),
            ("ORL", 3, "face"),
            ("Brodatz-112", 32, "texture"),
            ("KTH-TIPS", 1, "texture"),
            ("KTH-TIPS", 5, "texture"),
            ("Scenes", 100, "scene"),
        ]:
            images, labels = self.load(name)
            counts = training_counts(as_dataset(images, labels, None), train)
            trains = draw_split(labels, counts, np.random.default_rng(SEED))
            known, unseen = ([images[i] for i in np.flatnonzero(side)] for side in (trains, ~trains))
            shares = synth.SpectralClassifier(preset).fit(known, labels[trains]).predict_proba(unseen)
            right, confidence = shares.argmax(1) == labels[~trains], shares.max(1)
            error = np.abs(np.bincount((confidence * 9.999).astype(int), right - confidence)).sum() / len(
                right
            )
            yield [name, train, *(f"{share:.1%}" for share in (right.mean(), confidence.mean(), error))]

    def speed(self) -> Iterable[list]:
        yield ["Image", "synth, ms", "LBP + Gabor, ms", "Ratio", "synth on all cores, ms"]
        sheets = [np.rint(255 * self.brodatz(number)).astype(np.uint8) for number in BRODATZ_40[:8]]
        for side, count in ((32, 2000), (200, 72), (640, 8)):
            images = [patch for sheet in sheets for patch in patches(sheet, side)][:count]
            with parallel.threads(1):
                ours = seconds(lambda images=images: synth.features(images))
                peer = seconds(
                    lambda few=images[: count // 4]: PeerFeatures().describe(Source(i).load() for i in few)
                )
            threaded = seconds(lambda images=images: synth.features(images))
            ours, peer, threaded = (1000 * time / count for time in (ours, 4 * peer, threaded))
            yield [f"{side}x{side}", f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}", f"{threaded:.3g}"]

    def commands(self) -> Iterable[list]:
        yield ["Command", "Seconds", "Peak MiB"]
        one = next(iter(list_classes(self.data / "kth_tips").values()))[0]
        with tempfile.TemporaryDirectory() as folder:
            for line in (
                "features kth_tips -o OUT/features.npz",
                "train kth_tips -o OUT/model.npz",
                f"classify OUT/model.npz {one.relative_to(self.data)}",
                "classify OUT/model.npz kth_tips",
                "evaluate kth_tips --train 20",
                "train orl --preset face -o OUT/faces.npz",
                "train orl --preset paper -o OUT/faces.npz",
                "train scenes --preset scene -o OUT/scenes.npz",
            ):
                arguments = [word.replace("OUT", folder) for word in line.split()]
                yield [f"`synth {line.replace('OUT/', '')}`", *run_command(arguments, self.data)]

    def memory(self) -> Iterable[list]:
        yield ["Training on 50,000 files of 32x32 in 100 classes", "Seconds", "Peak MiB"]
        with tempfile.TemporaryDirectory() as folder:
            for number in range(1, 101):
                sheet = np.rint(255 * self.brodatz(number)).astype(np.uint8)
                colour = np.dstack([sheet, np.roll(sheet, 1, 0), np.roll(sheet, 1, 1)])
                os.makedirs(f"{folder}/data/{number}")
                for index, patch in enumerate(patches(colour, 32, 26)[:500]):
                    Path(f"{folder}/data/{number}/{index}.ppm").write_bytes(
                        b"P6 32 32 255\n" + patch.tobytes()
                    )
            yield [
                "texture preset, in colour",
                *run_command(["train", "data", "-o", "model.npz"], Path(folder)),
            ]


def stranger_figures(novelty: np.ndarray, trains: np.ndarray, left_out: np.ndarray) -> list[float]:
    """AUROC for near and far strangers, then the shares of near, far and known images that are refused."""
    own, far = np.split(novelty, [len(trains)])
    known, near = own[~trains & ~left_out], own[left_out]
    areas = [
        roc_auc_score([0] * len(known) + [1] * len(others), np.r_[known, others]) for others in (near, far)
    ]
    return [float(figure) for figure in (*areas, *(np.mean(group > 1) for group in (near, far, known)))]


def patches(image: np.ndarray, side: int, step: int | None = None) -> list[np.ndarray]:
    down, across = (range(0, length - side + 1, step or side) for length in image.shape[:2])
    return [image[y : y + side, x : x + side] for y in down for x in across]


def labelled(classes: Iterable[list]) -> tuple[list, np.ndarray]:
    images, labels = zip(
        *((image, label) for label, members in enumerate(classes) for image in members), strict=True
    )
    return list(images), np.array(labels)


def mean(values: np.ndarray) -> str:
    return f"{values.mean():.2f} ± {values.std(ddof=1) / len(values) ** 0.5:.2f}"


def beside(found: float, published: float) -> str:
    return f"{found:.2f} ({published:.2f})"


def seconds(function: Callable[[], object]) -> float:
    """The best of four runs; the first warms every cache."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run_command(arguments: list[str], folder: Path) -> list[str]:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "synth", *arguments, "-q"]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout.split()


# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(f"{time.perf_counter() - start:.1f}", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""

ACCURACY_TABLES = ["accuracy", "few", "novelty", "paper_textures", "paper_faces", "paper_others"]
TABLES = [*ACCURACY_TABLES, "discriminative", "one_image", "calibration", "speed", "commands", "memory"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; by default all"
    )
    parser.add_argument("--results", type=Path, metavar="FILE")
    parser.add_argument("--threads", type=int, help="for the tables of accuracy")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}")
    benchmark = Benchmark(options.data.resolve(), options.results)
    for table in options.tables or TABLES:
        print(f"\n## {table}\n")
        with parallel.threads(options.threads):
            for index, row in enumerate(getattr(benchmark, table)()):
                print("| " + " | ".join(map(str, row)) + " |", flush=True)
                if index == 0:
                    print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
