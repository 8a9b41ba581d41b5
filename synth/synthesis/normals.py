"""Recognize normal maps, and keep their vectors at unit length."""

import re

import numpy as np

from synth.images import full_scale

_NAME = re.compile(r"normal|(?<![a-z])(n|nm|nor|norm|nrm|nml)(?![a-z])", re.IGNORECASE)
_TOLERANCE, _NAMED_TOLERANCE = 0.04, 0.25
"""The median error in length of a normal map's vectors, which compression and resizing raise."""
_SAMPLES = 128


def _decoded(pixels: np.ndarray, zero: float, unit: float) -> np.ndarray:
    return (pixels[..., :3].astype(np.promote_types(pixels.dtype, np.float32)) - zero) / unit


def _encoding(pixels: np.ndarray) -> tuple[float, float, np.ndarray, float]:
    """The stored value of 0 and the step to 1, a sample of the vectors, and their median error in length."""
    sample = pixels[:: len(pixels) // _SAMPLES + 1, :: pixels.shape[1] // _SAMPLES + 1]
    half = full_scale(pixels.dtype) / 2
    signed = float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind == "i" else 1.0
    readings = []
    for zero, unit in [(half, half), (0.0, signed)][: 1 + (pixels.dtype.kind in "if")]:
        vectors = _decoded(sample, zero, unit).reshape(-1, 3).clip(-2, 2)
        readings.append((zero, unit, vectors, float(np.median(np.abs(np.linalg.norm(vectors, axis=1) - 1)))))
    return min(readings, key=lambda reading: reading[3])


def is_normal_map(pixels: np.ndarray, name: str = "") -> bool:
    """Whether a map holds unit vectors that face the viewer, or is named as normals and comes close."""
    if pixels.ndim < 3 or pixels.shape[2] not in (3, 4):
        return False
    _, _, vectors, error = _encoding(pixels)
    x, y, z = vectors.mean(0)
    return (
        error < _NAMED_TOLERANCE
        if _NAME.search(name)
        else bool(error < _TOLERANCE and np.hypot(x, y) < z / 3)
    )


def normalize(sample: np.ndarray, exemplar: np.ndarray) -> None:
    """Bring a sample's vectors to unit length in place, stored as the exemplar's are."""
    zero, unit, _, _ = _encoding(exemplar)
    vectors = _decoded(sample, zero, unit)
    vectors[..., 2] += ~vectors.any(2)
    stored = vectors / np.linalg.norm(vectors, axis=2, keepdims=True) * unit + zero
    sample[..., :3] = stored if exemplar.dtype.kind == "f" else np.rint(stored)
