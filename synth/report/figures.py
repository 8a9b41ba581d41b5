"""Save matplotlib figures whole, and as the same bytes every time."""

from pathlib import Path
from typing import TYPE_CHECKING

from synth.files import PathLike, atomic_write, check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNDATED: dict[str, dict[str, None]] = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
FIGURE_SUFFIXES = tuple(_UNDATED)


def save_figure(path: PathLike, figure: "Figure") -> None:
    """Save `figure` as PNG, PDF or SVG, by the extension of `path`."""
    import matplotlib

    suffix = Path(check_output(path, suffixes=FIGURE_SUFFIXES)).suffix.lower()
    with atomic_write(path) as file, matplotlib.rc_context({"svg.hashsalt": "synth"}):
        figure.savefig(file, format=suffix[1:], metadata=_UNDATED[suffix])
