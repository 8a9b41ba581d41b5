"""Transport sweeps, against the dense linear algebra that they stand for."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import synth
from synth.model.analysis import build_model
from synth.model.exemplar import as_exemplar
from synth.model.level import Level
from synth.model.recipes import TEXTURE
from synth.model.schedule import Schedule
from synth.parallel import threads
from synth.sampler.canvas import Canvas
from synth.sampler.transport import sweeps as transport
from synth.sampler.transport.descent import Descent
from synth.sampler.transport.kernels import tabulate_residuals
from synth.sampler.transport.sweeps import Transport
from synth.spectral.fine_bins import BINS, COMPANDING, bin_edges
from synth.synthesis.run import sample_canvas
from synth.synthesis.settings import Settings


def random_level(channels, size=3, filters=8):
    rng = np.random.default_rng(0)
    support = np.ones((channels, size, size), bool)
    support[-1, 0, 0] = False
    weights = rng.standard_normal((1, filters, support.sum()), np.float32) / size
    weights[0, 0] = np.arange(support.sum()) == size * size // 2  # As in a model, one filter is the pixel.
    spans = np.tile(np.float32([0.1, 8]), (1, filters, 1))
    return Level((1, 1), support, weights, spans, rng.dirichlet(np.full(BINS, 3.0), (1, filters)), None)


def start(level, shape, free=None, counted=None):
    planes = np.random.default_rng(1).standard_normal((len(level.support), *shape), np.float32)
    everywhere = np.ones(shape, bool)
    return Transport(level, planes, *(everywhere if mask is None else mask for mask in (free, counted)))


def filter_matrix(level, shape):
    """Responses are this (filters, windows, pixels) matrix times the pixels, on a torus."""
    height, width = shape
    matrix = np.zeros((level.weights.shape[1], height, width, len(level.support), height, width))
    for weights, (c, dy, dx) in zip(level.weights[0].T, np.argwhere(level.support), strict=True):
        for y, x in np.ndindex(shape):
            matrix[:, y, x, c, (y + dy - level.radius) % height, (x + dx - level.radius) % width] += weights
    return matrix.reshape(len(matrix), height * width, -1)


def residuals(sampler, responses):
    found = np.empty_like(responses)
    for f, (middles, rises) in enumerate(sampler.table):
        centre, reach = sampler.level.spans[0, f]
        deviation = ((responses[f] - centre) / reach).clip(-1, 1)
        place = BINS / 2 * (1 + deviation * (1 + COMPANDING) / (1 + COMPANDING * np.abs(deviation)))
        bins = place.astype(int).clip(0, BINS - 1)
        found[f] = middles[bins] + rises[bins] * (place - bins - 0.5)
    return found


def test_targets_are_the_exemplars_quantiles():
    rng = np.random.default_rng(2)
    edges = bin_edges(np.array([[0.0, 8.0]]))
    ours, theirs = np.sort(rng.normal(0.5, 1, 100_000)), np.sort(rng.laplace(0, 0.6, 100_000))
    counts, shares = (np.histogram(values, edges[0])[0][None] for values in (ours, theirs))
    table = np.zeros((1, 2, BINS), np.float32)
    energy = tabulate_residuals(counts, shares / shares.sum(), edges, table)
    assert energy == pytest.approx(np.mean((ours - theirs) ** 2), rel=0.03)
    middles = (edges[0, 1:] + edges[0, :-1]) / 2
    common = counts[0] > 2000
    expected = middles - np.interp(middles, ours, theirs)
    np.testing.assert_allclose(table[0, 0, common], expected[common], atol=0.03)
    assert tabulate_residuals(counts, counts / counts.sum(), edges, table) < 1e-10


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (13, 19), (3, 70)])
@pytest.mark.parametrize("sampled_blocks", [4096, 2])
def test_counts_and_steps_equal_a_full_recomputation_after_sweeps(monkeypatch, sampled_blocks, shape):
    monkeypatch.setattr(transport, "SAMPLED_BLOCKS", sampled_blocks)
    monkeypatch.setattr(transport, "_BAND_PIXELS", 16)
    level, rng = random_level(2), np.random.default_rng(3)
    free, counted = rng.random((2, *shape)) > 0.2
    counted[0, 0] = True
    sampler = start(level, shape, free, counted)
    for number in range(3):
        sampler.sweep(number, 0.1, 0.5, 0.5, rng)
    before = sampler.planes.copy()
    matrix = filter_matrix(level, shape)[:, counted.ravel()]
    responses = matrix @ before.ravel()
    if sampler.stride == 1:
        edges = sampler.edges[0, 0]
        expected = [np.histogram(row.clip(edges[0], edges[-1]), edges)[0] for row in responses]
        # Rounding to 16 bits may put a response just across an edge.
        assert np.abs(np.cumsum(sampler.count(0) - expected, 1)).max() <= 1
    sampler.energy(0)
    sampler.step(0, 1.0, 0.0)
    gradient = np.einsum("fwp,fw->p", matrix, residuals(sampler, responses)).reshape(before.shape)
    expected = -gradient / sampler.curvatures[:, None, None] * free
    np.testing.assert_allclose(sampler.planes - before, expected, atol=0.01)


def test_bands_do_not_change_a_step(monkeypatch):
    def stepped(most_bands):
        monkeypatch.setattr(transport, "_BAND_PIXELS", 16)
        monkeypatch.setattr(transport, "_MOST_BANDS", most_bands)
        sampler = start(random_level(2, 5), (150, 41))
        sampler.sweep(0, 0.0, 1.0, 0.5, np.random.default_rng(0))
        return len(sampler.bands), sampler.planes

    (one, whole), (several, banded) = stepped(1), stepped(64)
    assert one == 1 < several
    np.testing.assert_allclose(banded, whole, atol=1e-4)


def test_threads_do_not_change_a_sweep_of_many_bands():
    def swept(count):
        sampler, rng = start(random_level(2, 5), (520, 530)), np.random.default_rng(6)
        assert len(sampler.bands) > 4
        with threads(count):
            energies = [sampler.sweep(number, 0.1, 1.0, 0.9, rng) for number in range(3)]
        return sampler.planes.tobytes(), energies

    assert swept(1) == swept(2) == swept(5)


def test_a_diverging_level_recovers(gravel):
    level = synth.analyze(gravel, quality="draft").levels[-1]

    def energies(gain):
        rng = np.random.default_rng(7)
        descent = Descent(
            level, Canvas((64, 64)), level.noise.draw((64, 64), rng), Schedule((120,), gain=gain)
        )
        return [descent.sweep(number, 120, 0.0, rng) for number in range(120)]

    calm, wild = energies(1.0), energies(20.0)
    assert max(wild) > 5 * max(calm)
    assert np.mean(wild[-5:]) < 3 * np.mean(calm[-5:])


def test_edges_do_not_gather_at_the_wrap():
    stones = synth.example("gravel")[:192, :192]
    samples = np.array(synth.textures(stones, 12, size=96, quality="draft", rng=0), float)
    for axis in (1, 2):
        steps = np.abs(samples - np.roll(samples, 1, axis)).mean((0, 3 - axis))
        assert steps[0] < 1.15 * steps.mean()


@pytest.mark.parametrize("quality", ["draft", "normal"])
def test_the_grid_of_a_coarser_level_does_not_show_through_fine_grain(quality):
    def unevenness(image):
        steps = np.abs(np.diff(image.astype(float))).mean(0)
        return np.diff(steps).std() / steps.mean()

    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 60, (160, 160)), 0.7).astype("u1")
    assert unevenness(synth.texture(grain, quality=quality, rng=0)) < 1.4 * unevenness(grain)


@pytest.mark.parametrize("edges", ["wrap", "open"])
def test_a_sample_follows_its_guide_and_windows_are_weighted_to_suit(gravel, edges):
    light, wanted = (np.tile(abs(np.arange(96) - 47.5) < reach, (96, 1)) for reach in (24, 12))

    def guide(stacks):
        planes = np.concatenate([stacks[0].planes, [2 * light - 1]], dtype=np.float32)
        return [replace(stacks[0], planes=planes, guides=1, weights=np.where(light, 1, 3).astype("f4"))]

    model = build_model([as_exemplar(gravel // 4 + light * np.uint8(150))], TEXTURE["draft"], guide=guide)
    canvas = Canvas((96, 96), edges, guides=np.float32([2 * wanted - 1]))
    sample = sample_canvas(model, canvas, TEXTURE["draft"], Settings.of({"rng": 0}))
    assert np.mean((sample > 110) == wanted) > 0.95


def test_the_sweep_in_the_manual_is_the_kernels(gravel):
    manual = (Path(__file__).parents[1] / "docs" / "method.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    level = synth.analyze(gravel, quality="draft", levels=1).levels[0].thinned(1)
    filters = np.zeros((level.weights.shape[1], *level.support.shape[1:]))
    filters[:, level.support[0]] = level.weights[0]
    sampler = start(level, (64, 80))
    before = sampler.planes[0].astype(float)
    exemplar = (gravel - gravel.mean()) / gravel.std()
    expected = names["sweep"](before, names["describe"](exemplar, filters), filters) - before
    sampler.sweep(0, 0.0, 1.0, 0.0, np.random.default_rng(0))
    assert np.linalg.norm(sampler.planes[0] - before - expected) < 0.03 * np.linalg.norm(expected)
