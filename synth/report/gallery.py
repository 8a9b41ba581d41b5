"""The gallery's pages: what they show, and how they are written."""

import os
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from synth.examples import example_path
from synth.files import check_output_folder, write_bytes
from synth.images.folders import PICTURE_FOLDER
from synth.report.page import content_name, replacing_pictures, url, write_page

PAGE, README, OPENING = "index.html", "README.md", "opening.png"


class Figure(NamedTuple):
    """A picture's file, and the words under it."""

    file: str
    caption: str


class Step(NamedTuple):
    """A command that was run: its time, the histogram error that it reported, and what it printed."""

    arguments: Sequence[str]
    seconds: float
    error: float | None
    printed: str

    @property
    def phrases(self) -> list[str]:
        """The command for a shell, in the pieces that a line may break between."""
        phrases = ["synth"]
        for previous, word in zip(["-", *self.arguments], self.arguments, strict=False):
            if previous.startswith("-") and not word.startswith("-"):
                phrases[-1] += " " + _quoted(word)
            else:
                phrases.append(_quoted(word))
        return phrases


class Exhibit(NamedTuple):
    """Pictures, the commands that made them, and the page of the manual that explains those."""

    title: str
    figures: Sequence[Figure]
    steps: Sequence[Step]
    note: str = ""
    manual: str = ""
    printed: str = ""


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # A page cannot hold such a name as it is, but the shell can spell its bytes.
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _way_to_manual(folder: Path) -> str:
    """A link from `folder` to the docs beside it or beside this package, or "" if they were not installed."""
    places = (folder.resolve().parent / "docs", Path(__file__).parents[2] / "docs")
    found = (place for place in places if (place / "recipes.md").is_file())
    return next((url(os.path.relpath(place, folder.resolve())) for place in found), "")


def read_showcase() -> dict[str, Any]:
    """Return the plan of the project's own gallery. The file explains its layout."""
    return tomllib.loads((Path(__file__).parent / "templates" / "showcase.toml").read_text("utf-8"))


def showcase_files() -> list[str]:
    """Return the names of all that the project's own gallery writes."""
    exhibits = [exhibit for section in read_showcase()["sections"].values() for exhibit in section]
    pictures = [picture[0] for exhibit in exhibits for picture in exhibit["pictures"]]
    return [*dict.fromkeys(pictures), OPENING, README, PAGE]


def write_showcase(folder: Path, pictures: Path, sections: Mapping[str, Sequence[Exhibit]]) -> None:
    """Copy the `pictures` to `folder`, and write the page and the README that a repository shows."""
    for name in showcase_files()[:-2]:
        check_output_folder((folder / name).parent)
        write_bytes(folder / name, (pictures / name).read_bytes())
    lines = example_path("brick").with_name("CREDITS.md").read_text("utf-8").replace("`", "").splitlines()
    context = {
        "title": "synth gallery",
        "sections": sections,
        "opening": OPENING,
        "credits": [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")][1:],
        "manual": _way_to_manual(folder),
    }
    write_page(folder / README, "gallery.md", **context)
    write_page(folder / PAGE, "showcase.html", **context)


def write_gallery(folder: Path, exhibits: Sequence[Exhibit], skipped: Sequence[str]) -> None:
    """Write the page of a user's images, with a copy of each figure's file."""
    files = [figure.file for exhibit in exhibits for figure in exhibit.figures]
    names = {file: content_name(Path(file).read_bytes(), ".png") for file in files}
    with replacing_pictures(folder / PICTURE_FOLDER, {name: file for file, name in names.items()}):
        write_page(
            folder / PAGE,
            "gallery.html",
            title="synth gallery",
            exhibits=exhibits,
            addresses={file: f"{PICTURE_FOLDER}/{name}" for file, name in names.items()},
            skipped=skipped,
            working_folder=Path.cwd(),
            way_there=os.path.relpath(Path.cwd(), folder.resolve()),
        )
