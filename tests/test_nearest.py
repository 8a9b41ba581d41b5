"""The nearest-window search, against brute force."""

from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from synth import parallel
from synth.spectral.nearest import WindowSearch
from synth.spectral.pyramid import resize


def smooth_noise(shape, seed):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), (0, 1, 1))


@pytest.mark.parametrize(("channels", "wrap"), [(1, False), (3, True), (5, False)])
def test_matches_are_those_of_brute_force(channels, wrap):
    source, image = smooth_noise((channels, 14, 15), 0), smooth_noise((channels, 9, 8), 1)
    usable, trust = np.ones((14, 15), bool), np.random.default_rng(2).random((9, 8), np.float32)
    usable[3, 4] = False
    search = WindowSearch(source, 2, usable)
    matches = search.match(image, np.random.default_rng(0), trust=trust, wrap=wrap, rounds=8, guesses=200)

    def windows(planes, mode):
        return sliding_window_view(np.pad(planes, ((0, 0), (2, 2), (2, 2)), mode), (5, 5), (1, 2))

    mode = "wrap" if wrap else "constant"
    candidates = windows(source, "constant").reshape(channels, 1, 1, -1, 5, 5)
    squares = np.square(windows(image, mode)[:, :, :, None] - candidates)
    distances = (squares * windows(trust[None], mode)[:, :, :, None]).sum((0, 4, 5))
    distances[..., ~windows(usable[None], "constant").all((0, 3, 4)).ravel()] = np.inf
    assert np.array_equal(matches, distances.argmin(2))


def test_a_crop_is_found_and_pasted_back_on_any_number_of_threads():
    source = smooth_noise((3, 130, 60), 0)
    search, crop = WindowSearch(source, 3), source[:, 10:120, 8:50]
    found = []
    for count in (1, 2):
        with parallel.threads(count):
            found.append(search.match(crop, np.random.default_rng(0), rounds=8))
    assert np.array_equal(*found)
    assert search.paste(found[0], 0 * crop) == pytest.approx(crop, abs=1e-5)


def test_enlarged_matches_point_at_the_same_places():
    source = smooth_noise((1, 40, 40), 0)
    coarse, fine = WindowSearch(resize(source, (20, 20)), 1), WindowSearch(source, 1)
    enlarged = fine.enlarge(np.arange(400).reshape(20, 20)[4:10, 6:12], coarse, (12, 12))
    assert np.array_equal(enlarged, np.arange(1600).reshape(40, 40)[8:20, 12:24])


@pytest.mark.parametrize("wrap", [False, True])
def test_pasting_is_a_weighted_mean_of_windows(wrap):
    rng, search = np.random.default_rng(0), WindowSearch(smooth_noise((3, 12, 12), 0), 2)
    matches = np.where(rng.random((9, 7)) < 0.3, rng.choice(search.centres, (9, 7)), -1).astype(np.int32)
    votes, sums, weights = 1 + rng.random((9, 7)), np.zeros((3, 9, 7)), np.zeros((9, 7))
    for (y, x), (down, across) in product(np.argwhere(matches >= 0), product(range(-2, 3), repeat=2)):
        if wrap or (0 <= y + down < 9 and 0 <= x + across < 7):
            weight, to = votes[y, x] * np.exp(-(down**2 + across**2) / 8), ((y + down) % 9, (x + across) % 7)
            sums[:, *to] += weight * search.source[:, matches[y, x] // 12 + down, matches[y, x] % 12 + across]
            weights[to] += weight
    pasted = search.paste(matches, np.zeros((3, 9, 7), np.float32), wrap=wrap, votes=votes)
    assert pasted == pytest.approx(sums / weights.clip(1e-9), abs=1e-5)


def test_tolls_decide_between_equal_windows():
    search, tolls = WindowSearch(np.zeros((1, 20, 20), np.float32), 1), np.ones((40, 40))
    tolls[-2, 5] = 0
    matches = search.match(
        np.zeros((1, 10, 10), np.float32), np.random.default_rng(0), rounds=20, tolls=tolls
    )
    assert np.array_equal(matches[3:], np.arange(400).reshape(20, 20)[1:8, 5:15])
