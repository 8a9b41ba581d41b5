"""Read and check a saved model. docs/formats.md lists its arrays."""

from typing import Any

import numpy as np

from synth.archive import Archive, load_archive
from synth.errors import InputError
from synth.files import PathLike
from synth.guides.lattice import Lattice
from synth.images import Metadata, check_size
from synth.model.channels import Channels
from synth.model.curves import Curve
from synth.model.grid import Grid
from synth.model.held_out import read_held_out
from synth.model.level import Level
from synth.model.palette import MOST_COLOURS, Palette
from synth.spectral.fine_bins import BINS, FARTHEST
from synth.spectral.noise import LAGS, Noise
from synth.spectral.responses import FILTER_STEP

KIND, VERSION = "synthesis model", 2
_DTYPES = [
    "bool",
    "float16",
    "float32",
    "float64",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
]
_LARGEST = 1e9
"""No sound weight, response or pixel in a model comes near this, and products of such stay finite."""


def read_fields(path: PathLike) -> dict[str, Any]:
    """The fields of a saved `Model`, checking all that the kernels take on trust."""
    archive = load_archive(path, KIND, VERSION)
    shape = archive.value("height", int, low=1), archive.value("width", int, low=1)
    channels = _read_channels(archive)
    try:
        check_size(*shape, len(channels.source))
    except InputError as error:
        raise archive.damaged(str(error)) from error
    planes, units = channels.axes.shape
    grid = Grid(*_bounded(archive, "grid", np.float64, (3, units)))
    steps = (grid.high - grid.low) / np.maximum(grid.step, 1e-30)
    _require(archive, "grid", (grid.step > 0).all() and (steps >= 0).all() and (steps < 2**16).all())
    _require(archive, "scale", _fits_dtype(channels, grid))
    count = archive.value("levels", int, low=0, high=64 * bool(planes))
    lattice = _read_lattice(archive, planes)
    guides = 0 if lattice is None else lattice.guide_count
    levels = tuple(_read_level(archive, f"level_{index}_", planes, guides) for index in range(count))
    has_alpha = archive.value("has_alpha", bool, choices=(False, len(channels.source) > 1))
    fixed = archive.array("fixed", bool, shape) if "fixed" in archive else None
    profile = archive.array("icc_profile", np.uint8, (None,)).tobytes() if "icc_profile" in archive else None
    period = tuple(archive.array("period", np.int64, (2,)).tolist()) if "period" in archive else None
    _require(archive, "period", period is None or min(period) > 0)
    return {
        "shape": shape,
        "channels": channels,
        "levels": levels,
        "held_out": read_held_out(archive, channels),
        "grid": grid,
        "tones": _read_tones(archive, grid),
        "palette": _read_palette(archive, channels),
        "fixed": fixed,
        "has_alpha": has_alpha,
        "icc_profile": profile,
        "period": period,
        "lattice": lattice,
        "linear": "linear" in archive and archive.value("linear", bool),
        "metadata": _read_metadata(archive),
    }


def _read_metadata(archive: Archive) -> Metadata:
    try:
        return Metadata.from_json(archive.value("metadata", dict)) if "metadata" in archive else Metadata()
    except (TypeError, ValueError) as error:
        raise archive.damaged(f"its 'metadata' make no sense: {error}") from error


def _read_tones(archive: Archive, grid: Grid) -> np.ndarray | None:
    if "tones" not in archive:
        return None
    return _shares(archive, "tones", (len(grid.step), int(grid.tops.max()) + 1))


def _read_palette(archive: Archive, channels: Channels) -> Palette | None:
    if "palette" not in archive:
        return None
    pixels = archive.array("palette", channels.dtype, (None, len(channels.source)))
    _require(archive, "palette", 1 < len(pixels) <= MOST_COLOURS)
    contacts = _bounded(archive, "contacts", np.float64, (len(pixels), len(pixels)))
    _require(archive, "contacts", (contacts >= 0).all() and np.isclose(contacts.sum(), 1))
    return Palette(pixels, contacts)


def _require(archive: Archive, name: str, sound: object) -> None:
    if not sound:
        raise archive.damaged(f"{name!r} holds impossible values")


