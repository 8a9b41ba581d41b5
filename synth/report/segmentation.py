"""Label images, their legends, and overlays."""

import colorsys
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from synth.errors import InputError
from synth.files import PathLike, write_text
from synth.images import Image, write_labels
from synth.images.thumbnails import for_screen

UNLABELLED = 255
"""The palette index of transparent and masked pixels."""

Colours = Mapping[int, tuple[int, ...]]


def palette(colours: Colours | None = None) -> np.ndarray:
    """An RGB row for each of 256 labels. Neighbouring labels are far apart in hue, unless `colours` say."""
    shades = [(0.75, 0.95), (0.9, 0.65), (0.45, 0.85)]
    rows = [colorsys.hsv_to_rgb(0.6 + label * 0.381966, *shades[label // 5 % 3]) for label in range(256)]
    table = np.rint(255 * np.array(rows)).astype(np.uint8)
    table[UNLABELLED] = 0
    for label, colour in (colours or {}).items():
        table[label] = colour
    return table


def legend_path(path: PathLike) -> Path:
    """The legend of ``labels.png`` is ``labels.legend.json``."""
    return Path(path).with_suffix(".legend.json")


def write_segmentation(
    path: PathLike, labels: np.ndarray, names: Mapping[int, str] | None = None, colours: Colours | None = None
) -> list[dict[str, Any]]:
    """Write a palette PNG whose indices are `labels`, and its legend both inside it and beside it.

    Parameters
    ----------
    path : path
        The PNG file.
    labels : ndarray
        As `segment` returns them. The label -1 is written as 255.
    names, colours : mapping, optional
        Names and RGB colours for some labels.

    Returns
    -------
    list of dict
        The legend: the ``label``, ``name``, ``colour`` and ``share`` of the pixels of each label that occurs.
    """
    hidden = labels.min() < 0
    if labels.max() > UNLABELLED - hidden:
        raise InputError(
            f"{path}: a label image holds labels up to {UNLABELLED - hidden}, not {labels.max()}"
        )
    indices, table = labels.astype(np.uint8), palette(colours)
    names = {**(names or {}), **({UNLABELLED: "unlabelled"} if hidden else {})}
    legend = [
        {
            "label": label,
            "name": names.get(label, f"region {label}"),
            "colour": "#" + table[label].tobytes().hex(),
            "share": round(count / labels.size, 6),
        }
        for label, count in enumerate(np.bincount(indices.ravel()).tolist())
        if count
    ]
    write_labels(path, indices, table[: legend[-1]["label"] + 1], {"legend": json.dumps(legend)})
    write_text(legend_path(path), json.dumps(legend, indent=2) + "\n")
    return legend


def overlay_labels(
    image: Image | np.ndarray, labels: np.ndarray, colours: Colours | None = None
) -> np.ndarray:
    """Return the image as 8-bit RGB, tinted by its labels and with their boundaries drawn in white."""
    shown = np.atleast_3d(for_screen(Image.of(image)))
    tinted = (0.4 * palette(colours)).astype(np.uint8)[labels]
    tinted += (0.6 * np.arange(256)).astype(np.uint8)[shown]
    tinted[1:][labels[1:] != labels[:-1]] = 255
    tinted[:, 1:][labels[:, 1:] != labels[:, :-1]] = 255
    return tinted
