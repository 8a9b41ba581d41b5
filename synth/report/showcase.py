"""What a gallery shows: the commands to run, and the pictures to make of their inputs and outputs."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synth.examples import example_path
from synth.report.gallery import border_only, outlined, shown, side_by_side, tiled


class Picture(NamedTuple):
    """A file that a command writes, or else one that ``view`` makes of the images in ``sources``."""

    file: str
    caption: str
    view: Callable[..., np.ndarray] | None = None
    sources: Sequence[str] = ()


class Exhibit(NamedTuple):
    """Commands, as lists of arguments, and what to show of them."""

    title: str
    note: str
    commands: Sequence[Sequence[str]]
    pictures: Sequence[Picture]


def _exhibit(title: str, note: str, commands: str | list[str], *pictures: Picture) -> Exhibit:
    lines = [commands] if isinstance(commands, str) else commands
    return Exhibit(title, note, [[*shlex.split(line), "--seed", "0"] for line in lines], pictures)


def _given(name: str, caption: str = "Exemplar") -> Picture:
    return Picture(f"{name}.png", caption, lambda image: shown(image, 256), [f"example:{name}"])


def _tiling(sample: str) -> Picture:
    return Picture(f"{Path(sample).stem}-tiled.jpg", "Tiled 2x2", tiled, [sample])


def _texture(name: str, note: str = "", options: str = "") -> Exhibit:
    sample = f"{name}-sample.png"
    command = f"texture example:{name} -o {sample} --size 256 {options}"
    return _exhibit(
        name.capitalize(), note, command, _given(name), Picture(sample, "Sample"), _tiling(sample)
    )


def _object(name: str) -> Exhibit:
    return _exhibit(
        name.capitalize(),
        "Redrawn from noise, given the histograms and a border of 3 pixels.",
        f"object example:{name} -o {name}-object.png",
        _given(name),
        Picture(f"{name}-fixed.png", "Fixed pixels", border_only, [f"example:{name}"]),
        Picture(f"{name}-object.png", "Sample"),
    )


def _inpainted(name: str, title: str, note: str) -> Exhibit:
    return _exhibit(
        title,
        note,
        f"inpaint example:{name} --mask example:{name}-mask -o {name}-filled.png",
        Picture(f"{name}-hole.png", "To fill", outlined, [f"example:{name}", f"example:{name}-mask"]),
        Picture(f"{name}-filled.png", "Filled"),
    )


_MAPS = {"stones": "Brightness", "stones-normal": "Normals", "stones-height": "Height"}
_KINDS = {"kmeans": "k-means", "ica": "ICA", "pca": "PCA"}

SHOWCASE = {
    "Textures": [
        _exhibit(
            "A small exemplar, a large sample",
            "No patch is copied: the sampler sees only filters and histograms.",
            "texture example:stones -o stones-large.png --size 640x384",
            Picture(
                "opening.png", "Exemplar and sample", side_by_side, ["example:stones", "stones-large.png"]
            ),
        ),
        _texture("grass"),
        _texture("wall"),
        _texture("galaxies"),
        _texture("wood", "The exemplar's uneven light is removed first.", "--even-lighting"),
        _exhibit(
            "Annealing",
            "From noise, coarse to fine.",
            "texture example:stones -o stones-sample.png --animate annealing.webp",
            _given("stones"),
            Picture("annealing.webp", "The run"),
            Picture("stones-sample.png", "Sample"),
        ),
    ],
    "Objects": [_object("face"), _object("cup")],
    "Filters": [
        _exhibit(
            "Independent against principal components",
            "Independent components are edges and bars. Principal components are waves that fill the window.",
            [
                f"filters example:stones example:face --kind {kind} --sizes 9 --count 48 --plot {kind}.png"
                for kind in ("ica", "pca")
            ],
            Picture("ica.png", "ICA"),
            Picture("pca.png", "PCA"),
        ),
        _exhibit(
            "One texture under each kind of filter",
            "",
            [f"texture example:stones -o stones-{kind}.png --filters {kind}" for kind in _KINDS],
            _given("stones"),
            *(Picture(f"stones-{kind}.png", label) for kind, label in _KINDS.items()),
        ),
        _exhibit(
            "One object under each kind of filter",
            "",
            [f"object example:face -o face-{kind}.png --filters {kind}" for kind in ("ica", "pca")],
            _given("face"),
            Picture("face-ica.png", "ICA"),
            Picture("face-pca.png", "PCA"),
        ),
    ],
    "Tools": [
        _inpainted("stones", "Inpaint a texture", "A large hole and a scratch."),
        _inpainted("tripod", "Inpaint a photograph", "The fill follows the light on the grass."),
        _exhibit(
            "Expand",
            "The image stays in the middle.",
            "expand example:wall --size 512x320 -o wall-expanded.png",
            _given("wall", "Image"),
            Picture("wall-expanded.png", "Expanded"),
        ),
        _exhibit(
            "Seamless",
            "Only a band of 24 pixels along the edges changes.",
            "seamless example:wall -o wall-seamless.png",
            Picture("wall-tiled.jpg", "The image, tiled 2x2", tiled, ["example:wall"]),
            _tiling("wall-seamless.png")._replace(caption="The result, tiled 2x2"),
        ),
        _exhibit(
            "Mix",
            "From stones to a wall.",
            [f"mix example:stones example:wall --weight 0.{w} -o mix-{w}.png" for w in (25, 50, 75)],
            _given("stones", "A"),
            *(Picture(f"mix-{w}.png", f"Weight 0.{w}") for w in (25, 50, 75)),
            _given("wall", "B"),
        ),
        _exhibit(
            "Material",
            "Maps of 8 and 16 bits are sampled together, and stay aligned.",
            f"material {' '.join(f'example:{name}' for name in _MAPS)} -o material",
            *(_given(name, label) for name, label in _MAPS.items()),
            *(Picture(f"material/{name}.png", f"New {label.lower()}") for name, label in _MAPS.items()),
        ),
        _exhibit(
            "Segment",
            "Three textures, found without examples.",
            "segment example:mosaic --regions 3 -o mosaic-labels.png --overlay mosaic-overlay.png",
            _given("mosaic", "Image"),
            Picture("mosaic-overlay.png", "Regions"),
        ),
    ],
    "Failures": [
        _exhibit(
            "A picture that is no texture",
            "Without fixed pixels, nothing says where each part belongs.",
            "texture example:cup -o cup-sample.png --size 192",
            _given("cup"),
            Picture("cup-sample.png", "Sample"),
        ),
        _texture("fur", "The stripes fan out in the exemplar, but a sample is the same everywhere."),
        _inpainted(
            "tower", "A hole across a skyline", "A histogram cannot place an edge: sky fades into trees."
        ),
    ],
}


def credits() -> list[list[str]]:
    """The rows of the table that credits the included images."""
    lines = example_path("brick").with_name("CREDITS.md").read_text("utf-8").replace("`", "").splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")][1:]
