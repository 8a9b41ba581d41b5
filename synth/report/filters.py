"""Draw a bank of filters."""

import numpy as np
from matplotlib.figure import Figure

from synth.files import PathLike
from synth.filters import Bank
from synth.images import to_grey
from synth.report.figures import save_figure

_DPI = 100
_CELL = 50  # Pixels a side for each filter, whatever its size.
_GAP = 5
_FRAME = 160  # The grey of the line that sets white weights off from the page.
_LABELS = 80
_TITLE = 36
_PANEL_GAP = 16


def plot_filters(bank: Bank, path: PathLike | None = None) -> Figure:
    """Draw a bank size by size, with ICA's basis images beside its filters.

    Mid-grey is zero, and each filter is scaled to its own largest weight.

    Parameters
    ----------
    bank : Bank
        The filters.
    path : path, optional
        A PNG, PDF or SVG file to save the figure in.
    """
    panels = {f"{len(bank)} {bank.kind} filters": bank.stacks} | (
        {"Basis images": bank.basis} if bank.basis else {}
    )
    longest = max(map(len, bank.stacks))
    columns = max(4, min(longest, 16 if longest <= 256 else 32))
    mosaics = [[_mosaic(stack, columns) for stack in stacks] for stacks in panels.values()]
    panel_width = mosaics[0][0].shape[1]
    width = _LABELS + len(panels) * (panel_width + _PANEL_GAP)
    height = _TITLE + sum(len(mosaic) + _PANEL_GAP for mosaic in mosaics[0])

    figure = Figure((width / _DPI, height / _DPI), dpi=_DPI)
    for panel, title in enumerate(panels):
        left, top = _LABELS + panel * (panel_width + _PANEL_GAP), height - _TITLE
        figure.text(left / width, (top + 10) / height, title, size=12, parse_math=False)
        for size, mosaic in zip(bank.sizes, mosaics[panel], strict=True):
            if panel == 0:
                figure.text(
                    (left - 10) / width, (top - _CELL / 2) / height, f"{size}x{size}", ha="right", va="center"
                )
            top -= len(mosaic)
            figure.figimage(mosaic, left, top, origin="upper")
            top -= _PANEL_GAP
    if path is not None:
        save_figure(path, figure)
    return figure


def _mosaic(stack: np.ndarray, columns: int) -> np.ndarray:
    step = _CELL + _GAP
    mosaic = np.full((-(-len(stack) // columns) * step, columns * step, 3), 255, np.uint8)
    taps = (2 * np.arange(_CELL) + 1) * stack.shape[2] // (2 * _CELL)
    for index, weights in enumerate(stack):
        shown = weights if len(weights) == 3 else to_grey(weights)
        shown = np.rint(127.5 + 127.5 * shown / (np.abs(shown).max() or 1))
        top, left = (step * place for place in divmod(index, columns))
        mosaic[top : top + _CELL + 2, left : left + _CELL + 2] = _FRAME
        mosaic[top + 1 : top + _CELL + 1, left + 1 : left + _CELL + 1] = np.moveaxis(shown, 0, 2)[
            np.ix_(taps, taps)
        ]
    return mosaic
