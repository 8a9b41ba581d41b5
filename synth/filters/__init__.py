"""Filter banks as plain data, and the algorithms that make them."""

from synth.filters.bank import Bank
from synth.filters.classic import classic_bank
from synth.filters.ica import IndependentComponents, ica_filters, independent_components
from synth.filters.kmeans import kmeans_filters
from synth.filters.learn import KINDS, learn_filters
from synth.filters.pca import pca_filters, principal_axes
from synth.filters.windows import sample_windows

__all__ = [
    "KINDS",
    "Bank",
    "IndependentComponents",
    "classic_bank",
    "ica_filters",
    "independent_components",
    "kmeans_filters",
    "learn_filters",
    "pca_filters",
    "principal_axes",
    "sample_windows",
]
