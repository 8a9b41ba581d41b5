"""The nearest-window search, against brute force."""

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
