"""Find the regions of an image without a model: from scribbles, or from their number alone."""

from dataclasses import dataclass

import numpy as np

from synth.parallel import thread_map
from synth.recognition.discriminant import class_means, fit_discriminant, with_ridge
from synth.recognition.segmentation import potts
from synth.recognition.segmentation.grids import near_boundary, renumbered, window_means
from synth.recognition.segmentation.scene import CellGrid

_AXES = 48
_NOISE_RIDGE = 0.3
# Each attempt has this many clusters, and looks along this many axes, for each region wanted.
_ATTEMPTS = [(clusters, axes) for clusters in (2, 3, 4) for axes in (1.5, 3)]


@dataclass(frozen=True, eq=False)
class _Embedding:
    """The usable cells of a grid, and the windows around them, along the axes that tell regions apart."""

    usable: np.ndarray
    cells: np.ndarray
    windows: np.ndarray

    def relabel(
        self,
        labels: np.ndarray,
        smoothness: float,
        marks: np.ndarray | None = None,
        ridge: float = 0.02,
        sweeps: int = 12,
    ) -> np.ndarray:
        """Learn from the cells that have `labels`, and label them all."""
        known = labels != potts.NO_LABEL
        scores = fit_discriminant(self.cells[known], labels[known], labels.max() + 1, ridge).scores(
            self.cells
        )
        if marks is not None:
            potts.pin(scores, marks)
        return potts.solve(potts.costs_from(scores), self.usable, smoothness, sweeps=sweeps)[self.usable]

    def leading(self, axes: float) -> "_Embedding":
        """Keep only the first `axes` and two more."""
        return _Embedding(self.usable, self.cells[:, : int(axes) + 2], self.windows[:, : int(axes) + 2])

    def disorder(self, labels: np.ndarray) -> float:
        """How poor a labelling is: the spread of the windows within their regions, plus boundary length."""
        means = class_means(self.windows, np.arange(len(labels)), labels, labels.max() + 1)
        residuals = self.windows - means[labels]
        scatter = residuals.T @ residuals / len(labels) + 0.05 * np.eye(residuals.shape[1])
        contact = _contact(self.as_grid(labels))
        return np.linalg.slogdet(scatter)[1] + 5 * (contact.sum() - contact.trace()) / len(labels)

    def as_grid(self, labels: np.ndarray) -> np.ndarray:
        grid = np.full(self.usable.shape, potts.NO_LABEL, np.int16)
        grid[self.usable] = labels
        return grid


def _embed(grid: CellGrid, regions: int) -> _Embedding:
    """Project onto the axes that vary most over the image and least between nearby cells."""
    histograms = grid.histograms(*np.nonzero(grid.usable))
    histograms -= histograms.mean(0)
    numbers = np.full(grid.usable.shape, -1)
    numbers[grid.usable] = np.arange(len(histograms))
    # Noise is the difference between cells two apart: adjacent ones are alike because their filters overlap.
    pairs = np.concatenate([np.stack([n[2:], n[:-2]], -1).reshape(-1, 2) for n in (numbers, numbers.T)])
    pairs = pairs[pairs.min(1) >= 0][::2]
    steps = histograms[pairs[:, 0]] - histograms[pairs[:, 1]]
    noise = with_ridge(steps.T @ steps / max(2 * len(steps), 1), _NOISE_RIDGE)
    # A window is 3x3 cells. Neighbouring windows overlap, so every third is enough.
    ys, xs = (axis[::3] for axis in np.nonzero(grid.usable))
    own = numbers[ys, xs]
    windows = histograms[own]
    for neighbours in potts.around(numbers, ys, xs, -1).T:
        windows += histograms[np.where(neighbours < 0, own, neighbours)]
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    _, axes = np.linalg.eigh(whitening @ (windows.T @ windows) @ whitening.T)
    projection = whitening.T @ axes[:, ::-1][:, : max(_AXES, 2 * regions)]
    cells = histograms @ projection
    return _Embedding(grid.usable, cells, window_means(cells, grid.usable))


def from_marks(grid: CellGrid, smoothness: float) -> np.ndarray:
    """Spread the grid's marks: label every cell, learn from the result, and label again."""
    assert grid.marks is not None
    marks = grid.marks[grid.usable]
    count = marks.max() + 1
    embedding = _embed(grid, count)
    # A few strokes would be overfitted by many axes, so the first round has only the main ones.
    main = embedding.leading(1.5 * count)
    labels = main.relabel(marks, smoothness, marks, ridge=0.3)
    for _ in range(4):
        labels = embedding.relabel(labels, smoothness, marks)
    return embedding.as_grid(labels)


