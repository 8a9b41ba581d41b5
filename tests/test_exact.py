"""The exact sampler against slow, obvious twins."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from synth.model.grid import Grid, value_grid
from synth.parallel import threads
from synth.sampler.gibbs import sweeps as exact
from synth.sampler.gibbs.layout import Rule
from synth.sampler.gibbs.sweeps import sweep
from synth.spectral.target import Target, measure


def naive_counts(planes, target, usable=None, wrap=True):
    usable = np.ones(planes.shape[1:], bool) if usable is None else usable
    counts = np.zeros(target.frequencies.shape, int)
    for index, weights in enumerate(itertools.chain(*target.stacks)):
        size = weights.shape[-1]
        margins = [(0, size - 1 if wrap else 0)] * 2
        pixels, mask = np.pad(planes, [(0, 0), *margins], "wrap"), np.pad(usable, margins, "wrap")
        if min(mask.shape) >= size:
            responses = np.einsum("cyxij,cij->yx", sliding_window_view(pixels, (size, size), (1, 2)), weights)
            responses = responses[sliding_window_view(mask, (size, size)).all((2, 3))]
            positions = (responses - target.low[index]) / (target.high - target.low)[index] * target.bins
            counts[index] = np.bincount(positions.clip(0, target.bins - 1).astype(int), minlength=target.bins)
    return counts


def naive_energy(planes, target, rule, wrap=True):
    running = naive_counts(planes, target, wrap=wrap).cumsum(1)
    surplus = running - np.rint(target.frequencies.cumsum(1) * running[:, -1:])
    surplus = surplus if rule.cumulative else np.diff(surplus, prepend=0)
    return np.linalg.norm(surplus, {"l1": 1, "l2": 2}[rule.distance], axis=1).sum()


def problem(rng, shape, sizes, bins, filters=3, levels=8):
    """An image, a target and a grid in small whole numbers, so that float32 arithmetic is exact."""
    stacks = tuple(rng.integers(-3, 4, (filters, shape[0], size, size)).astype(np.float32) for size in sizes)
    middle = np.concatenate([stack.sum((1, 2, 3)) for stack in stacks]) * (levels // 2)
    width = np.repeat([2.0 ** np.ceil(np.log2(3 * levels * size / bins)) for size in sizes], filters)
    low = (middle - width * bins / 2 + 0.125).astype(np.float32)
    target = Target(
        stacks, low, (low + width * bins).astype(np.float32), rng.dirichlet(np.ones(bins), len(low))
    )
    grid = Grid(np.zeros(shape[0]), np.full(shape[0], levels - 1.0), np.ones(shape[0]))
    return rng.integers(levels, size=shape).astype(np.float32), target, grid


rules = st.builds(
    Rule,
    temperature=st.sampled_from([0.0, 3.0]),
    distance=st.sampled_from(["l1", "l2"]),
    cumulative=st.booleans(),
    candidates=st.integers(2, 9),
    reach=st.sampled_from([0.1, 2.0]),
    directions=st.none(),
    longest=st.just(np.inf),
)
sides = st.sampled_from([1, 2, 3, 5, 8, 21, 64, 65, 131])
size_lists = st.lists(st.sampled_from([1, 2, 3, 4, 5, 7, 9]), min_size=1, max_size=3)
bin_counts = st.sampled_from([2, 11, 32, 33, 62, 63, 100])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(1, 4), sides, sides), size_lists, bin_counts, rules, st.booleans(), st.booleans()
)
def test_incremental_counts_equal_a_recount(shape, sizes, bins, rule, wrap, masked):
    rng = np.random.default_rng(0)
    planes, target, grid = problem(rng, shape, sizes, bins, filters=7)
    free, usable = (rng.random((2, *shape[1:])) > [[[0.3]], [[0.01]]]) if masked else (None, None)
    rule = rule._replace(directions=np.array([[1, -1, 0, 1][: shape[0]]]) if bins % 2 else None)
    before = planes.copy()
    counts = sweep(planes, target, grid, rule, free=free, usable=usable, wrap=wrap, rng=rng)
    np.testing.assert_array_equal(counts, naive_counts(planes, target, usable, wrap))
    assert np.isin(planes, np.arange(8)).all()
    if masked:
        np.testing.assert_array_equal(planes[:, ~free], before[:, ~free])


def test_filters_wider_than_a_tile_is_narrow():
    planes, target, grid = problem(np.random.default_rng(0), (1, 66, 40), [35], 16)
    before = planes.copy()
    counts = sweep(planes, target, grid, Rule(), rng=0)
    np.testing.assert_array_equal(counts, naive_counts(planes, target))
    assert (planes != before).any()


def test_incremental_responses_equal_a_recomputation(monkeypatch):
    planes, target, grid = problem(np.random.default_rng(0), (2, 9, 3), [5], 16)
    seen = []
    visit = exact.visit_pixels
    monkeypatch.setattr(
        exact, "visit_pixels", lambda _, work, *rest: seen.append(work) or visit(_, work, *rest)
    )
    sweep(planes, target, grid, Rule(temperature=50), rng=0)
    for lane, weights in enumerate(target.stacks[0]):
        responses = sum(
            ndimage.correlate(*pair, mode="grid-wrap") for pair in zip(planes, weights, strict=True)
        )
        positions = (responses - target.low[lane]) / (target.high - target.low)[lane] * 16
        np.testing.assert_array_equal(seen[0].positions[0, :, :, lane], np.roll(positions, (2, 2), (0, 1)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(size_lists, bin_counts, rules, st.booleans(), st.integers(0, 99))
def test_a_cold_pixel_takes_its_best_value(sizes, bins, rule, wrap, seed):
    rng = np.random.default_rng(seed)
    planes, target, grid = problem(rng, (1, 12, 10), sizes, bins, filters=7)
    rule = rule._replace(temperature=0.0, candidates=8)
    free = np.arange(120).reshape(12, 10) == rng.integers(120)
    energies = [naive_energy(np.where(free, value, planes), target, rule, wrap) for value in range(8)]
    sweep(planes, target, grid, rule, free=free, wrap=wrap, rng=rng)
    assert naive_energy(planes, target, rule, wrap) == pytest.approx(min(energies), abs=1e-2)


@pytest.mark.parametrize(
    ("shape", "levels", "rule"),
    [
        ((1, 2, 2), 2, Rule(3.0, "l1")),
        ((1, 2, 2), 2, Rule(1.0, "l2")),
        ((1, 1, 2), 5, Rule(3.0, "l1", cumulative=True, candidates=3, reach=9)),
        ((2, 1, 1), 4, Rule(1.0, "l2", candidates=2, reach=9)),
    ],
)
def test_chain_visits_states_with_their_enumerated_frequencies(shape, levels, rule):
    rng = np.random.default_rng(1)
    planes, target, grid = problem(rng, shape, [1, 3], 6, filters=2, levels=levels)
    states = list(itertools.product(range(levels), repeat=planes.size))
    energies = np.array([naive_energy(np.reshape(state, shape), target, rule) for state in states])
    expected = np.exp((energies.min() - energies) / rule.temperature)
    expected /= expected.sum()
    visits = np.zeros(len(states))
    for _ in range(4000):
        sweep(planes, target, grid, rule, rng=rng)
        visits[states.index(tuple(planes.ravel()))] += 1
    assert np.abs(expected - expected.mean()).sum() > 0.3, "the test could not tell a wrong chain"
    assert np.abs(visits / visits.sum() - expected).sum() < 0.1


@pytest.mark.parametrize("wrap", [True, False])
def test_threads_do_not_change_the_bytes(wrap):
    start, target, grid = problem(np.random.default_rng(0), (2, 150, 200), [3, 5], 16)
    results = []
    for count_ in (1, 2, 5):
        planes = start.copy()
        with threads(count_):
            sweep(planes, target, grid, Rule(temperature=1), wrap=wrap, rng=7)
        results.append(planes.tobytes())
    assert results[0] == results[1] == results[2] != start.tobytes()


def test_measure_counts_usable_windows_and_leaves_out_filters_that_do_not_fit():
    rng = np.random.default_rng(0)
    planes, stacks = (
        rng.random((2, 70, 6), np.float32),
        [rng.random((3, 2, s, s), np.float32) for s in (3, 7)],
    )
    usable = np.arange(70)[:, None] + np.arange(6) > 8
    target = measure(np.where(usable, planes, np.float32(1e6)), stacks, 8, usable)
    counts = naive_counts(planes, target, usable, wrap=False)
    assert len(target.stacks) == 1
    assert counts[:, [0, -1]].all()
    np.testing.assert_allclose(target.frequencies, counts / counts.sum(1, keepdims=True))


@pytest.mark.parametrize(
    ("values", "grid"),
    [
        ([3, 4, 250], (3, 250, 1)),
        ([16, 48, 65520], (16, 65520, 32)),
        ([0, 255], (0, 255, 255)),
        ([7], (7, 7, 1)),
        ([0, 0.5], (0, 0.5, 0.5 / 65535)),
    ],
)
def test_value_grid(values, grid):
    np.testing.assert_allclose(np.ravel(value_grid(np.array([[values]], np.float32))), grid)
