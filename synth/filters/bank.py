"""A bank of square filters of mixed sizes, and its file format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from synth.archive import Archive, load_archive, save_archive
from synth.errors import InputError
from synth.files import PathLike

MAX_FILTER_SIZE = 63

_KIND = "filter bank"
_VERSION = 1


@dataclass(frozen=True, eq=False)
class Bank:
    """Square filters of mixed sizes. A response is the dot product of a filter with a window.

    Attributes
    ----------
    stacks : tuple of ndarray
        Float32 arrays shaped (filters, channels, size, size), all with the same channels. Filters are
        numbered through the stacks in order.
    kind : str
        How the filters were made, such as ``"ica"``.
    basis : tuple of ndarray
        For ICA, the basis image of each filter, shaped like `stacks`. Otherwise empty.
    """

    stacks: tuple[np.ndarray, ...]
    kind: str = "custom"
    basis: tuple[np.ndarray, ...] = ()

    def __post_init__(self) -> None:
        for name in ("stacks", "basis"):
            stacks = (np.ascontiguousarray(stack, np.float32) for stack in getattr(self, name) if len(stack))
            object.__setattr__(self, name, tuple(stacks))
        if not self.stacks:
            raise InputError("a bank needs at least one filter")
        for stack in self.stacks:
            if stack.ndim != 4 or stack.shape[2] != stack.shape[3] or not stack.size:
                raise InputError(f"filters must be shaped (filters, channels, size, size), not {stack.shape}")
            if stack.shape[1] != self.channels:
                raise InputError("all filters of a bank must have the same number of channels")
            if stack.shape[2] > MAX_FILTER_SIZE:
                raise InputError(f"a filter of size {stack.shape[2]} is past the limit of {MAX_FILTER_SIZE}")
            if not (np.isfinite(stack).all() and stack.any(axis=(1, 2, 3)).all()):
                raise InputError("every filter must be finite and have a weight that is not zero")
        if self.basis and [stack.shape for stack in self.basis] != [stack.shape for stack in self.stacks]:
            raise InputError("the basis images must be shaped like the filters")

    def __len__(self) -> int:
        return sum(len(stack) for stack in self.stacks)

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield each filter, shaped (channels, size, size)."""
        for stack in self.stacks:
            yield from stack

    def __repr__(self) -> str:
        return f"Bank({len(self)} {self.kind} filters, channels={self.channels}, sizes={self.sizes})"

    @property
    def channels(self) -> int:
        """The number of channels that each filter spans."""
        return self.stacks[0].shape[1]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The side of each stack's filters."""
        return tuple(stack.shape[2] for stack in self.stacks)

    def select(self, indices: Iterable[int]) -> "Bank":
        """Return a bank of the filters with these numbers, in this order."""
        filters = list(self)
        runs = groupby((filters[index] for index in indices), key=np.shape)
        return Bank(tuple(np.stack(list(run)) for _, run in runs), self.kind)

    def for_channels(self, channels: int) -> "Bank":
        """Return the bank for images with this many channels.

        A grey filter is applied to each channel in turn. A colour filter meets a grey image as it would
        meet that image saved in colour; those that would never respond are left out.
        """
        if channels == self.channels:
            return self
        if self.channels == 1:
            select = np.eye(channels, dtype=np.float32)[:, :, None, None]
            stacks = [
                (stack[:, None] * select).reshape(-1, channels, *stack.shape[2:]) for stack in self.stacks
            ]
        elif channels == 1:
            stacks = []
            for stack in self.stacks:
                grey = stack.sum(axis=1, keepdims=True)
                stacks.append(
                    grey[np.abs(grey).max(axis=(1, 2, 3)) > 1e-4 * np.abs(stack).max(axis=(1, 2, 3))]
                )
        else:
            raise InputError(
                f"the bank has {self.channels} channels and the image {channels}; "
                f"use a grey bank or one learned from images with {channels} channels"
            )
        return Bank(tuple(stacks), self.kind)

    def to_arrays(self, prefix: str = "filters") -> dict[str, np.ndarray]:
        """Return the stacks by name, to be saved inside another archive."""
        return _name_stacks(self.stacks, prefix)

    @classmethod
    def from_archive(cls, archive: Archive, prefix: str = "filters", kind: str = "custom") -> "Bank":
        """Return the bank that `to_arrays` put into `archive`."""
        stacks, basis = _read_stacks(archive, prefix), _read_stacks(archive, f"{prefix}_basis")
        try:
            return cls(stacks, kind, basis)
        except InputError as error:
            raise archive.damaged(str(error)) from error

    def save(self, path: PathLike) -> None:
        """Save the bank as a versioned ``.npz`` file."""
        arrays = self.to_arrays() | _name_stacks(self.basis, "filters_basis")
        save_archive(path, _KIND, _VERSION, {"kind": self.kind}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Bank":
        """Load a bank written by `save` or by ``synth filters``."""
        archive = load_archive(path, _KIND, _VERSION)
        return cls.from_archive(archive, kind=archive.value("kind", str))


def _name_stacks(stacks: Iterable[np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}_{index}": stack for index, stack in enumerate(stacks)}


def _read_stacks(archive: Archive, prefix: str) -> tuple[np.ndarray, ...]:
    stacks: list[np.ndarray] = []
    while (name := f"{prefix}_{len(stacks)}") in archive:
        stacks.append(archive.array(name, np.float32, (None,) * 4))
    return tuple(stacks)


def unit_stack(rows: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return `rows` scaled to unit length, as a float32 stack of filters shaped like `windows`."""
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.ascontiguousarray(rows, np.float32).reshape(len(rows), *windows.shape[1:])
