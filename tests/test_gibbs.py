"""The Gibbs chain against slow, obvious twins: its energy, its counts and its stationary distribution."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from synth.model.grid import Grid
from synth.model.level import Level
from synth.sampler.gibbs import chain as chain_module
from synth.sampler.gibbs.chain import Chain, Distance
from synth.spectral.fine_bins import BINS, bin_edges, count_windows, responses_at

DISTANCES = ["wasserstein", "l1", "l2"]


def windows_of(planes, support):
    """(taps, height, width): the taps of every window of a torus."""
    radius = support.shape[-1] // 2
    taps = np.argwhere(support)
    return np.array([np.roll(planes[plane], (radius - y, radius - x), (0, 1)) for plane, y, x in taps])


def level_of(exemplar, size, filters, rng, guides=0, reach=3):
    """Random filters, a third of them small, and their histograms on an exemplar between -1 and 1."""
    support = np.ones((len(exemplar), size, size), bool)
    weights = rng.standard_normal((1, filters, support.size)).astype(np.float32) / support.size**0.5
    weights[0, ::3] *= np.abs(np.argwhere(support)[:, 1:] - size // 2).max(1) <= 1
    spans = np.tile(np.float32([0.01, reach]), (1, filters, 1))
    windows = windows_of(exemplar, support).reshape(support.size, -1).astype(np.float32)
    means = np.zeros((1, filters, BINS), np.float16)
    shares = count_windows(windows, weights, spans, means) / windows.shape[1]
    return Level((1, 1), support, weights, spans, shares, None, guides, means=means)


def grid_of(values, channels=1):
    return Grid(*np.tile([[-1.0], [1.0], [2 / (values - 1)]], channels))


def chain_of(level, distance, grid, planes, free=None, counted=None):
    everywhere = np.ones(planes.shape[1:], bool)
    masks = (everywhere if mask is None else mask for mask in (free, counted))
    chain = Chain(level, distance, grid, planes, *masks)
    chain.recount()
    return chain


def plain_energy(level, name, planes):
    """The stated energy, in floating point and in two bins that meet where the chain's do."""
    responses = level.weights[0] @ windows_of(planes, level.support).reshape(level.support.size, -1)
    means = responses_at(level.spans[0], np.arange(BINS) + level.means[0].astype(float))
    distances = []
    for ours, theirs, shares, edges in zip(
        responses, means, level.shares[0], bin_edges(level.spans[0]), strict=True
    ):
        middle = np.abs(np.cumsum(shares)[:-1] - 0.5).argmin() + 1
        wanted = np.array([shares[:middle].sum(), shares[middle:].sum()])
        gaps = np.array([np.mean(ours < edges[middle]), np.mean(ours >= edges[middle])]) - wanted
        areas = np.array(
            [
                clip(ours, edges[middle]).mean() - clip(theirs, edges[middle]) @ shares
                for clip in (np.minimum, np.maximum)
            ]
        )
        cumulative = np.sum(areas**2 / (wanted + 1 / len(ours)))
        distances.append({"l1": np.abs(gaps).sum(), "l2": np.hypot(*gaps), "wasserstein": cumulative}[name])
    return np.mean(distances)


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("shape", [(24, 30), (3, 40)])
def test_the_energy_is_the_stated_one_and_vanishes_at_the_exemplar(name, shape):
    rng = np.random.default_rng(0)
    exemplar, other = rng.uniform(-1, 1, (2, *shape)), rng.uniform(-0.2, 1, (2, *shape))
    level, grid = level_of(exemplar, 5, 20, rng), grid_of(4001, 2)
    energy = chain_of(level, Distance(name, 2, crowding=1), grid, other).current_energy()
    assert energy == pytest.approx(plain_energy(level, name, other), rel=0.01)
    far, near = (chain_of(level, Distance(name, 16), grid, one).current_energy() for one in (other, exemplar))
    assert near < far * (1e-5 if name == "wasserstein" else 0.02)


def test_bin_means_are_those_of_the_responses_even_past_the_reach():
    rng = np.random.default_rng(1)
    exemplar = rng.uniform(-1, 1, (1, 13, 11))
    level = level_of(exemplar, 3, 8, rng, reach=0.7)
    responses = level.weights[0] @ windows_of(exemplar, level.support).reshape(9, -1)
    means = responses_at(level.spans[0], np.arange(BINS) + level.means[0].astype(float))
    for ours, found, edges in zip(responses, means, bin_edges(level.spans[0]), strict=True):
        expected = stats.binned_statistic(ours.clip(edges[0], edges[-1]), ours, bins=edges).statistic
        assert np.nanmax(np.abs(found - expected)[[0, -1]]) < 0.01
        assert np.nanmedian(np.abs(found - expected)) < 1e-3


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize(
    ("shape", "values", "bins"), [((12, 15), 256, 11), ((2, 9), 2, 8), ((1, 1), 2**16, 40)]
)
def test_incremental_counts_equal_a_recount(name, shape, values, bins):
    rng = np.random.default_rng(2)
    level = level_of(rng.uniform(-1, 1, (3, 16, 16)), 5, 36, rng, guides=1)
    free, counted = rng.random((2, *shape)) < 0.8
    free[0, 0] = counted[0, 0] = True
    chain = chain_of(
        level, Distance(name, bins), grid_of(values, 2), rng.uniform(-1, 1, (3, *shape)), free, counted
    )
    start = chain.pixels.copy()
    for temperature, stride in product((0, 1e-4, 100), (0.02, 0.3, 5)):
        chain.sweep(temperature, np.full(2, stride), rng)
    errors, responses = chain.errors.copy(), chain.responses.copy()
    chain.recount()
    np.testing.assert_array_equal(errors, chain.errors)
    np.testing.assert_array_equal(responses, chain.responses)
    moved = chain.pixels != start
    assert moved[:2].any()
    assert not moved[2].any()
    assert not moved[:, ~free].any()
    assert np.abs(chain.planes).max() <= 1.0001


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("whole_grid", [True, False])
def test_frequencies_are_those_of_the_gibbs_distribution(name, whole_grid, monkeypatch):
    """All 27 states of three free pixels, drawn from every value at once or from two at a time."""
    monkeypatch.setattr(chain_module, "WHOLE_GRID", 3 if whole_grid else 2)
    rng = np.random.default_rng(3)
    level = level_of(rng.uniform(-1, 1, (1, 8, 8)), 3, 20, rng)
    planes, free = rng.uniform(-1, 1, (1, 2, 3)), np.array([[True, True, False], [False, True, False]])
    distance, energies = Distance(name, 5), []
    for state in product((-1, 0, 1), repeat=3):
        planes[0, free] = state
        energies.append(chain_of(level, distance, grid_of(3), planes, free).current_energy())
    temperature = np.ptp(energies) / 3
    expected = np.exp(-(energies - np.min(energies)) / temperature)
    expected /= expected.sum()

    chain, seen = chain_of(level, distance, grid_of(3), planes, free), np.zeros(27)
    # Thirty visits to each pixel in one sweep make successive states all but independent.
    chain.sites = np.tile(chain.sites, 30)
    for _ in range(3000):
        chain.sweep(temperature, np.array([1.3]), rng)
        seen[int(np.rint(chain.planes[0, free] + 1) @ [9, 3, 1])] += 1
    assert stats.chisquare(seen, expected * seen.sum()).pvalue > 0.001
    # The test could tell a temperature that is wrong by half.
    assert stats.chisquare(seen, expected**1.5 / np.sum(expected**1.5) * seen.sum()).pvalue < 1e-6
