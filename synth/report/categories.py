"""The page of a folder's attributes, and the contact sheet of a search."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw

from synth.errors import InputError
from synth.files import PathLike, check_output_folder
from synth.images import Image, ImageLike, read_image
from synth.images.folders import THUMBNAIL_FOLDER, short_names
from synth.images.thumbnails import jpeg_thumbnail, preview
from synth.parallel import thread_map
from synth.recognition.retrieval.choices import INDEX_NAME, PAGE_NAME, SCORES_NAME
from synth.recognition.retrieval.index import ImageIndex, Match, relative_path
from synth.report.page import claim_page, content_name, replacing_pictures, url, write_page
from synth.tables import write_csv

TAIL = 8
NEIGHBOURS = 24

_SHEET_COLUMNS = 6
_GAP, _CAPTION, _LEAST_WIDTH = 8, 28, 96


def write_categories(index: ImageIndex, folder: PathLike) -> Path:
    """Write ``index.npz``, ``scores.csv``, and ``index.html`` with its thumbnails. Return the page's path.

    Files of those names that synth did not write are refused.
    """
    folder = check_output_folder(folder)
    claim_page(folder / PAGE_NAME, [INDEX_NAME, SCORES_NAME])
    index.save(folder / INDEX_NAME)
    header = ["path", *(f"attribute_{number + 1}" for number in range(index.scores.shape[1]))]
    scores = index.scores.astype(float).round(4).tolist()
    write_csv(
        folder / SCORES_NAME, header, ([name, *row] for name, row in zip(index.names, scores, strict=True))
    )

    jpegs = index.thumbnails or thread_map(
        lambda path: jpeg_thumbnail(read_image(path, allow_nan=True)), index.paths
    )
    files = [content_name(jpeg, ".jpg") for jpeg in jpegs]
    highest, lowest = index.tails(min(TAIL, len(index.names) // 2))
    with replacing_pictures(folder / THUMBNAIL_FOLDER, dict(zip(files, jpegs, strict=True))):
        write_page(
            folder / PAGE_NAME,
            "categories.html",
            title=f"Attributes of {index.folder.name}",
            index=index,
            skipped=[reason.replace(os.path.join(index.folder, ""), "") for reason in index.skipped],
            scores=scores,
            files=files,
            attributes=list(zip(highest.tolist(), lowest.tolist(), strict=True)),
            neighbours=NEIGHBOURS,
            originals=url(relative_path(index.folder, folder)),
            links=list(map(url, index.names)),
            # The page finds neighbours itself, which spares comparing every pair of images here.
            points=base64.b64encode(np.rint(index.points * 32767).astype("<i2").tobytes()).decode(),
        )
    return folder / PAGE_NAME


def contact_sheet(query: ImageLike, matches: Sequence[Match]) -> np.ndarray:
    """Return an RGB picture of the query followed by its matches, each above its distance and name."""
    previews = [preview(Image.of(query)), *thread_map(_preview_file, [match.path for match in matches])]
    names = short_names([match.path for match in matches])
    captions = [
        ("query", ""),
        *((f"{one.distance:.3f}", name) for one, name in zip(matches, names, strict=True)),
    ]
    columns = min(len(previews), _SHEET_COLUMNS)
    across = max(_LEAST_WIDTH, *(picture.width for picture in previews))
    down = max(picture.height for picture in previews)
    width, height = across + _GAP, down + _CAPTION + _GAP
    sheet = PIL.Image.new(
        "RGB", (columns * width + _GAP, -(-len(previews) // columns) * height + _GAP), "white"
    )
    pen = ImageDraw.Draw(sheet)
    for place, (picture, (distance, name)) in enumerate(zip(previews, captions, strict=True)):
        left, top = _GAP + place % columns * width, _GAP + place // columns * height
        sheet.paste(picture, (left, top + down - picture.height))
        name = name.encode("ascii", "replace").decode().replace("\n", "?")
        while pen.textlength(name) > across:  # The end of a path says the most.
            name = "..." + name[4:]
        pen.text((left, top + down + 2), f"{distance}\n{name}", "black", spacing=1)
    return np.array(sheet)


def _preview_file(path: Path) -> PIL.Image.Image:
    try:
        return preview(read_image(path, allow_nan=True))
    except InputError as error:
        raise InputError(f"{error}; run `synth categories` again to bring the index up to date") from None
