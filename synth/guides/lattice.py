"""A lattice as a model keeps it, and how it is laid on an output of any size."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from synth.guides.cells import bins_of, look_up, mean_cell
from synth.guides.wobble import draw_wobble, followed
from synth.parallel import thread_map

_CELL_STRENGTH, _PHASE_STRENGTH = np.float32(1.5), np.float32(0.5)
_GUIDING_PLANES = 3
VISIBLE_STRAIN = 0.06
_STRAIN_COST = 5
"""In choosing a size, a percent of strain weighs as much as this many percent of a side."""
_BAND_PIXELS = 2**18

Wrapping = tuple[bool, bool]
"""Whether an output goes on from its bottom to its top, and from its right edge to its left."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """Attributes
    ----------
    waves
        (periods, 2): the cycles that each of one or two phases gains in a pixel, down and across.
    cell
        Float32 (channels, bins along each period): the exemplar's mean planes by phase.
    wobble
        How cells lie out of place, from `measure_wobble`. ``None`` in an exact pattern.
    """

    waves: np.ndarray
    cell: np.ndarray
    wobble: np.ndarray | None = None

    def __str__(self) -> str:
        shifts = self.basis
        if len(shifts) == 1:
            return f"rows {np.hypot(*shifts[0]):.1f} pixels apart"
        # Of the shortest shifts from cell to cell, the one that is most nearly level runs along the rows.
        shifts = np.array([[1, 0], [0, 1], [1, 1], [1, -1]]) @ shifts
        length = np.hypot(*shifts[np.argmin(np.abs(shifts[:, 0]) / np.hypot(*shifts.T))])
        spacing = abs(np.linalg.det(self.basis)) / length
        return f"rows {spacing:.1f} pixels apart, which repeat every {length:.1f}"

    @property
    def basis(self) -> np.ndarray:
        """(periods, 2): the shifts in pixels from one cell or row to the next."""
        return np.linalg.pinv(self.waves).T

    @property
    def guide_count(self) -> int:
        return min(len(self.cell), _GUIDING_PLANES) + 2 * len(self.waves)

    def guides(self, phases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean cell at (periods, height, width) phases, and the guide planes there."""
        expected, guides = (
            np.empty((n, *phases.shape[1:]), np.float32) for n in (len(self.cell), self.guide_count)
        )
        rows = max(1, _BAND_PIXELS // phases.shape[2])

        def fill_band(top: int) -> None:
            band = np.s_[:, top : top + rows]
            expected[band] = look_up(self.cell, places := phases[band] - np.floor(phases[band]))
            angles = np.float32(2 * np.pi) * places.astype(np.float32)
            waves = (_PHASE_STRENGTH * wave(angles) for wave in (np.cos, np.sin))
            guides[band] = np.concatenate([_CELL_STRENGTH * expected[band][:_GUIDING_PLANES], *waves])

        thread_map(fill_band, range(0, phases.shape[1], rows))
        return expected, guides

    def phases_in(self, guides: np.ndarray) -> np.ndarray:
        """The phases that some `guides` stand for, even if they have been shrunk."""
        cosines, sines = np.split(guides[: self.guide_count][-2 * len(self.waves) :], 2)
        return np.arctan2(sines, cosines) / np.float32(2 * np.pi)

    def _cycles(self, axis: int, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of some lengths of one side: the whole cycles along it that strain least, and that strain.

        Strain is how far a point moves from its place in the exemplar's lattice, per pixel along the side.
        """
        wanted = sides[:, None, None] * self.waves[:, axis]
        cycles = np.rint(wanted) + np.array(list(product((0, -1, 1), repeat=len(self.waves))))
        strains = np.linalg.norm((cycles - wanted) @ self.basis, axis=2) / sides[:, None]
        # However small the output, the lattice must not be stretched until it is constant.
        if len(self.waves) == 2 or axis == np.abs(self.waves).argmax():
            strains[~cycles.any(2)] = np.inf
        return cycles[np.arange(len(sides)), strains.argmin(1)], strains.min(1)

    def strain(self, shape: tuple[int, int], wrapping: Wrapping = (True, True)) -> float:
        """The share by which cells must be stretched, sheared or turned to wrap around an output."""
        strains = [self._cycles(axis, np.array([side]))[1].item() for axis, side in enumerate(shape)]
        return float(np.max(strains, where=wrapping, initial=0))

    def nearest_size(self, shape: tuple[int, int]) -> tuple[int, int]:
        """The nearest height and width at which no strain shows."""

        def nearest(axis: int) -> int:
            # Strain falls as the side grows, and this many pixels are enough for any lattice.
            sides = np.arange(
                1, min(int(shape[axis] + np.linalg.norm(self.basis) / VISIBLE_STRAIN), 2**16) + 2
            )
            strains = self._cycles(axis, sides)[1]
            costs = (
                np.abs(np.log(sides / shape[axis]))
                + _STRAIN_COST * strains
                + 100 * (strains > VISIBLE_STRAIN)
            )
            return shape[axis] if strains[shape[axis] - 1] <= VISIBLE_STRAIN else int(sides[costs.argmin()])

        return nearest(0), nearest(1)

    def squeeze(self, phases: np.ndarray) -> np.ndarray:
        """How many times as close the cells of some phases lie, down and across, as the exemplar's do."""
        gains = np.array([(phases[:, -1] - phases[:, 0]).mean(1), (phases[..., -1] - phases[..., 0]).mean(1)])
        moves = (gains / np.subtract(phases.shape[1:], 1).clip(1)[:, None] - self.waves.T) @ self.basis
        return 1 + moves.diagonal()

    def _waves_on(self, shape: tuple[int, ...], wrapping: Wrapping) -> np.ndarray:
        """(periods, 2): the cycles down and across a whole output, whole numbers where it wraps."""
        return np.column_stack(
            [
                self._cycles(axis, np.array([side]))[0][0] if wraps else side * self.waves[:, axis]
                for axis, (side, wraps) in enumerate(zip(shape, wrapping, strict=True))
            ]
        )

    def phases_on(self, shape: tuple[int, int], wrapping: Wrapping, rng: np.random.Generator) -> np.ndarray:
        """(periods, height, width) phases over an output.

        A photograph's middle is every sample's, so that the rows of two samples meet when laid side by side.
        An exact pattern has nothing else for the seed to change, and starts at a random pixel.
        """
        cycles = self._waves_on(shape, wrapping)
        if self.wobble is None:
            return _phases(cycles, shape, rng.integers(shape))
        return _phases(cycles, shape, -(np.array(shape) // 2)) + draw_wobble(
            self.wobble, self.basis, shape, rng
        )

    def phases_like(self, draft: np.ndarray, wrapping: Wrapping) -> np.ndarray:
        """The phases over an output that put the cells where the planes of a ``draft`` have them."""
        axes, sides, shape = tuple(range(1, self.cell.ndim)), self.cell.shape[1:], draft.shape[1:]
        phases = _phases(self._waves_on(shape, wrapping), shape, (0, 0))
        seen = mean_cell(draft.reshape(len(draft), -1), bins_of(phases, sides).ravel(), sides)
        ours, theirs = (fft.fftn(cell, axes=axes) for cell in (self.cell, seen))
        matches = fft.ifftn((ours * theirs.conj()).sum(0)).real
        phases += np.divide(np.unravel_index(matches.argmax(), sides), sides)[:, None, None]
        return (
            followed(phases, self.basis, draft[0], np.ones(shape, bool), wrapping)
            if self.wobble is not None
            else phases
        )


def _phases(cycles: np.ndarray, shape: tuple[int, ...], first: ArrayLike) -> np.ndarray:
    """Phases that gain (periods, 2) ``cycles`` over an image, whose first pixel lies at ``first``."""
    down, across = (
        np.outer(gains, np.arange(side) + start) / side
        for gains, side, start in zip(cycles.T, shape, np.asarray(first), strict=True)
    )
    return down[:, :, None] + across[:, None]
