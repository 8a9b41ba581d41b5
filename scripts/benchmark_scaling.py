"""How synthesis uses the machine: the kernels against their limit, threads, size, memory and compilation.

python scripts/benchmark_scaling.py [kernels|threads|size|memory|compile ...]
"""

import os
import re
import subprocess
import sys
import tempfile
import time

import numba
import numpy as np

import synth
from synth.parallel import threads
from synth.sampler.transport import kernels as transport_kernels
from synth.sampler.transport.sweeps import Transport
from synth.spectral import fine_bins
from synth.spectral.simd import WIDE, fma, load_wide, store

GREY = synth.example("gravel")[:256, :256]
COLOUR = np.dstack([GREY, GREY // 2 + synth.example("grass")[:256, :256] // 4, GREY.T // 8 + GREY // 3])


def seconds(function, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


@numba.njit
def multiply_adds(values, rounds):
    """Nothing but independent multiply-adds in registers: four wide vectors a round."""
    a, b, c, d = load_wide(values, 0), load_wide(values, 1), load_wide(values, 2), load_wide(values, 3)
    factor = load_wide(values, 4)
    for _ in range(rounds):
        a, b, c, d = (
            fma(a, factor, factor),
            fma(b, factor, factor),
            fma(c, factor, factor),
            fma(d, factor, factor),
        )
    store(values, 0, a + b + c + d)


def kernels() -> None:
    values, rounds = np.full(2 * WIDE, 0.5, np.float32), 10**7
    peak = 4 * WIDE * rounds / seconds(lambda: multiply_adds(values, rounds), 3)
    source, copy = np.ones((2, 2**26), np.float32)
    bandwidth = 2 * source.nbytes / seconds(lambda: np.copyto(copy, source), 3)
    print(f"peak {peak / 1e9:.0f} G multiply-adds/s, memory {bandwidth / 1e9:.0f} GB/s")
    for quality, side in (("normal", 256), ("best", 256), ("normal", 2048)):
        level, rng = synth.analyze(GREY, quality=quality, levels=1).levels[0], np.random.default_rng(0)
        everywhere = np.ones((side, side), bool)
        sampler = Transport(level, level.noise.draw((side, side), rng), everywhere, everywhere)
        with threads(1):
            taken = seconds(lambda: sampler.sweep(0, 0.0, 1.0, 0.9, rng), 9) / side**2  # noqa: B023
            drawing = seconds(lambda: sampler.draw(0.0, 0, rng), 9) / side**2  # noqa: B023
        # Planes, gradient, steps and velocity are passed over 14 times in all; codes are written and read.
        work, traffic = 2 * level.weights[0].size, 14 * 4 + 2 * sampler.codes.nbytes / side**2
        print(
            f"{quality} {side}, {level.weights.shape[1]} filters of {level.weights.shape[2]} taps.",
            f"ns a pixel: arithmetic {1e9 * work / peak:.1f}, memory {1e9 * traffic / bandwidth:.1f},",
            f"measured {1e9 * taken:.1f}",
            f"({work / peak / taken:.0%} of peak; a lone pass of draws takes {1e9 * drawing:.1f})",
        )
    for kernel in (fine_bins.count_blocks, transport_kernels.add_gradient, transport_kernels.draw_rows):
        fresh = numba.njit(kernel.signatures[0], error_model="numpy")(kernel.py_func)
        assembly = fresh.inspect_asm(fresh.signatures[0])
        found = {
            name: len(re.findall(rf"\t{name}.*[yz]mm", assembly)) for name in ("vfmadd", "vperm", "vp?gather")
        }
        print(kernel.py_func.__name__, "vector instructions:", found)


def two_threads() -> None:
    for name, image in (("grey", GREY), ("colour", COLOUR)):
        samples = {}
        one, two = (
            seconds(lambda n=n: samples.update({n: synth.texture(image, 1024, rng=0, threads=n)}), 3)  # noqa: B023
            for n in (1, 2)
        )
        same = np.array_equal(samples[1], samples[2])
        print(f"{name} 1024: {one:.2f} s, two threads {two:.2f} s, {one / two:.2f} times, same bytes: {same}")


def size() -> None:
    times = {n: seconds(lambda n=n: synth.texture(GREY, n, rng=0, threads=1)) for n in (256, 810, 2560)}
    print(*(f"{n}x{n} {taken:.2f} s" for n, taken in times.items()), sep=", ")
    print(f"10 times the pixels: {times[810] / times[256]:.1f} and {times[2560] / times[810]:.1f} times")


def command(image: np.ndarray, *options: str, folder: str) -> tuple[float, float]:
    """The seconds and peak GiB of ``synth texture``, with its kernels cached in ``folder``."""
    synth.write_image(f"{folder}/in.png", image)
    arguments = ["-m", "synth", "texture", f"{folder}/in.png", "-o", f"{folder}/out.png", "-q", *options]
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], env=os.environ | {"NUMBA_CACHE_DIR": folder})
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(
            "4096x4096 colour: {:.0f} s, {:.2f} GiB".format(*command(COLOUR, "--size", "4096", folder=folder))
        )


def compilation() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = (command(GREY, "--threads", "1", folder=folder)[0] for _ in range(2))
    run = seconds(lambda: synth.texture(GREY, rng=0, threads=1), 3)
    print(f"first command {cold:.1f} s, second {warm:.2f} s: compiling takes {(cold - warm) / run:.1f} runs")


if __name__ == "__main__":
    parts = {
        "kernels": kernels,
        "threads": two_threads,
        "size": size,
        "memory": memory,
        "compile": compilation,
    }
    synth.texture(COLOUR[:32, :32], rng=0)
    for part in sys.argv[1:] or parts:
        parts[part]()
