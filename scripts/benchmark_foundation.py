"""Time start-up, image files, the thread map and filter learning, each beside its usual alternative.

Usage: python scripts/benchmark_foundation.py [startup] [files] [threads] [filters]
"""

import subprocess
import sys
import tempfile
import timeit
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import PIL.Image

import synth
from synth.filters import ica_filters, sample_windows
from synth.images import to_planes
from synth.parallel import thread_map, threads


def seconds(function, repeat=3, number=1):
    return min(timeit.repeat(function, repeat=repeat, number=number)) / number


def compare(task, ours, peer_name, peer, **timing):
    mine, theirs = seconds(ours, **timing), seconds(peer, **timing)
    print(f"| {task} | {1e3 * mine:.4g} ms | {peer_name} | {1e3 * theirs:.4g} ms | {mine / theirs:.2f} |")


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def colour_texture():
    return np.dstack([synth.example(name) for name in ("brick", "grass", "gravel")])


def startup(folder):
    compare(
        "synth --help",
        python("-m", "synth", "--help"),
        "import numpy",
        python("-c", "import numpy"),
        repeat=9,
    )


def files(folder):
    grey, colour = synth.example("gravel")[:256, :256], np.tile(colour_texture(), (4, 4, 1))
    for label, pixels in ("32x32 grey", grey[:32, :32]), ("256x256 grey", grey), ("2048x2048 RGB", colour):
        ours, theirs, jpeg = folder / "ours.png", folder / "theirs.png", folder / "theirs.jpg"
        picture = PIL.Image.fromarray(pixels)
        picture.save(jpeg, quality=90)
        compare(
            f"Write PNG, {label}",
            partial(synth.write_image, ours, pixels),
            "Pillow",
            partial(picture.save, theirs),
        )
        for name, path in ("PNG", theirs), ("JPEG", jpeg):
            pillow = lambda path=path: np.array(PIL.Image.open(path))  # noqa: E731
            compare(f"Read {name}, {label}", partial(synth.read_image, path), "Pillow", pillow, repeat=9)


def thread_overhead(folder):
    blocks = [bytes(2**16)] * 8  # Hashing releases the GIL, as a kernel does.
    with threads(2), ThreadPoolExecutor(2) as pool:
        ours = partial(thread_map, sha256, blocks)
        for name, mapper in ("ThreadPoolExecutor.map", pool.map), ("One thread", map):
            peer = lambda mapper=mapper: list(mapper(sha256, blocks))  # noqa: E731
            compare("Map of 8 short jobs, 2 threads", ours, name, peer, number=500)


def filters(folder):
    from sklearn.decomposition import FastICA

    warnings.simplefilter("ignore")

    # The number of iterations varies with the start, so each timing covers several.
    def ours(windows, count):
        for seed in range(4):
            ica_filters(windows, count, rng=seed)

    def peer(windows, count):
        rows = windows.reshape(len(windows), -1)
        for seed in range(4):
            FastICA(count, whiten_solver="eigh", random_state=seed).fit(
                rows - rows.mean(axis=1, keepdims=True)
            )

    for size, count in (5, 24), (25, 45):
        task = sample_windows([to_planes(synth.example("gravel"))], size, 40_000, rng=0), count
        with threads(1):
            label = f"4 runs of ICA, {count} of {size}x{size}"
            compare(label, partial(ours, *task), "FastICA alone", partial(peer, *task), repeat=1)
    synth.write_image(folder / "colour.png", colour_texture())
    for source, kind in [("example:gravel", kind) for kind in synth.filters.KINDS] + [
        (folder / "colour.png", "ica")
    ]:
        command = python(
            "-m", "synth", "filters", source, "--kind", kind, "--seed", 0, "-o", folder / "bank.npz"
        )
        print(f"| synth filters {Path(source).name} --kind {kind} | {seconds(command, repeat=1):.2f} s |")


if __name__ == "__main__":
    parts = {"startup": startup, "files": files, "threads": thread_overhead, "filters": filters}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
