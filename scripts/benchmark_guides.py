"""Measure lattices, guides, drafts and mixes on one thread. docs/benchmarks/guides.md holds the results.

    python scripts/benchmark_guides.py PART DATA OUT

DATA holds photos/regular, photos/motifs, photos/ground, brodatz and guides. OUT gets the pictures.
"""

import argparse
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import synth
from synth.guides.finding import find_lattice
from synth.model.channels import fit_channels

RUN = {"rng": 100, "threads": 1}
CLEAN_FLAW = 1.15


def read(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path).convert("RGB"))


def photos(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: read(path) for path in sorted(folder.iterdir())}


def lattices(data: Path, out: Path) -> None:
    """Score samples of the regular photographs, and save them tiled."""
    import judge

    rows = []
    for name, exemplar in photos(data / "photos/regular").items():
        sample = synth.texture(exemplar, **RUN)
        Image.fromarray(np.tile(sample, (2, 2, 1))).save(out / f"{name}.png")
        rows.append(judge.scores(exemplar, sample, ("flaw", "dinov2", "distance", "copied")))
        print(f"{name:10}", *(f"{key} {value:.3f}" for key, value in rows[-1].items()), flush=True)
    print("mean      ", *(f"{key} {np.mean([row[key] for row in rows]):.3f}" for key in rows[0]))
    print(f"flaw at most {CLEAN_FLAW}: {sum(row['flaw'] <= CLEAN_FLAW for row in rows)} of {len(rows)}")


def found(data: Path, out: Path) -> None:
    """List the images in which a lattice is found."""
    for folder in ("photos/regular", "photos/motifs", "photos/ground", "brodatz"):
        names, images = [], photos(data / folder)
        for name, image in images.items():
            channels = fit_channels([image.reshape(-1, 3)], 3)
            names += [name] * (find_lattice(channels.to_planes(channels.to_units(image))) is not None)
        print(f"{folder}: {len(names)} of {len(images)}:", *names, flush=True)


def guides(data: Path, out: Path) -> None:
    """Save the guided cases, and measure how well labels are followed between pairs of ground photographs."""
    for folder in sorted((data / "guides").iterdir()):
        exemplar, source, target = (
            read(folder / f"{n}.jpg") for n in ("exemplar", "exemplar-guide", "guide")
        )
        sample = synth.texture(exemplar, guide=target, exemplar_guide=source, **RUN)
        Image.fromarray(sample).save(out / f"{folder.name}.png")
    y, x = np.mgrid[:192, :192]
    source, target = x < 96, (np.hypot(y - 110, x - 96) < 50) | (y < 30)
    ground = [image[:192, :192] for image in photos(data / "photos/ground").values()]
    for number, (first, second) in enumerate(zip(ground[::2], ground[1::2], strict=True)):
        # A tint tells each pixel's material afterwards.
        red, blue = (
            np.dstack([one.mean(2) * 0.6 + 90] * 3) * tint
            for one, tint in ((first, (1, 0.8, 0.6)), (second, (0.6, 0.8, 1)))
        )
        sample = synth.texture(
            np.uint8(np.where(source[..., None], red, blue)), guide=target, exemplar_guide=source, **RUN
        )
        Image.fromarray(sample).save(out / f"labels-{number}.png")
        print(f"labels followed on {np.mean((sample[..., 0] > sample[..., 2]) == target):.1%}", flush=True)


def likeness(first: np.ndarray, second: np.ndarray, blur: float) -> float:
    second = np.asarray(Image.fromarray(second).resize(first.shape[1::-1], Image.Resampling.LANCZOS))
    return np.corrcoef(*(gaussian_filter(one.mean(2), blur).ravel() for one in (first, second)))[0, 1]


def layouts(data: Path, out: Path) -> None:
    """Correlate refined drafts with their drafts, and neighbouring steps of a mix."""
    images = [image[:192, :192] for image in photos(data / "photos/motifs").values()][::3]
    for number, image in enumerate(images):
        draft = synth.texture(image, 128, quality="draft", rng=1)
        same, twice = (likeness(draft, synth.texture(image, n, draft=draft, **RUN), 2) for n in (128, 256))
        steps = synth.mix(image, images[number - 1], size=128, steps=7, **RUN)
        Image.fromarray(np.hstack(steps)).save(out / f"mix-{number}.png")
        least = min(likeness(*pair, 0) for pair in pairwise(steps))
        print(
            f"refined {same:.2f}, at twice the size {twice:.2f}; least between steps {least:.2f}", flush=True
        )


def times(data: Path, out: Path) -> None:
    """Time each feature beside a plain texture of the same size."""
    bricks, garden = read(data / "photos/regular/bricks.png"), synth.example("garden")
    labels = {"guide": synth.example("garden-plan"), "exemplar_guide": synth.example("garden-labels")}
    cases = {
        "lattice": (bricks, None, {}),
        "search that finds none": (read(data / "photos/motifs/cobbles.png"), None, {}),
        "labels": (garden, 384, labels),
        "transfer": (garden, 384, {"guide": synth.example("face")}),
    }
    synth.texture(bricks, 32, quality="draft", guide=garden)  # Compilation is not timed.
    for name, (exemplar, size, options) in cases.items():
        seconds = []
        for run in (partial(synth.texture, lattice="off"), partial(synth.texture, **options)):
            started = time.perf_counter()
            run(exemplar, size, **RUN)
            seconds.append(time.perf_counter() - started)
        print(f"{name}: {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.2f} times the plain run", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (lattices, found, guides, layouts, times)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    parts[given.part](given.data, given.out)
