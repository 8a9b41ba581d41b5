"""The names of the options, apart from the code, so that ``--help`` imports nothing heavy."""

PRESETS = ("scene", "texture", "paper", "grey")
STATISTICS = ("histogram", "moments", "order")
METHODS = ("ica", "pca")

INDEX_NAME = "index.npz"
CACHE_NAME = "index.cache.npz"
PAGE_NAME = "index.html"
SCORES_NAME = "scores.csv"
