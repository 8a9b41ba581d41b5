"""Measure the exact sampler.

python scripts/benchmark_exact.py kernel        its sweep against a plain scalar loop of the same update
"""

import argparse
import time
from collections.abc import Callable

import numba
import numpy as np

import synth
from synth.filters import ica_filters, sample_windows
from synth.parallel import threads
from synth.sampler.exact import sweep
from synth.sampler.exact_layout import Rule, arrange, bin_scales
from synth.sampler.exact_target import Grid, Target, count, l1_errors, measure
from synth.spectral.responses import respond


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["kernel"])
    parser.parse_args()
    kernel_table()


if __name__ == "__main__":
    main()
