"""Featurizers and classifiers are dataclasses, whose fields are their entries in a saved file."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from synth.archive import Archive
from synth.filters import Bank


def to_archive(*parts: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the metadata and the arrays that each part's ``from_archive`` reads."""
    metadata, arrays = dict[str, Any](), dict[str, np.ndarray]()
    for name, value in [(field.name, getattr(part, field.name)) for part in parts for field in fields(part)]:
        if isinstance(value, Bank):
            arrays |= value.to_arrays()
        elif isinstance(value, np.ndarray):
            arrays[name] = value
        elif is_dataclass(value):
            own_metadata, own_arrays = to_archive(value)
            metadata, arrays = metadata | own_metadata, arrays | own_arrays
        else:
            metadata[name] = value
    return metadata, arrays


def nest(
    name: str, metadata: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Put a part's entries under its name, so that a file can hold several parts of one kind."""
    return {name: metadata}, {f"{name}_{key}": array for key, array in arrays.items()}


def part_of(archive: Archive, name: str) -> Archive:
    """What `nest` put under this name."""
    prefix = f"{name}_"
    arrays = {
        key.removeprefix(prefix): array for key, array in archive.arrays.items() if key.startswith(prefix)
    }
    return replace(archive, metadata=archive.value(name, dict), arrays=arrays)


def kind_of(part: Any, kinds: dict[str, Any]) -> str:
    """The name under which `kinds` lists this part's class."""
    return next(name for name, kind in kinds.items() if kind is type(part))


def read_floats(archive: Archive, **shapes: tuple[int | None, ...]) -> dict[str, Any]:
    """Return the float32 arrays of these names and shapes."""
    return {name: archive.array(name, np.float32, shape) for name, shape in shapes.items()}
