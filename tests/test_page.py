"""Names stay text in pages and spreadsheets."""

import csv
from pathlib import Path

import numpy as np

from synth import Image, write_image
from synth.images.thumbnails import preview
from synth.report.page import url, write_page
from synth.tables import write_csv

MARKUP = "<img src=x onerror=alert(1)> 100% #1?.png"


def test_a_title_stays_text_and_any_name_can_be_linked(tmp_path, browser, gravel):
    write_page(tmp_path / "index.html", "base.html", title=MARKUP)
    write_image(tmp_path / MARKUP, gravel)
    expression = f"""new Promise((resolve) => {{
        const image = new Image();
        image.onload = image.onerror = () =>
            resolve([document.querySelector("h1").textContent, document.images.length, image.naturalWidth]);
        image.src = "{url(MARKUP)}";
    }})"""
    assert browser(tmp_path / "index.html", expression) == [MARKUP, 0, 96]


def test_a_name_is_never_taken_for_a_scheme():
    assert url("javascript:alert(1)/a b.png") == "javascript%3Aalert%281%29/a%20b.png"


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    rows = [["=1+1.png", -1.5], [Path("@a"), np.float32(-2)], ['\t-b,"c"', 0], ["\u77f3\udcff", 1]]
    write_csv(tmp_path / "a.csv", ["path", "+score"], rows)
    with open(tmp_path / "a.csv", encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["path", "'+score"],
            ["'=1+1.png", "-1.5"],
            ["'@a", "-2.0"],
            ['\'\t-b,"c"', "0"],
            ["\u77f3\\udcff", "1"],
        ]


def test_thumbnails_keep_their_shape_and_are_never_enlarged():
    small = np.asarray(preview(Image(np.full((100, 400, 3), 65535, np.uint16)), 40))
    assert (small.shape, small.dtype, small.min()) == ((10, 40, 3), np.uint8, 255)
    assert preview(Image(np.zeros((8, 9), np.uint8))).size == (9, 8)
