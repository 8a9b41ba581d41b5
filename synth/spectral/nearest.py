"""Match each window of an image to the nearest window of a source, and paste the matches.

*Matches* are an int32 array with the image's height and width. Each entry is the flat index of the source
pixel at the centre of the matched window, or -1.

References
----------
Barnes, Shechtman, Finkelstein and Goldman (2009), PatchMatch: a randomized correspondence algorithm for
structural image editing.
"""

import numpy as np
from scipy import ndimage

from synth.jit import inlined, kernel
from synth.parallel import thread_map
from synth.spectral.simd import LANES, fma, load, splat, store, total
from synth.spectral.stack import whole_windows

_BAND_ROWS = 48
_NEIGHBOURS = ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0))
_NEAR_GUESSES = 3
"""Tries around the best match so far, within 1, 3 and 9 pixels."""


def _interleaved(planes: np.ndarray) -> np.ndarray:
    """Flat, with channels last, so that a window's row is one run. A vector may overrun the end."""
    flat = np.zeros(planes.size + LANES, np.float32)
    flat[: planes.size].reshape(*planes.shape[1:], -1)[:] = np.moveaxis(planes, 0, 2)
    return flat


def _padded(planes: np.ndarray, radius: int, wrap: bool) -> np.ndarray:
    margins = ((0, 0), (radius, radius), (radius, radius))
    return np.pad(planes, margins, "wrap") if wrap else np.pad(planes, margins)


@inlined
def _distance(
    window: np.ndarray, weights: np.ndarray, source: np.ndarray, centre: int, offsets: np.ndarray
) -> float:
    sums = splat(np.float32(0))
    for part in range(len(offsets)):
        difference = load(window, part * LANES) - load(source, centre + offsets[part])
        sums = fma(difference * load(weights, part * LANES), difference, sums)
    return total(sums)


