"""Label images, their legends, and overlays."""

import colorsys
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from synth.files import PathLike, check_output, claim_outputs, write_text
from synth.images import Image, ImageLike, write_image, write_labels
from synth.images.thumbnails import for_screen

Colours = Mapping[int, tuple[int, ...]]


def palette(count: int, colours: Colours | None = None) -> np.ndarray:
    """An RGB row for each of `count` labels, far apart in hue unless `colours` say, then black for -1."""
    shades = [(0.75, 0.95), (0.9, 0.65), (0.45, 0.85)]
    rows = [colorsys.hsv_to_rgb(0.6 + label * 0.381966, *shades[label // 5 % 3]) for label in range(count)]
    table = np.rint(255 * np.array([*rows, (0, 0, 0)])).astype(np.uint8)
    for label, colour in (colours or {}).items():
        if label < count:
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
        As `segment` returns them. The label -1 is written as 255. Labels that do not fit a palette make
        a 16-bit grey PNG, with 65535 for -1.
    names, colours : mapping, optional
        Names and RGB colours for some labels.

    Returns
    -------
    list of dict
        The legend: the ``label``, ``name``, ``colour`` and ``share`` of the pixels of each label that occurs.
    """
    claim_outputs([legend_path(path)])
    hidden, table = labels.min() < 0, palette(max(labels.max() + 1, 255), colours)
    indices = labels.astype(np.uint8 if labels.max() <= 255 - hidden else np.uint16)
    unlabelled = 256**indices.itemsize - 1 if hidden else None
    legend = [
        {
            "label": label,
            "name": "unlabelled" if label == unlabelled else (names or {}).get(label, f"region {label}"),
            "colour": "#" + table[-1 if label == unlabelled else label].tobytes().hex(),
            "share": round(count / labels.size, 6),
        }
        for label, count in enumerate(np.bincount(indices.ravel()).tolist())
        if count
    ]
    text = {"legend": json.dumps(legend)}
    if indices.dtype == np.uint8:
        write_labels(path, indices, table[: legend[-1]["label"] + 1], text)
    else:
        write_image(check_output(path, suffixes=[".png"]), Image(indices, text=text))
    write_text(legend_path(path), json.dumps(legend, indent=2) + "\n")
    return legend


def overlay_labels(image: ImageLike, labels: np.ndarray, colours: Colours | None = None) -> np.ndarray:
    """Return the image as 8-bit RGB, tinted by its labels and with their boundaries drawn in white."""
    shown = np.atleast_3d(for_screen(Image.of(image)))
    tinted = (0.4 * palette(labels.max() + 1, colours)).astype(np.uint8)[labels]
    tinted += (0.6 * np.arange(256)).astype(np.uint8)[shown]
    tinted[1:][labels[1:] != labels[:-1]] = 255
    tinted[:, 1:][labels[:, 1:] != labels[:, :-1]] = 255
    return tinted
