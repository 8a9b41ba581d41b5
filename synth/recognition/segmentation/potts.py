"""Choose labels that fit their scores and have short boundaries (a Potts model)."""

import numpy as np

from synth.jit import kernel
from synth.recognition.discriminant import ABSENT

NO_LABEL = -1

# The first four come before a node in reading order, and direction 7 - d is the opposite of d.
DIRECTIONS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
# With these, a straight boundary costs nearly its length at any angle.
LENGTHS = (0.414 / np.hypot(*DIRECTIONS.T)).astype(np.float32)

_HALF_COST = 10.0  # A label whose log-likelihood is this far below the best costs 0.5.
_FORBIDDEN = 1e4


@kernel
def _pass_messages(
    beliefs: np.ndarray,
    neighbours: np.ndarray,
    penalties: np.ndarray,
    sweeps: int,
    messages: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Kolmogorov's sequential tree-reweighted message passing. `beliefs` start as the costs."""
    nodes, count = beliefs.shape
    quarter = np.float32(0.25)  # A node shares its belief among its row, column and two diagonals.
    for sweep in range(sweeps):
        for step in range(nodes):
            node = np.uint64(nodes - 1 - step if sweep % 2 else step)
            for ahead in range(4):
                d = np.uint64(ahead if sweep % 2 else ahead + 4)
                if neighbours[node, d] < 0:
                    continue
                other, back = np.uint64(neighbours[node, d]), np.uint64(7) - d
                least = np.float32(np.inf)
                for k in range(count):
                    least = min(least, quarter * beliefs[node, k] - messages[node, d, k])
                for k in range(count):
                    message = min(
                        quarter * beliefs[node, k] - messages[node, d, k] - least, penalties[node, d]
                    )
                    beliefs[other, k] += message - messages[other, back, k]
                    messages[other, back, k] = message
    for n in range(nodes):
        for e in range(4):
            if neighbours[n, e] >= 0:
                for k in range(count):
                    beliefs[n, k] -= messages[n, e, k]
                beliefs[n, labels[neighbours[n, e]]] -= penalties[n, e]
        for k in range(count):
            if beliefs[n, k] < beliefs[n, labels[n]]:
                labels[n] = k


def costs_from(scores: np.ndarray) -> np.ndarray:
    """How far each label falls short of the best, saturating at 1 so that no odd cell outvotes the rest."""
    shortfall = scores.max(1, keepdims=True) - scores
    return np.where(scores < ABSENT / 2, np.float32(_FORBIDDEN), shortfall / (shortfall + _HALF_COST))


def pin(scores: np.ndarray, marks: np.ndarray) -> None:
    """Rule out all labels but the marked one, in the rows that have a mark."""
    marked = marks != NO_LABEL
    scores[marked] = ABSENT
    scores[marked, marks[marked]] = 0


def around(grid: np.ndarray, ys: np.ndarray, xs: np.ndarray, outside: float) -> np.ndarray:
    """The values of the eight neighbours of each position."""
    pitch = grid.shape[1] + 2
    padded = np.pad(grid, 1, constant_values=outside).ravel()
    return padded[((ys + 1) * pitch + xs + 1)[:, None] + DIRECTIONS @ (pitch, 1)]


def solve(
    costs: np.ndarray,
    free: np.ndarray,
    smoothness: float | np.ndarray,
    labels: np.ndarray | None = None,
    sweeps: int = 12,
) -> np.ndarray:
    """Return a grid of labels that nearly minimizes their costs plus `smoothness` times boundary length.

    Parameters
    ----------
    costs : ndarray
        Shaped (free nodes, labels), in reading order.
    free : ndarray
        The boolean grid of nodes to label.
    smoothness : float or ndarray
        One value, or one for each free node and each of the `DIRECTIONS`.
    labels : ndarray, optional
        The labels that the other nodes keep. By default they have none.
    sweeps : int
        Passes over the grid, forwards and backwards in turn.
    """
    ys, xs = np.nonzero(free)
    numbers = np.full(free.shape, -1, np.int32)
    numbers[free] = np.arange(len(ys))
    neighbours = around(numbers, ys, xs, -1)
    penalties = np.broadcast_to(smoothness * LENGTHS, neighbours.shape).astype(np.float32, order="C")
    beliefs = costs.astype(np.float32, order="C")
    result = np.full(free.shape, NO_LABEL, np.int16)
    if labels is not None:
        result[~free] = labels[~free]
        fixed = around(result, ys, xs, NO_LABEL)
        node, direction = np.nonzero(fixed != NO_LABEL)
        np.subtract.at(beliefs, (node, fixed[node, direction]), penalties[node, direction])
    chosen = np.zeros(len(ys), np.int16)
    messages = np.zeros((len(ys), len(DIRECTIONS), costs.shape[1]), np.float32)
    _pass_messages(beliefs, neighbours, penalties, sweeps, messages, chosen)
    result[free] = chosen
    return result
