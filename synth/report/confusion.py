"""The confusion matrix of an evaluation, as a figure."""

import warnings

import numpy as np

from synth.files import PathLike
from synth.recognition.classify.evaluation import Evaluation
from synth.report.figures import save_figure

_MAX_NAMED, _MAX_NUMBERED = 120, 20


def plot_confusion(evaluation: Evaluation, path: PathLike) -> None:
    """Draw the share of each class that went to each answer, and save it as PNG, PDF or SVG."""
    from matplotlib.colors import PowerNorm
    from matplotlib.figure import Figure

    count = len(evaluation.classes)
    percent = 100 * evaluation.confusion / evaluation.confusion.sum(1, keepdims=True)
    side = min(4.5 + 0.16 * count, 20)
    figure = Figure((side + 1, side), dpi=120, layout="constrained")
    axes = figure.subplots()
    # Mistakes are rare and are what one looks for, so the scale favours small shares.
    image = axes.imshow(percent, "Blues", norm=PowerNorm(0.4, 0, 100), interpolation="nearest")
    figure.colorbar(image, label="% of the true class", shrink=0.6, ticks=[0, 1, 5, 20, 50, 100])
    title = f"Accuracy {evaluation.mean:.2%} over {len(evaluation.accuracies)} trial(s)"
    axes.set(xlabel="Answer", ylabel="True class", title=title)
    if count <= _MAX_NAMED:
        names = [_printable(name) for name in evaluation.classes]
        axes.set_xticks(range(count), names, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(range(count), names, fontsize=8, parse_math=False)
    if count <= _MAX_NUMBERED:
        for row, column in np.argwhere(percent >= 0.05):
            share = percent[row, column]
            colour = "white" if share > 35 else "black"
            axes.text(column, row, f"{round(share, 1):g}", ha="center", va="center", fontsize=7, color=colour)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        save_figure(path, figure)


def _printable(name: str) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= 24 else name[:23] + "\u2026"
