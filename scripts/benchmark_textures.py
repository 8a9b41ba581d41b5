"""Score and time texture synthesis beside plenoptic, Heeger-Bergen and G'MIC, on one thread each.

    python scripts/benchmark_textures.py DATA OUT [--seeds 3] [--only NAME ...] [--fresh-peers]

DATA holds textures/grey, textures/colour, photos/regular, photos/motifs and photos/ground, and for --held-out
also brodatz, kth_tips and vistex. A row is named SUITE-QUALITY or SUITE-gmic, such as grey-normal. OUT gets
results.json, a contact sheet for each row, and a plot. Rows that --only leaves out are read from an earlier
results.json. plenoptic takes over a minute an image, so it runs on three, and only once unless asked again.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import argparse
import json
import time
from functools import partial
from pathlib import Path

import judge
import numpy as np
import peers
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

import synth

QUALITIES = ("draft", "normal", "best")
PLENOPTIC_IMAGES = slice(0, None, 5)
CLEAN_FLAW = 1.15


def suites(data: Path, held_out: bool) -> dict[str, list[np.ndarray]]:
    def read(paths, mode):
        images = [np.asarray(Image.open(path).convert(mode)) for path in paths]
        corners = [[max(0, (side - 256) // 2) for side in image.shape[:2]] for image in images]
        return [image[y : y + 256, x : x + 256] for image, (y, x) in zip(images, corners, strict=True)]

    found = {
        name: read(sorted((data / "textures" / name).glob("*.png")), mode)
        for name, mode in (("grey", "L"), ("colour", "RGB"))
    }
    for name in ("regular", "motifs", "ground"):
        paths = sorted((data / "photos" / name).glob("*.png"))
        found[name] = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    if held_out:
        found["brodatz"] = read([data / f"brodatz/D{number}.gif" for number in range(7, 112, 10)], "L")
        found["kth_tips"] = read(
            [sorted(folder.iterdir())[40] for folder in sorted((data / "kth_tips").iterdir())], "L"
        )
        names = ("Fabric.0007", "Fabric.0015", "Grass.0001", "Leaves.0016", "Stone.0004", "Wood.0002")
        found["vistex"] = read([data / f"vistex/{name}.png" for name in names], "RGB")
    return found


def contact_sheet(path: Path, exemplars: list[np.ndarray], samples: list[np.ndarray]) -> None:
    side = max(max(exemplar.shape[:2]) for exemplar in exemplars) + 4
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


def scores(exemplar: np.ndarray, sample: np.ndarray, tiles: bool = True) -> dict[str, float]:
    found = judge.scores(exemplar, sample, tiles=tiles)
    return {**found, "clean": float(found["flaw"] <= CLEAN_FLAW), "layout": layout(exemplar, sample)}


def run(
    name: str, make, exemplars: list[np.ndarray], seeds: int, out: Path, tiles: bool = True
) -> list[dict[str, float]]:
    rows, samples = [], []
    for seed in range(seeds):
        for exemplar in exemplars:
            started = time.perf_counter()
            samples.append(make(exemplar, seed))
            seconds = time.perf_counter() - started
            rows.append({"seconds": seconds, **scores(exemplar, samples[-1], tiles)})
    contact_sheet(out / f"{name}.png", exemplars, samples[: len(exemplars)])
    return rows


def run_plenoptic(exemplars: list[np.ndarray], out: Path) -> list[dict[str, float]]:
    rows, samples = [], []
    for exemplar in exemplars:
        seconds, pictures = zip(*peers.plenoptic_steps(exemplar), strict=True)
        curve = np.array(
            judge.distances(exemplar.astype(float), [picture.astype(float) for picture in pictures])
        )
        soon = seconds[np.argmax(curve <= 1.05 * curve[-1])]
        rows.append({"seconds": seconds[-1], **scores(exemplar, pictures[-1]), "within_5_percent": soon})
        samples.append(pictures[-1])
    contact_sheet(out / "plenoptic.png", exemplars, samples)
    return rows


def summarize(rows: list[dict[str, float]]) -> dict[str, float]:
    middle = {"seconds": np.median, "seam": np.median, "within_5_percent": np.median}
    return {key: float(middle.get(key, np.mean)([row[key] for row in rows])) for key in rows[0]}


def plot(summary: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    ours = [summary[f"grey-{quality}"] for quality in QUALITIES if f"grey-{quality}" in summary]
    axes.plot([row["seconds"] for row in ours], [row["distance"] for row in ours], color="C0")
    labels = {f"grey-{quality}": f"synth {quality}" for quality in QUALITIES}
    labels |= {"plenoptic": "plenoptic (3 images)", "heeger-bergen": "Heeger-Bergen", "grey-gmic": "G'MIC"}
    for name in labels.keys() & summary.keys():
        place, copied = (summary[name]["seconds"], summary[name]["distance"]), summary[name]["copied"]
        axes.scatter(*place, color="C0" if "synth" in labels[name] else "C3" if copied > 0.05 else "0.3")
        axes.annotate(
            f"{labels[name]}\ncopied {copied:.0%}",
            place,
            xytext=(6, -24 if name == "grey-gmic" else 4),
            textcoords="offset points",
        )
    axes.set(xscale="log", xlim=(0.08, 600), ylim=(0, 1), xlabel="Seconds on one thread, 256x256 grey")
    axes.set_ylabel("Distance from the exemplar (lower is better)")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="*", metavar="NAME", help="rows to run, such as grey-normal")
    parser.add_argument("--held-out", action="store_true", help="add images that nothing was tuned on")
    parser.add_argument("--fresh-peers", action="store_true")
    options = parser.parse_args()
    out, images = options.out, suites(options.data, options.held_out)
    out.mkdir(parents=True, exist_ok=True)
    saved = out / "results.json"
    results = json.loads(saved.read_text()) if saved.exists() else {}

    def ours(quality, exemplar, seed):
        return synth.texture(exemplar, quality=quality, rng=100 + seed, threads=1)

    jobs = {
        f"{suite}-{quality}": partial(
            run, f"{suite}-{quality}", partial(ours, quality), exemplars, options.seeds, out
        )
        for suite, exemplars in images.items()
        for quality in QUALITIES
    }
    others = {
        "plenoptic": partial(run_plenoptic, images["grey"][PLENOPTIC_IMAGES], out),
        "heeger-bergen": partial(
            run, "heeger-bergen", lambda x, _: peers.heeger_bergen(x), images["grey"], 1, out
        ),
    }
    # G'MIC's pictures do not tile, so their edges are not held against them.
    others |= {
        f"{suite}-gmic": partial(run, f"{suite}-gmic", lambda x, _: peers.gmic(x), exemplars, 1, out, False)
        for suite, exemplars in images.items()
    }
    jobs |= others
    due = [name for name in jobs if name not in others or options.fresh_peers or name not in results]
    synth.texture(images["colour"][0][:32, :32], rng=0)  # Compilation is not timed.
    for name in due if options.only is None else options.only:
        results[name] = jobs[name]()
        saved.write_text(json.dumps(results))

    summary = {name: summarize(rows) for name, rows in results.items()}
    for name, row in summary.items():
        speed = (
            f"{summary['plenoptic']['seconds'] / row['seconds']:6.1f}x plenoptic"
            if "plenoptic" in summary
            else ""
        )
        print(f"{name:16}", *(f"{key} {value:.4f}" for key, value in row.items()), speed, sep="  ")
    plot(summary, out / "distance_against_time.png")


if __name__ == "__main__":
    main()