@kernel
def _improve(
    image: np.ndarray,
    trust: np.ndarray,
    image_offsets: np.ndarray,
    source: np.ndarray,
    source_offsets: np.ndarray,
    in_window: np.ndarray,
    channels: int,
    radius: int,
    prices: np.ndarray,
    tolls: np.ndarray,
    centres: np.ndarray,
    guesses: int,
    wanted: np.ndarray,
    before: np.ndarray,
    matches: np.ndarray,
    rows: np.ndarray,
    step: int,
    seed: int,
) -> None:
    """One pass over a band of ``rows``. Other bands are read from ``before``, so that threads cannot race."""
    height, width = matches.shape
    pitch, flat_prices = prices.shape[1], prices.ravel()
    window, weights = np.empty_like(in_window), np.empty_like(in_window)
    state = np.uint64(seed)
    columns = np.arange(width)[::step]
    for y in rows[::step]:
        for x in columns:
            if not wanted[y, x]:
                continue
            centre = ((y + radius) * (width + 2 * radius) + x + radius) * channels
            sums = splat(np.float32(0))
            for part, offset in enumerate(image_offsets):
                store(window, part * LANES, load(image, centre + offset))
                store(weights, part * LANES, load(trust, centre + offset) * load(in_window, part * LANES))
                sums = sums + load(weights, part * LANES)
            best, least, reach, total_weight = -1, np.inf, 1, total(sums)
            for attempt in range(5 + guesses + _NEAR_GUESSES):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                chance = np.int64(state >> np.uint64(33))
                if attempt < 5:  # Its own match, and what each neighbour's match would be if continued.
                    down, across = _NEIGHBOURS[attempt]
                    row = (y + down) % height
                    tried = (matches if rows[0] <= row <= rows[-1] else before)[row, (x + across) % width]
                    tried -= down * pitch + across if tried >= 0 else 0
                elif attempt < 5 + guesses:
                    tried = centres[chance * len(centres) >> 31]
                else:
                    down = int((chance >> 16) * (2 * reach + 1) >> 15)
                    across = int((chance & 65535) * (2 * reach + 1) >> 16)
                    tried, reach = best + (down - reach) * pitch + across - reach, 3 * reach
                if tried != best and 0 <= tried < len(flat_prices) and flat_prices[tried] > 0:
                    cost = _distance(window, weights, source, tried * channels, source_offsets)
                    if len(tolls):
                        cost += total_weight * tolls[tried // pitch - y, tried % pitch - x]
                    cost *= flat_prices[tried]
                    if cost < least or best < 0:
                        best, least = tried, cost
            matches[y, x] = best


@kernel
def _paste(
    source: np.ndarray,
    source_offsets: np.ndarray,
    sums: np.ndarray,
    sum_offsets: np.ndarray,
    tapers: np.ndarray,
    channels: int,
    radius: int,
    matches: np.ndarray,
    votes: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Add the tapered matches of some ``rows`` to interleaved ``sums``, whose margin is the ``radius``."""
    width = matches.shape[1]
    for y in rows:
        for x in range(width):
            if matches[y, x] >= 0:
                centre, vote = (
                    ((y + radius) * (width + 2 * radius) + x + radius) * channels,
                    splat(votes[y, x]),
                )
                for part, offset in enumerate(sum_offsets):
                    values = load(source, matches[y, x] * channels + source_offsets[part])
                    weights = vote * load(tapers, part * LANES)
                    store(sums, centre + offset, fma(weights, values, load(sums, centre + offset)))


class WindowSearch:
    """The square windows of a source, ready to be searched.

    Parameters
    ----------
    source
        Float32 (channels, height, width). Windows are compared by their summed squared differences.
    radius
        A window's side is ``2 * radius + 1``.
    usable
        The source's pixels that a window may hold. `centres` is empty if no window fits.
    prices
        What multiplies the distance to the window around each pixel; by default 1.
    """

    def __init__(
        self,
        source: np.ndarray,
        radius: int,
        usable: np.ndarray | None = None,
        prices: np.ndarray | None = None,
    ) -> None:
        self.source, self.radius, self.flat = source, radius, _interleaved(source)
        self.allowed: np.ndarray = np.zeros(source.shape[1:], bool)
        whole = whole_windows(~self.allowed if usable is None else usable, 2 * radius + 1)
        self.allowed[radius : radius + whole.shape[0], radius : radius + whole.shape[1]] = whole
        self.centres = np.flatnonzero(self.allowed)
        self.prices = self.allowed * np.float32(1 if prices is None else prices)

    def _offsets(self, width: int) -> np.ndarray:
        """Where each vector of a window starts, from its centre, in an interleaved image of this width."""
        channels, size = len(self.source), 2 * self.radius + 1
        row_starts = (np.arange(size) - self.radius) * width * channels - self.radius * channels
        return np.add.outer(row_starts, np.arange(0, size * channels, LANES)).ravel()

    def _prices(self, matches: np.ndarray, fairness: float) -> np.ndarray:
        """What multiplies the distance to each window: more where the source is overused, and 0 if barred."""
        prices = self.prices.copy()
        if fairness and len(used := matches[matches >= 0]):
            uses = np.bincount(used, minlength=prices.size).reshape(prices.shape).astype(np.float32)
            fair_share = max(1, len(used) / len(self.centres))
            prices *= 1 + fairness / fair_share * ndimage.uniform_filter(uses, 2 * self.radius + 1)
        return prices

    def match(
        self,
        planes: np.ndarray,
        rng: np.random.Generator,
        start: np.ndarray | None = None,
        *,
        wanted: np.ndarray | None = None,
        trust: np.ndarray | None = None,
        wrap: bool = False,
        rounds: int = 2,
        guesses: int = 2,
        fairness: float = 0.0,
        tolls: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return matches for the windows of ``planes``. They come nearer with each of the ``rounds``.

        Parameters
        ----------
        start
            Earlier matches to improve on. They may be invalid, and are kept where not ``wanted``.
        wanted
            The pixels whose windows to match; by default all.
        trust
            The weight of each pixel in a distance; by default 1.
        wrap
            Whether windows go on across the edges. Otherwise the part outside does not count.
        guesses
            How many windows at random each pixel tries in a round; at least 1.
        fairness
            How much dearer a part of the source gets with each use. Without it, smooth parts take over.
        tolls
            Added to the mean squared difference of a match that lies ``[down, across]`` from its window.
            Negative shifts index from the end.
        """
        channels, height, width = planes.shape
        size = 2 * self.radius + 1
        matches = np.full((height, width), -1, np.int32) if start is None else start.astype(np.int32)
        wanted = np.ones(matches.shape, bool) if wanted is None else np.ascontiguousarray(wanted)
        weights = np.broadcast_to(np.float32(1) if trust is None else trust, planes.shape)
        in_row = np.arange(-(-size * channels // LANES) * LANES) < size * channels
        windows = (
            *(_interleaved(_padded(part, self.radius, wrap)) for part in (planes, weights)),
            self._offsets(width + 2 * self.radius),
            self.flat,
            self._offsets(self.source.shape[2]),
            np.tile(in_row, size).astype(np.float32),
            channels,
            self.radius,
        )
        tolls = np.zeros((0, 0), np.float32) if tolls is None else np.ascontiguousarray(tolls, np.float32)
        bands = np.array_split(np.arange(height), -(-height // _BAND_ROWS))
        for _ in range(rounds):
            prices = self._prices(matches, fairness)
            search = (prices, tolls, self.centres, guesses, wanted, matches.copy(), matches)
            step, seeds = int(rng.choice([-1, 1])), rng.integers(1 << 62, size=len(bands))
            jobs: list[tuple] = [
                (*windows, *search, rows, step, seed) for rows, seed in zip(bands, seeds, strict=True)
            ]
            thread_map(lambda job: _improve(*job), jobs)
        return matches

    def paste(
        self,
        matches: np.ndarray,
        under: np.ndarray,
        *,
        wrap: bool = False,
        blur: float | None = None,
        votes: np.ndarray | None = None,
    ) -> np.ndarray:
        """Lay the windows that `match` found over the planes ``under``, and average them where they overlap.

        A window's weight falls from its centre as a Gaussian of deviation ``blur``, by default the radius.
        ``votes`` multiply the weight of the window at each pixel.
        """
        lags = np.arange(-self.radius, self.radius + 1)
        taper = np.exp(-0.5 * np.square(lags / (blur or self.radius or 1)), dtype=np.float32)
        radius, channels, (height, width) = self.radius, len(self.source), matches.shape
        taper[taper < 0.02] = 0
        votes = (matches >= 0) * np.asarray(1 if votes is None else votes, np.float32)
        tapers = np.outer(taper, taper.repeat(channels))
        tapers = np.pad(tapers, ((0, 0), (0, -tapers.shape[1] % LANES))).reshape(-1, LANES)
        used = tapers.any(1)
        sums = np.zeros((height + 2 * radius) * (width + 2 * radius) * channels + LANES, np.float32)
        windows = (
            self.flat,
            self._offsets(self.source.shape[2])[used],
            sums,
            self._offsets(width + 2 * radius)[used],
        )
        bands = np.array_split(np.arange(height), -(-height // (_BAND_ROWS + 4 * radius + 2 * LANES)))
        for apart in (bands[::2], bands[1::2]):  # Neighbouring bands add to the same rows.
            jobs = [
                (*windows, tapers[used].ravel(), channels, radius, matches, votes, rows) for rows in apart
            ]
            thread_map(lambda job: _paste(*job), jobs)
        total = sums[:-LANES].reshape(height + 2 * radius, -1, channels)
        for axis, side in enumerate(matches.shape):
            votes = ndimage.correlate1d(votes, taper, axis, mode="wrap" if wrap else "constant")
            lines = total.swapaxes(0, axis)
            for outer in [*range(radius), *range(radius + side, len(lines))] if wrap else ():
                lines[radius + (outer - radius) % side] += lines[outer]
            total = lines[radius : radius + side].swapaxes(0, axis)
        return np.divide(np.moveaxis(total, 2, 0), votes, out=under.copy(), where=votes > 0)

    def enlarge(self, matches: np.ndarray, coarse: "WindowSearch", shape: tuple[int, int]) -> np.ndarray:
        """Carry matches into the ``coarse`` source over to this one, for an image of a larger ``shape``."""
        places = [(np.arange(new) + 0.5) * old / new for old, new in zip(matches.shape, shape, strict=True)]
        parents = matches[np.ix_(*(place.astype(int) for place in places))]
        within = places[0][:, None] % 1, places[1] % 1
        sides = zip(
            np.divmod(parents, coarse.allowed.shape[1]),
            within,
            coarse.allowed.shape,
            self.allowed.shape,
            strict=True,
        )
        rows, columns = (((parent + part) * new / old).astype(np.int32) for parent, part, old, new in sides)
        rows, columns = rows.clip(0, len(self.allowed) - 1), columns.clip(0, self.allowed.shape[1] - 1)
        valid = (parents >= 0) & self.allowed[rows, columns]
        return np.where(valid, rows * self.allowed.shape[1] + columns, -1).astype(np.int32)
