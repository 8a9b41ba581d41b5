"""The speed of synthesis at large sizes, beside an earlier release and G'MIC, and how it uses the machine.

    python scripts/benchmark_speed.py PHOTO RELEASE [PART ...] [--sides 1024 2048]

PHOTO is a 512x512 colour photograph, and RELEASE a checkout of the release to compare with. Every time is of
a new process whose kernels are already compiled. It needs Linux, for the peak memory.
"""

import argparse
import hashlib
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parents[1]


def timed_job(photo: str, job: str, side: int, options: dict) -> dict:
    """What the new process does. It must work with the release's code too."""
    import synth

    image = np.asarray(Image.open(photo).convert("RGB"))
    height = np.roll(image[..., 1], 2, 0).astype(np.uint16) * 257
    slopes = [np.gradient(height / 8000, axis=axis) for axis in (1, 0)]
    normals = np.dstack([*slopes, np.ones(height.shape)])
    normals = np.uint8(127.5 * (1 + normals / np.linalg.norm(normals, axis=2, keepdims=True)))
    maps = [image, normals, 255 - np.maximum(image[..., 0], np.roll(image[..., 2], 3, 1)), height]
    large = np.asarray(Image.fromarray(image).resize((4000, 3000))) if job == "analyze" else None
    jobs = {
        "texture": lambda: synth.texture(image, side, rng=0, **options),
        "material": lambda: synth.material(maps, side, rng=0, **options)[0],
        "analyze": lambda: synth.analyze(large, **options).levels[-1].weights,
    }
    synth.texture(image[:48, :48], rng=0, threads=1)
    started = time.perf_counter()
    result = jobs[job]()
    return {
        "seconds": time.perf_counter() - started,
        "gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "digest": hashlib.sha256(result.tobytes()).hexdigest(),
    }


def measure(given, job: str, side: int = 0, code: Path = HERE, **options) -> dict:
    arguments = json.dumps([str(given.photo), job, side, options])
    program = f"import json, benchmark_speed as b; print(json.dumps(b.timed_job(*json.loads({arguments!r}))))"
    path = {"PYTHONPATH": os.pathsep.join([str(code), str(HERE / "scripts")])}
    return json.loads(subprocess.check_output([sys.executable, "-P", "-c", program], env=os.environ | path))


def report(name: str, ours: float, other: str, theirs: float) -> None:
    print(
        f"{name}: {ours:.2f} s; {other} {theirs:.2f} s, which is {theirs / ours:.2f} times as long",
        flush=True,
    )


def release(given) -> None:
    for side in given.sides:
        ours, theirs = (measure(given, "texture", side, code, threads=1) for code in (HERE, given.release))
        report(f"normal {side}, one thread", ours["seconds"], "the release", theirs["seconds"])


def gmic(given) -> None:
    import peers

    for side in given.sides:
        started = time.perf_counter()
        peers.gmic(np.asarray(Image.open(given.photo).convert("RGB")), (side, side), threads=2)
        theirs = time.perf_counter() - started
        ours = measure(given, "texture", side, quality="draft", threads=2)["seconds"]
        report(f"draft {side}, two threads", ours, "G'MIC", theirs)


def material(given) -> None:
    colour, maps = (measure(given, job, given.sides[-1], threads=2) for job in ("texture", "material"))
    report(f"colour map {given.sides[-1]}", colour["seconds"], "four maps", maps["seconds"])


def threads(given) -> None:
    one, two = (measure(given, "texture", given.sides[0], threads=count) for count in (1, 2))
    report(f"two threads {given.sides[0]}", two["seconds"], "one", one["seconds"])
    print("same bytes:", one["digest"] == two["digest"])


def serial(given) -> None:
    """Time every outermost map of a run on one thread, and how long each would take on 16."""
    import synth
    from synth import parallel

    image, maps, plain = np.asarray(Image.open(given.photo).convert("RGB")), [], parallel.thread_map
    synth.texture(image[:48, :48], rng=0)
    depth = []

    def timed_map(function, items):
        if depth or len(items := list(items)) < 2:
            return plain(function, items)
        depth.append(started := time.perf_counter())
        results = plain(function, items)
        maps.append((time.perf_counter() - started, len(items)))
        depth.clear()
        return results

    for name, module in list(sys.modules.items()):
        if name.startswith("synth.") and vars(module).get("thread_map") is plain:
            module.thread_map = timed_map
    started = time.perf_counter()
    synth.texture(image, given.sides[-1], rng=0, threads=1)
    total, (seconds, counts) = time.perf_counter() - started, np.transpose(maps)
    alone = total - seconds.sum()
    bound = total / (alone + np.sum(seconds * np.ceil(counts / 16) / counts))
    print(f"serial share at {given.sides[-1]}: {alone / total:.1%}; 16 cores gain {bound:.1f} times at most")


def memory(given) -> None:
    print("4096x4096: {seconds:.0f} s, {gib:.2f} GiB".format(**measure(given, "texture", 4096, threads=2)))


def photograph(given) -> None:
    ours, theirs = (measure(given, "analyze", 0, code, threads=2) for code in (HERE, given.release))
    report("analysis of 12 megapixels", ours["seconds"], "the release", theirs["seconds"])
    print(f"{ours['gib']:.2f} GiB; the release {theirs['gib']:.2f} GiB")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (release, gmic, material, threads, serial, memory, photograph)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--sides", type=int, nargs="+", default=[1024, 2048])
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given)
