"""Score and time texture synthesis beside plenoptic, Heeger-Bergen and G'MIC, on one thread each.

    python scripts/benchmark_textures.py DATA OUT ROW... [--seeds 1]

A row is SUITE-METHOD, such as grey-normal. The suites are grey, colour, photos, neural, brodatz, kth,
vistex, and large, whose samples are 1024x1024. The methods are draft, normal, best, new, whole and gmic; for
grey also plenoptic, which runs on two images, and heeger; and for neural also published.

DATA holds textures/grey, textures/colour, photos/motifs, photos/ground, neural, brodatz,
kth_tips and vistex. OUT gets a contact sheet for each row, and a plot. Its results.json keeps earlier rows.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import argparse
import json
import time
from pathlib import Path

import judge
import numpy as np
import peers
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

import synth

QUALITIES = ("draft", "normal", "best")
LARGE = 1024
VISTEX = ("Fabric.0007", "Fabric.0015", "Grass.0001", "Leaves.0016", "Stone.0004", "Wood.0002")
SUITES = {
    "grey": ("L", 256, ["textures/grey/*.png"]),
    "colour": ("RGB", 256, ["textures/colour/*.png"]),
    "photos": ("RGB", 512, ["photos/motifs/*.png", "photos/ground/*.png"]),
    "neural": ("RGB", 256, ["neural/*[!e].jpg"]),
    "published": ("RGB", 256, ["neural/*-sample.jpg"]),
    "brodatz": ("L", 256, [f"brodatz/D{number}.gif" for number in range(7, 112, 10)]),
    "kth": ("L", 256, ["kth_tips/*/*scale_5_im_5*"]),
    "vistex": ("RGB", 256, [f"vistex/{name}.png" for name in VISTEX]),
    "large": ("RGB", 512, [f"vistex/{name}.png" for name in ("Bark.0008", "Food.0005")]),
}


def read_suite(data: Path, name: str) -> list[np.ndarray]:
    """The suite's images, cropped about the middle to its greatest side."""
    mode, most, patterns = SUITES[name]
    images = []
    for pattern in patterns:
        for path in sorted(data.glob(pattern), key=lambda path: str(path).replace("-sample", "")):
            image = np.asarray(Image.open(path).convert(mode))
            y, x = (max(0, (side - most) // 2) for side in image.shape[:2])
            images.append(image[y : y + most, x : x + most])
    return images


def synthesizer(data: Path, method: str, shape: tuple[int, int] | None):
    """A function from an exemplar and a seed to a sample."""
    published = iter(read_suite(data, "published"))
    others = {
        "gmic": lambda exemplar, _: peers.gmic(exemplar, shape),
        "heeger": lambda exemplar, _: peers.heeger_bergen(exemplar),
        "plenoptic": lambda exemplar, _: peers.plenoptic(exemplar),
        "published": lambda *_: next(published),
    }
    options = {"quality" if method in QUALITIES else "motifs": method, "threads": 1}
    return others.get(
        method, lambda exemplar, seed: synth.texture(exemplar, shape, rng=100 + seed, **options)
    )


def contact_sheet(path: Path, exemplars: list[np.ndarray], samples: list[np.ndarray]) -> None:
    side = max(max(image.shape[:2]) for image in exemplars + samples) + 4
    sheet = Image.new("RGB", (7 * side, -(-len(samples) // 7) * 2 * side), "white")
    for index, pair in enumerate(zip(exemplars, samples, strict=True)):
        for row, picture in enumerate(pair):
            sheet.paste(Image.fromarray(picture), (index % 7 * side, (index // 7 * 2 + row) * side))
    sheet.save(path)


def layout(exemplar: np.ndarray, sample: np.ndarray) -> float:
    """The best correlation over all shifts of the coarse structure, which `copied` ignores."""
    greys = (np.atleast_3d(image).mean(2) for image in (exemplar, sample))
    a, b = (gaussian_filter(grey, 2) - gaussian_filter(grey, 12) for grey in greys)
    return np.fft.ifft2(np.fft.fft2(a) * np.fft.fft2(b).conj()).real.max() / np.sqrt(
        np.vdot(a, a) * np.vdot(b, b)
    )


def scores(exemplar: np.ndarray, sample: np.ndarray, tiles: bool) -> dict[str, float]:
    if sample.shape != exemplar.shape:
        return judge.scores(exemplar, sample, ("distance", "copied"))
    return {**judge.scores(exemplar, sample, tiles=tiles), "layout": layout(exemplar, sample)}


def run(row: str, data: Path, seeds: int, out: Path) -> list[dict[str, float]]:
    suite, method = row.split("-")
    exemplars = read_suite(data, suite)[:: 7 if method == "plenoptic" else 1]
    make = synthesizer(data, method, (LARGE, LARGE) if suite == "large" else None)
    is_ours, results, samples = method in (*QUALITIES, "new", "whole"), [], []
    for seed in range(seeds if is_ours else 1):
        for exemplar in exemplars:
            started = time.perf_counter()
            samples.append(make(exemplar, seed))
            seconds = time.perf_counter() - started
            # Not all peers tile, so their edges are not held against them.
            results.append({"seconds": seconds, **scores(exemplar, samples[-1], tiles=is_ours)})
    contact_sheet(out / f"{row}.png", exemplars, samples[: len(exemplars)])
    return results


def summarize(rows: list[dict[str, float]]) -> dict[str, float]:
    middle = {"seconds": np.median, "seam": np.median}
    return {key: float(middle.get(key, np.mean)([row[key] for row in rows])) for key in rows[0]}


def plot(summary: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure((10, 4), layout="constrained")
    peer_names = {"plenoptic": "plenoptic", "heeger": "Heeger-Bergen", "gmic": "G'MIC"}
    panels = {"grey": "256x256 grey", "large": f"{LARGE}x{LARGE} colour"}
    for axes, (suite, title) in zip(
        figure.subplots(1, 2, sharex=True, sharey=True), panels.items(), strict=True
    ):
        rows = {name.split("-")[1]: row for name, row in summary.items() if name.startswith(suite)}
        ours = [rows[quality] for quality in QUALITIES if quality in rows]
        axes.plot([row["seconds"] for row in ours], [row["distance"] for row in ours], color="C0")
        for method, row in rows.items():
            place = row["seconds"], row["distance"]
            colour = "C3" if row["copied"] > 0.05 else "0.3" if method in peer_names else "C0"
            axes.scatter(*place, color=colour)
            label = f"{peer_names.get(method, method)}, copied {row['copied']:.0%}"
            offset = 5, -12 if method == "gmic" else 4
            axes.annotate(label, place, xytext=offset, textcoords="offset points")
        axes.set(xscale="log", xlim=(0.1, 5000), ylim=(0, 1), xlabel="Seconds on one thread", title=title)
    figure.axes[0].set_ylabel("Distance from the exemplar (lower is better)")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    saved = options.out / "results.json"
    results = json.loads(saved.read_text()) if saved.exists() else {}
    synth.texture(synth.example("pavers"), 64, motifs="whole", quality="draft")  # Compilation is not timed.
    for row in options.rows:
        results[row] = run(row, options.data, options.seeds, options.out)
        saved.write_text(json.dumps(results))
    summary = {name: summarize(rows) for name, rows in results.items()}
    for name, row in summary.items():
        print(f"{name:17}", *(f"{key} {value:.3f}" for key, value in row.items()), sep="  ")
    plot(summary, options.out / "distance-against-time.png")


if __name__ == "__main__":
    main()
