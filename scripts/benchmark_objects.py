"""Redraw objects from a 3-pixel border, and score the free pixels.

    python scripts/benchmark_objects.py FOLDER OUT [--seeds 3] [--only ROW ...]

Prints PSNR with the defaults, with a bank learned from the folder's other images, and with heat that makes
samples differ. OUT gets a contact sheet for each row. Times are on one thread, without compilation.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

import synth
from synth.images import list_images

FREE = np.s_[3:-3, 3:-3]
ROWS = {
    "default": lambda others: {},
    "other-bank": lambda others: {
        "filters": synth.learn_filters(others, "kmeans", sizes=[9], count=768, rng=0)
    },
    "heated": lambda others: {"final_temperature": 0.002},
}


def rms(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(a[FREE].astype(float) - b[FREE]))))


def timed(function, *arguments, **options) -> tuple[np.ndarray, float]:
    started = time.perf_counter()
    return function(*arguments, threads=1, **options), time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    images = [synth.read_image(path).pixels for path in list_images(options.folder)]
    side = max(max(image.shape[:2]) for image in images) + 4
    texture = np.median(
        [timed(synth.texture, synth.example("gravel")[:256, :256], rng=0)[1] for _ in range(5)]
    )

    for row in options.only:
        sheet = Image.new("RGB", (side * len(images), side * (options.seeds + 1)), "grey")
        scores, spreads, slowest = [], [], 0.0
        for index, image in enumerate(images):
            settings = ROWS[row](images[:index] + images[index + 1 :])
            runs = [timed(synth.object, image, rng=100 + seed, **settings) for seed in range(options.seeds)]
            samples, seconds = zip(*runs, strict=True)
            scores.append([20 * np.log10(255 / max(rms(sample, image), 0.01)) for sample in samples])
            spreads += [rms(*pair) for pair in combinations(samples, 2)]
            slowest = max(slowest, float(np.median(seconds)))
            for line, picture in enumerate((image, *samples)):
                sheet.paste(Image.fromarray(picture), (index * side, line * side))
        sheet.save(options.out / f"objects-{row}.png")
        print(
            f"{row:11} median {np.median(scores):.1f} dB, worst object {np.median(scores, 1).min():.1f} dB,",
            f"RMS between samples {np.median(spreads or [0]):.1f}, slowest object {slowest:.2f} s",
            f"({slowest / texture:.2f} times a normal 256x256 texture)",
        )


if __name__ == "__main__":
    main()
