"""Histograms from a sample of the windows, against those of them all."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from synth.model.exemplar_windows import ExemplarWindows
from synth.spectral.fine_bins import bin_edges
from synth.spectral.stack import Stack


@pytest.mark.parametrize("side", [60, 400])
def test_a_sparse_texture_keeps_its_tails(side):
    rng = np.random.default_rng(0)
    planes = rng.normal(0, 0.1, (1, side, side)).astype("f4") + 5 * (rng.random((side, side)) < 0.001)
    planes, filters = planes.astype("f4"), np.eye(9, dtype="f4")[None, [4, 0, 1, 8]]
    spans = np.tile(np.float32([0, 8]), (1, 4, 1))
    shares = ExemplarWindows(Stack(planes), np.ones((1, 3, 3), bool), False).histograms(filters, spans, None)
    responses = sliding_window_view(planes[0], (3, 3)).reshape(-1, 9) @ filters[0].T
    expected = np.array([np.histogram(row, bin_edges(spans)[0, 0])[0] / len(row) for row in responses.T])
    np.testing.assert_allclose(shares[0], expected, atol=0.015)
    np.testing.assert_allclose(shares[0, :, 24:].sum(1), expected[:, 24:].sum(1), rtol=0.05)