def from_count(grid: CellGrid, count: int, smoothness: float, rng: np.random.Generator) -> np.ndarray:
    """Find too many regions and merge them down to `count`, several times over, and keep the best result."""
    embedding = _embed(grid, count)

    def settled(labels: np.ndarray, sweeps: int = 6) -> np.ndarray:
        smoothed = renumbered(embedding.relabel(labels, smoothness, sweeps=sweeps))[1]
        return smoothed if smoothed.max() + 1 >= count else labels

    def attempt(job: tuple[tuple[int, float], np.random.Generator]) -> np.ndarray:
        (clusters, axes), rng = job
        labels = _cluster(embedding.leading(axes * count).windows, clusters * count, rng)
        return settled(_merge(embedding, settled(settled(labels)), count))

    attempts = thread_map(attempt, zip(_ATTEMPTS, rng.spawn(len(_ATTEMPTS)), strict=True))
    best = settled(min(attempts, key=embedding.disorder), sweeps=12)
    return embedding.as_grid(best)


def _cluster(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """K-means, fitted to some of the points. Too few distinct points give fewer clusters."""
    from scipy.cluster import vq  # scikit-learn's takes longer to import than a whole image to segment.

    sample = points[:: max(len(points) // (80 * count), 1)]
    centres = vq.kmeans(sample, min(count, len(sample)), iter=1, thresh=1e-2, seed=rng)[0]
    return renumbered(vq.vq(points, centres)[0])[1]


def _contact(grid: np.ndarray) -> np.ndarray:
    """How many sides of cells each pair of labels shares."""
    contact = np.zeros((grid.max() + 2,) * 2)  # The last row and column collect cells without a label.
    for view in (grid, grid.T):
        np.add.at(contact, (view[1:], view[:-1]), 1)
    return (contact + contact.T)[:-1, :-1]


def _merge(embedding: _Embedding, labels: np.ndarray, count: int) -> np.ndarray:
    """Join the two regions that are least distinct, smallest and most entwined, until `count` are left."""
    grid, total = embedding.as_grid(labels), labels.max() + 1
    # Windows on a boundary mix two textures, and count for little.
    weights = np.where(near_boundary(grid, 1)[embedding.usable], 0.1, 1)
    points = np.column_stack([embedding.windows, np.ones(len(labels))]) * np.sqrt(weights)[:, None]
    moments = np.array([own.T @ own for own in (points[labels == label] for label in range(total))])
    sizes = np.bincount(labels).astype(float)
    contact = _contact(grid)
    owners, left = np.arange(total), np.arange(total)
    while len(left) > count:
        joint = sizes[left] * sizes[left, None] / (sizes[left] + sizes[left, None])
        costs = np.log1p(_separations(moments[left]) / 30) * np.sqrt(joint)
        costs /= 1 + np.minimum(0.75 * contact[np.ix_(left, left)] / np.sqrt(joint), 0.9)
        np.fill_diagonal(costs, np.inf)
        kept, gone = left[list(divmod(costs.argmin(), len(left)))]
        for sums in (moments, sizes, contact, contact.T):
            sums[kept] += sums[gone]
        owners[owners == gone] = kept
        left = left[left != gone]
    return renumbered(owners[labels])[1]


def _separations(moments: np.ndarray) -> np.ndarray:
    """Fisher's ratio for each pair of regions: the squared gap between their means over their variance.

    `moments` holds each region's sum of ``outer(v, v)``, where v is a window with a 1 appended.
    """
    weights, sums = moments[:, -1, -1], moments[:, -1, :-1]
    means = sums / weights[:, None]
    scatters = moments[:, :-1, :-1] - means[:, :, None] * sums[:, None]
    directions = np.linalg.solve(with_ridge(scatters.sum(0) / weights.sum(), 0.1), means.T).T
    axes = directions[:, None] - directions
    gaps = np.maximum(np.vecdot(axes, means[:, None] - means), 0)
    spreads = np.maximum(np.vecdot(axes @ scatters, axes), 0) / weights[:, None]
    return gaps**2 / ((spreads + spreads.T) / 2 + 1e-9)
