"""Measure the exact sampler.

benchmark_exact.py kernel           a sweep against a plain scalar loop of the same update
benchmark_exact.py finish FOLDER    the finishing sweeps of `synth.texture`, on each image of a folder
benchmark_exact.py noise FOLDER     the exact sampler alone, on the central 128x128 of each image

The last two need what judge.py needs.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np

import synth
from synth.filters import ica_filters, sample_windows
from synth.images import list_images
from synth.model.grid import Grid
from synth.parallel import threads
from synth.sampler.gibbs.finish import REPORTED_BINS, Finisher
from synth.sampler.gibbs.layout import Rule, arrange, bin_scales
from synth.sampler.gibbs.sweeps import sweep
from synth.spectral.histograms import frequencies
from synth.spectral.responses import respond
from synth.spectral.target import Target, count, l1_errors, measure, merged


@numba.njit
def scalar_loop(steps, top, positions, weights, surplus, candidates, most_stride, temperature, rng):
    """One L1 heat-bath sweep of a torus. ``positions[y, x, filter]`` are responses measured in bins."""
    (height, width, _), last = positions.shape, surplus.shape[1] - 1
    held = np.empty(positions.shape, np.int32)
    for y, x, f in np.ndindex(positions.shape):
        held[y, x, f] = int(min(max(positions[y, x, f], 0), last))
    trial, energies = surplus.copy(), np.empty(candidates)
    for y in range(height):
        for x in range(width):
            stride, present = int(rng.random() * most_stride) + 1, int(rng.random() * candidates)
            if top < candidates:
                stride, present = 1, steps[y, x]
            for candidate in range(candidates):
                move = (candidate - present) * stride
                energies[candidate] = np.inf
                if 0 <= steps[y, x] + move <= top:
                    energies[candidate] = scalar_move(
                        positions, held, weights, surplus, trial, y, x, np.float32(move), False
                    )
            masses = np.cumsum(np.exp((energies.min() - energies) / temperature))
            move = (np.searchsorted(masses, rng.random() * masses[-1]) - present) * stride
            if move:
                scalar_move(positions, held, weights, surplus, trial, y, x, np.float32(move), True)
                steps[y, x] += move


@numba.njit
def scalar_move(positions, held, weights, surplus, trial, y, x, move, keep):
    """The L1 energy after moving a pixel; the move is undone unless ``keep``."""
    height, width, filters = positions.shape
    size, bins = len(weights), surplus.shape[1]
    for f in range(filters):
        for b in range(bins):
            trial[f, b] = surplus[f, b]
    for i in range(size if move else 0):
        for j in range(size):
            row, column = (y - i) % height, (x - j) % width
            for f in range(filters):
                position = positions[row, column, f] + weights[i, j, f] * move
                new = int(min(max(position, np.float32(0)), np.float32(bins - 1)))
                if new != held[row, column, f]:
                    trial[f, held[row, column, f]] -= 1
                    trial[f, new] += 1
                if keep:
                    positions[row, column, f], held[row, column, f] = position, new
    energy = 0
    for f in range(filters):
        for b in range(bins):
            energy += abs(trial[f, b])
            if keep:
                surplus[f, b] = trial[f, b]
    return energy


def scalar_sweep(planes: np.ndarray, target: Target, grid: Grid, rule: Rule) -> None:
    """`sweep` for one channel, one stack and the L1 distance, on the scalar loop."""
    (stack,), scales, layout = target.stacks, bin_scales(target), arrange(target, grid, rule, None)
    margin = (0, stack.shape[-1] - 1)
    responses = respond(np.pad(planes, ((0, 0), margin, margin), "wrap"), stack).transpose(1, 2, 0)
    positions = np.ascontiguousarray((responses - target.low) * scales)
    weights = np.ascontiguousarray(stack[:, 0].transpose(1, 2, 0) * scales * grid.step, np.float32)
    surplus = (count(planes, target, wrap=True) - np.rint(target.frequencies * planes.size)).astype(np.int32)
    steps = np.rint((planes[0] - grid.low) / grid.step).astype(np.int64)
    moves = rule.candidates, layout.strides[0], rule.temperature, np.random.default_rng(0)
    scalar_loop(steps, layout.tops[0], positions, weights, surplus, *moves)
    planes[0] = grid.low + steps * grid.step


def time_sweep(
    function: Callable, start: np.ndarray, target: Target, grid: Grid, rule: Rule
) -> tuple[float, float]:
    """The best of three times, and the mean L1 error left."""
    function(start[:, :32, :32].copy(), target, grid, rule)
    seconds = []
    for _ in range(3):
        planes, began = start.copy(), time.perf_counter()
        function(planes, target, grid, rule)
        seconds.append(time.perf_counter() - began)
    return min(seconds), l1_errors(count(planes, target, wrap=True), target).mean()


def kernel_table() -> None:
    gravel = synth.example("gravel")[None].astype(np.float32)
    print("| Sweep | Scalar loop | Ours | Ratio | Ours, two threads | L1 error: start, scalar, ours |")
    print("|---|---|---|---|---|---|")
    for side, filters, size, bins, levels, candidates in (
        (256, 24, 5, 16, 256, 4),
        (64, 24, 5, 16, 256, 4),
        (128, 40, 11, 11, 8, 8),
    ):
        grid = Grid(np.zeros(1), np.full(1, 255.0), np.full(1, 255 / (levels - 1)))
        exemplar = (np.rint(gravel[:, :side, :side] / grid.step) * grid.step).astype(np.float32)
        stack = ica_filters(sample_windows([exemplar], size, 8000, rng=0), filters, iterations=30, rng=0)
        target, rule = measure(exemplar, [stack], bins), Rule(1.0, candidates=candidates)
        if levels == candidates:
            start = np.random.default_rng(0).permutation(exemplar.ravel()).reshape(exemplar.shape)
        else:
            start = np.rint(0.95 * exemplar + 0.05 * np.roll(exemplar, 1, 1))
        with threads(1):
            slow, slow_error = time_sweep(scalar_sweep, start, target, grid, rule)
            fast, fast_error = time_sweep(sweep, start, target, grid, rule)
        with threads(2):
            both, _ = time_sweep(sweep, start, target, grid, rule)
        first_error = l1_errors(count(start, target, wrap=True), target).mean()
        print(
            f"| {side}x{side}, {filters} filters of {size}x{size}, {bins} bins, "
            f"{candidates} of {levels} levels | {slow * 1e3:.0f} ms | {fast * 1e3:.1f} ms "
            f"| {slow / fast:.1f} | {both * 1e3:.1f} ms "
            f"| {first_error:.3f}, {slow_error:.3f}, {fast_error:.3f} |"
        )


def saved_errors(model: synth.Model, sample: np.ndarray) -> tuple[float, float]:
    """The mean L1 error of a sample's finishing histograms, in 16 bins and in those shifted half a width."""
    target = model.finishing
    surplus = frequencies(count(model.channels.to_units(sample), target, wrap=True)) - target.frequencies
    shifted = merged(np.pad(surplus, ((0, 0), (1, 1))), REPORTED_BINS + 1)
    return np.abs(merged(surplus, REPORTED_BINS)).sum(1).mean(), np.abs(shifted).sum(1).mean()


