"""Follow a lattice across a photograph, whose perspective and wobble bend its rows."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import scipy  # It imports scipy.linalg on first use, which a texture without a lattice never needs.
from scipy import ndimage

from synth.guides.cells import bins_of, blurred, mean_cell, period_of, slopes_of, table_shape

_SAMPLED_LINES = 192
_PERIODS_PER_KNOT, _MOST_KNOTS = 1.5, 12
_STIFFNESS = 0.02
_GROWTH = 1.4
_LAST_BLURS = (0.05, 0.05, 0.03, 0.03, 0.015, 0.015, 0)
"""In cycles. A blurred cell pulls from farther off, and a sharp one more exactly."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A lattice as it lies in one image.

    Attributes
    ----------
    waves
        (periods, 2): the cycles that each phase gains in a pixel, down and across.
    bends
        (periods, knots down, knots across): a spline of the cycles by which the image departs from that.
    shape
        The image's height and width, which the knots span.
    """

    waves: np.ndarray
    bends: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def straight(cls, basis: np.ndarray, shape: tuple[int, ...]) -> "Fit":
        spacing = _PERIODS_PER_KNOT * period_of(basis)
        knots = np.rint(np.array(shape) / spacing + 2).clip(3, _MOST_KNOTS).astype(int)
        return cls(np.linalg.pinv(basis).T, np.zeros((len(basis), *knots)), shape)

    @property
    def basis(self) -> np.ndarray:
        """(periods, 2): the shifts in pixels from one cell or row to the next."""
        return np.linalg.pinv(self.waves).T

    def splines(self, places: np.ndarray, axis: int) -> np.ndarray:
        """The quadratic B-spline of each knot at ``places`` along an axis. Past the image they stay level."""
        knots = self.bends.shape[1 + axis]
        shares = ((places + 0.5) / self.shape[axis]).clip(0, 1)
        gaps = np.abs(shares[:, None] * (knots - 2) + 0.5 - np.arange(knots))
        return np.where(gaps < 0.5, 0.75 - gaps**2, (1.5 - gaps).clip(0) ** 2 / 2)

    def phases(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The (periods, rows, columns) phases in cycles, which are whole numbers at each cell's corner."""
        down, across = self.waves.T[..., None, None]
        return (
            down * rows[:, None]
            + across * columns
            + self.splines(rows, 0) @ self.bends @ self.splines(columns, 1).T
        )

    def sample(self, planes: np.ndarray, usable: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The (channels, pixels) values and (periods, pixels) phases of at most ``most`` rows and columns."""
        rows, columns = (sampled_lines(0, side, side, most) for side in usable.shape)
        inside = usable[rows[:, None], columns]
        return planes[:, rows[:, None], columns][:, inside], self.phases(rows, columns)[:, inside]

    def resized(self, shape: tuple[int, ...]) -> "Fit":
        """The same lattice in a resampled image."""
        ratios = np.divide(self.shape, shape)
        return Fit(self.waves * ratios, self.bends + (self.waves @ (ratios - 1) / 2)[:, None, None], shape)

    def levelled(self) -> "Fit":
        """The same phases, with the mean slope of the bends moved into the waves."""
        knots = np.array(self.bends.shape[1:])[:, None]
        places = (np.indices(self.bends.shape[1:]).reshape(2, -1) - 0.5) / (knots - 2) * np.c_[
            list(self.shape)
        ] - 0.5
        flat = self.bends.reshape(len(self.bends), -1)
        slopes = np.linalg.lstsq((places - places.mean(1, keepdims=True)).T, flat.T)[0].T
        return Fit(self.waves + slopes, (flat - slopes @ places).reshape(self.bends.shape), self.shape)


def sampled_lines(start: float, stop: float, side: int, most: int = _SAMPLED_LINES) -> np.ndarray:
    """Rows or columns of a span. They are drawn at random, since every nth could beat against the lattice."""
    lines = np.arange(max(int(start), 0), min(int(stop) + 1, side))
    return (
        lines if len(lines) <= most else np.sort(np.random.default_rng(0).choice(lines, most, replace=False))
    )


def _roughness(knots: tuple[int, ...]) -> np.ndarray:
    """The matrix of a thin plate's bending energy, in the knots' values."""
    down, across = (
        [(d := np.diff(np.eye(side), order, axis=0)).T @ d for order in range(3)] for side in knots
    )
    return reduce(np.add, (np.kron(down[n], across[2 - n]) * (1 + n % 2) for n in range(3)))


def _improved(fit: Fit, planes: np.ndarray, usable: np.ndarray, lines: list[np.ndarray], blur: float) -> Fit:
    """One Lucas-Kanade step of the bends toward the mean cell, on some rows and columns."""
    y, x = np.ix_(*lines)
    values, inside, shape = planes[:, y, x], usable[y, x], table_shape(fit.basis)
    bins = bins_of(fit.phases(*lines), shape)
    cell = mean_cell(values[:, inside], bins[inside], shape)
    sigma = blur * np.sqrt(np.min(shape) * np.array(shape))
    errors = (values - cell.reshape(len(cell), -1).take(bins, 1)) * inside
    pulls = (slopes_of(blurred(cell, sigma)).take(bins, 2) * errors).sum(1)
    # Blurring both slopes of a product by half the variance is like blurring one by all of it.
    slopes = slopes_of(blurred(cell, sigma / 2**0.5))
    curvatures = np.einsum("icb,jcb->ijb", slopes, slopes).take(bins, 2) * inside

    periods, *knots = fit.bends.shape
    down, across = (fit.splines(lines[axis], axis).astype(np.float32) for axis in (0, 1))
    down_pairs, across_pairs = ((s[:, :, None] * s[:, None]).reshape(len(s), -1) for s in (down, across))
    normal = (down_pairs.T @ curvatures @ across_pairs).reshape(periods, periods, *np.repeat(knots, 2))
    normal = normal.transpose(0, 2, 4, 1, 3, 5).reshape(fit.bends.size, -1).astype(float)
    strongest = normal.diagonal().reshape(periods, -1).max(1) + 1e-20
    bending = np.kron(np.diag(_STIFFNESS * strongest), _roughness(tuple(knots)))
    damping = 1e-5 * strongest.max() * np.eye(len(normal))
    forces = (down.T @ pulls @ across).ravel() - bending @ fit.bends.ravel()
    step = scipy.linalg.cho_solve(scipy.linalg.cho_factor(normal + bending + damping), forces)
    return replace(fit, bends=fit.bends + step.reshape(fit.bends.shape))


def _middle(usable: np.ndarray) -> np.ndarray:
    """About the place that is farthest from the edges and from what is not usable."""
    step = max(1, min(usable.shape) // 32)
    depths = ndimage.distance_transform_edt(np.pad(usable[::step, ::step], 1))[1:-1, 1:-1]
    deepest = np.argwhere(depths == depths.max())
    return deepest[len(deepest) // 2] * step


def straighten(basis: np.ndarray, planes: np.ndarray, usable: np.ndarray) -> Fit:
    """Fit a lattice to zero-mean planes, in a box that grows from their middle so that no row is skipped."""
    fit = Fit.straight(basis, usable.shape)
    centre = _middle(usable)
    radius = max(1.5 * np.hypot(*basis.T).max(), 16)
    farthest = np.maximum(centre, usable.shape - centre).max()
    rounds = max(0, int(np.ceil(np.log(farthest / radius) / np.log(_GROWTH))))
    steps = [(radius * _GROWTH**n, _LAST_BLURS[0]) for n in range(rounds)]
    for radius, blur in steps + [(max(usable.shape), blur) for blur in _LAST_BLURS]:
        lines = [
            sampled_lines(at - radius, at + radius, n) for at, n in zip(centre, usable.shape, strict=True)
        ]
        fit = _improved(fit, planes, usable, lines, blur)
    return fit.levelled()
