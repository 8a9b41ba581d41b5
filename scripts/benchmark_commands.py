"""Time every command and its function on a small and a large input, and print a Markdown table.

python scripts/benchmark_commands.py DATA [COMMAND...] [--only small|large] [--release FOLDER]

DATA holds the folders brodatz, vistex and kth_tips. It needs Linux, for the peak memory.
With --release, a checkout of an earlier release, it times only start-up, beside that release's.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import synth
from synth.cli.main import SUMMARIES
from synth.images import list_classes

REPEATS = {"small": 2, "large": 1}

# A process starts with its parent's peak memory, so a small one stands between this script and the command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print([time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024])
"""


class Case(NamedTuple):
    arguments: str
    job: str
    function: Callable[[], object] | None = None
    prepare: Callable[[], object] = lambda: None


def synthesis_cases(data, large):
    """Write the inputs to the working folder, and return the cases by command."""
    if large:
        names = ("Fabric.0011", "Stone.0004", "Sand.0000", "Wood.0002")
        images = [synth.read_image(data / "vistex" / f"{name}.png").pixels for name in names]
    else:
        files = [next((data / "brodatz").glob(f"D{number}.*")) for number in (57, 92, 29, 68)]
        images = [synth.read_image(file).pixels[:128, :128] for file in files]
    a, b = images[:2]
    side, kind = len(a), "colour" if large else "grey"
    made = side * 3 // 2 if large else side
    grown = side * 5 // 4
    face = b[:256, :256]
    hole = np.pad(np.ones((side // 4, side // 4), bool), side * 3 // 8)
    height = (a.mean(2) if large else a[::-1]).astype(np.uint16) * 257
    mosaic = np.vstack([np.hstack(images[:2]), np.hstack(images[2:])])
    files = {"a": a, "b": b, "face": face, "hole": hole, "height": height, "mosaic": mosaic}
    for name, pixels in files.items():
        synth.write_image(f"{name}.png", pixels)
    given, out = f"{side}x{side} {kind}", "-o out.png --seed 0 -q"
    sizes = [5, 7, 9, 11] if large else [5]
    return {
        "texture": Case(
            f"a.png --size {made} {out}", f"{given} to {made}x{made}", lambda: synth.texture(a, made, rng=0)
        ),
        "object": Case(
            f"face.png {out}", f"{len(face)}x{len(face)} {kind}", lambda: synth.object(face, rng=0)
        ),
        "inpaint": Case(
            f"a.png --mask hole.png {out}",
            f"{given}, a hole of {side // 4}x{side // 4}",
            lambda: synth.inpaint(a, hole, rng=0),
        ),
        "expand": Case(
            f"a.png --size {grown} {out}",
            f"{given} to {grown}x{grown}",
            lambda: synth.expand(a, grown, rng=0),
        ),
        "seamless": Case(f"a.png {out}", given, lambda: synth.seamless(a, rng=0)),
        "mix": Case(f"a.png b.png {out}", f"two of {given}", lambda: synth.mix(a, b, rng=0)),
        "material": Case(
            "a.png height.png -o maps --seed 0 -q",
            f"{given} and a 16-bit map",
            lambda: synth.material([a, height], rng=0),
        ),
        "gallery": Case("a.png -o page --count 1 -q", f"one sample of {given}"),
        "analyze": Case("a.png -o model.npz -q", given, lambda: synth.analyze(a)),
        "compare": Case("a.png b.png", f"two of {given}", lambda: synth.compare(a, b)),
        "filters": Case(
            f"a.png --sizes {','.join(map(str, sizes))} -o bank.npz --seed 0 -q",
            f"{given}, ICA at {len(sizes)} size(s)",
            lambda: synth.learn_filters(a, sizes=sizes, rng=0),
        ),
        "segment": Case(
            "mosaic.png --regions 4 -o labels.png -q",
            f"{2 * side}x{2 * side} {kind}, 4 regions",
            lambda: synth.segment(mosaic, regions=4, rng=0),
        ),
        "completion": Case("bash", "bash"),
    }


def recognition_cases(data, large):
    classes = list(list_classes(data / "kth_tips").items())[: None if large else 3]
    for name, paths in classes:
        Path("set", name).mkdir(parents=True)
        for path in paths[: None if large else 8]:
            query = shutil.copy(path, Path("set", name))
    images = f"{sum(path.is_file() for path in Path('set').rglob('*'))} images"

    def index():
        return synth.write_categories(synth.categories("set"), "found")

    return {
        "features": Case("set -o features.npz -q", images, lambda: synth.features("set")),
        "train": Case("set -o trained.npz -q", images, lambda: synth.train("set")),
        "classify": Case(
            "trained.npz set -q",
            images,
            lambda: synth.classify("trained.npz", "set"),
            lambda: Path("trained.npz").exists() or synth.train("set").save("trained.npz"),
        ),
        "inspect": Case(
            "good.npz set -q",
            images,
            lambda: synth.inspect("good.npz", "set"),
            lambda: Path("good.npz").exists() or synth.train("set", good_only=True).save("good.npz"),
        ),
        "evaluate": Case("set --seed 0 -q", f"{images}, 10 trials", lambda: synth.evaluate("set", rng=0)),
        "categories": Case(
            "set -o found -q", images, index, lambda: shutil.rmtree("found", ignore_errors=True)
        ),
        "search": Case(
            f"found/index.npz {query}",
            f"among {images}",
            lambda: synth.search("found/index.npz", query),
            lambda: Path("found").exists() or index(),
        ),
    }


def time_function(case):
    case.prepare()
    started = time.perf_counter()
    case.function()
    return time.perf_counter() - started


def time_command(name, case):
    """Seconds, and the peak resident size in MiB."""
    case.prepare()
    command = [sys.executable, "-m", "synth", name, *case.arguments.split()]
    return json.loads(subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *command]))


def row(name, case, repeats):
    # The function goes first, so that the command finds its kernels compiled.
    inner = case.function and min(time_function(case) for _ in range(repeats))
    outer, memory = min(time_command(name, case) for _ in range(repeats))
    function, overhead = (f"{inner:.2f}", f"{outer - inner:.2f}") if inner else ("", "")
    return f"| `{name}` | {case.job} | {function} | {outer:.2f} | {overhead} | {memory:,.0f} |"


def start_up(release):
    """Time jobs so small that nearly all of their time is start-up. The first round compiles."""
    synth.write_image("a.png", synth.example("gravel")[:48, :48])
    # A thinner hole would be filled without the sampler.
    synth.write_image("hole.png", np.pad(np.ones((20, 20), bool), 14))
    print("| Command | Now, s | The release, s | Ratio |\n" + "|---" * 4 + "|")
    for words in ("texture", "object", "inpaint --mask hole.png"):
        arguments = f"-m synth {words} a.png -o out.png --quality draft --sweeps 1 --seed 0 -q".split()
        times = {Path(synth.__file__).parents[1]: [], release: []}
        for code in list(times) * 4:
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], env=os.environ | {"PYTHONPATH": str(code)}, check=True
            )
            times[code].append(time.perf_counter() - started)
        ours, theirs = map(min, times.values())
        print(f"| {words.split()[0]} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("commands", nargs="*", default=list(SUMMARIES))
    parser.add_argument("--only", choices=list(REPEATS))
    parser.add_argument("--release", type=lambda path: Path(path).resolve())
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    if options.release:
        with tempfile.TemporaryDirectory() as root, contextlib.chdir(root):
            return start_up(options.release)
    print("| Command | Input | Function, s | Command, s | Overhead, s | Peak, MiB |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as root:
        cases = {}
        for size in REPEATS:
            Path(root, size).mkdir()
            with contextlib.chdir(Path(root, size)):
                cases[size] = synthesis_cases(options.data, size == "large")
                cases[size] |= recognition_cases(options.data, size == "large")
        for name in options.commands:
            with contextlib.chdir(Path(root, "small")):
                if cases["small"][name].function:
                    time_function(cases["small"][name])  # Imports and compiled kernels are loaded once.
            for size in ["small"] if name == "completion" else [options.only] if options.only else REPEATS:
                with contextlib.chdir(Path(root, size)):
                    print(row(name, cases[size][name], REPEATS[size]), flush=True)


if __name__ == "__main__":
    main()
