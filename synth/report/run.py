"""Draw one run of the sampler."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from synth.errors import InputError
from synth.files import PathLike
from synth.images import Image, ImageLike
from synth.images.thumbnails import preview
from synth.report.figures import save_figure
from synth.report.views import frames_like
from synth.spectral.histograms import Histograms
from synth.synthesis.trace import Trace

_WORST = 4
_SIDE = 512
_EXEMPLAR, _SAMPLE = "#b9c3cf", "#c2410c"
_FREE = (214, 228, 244)


def plot_run(trace: Trace, path: PathLike | None = None, exemplar: ImageLike | None = None) -> Figure:
    """Draw a run's fixed pixels, starting noise, sample, energy curve and worst-matched held-out histograms.

    Parameters
    ----------
    trace : Trace
        Made with a ``frame_count`` of at least 2, and filled in by a sampling function.
    path : path, optional
        A PNG, PDF or SVG file to save the figure in.
    exemplar : ndarray or Image, optional
        Shown beside the sample.

    Examples
    --------
    >>> gravel, trace = synth.example("gravel"), synth.Trace(frame_count=2)
    >>> sample = synth.texture(gravel, 128, rng=0, trace=trace)
    >>> figure = synth.plot_run(trace, exemplar=gravel)
    """
    if not trace.frames:
        raise InputError("the trace holds no pictures; sample with trace=synth.Trace(frame_count=2)")
    ends, like = frames_like([trace.frames[0], trace.frames[-1]], exemplar)
    noise, sample = (_shown(frame, like) for frame in ends)
    pictures = {} if exemplar is None else {"Exemplar": _shown(Image.of(exemplar))}
    if trace.free is not None:
        pictures["Fixed pixels"] = _fixed_part(sample, trace.free)
    pictures |= {"Starting noise": noise, "Sample": sample}

    figure = Figure((12, 8.6), layout="constrained")
    top, middle, bottom = figure.subfigures(3, height_ratios=(3.8, 2.4, 2.4), squeeze=False).flat
    for axes, (title, pixels) in zip(top.subplots(1, len(pictures)), pictures.items(), strict=True):
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=255)
        axes.set(title=title, xticks=[], yticks=[])
    _draw_energies(middle.subplots(), trace.energies)
    if (comparison := trace.comparison) is not None:
        bottom.suptitle(
            f"Worst-matched of {len(trace.errors)}; {trace.summary()}", x=0.01, ha="left", size=10
        )
        worst = np.argsort(-trace.errors, kind="stable")[:_WORST]
        for axes, index in zip(bottom.subplots(1, _WORST, sharey=True), worst, strict=False):
            _draw_histograms(axes, comparison.reference[index], comparison.measured[index])
        bottom.axes[0].set_ylabel("Share of windows")
        bottom.legend(*bottom.axes[0].get_legend_handles_labels(), loc="upper right", ncols=2, frameon=False)
    if path is not None:
        save_figure(path, figure)
    return figure


def _shown(image: Image, like: Image | None = None) -> np.ndarray:
    return np.asarray(preview(image, _SIDE, like))


def _fixed_part(sample: np.ndarray, free: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(new) * old // new for new, old in zip(sample.shape, free.shape, strict=False))
    return np.where(free[np.ix_(rows, columns)][..., None], np.array(_FREE, np.uint8), np.atleast_3d(sample))


def _draw_energies(axes: Axes, energies: np.ndarray) -> None:
    levels, values = energies.T
    for number, level in enumerate(np.unique(levels)):
        sweeps = np.flatnonzero(levels == level)
        axes.plot(sweeps, values[sweeps], color=_SAMPLE, linewidth=1, marker="." if len(sweeps) == 1 else "")
        axes.axvspan(
            sweeps[0] - 0.5, sweeps[-1] + 0.5, color=_EXEMPLAR, alpha=0.3 * (number % 2), linewidth=0
        )
    axes.set(title="Energy; the bands are the levels, coarse to fine", xlabel="Sweep")
    axes.set_yscale("log" if (values > 0).any() else "linear")
    axes.margins(x=0)


def _draw_histograms(axes: Axes, exemplar: Histograms, sample: Histograms) -> None:
    axes.stairs(exemplar.shares, exemplar.edges, fill=True, color=_EXEMPLAR, label="Exemplar")
    axes.stairs(sample.shares, sample.edges, color=_SAMPLE, linewidth=1.5, label="Sample")
    label = f"Level {sample.level}, filter {sample.filter}: L1 error {exemplar.distances(sample):.4f}"
    axes.set(xlabel=label, xticks=[], yscale="log")