def finish_row(exemplar: np.ndarray) -> dict[str, float]:
    from judge import distances

    model = synth.analyze(exemplar)
    before = synth.texture(replace(model, finishing=measure(np.zeros((1, 1, 1)), [], 32)), rng=0)
    units, began = model.channels.to_units(before), time.perf_counter()
    Finisher(units, model.finishing, model.grid, rng=0).finish()
    seconds, after = time.perf_counter() - began, model.channels.to_pixels(units)
    names = "error before", "error after", "shifted bins", "judge before", "judge after", "ms"
    errors = saved_errors(model, before)[0], *saved_errors(model, after)
    return dict(zip(names, (*errors, *distances(exemplar, [before, after]), seconds * 1e3), strict=True))


def noise_row(exemplar: np.ndarray, distance: str, quality: str) -> dict[str, float]:
    from judge import copied, distances

    top, left = (max(0, side // 2 - 64) for side in exemplar.shape[:2])
    exemplar, began = exemplar[top : top + 128, left : left + 128], time.perf_counter()
    model = synth.analyze(exemplar, quality=quality)
    sample = synth.texture(model, distance=distance, quality=quality, rng=0)
    seconds = time.perf_counter() - began
    figures = *saved_errors(model, sample), *distances(exemplar, [sample]), copied(exemplar, sample), seconds
    return dict(zip(("error", "shifted bins", "judge", "copied", "seconds"), figures, strict=True))


def folder_table(folder: Path, measure_row: Callable[[np.ndarray], dict[str, float]]) -> None:
    images = {path.name: synth.read_image(path).pixels for path in list_images([folder])}
    with threads(1):
        synth.texture(synth.example("gravel")[:32, :32], sweeps=1, rng=0)
        rows = {name: measure_row(image) for name, image in images.items()}
    names = list(next(iter(rows.values())))
    table = {name: list(row.values()) for name, row in rows.items()}
    table |= {summary.__name__: summary(list(table.values()), 0) for summary in (np.mean, np.median, np.max)}
    print("| Image |", " | ".join(names), "|\n|---" + "|---" * len(names) + "|")
    for name, values in table.items():
        print(f"| {name} |", " | ".join(f"{value:.3g}" for value in values), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tables = parser.add_subparsers(dest="table", required=True)
    tables.add_parser("kernel")
    tables.add_parser("finish").add_argument("folder", type=Path)
    noise = tables.add_parser("noise")
    noise.add_argument("folder", type=Path)
    noise.add_argument("--distance", choices=["l1", "l2"], default="l1")
    noise.add_argument("--quality", choices=["draft", "normal", "best"], default="normal")
    args = parser.parse_args()
    if args.table == "kernel":
        kernel_table()
    elif args.table == "finish":
        folder_table(args.folder, finish_row)
    else:
        folder_table(args.folder, lambda image: noise_row(image, args.distance, args.quality))


if __name__ == "__main__":
    main()
