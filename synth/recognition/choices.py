"""The names of the options, apart from the code behind them so that --help stays quick."""

PRESETS = ("texture", "face", "scene", "paper")
PYRAMID_FILTERS = ("generic", "discriminative")
PAPER_FILTERS = ("ica", "pca", "pixel-pca", "pixel-ica")
CLASSIFIERS = ("discriminant", "mlp", "nearest")
FALSE_ALARMS = 0.05