def _bounded(archive: Archive, name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray:
    array = archive.array(name, dtype, shape)
    _require(archive, name, np.abs(array).max(initial=0) < _LARGEST)
    return array


def _shares(archive: Archive, name: str, shape: tuple[int, ...]) -> np.ndarray:
    shares = _bounded(archive, name, np.float64, shape)
    _require(archive, name, (shares >= 0).all() and np.allclose(shares.sum(-1), 1))
    return shares


def _fits_dtype(channels: Channels, grid: Grid) -> bool:
    """Whether the image's dtype holds every value that a sample may take."""
    dtype: np.dtype = np.dtype("u1") if channels.dtype.kind == "b" else channels.dtype
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    with np.errstate(over="ignore"):
        ends = channels.offset + channels.scale * np.array([grid.low, grid.high])[:, channels.source]
    ends = np.append(ends, [curve[:2] for curve in channels.curves.values()])
    slack = 1 + 1e-9
    return bool((ends / slack >= float(limits.min)).all() and (ends / slack <= float(limits.max)).all())


def _read_channels(archive: Archive) -> Channels:
    source, mean = archive.array("source", np.int64, (None,)), _bounded(archive, "mean", np.float32, (None,))
    dtype = np.dtype(archive.value("dtype", str, choices=_DTYPES))
    phases = archive.array("phases", dtype, (None, len(source))) if "phases" in archive else None
    _require(archive, "phases", phases is None or len(phases))
    distinct = len(mean) - (0 if phases is None else len(phases))
    _require(archive, "source", 0 < distinct <= len(source) and source.min() >= 0 and source.max() < distinct)
    axes = _bounded(archive, "axes", np.float32, (None, len(mean)))
    _require(archive, "axes", len(axes) <= len(mean))
    names = {channel: f"curve_{channel}" for channel in range(len(source)) if f"curve_{channel}" in archive}
    curves = {c: Curve(*archive.array(name, np.float64, (4,)).tolist()) for c, name in names.items()}
    for channel, curve in curves.items():
        _require(archive, names[channel], curve.is_sound())
    return Channels(
        dtype,
        archive.value("ndim", int, choices=(2, 3) if len(source) == 1 else (3,)),
        source,
        archive.array("offset", np.float64, source.shape),
        archive.array("scale", np.float64, source.shape),
        mean,
        axes,
        _bounded(archive, "inverse", np.float32, axes.shape[::-1]),
        curves,
        phases,
    )


def _read_lattice(archive: Archive, planes: int) -> Lattice | None:
    if "lattice_waves" not in archive:
        return None
    waves = _bounded(archive, "lattice_waves", np.float64, (None, 2))
    _require(archive, "lattice_waves", len(waves) in (1, 2) and "period" not in archive)
    frequencies = np.linalg.svd(waves, compute_uv=False)
    _require(archive, "lattice_waves", frequencies.min() > 1e-6 and frequencies.max() < 10)
    cell = _bounded(archive, "lattice_cell", np.float32, (planes, *[None] * len(waves)))
    _require(archive, "lattice_cell", cell.size)
    if "lattice_wobble" not in archive:
        return Lattice(waves, cell)
    shape = (len(waves), len(waves), 2 * LAGS + 1, 2 * LAGS + 1)
    return Lattice(waves, cell, _bounded(archive, "lattice_wobble", np.float32, shape))


def _read_level(archive: Archive, prefix: str, planes: int, guides: int) -> Level:
    scale = archive.array(prefix + "scale", np.float64, (2,))
    _require(archive, prefix + "scale", (scale > 0).all() and (scale <= 1).all())
    support = archive.array(prefix + "support", bool, (planes + guides, None, None))
    _, size, width = support.shape
    _require(archive, prefix + "support", size == width < 64 and size % 2 and support.any((1, 2)).all())
    weights = _bounded(archive, prefix + "weights", np.float32, (None, None, int(support.sum())))
    groups, filters, _ = weights.shape
    _require(archive, prefix + "weights", weights.size and filters % FILTER_STEP == 0)
    power = np.bincount(np.nonzero(support)[0], np.square(weights).sum((0, 1)))
    _require(archive, prefix + "weights", (power[:planes] > 1 / _LARGEST).all())
    spans = _bounded(archive, prefix + "spans", np.float32, (groups, filters, 2))
    _require(archive, prefix + "spans", (spans[..., 1] > 1 / _LARGEST).all())
    frequencies = _bounded(archive, prefix + "frequencies", np.float64, (None, 2))
    noise = Noise(
        _bounded(archive, prefix + "root", np.float32, (planes, planes, 2 * LAGS + 1, 2 * LAGS + 1)),
        frequencies,
        _bounded(archive, prefix + "amplitudes", np.complex64, (len(frequencies), planes)),
    )
    shares = _shares(archive, prefix + "shares", (groups, filters, BINS))
    means = archive.array(prefix + "means", np.float16, shares.shape) if prefix + "means" in archive else None
    _require(
        archive,
        prefix + "means",
        means is None or (np.abs(np.arange(BINS) + means - BINS / 2) < FARTHEST).all(),
    )
    return Level(tuple(scale.tolist()), support, weights, spans, shares, noise, guides, means=means)
