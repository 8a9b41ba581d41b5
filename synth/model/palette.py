"""Exemplars of a few values or colours, such as micrographs of phases and pixel art."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.jit import kernel
from synth.model.channels import Channels
from synth.model.exemplar import Exemplar

MOST_COLOURS = 256
_MOST_GREYS = 64
"""A single channel with more values than this is served by its pixel histogram."""
_MOST_PAIRED = 16
"""With more colours than this, most pairs of them meet too seldom to be counted."""
_MOST_MARKED = 8
_PIXELS_PER_COLOUR = 2
_FITTED_PIXELS, _BAND = 2**17, 16
_CONTACT_ROUNDS, _COLOUR_ROUNDS, _NEAR_ENOUGH = 24, 60, 0.002
_CONTACT_STEP, _DEAREST_CONTACT = 0.25, 0.6


class Palette(NamedTuple):
    """The colours of an exemplar, and how they meet.

    Attributes
    ----------
    pixels
        (colours, channels), as the exemplar holds them.
    contacts
        (colours, colours): the share of all pairs of neighbouring pixels that have these two colours.
    """

    pixels: np.ndarray
    contacts: np.ndarray

    @property
    def phases(self) -> np.ndarray | None:
        """The colours, if they are few enough for each to get a channel of its own. Two need none."""
        return self.pixels if 2 < len(self.pixels) <= _MOST_MARKED else None

    def choose(
        self, units: np.ndarray, channels: Channels, wrap: bool = False, in_proportion: bool = False
    ) -> np.ndarray:
        """Return (height, width, channels) pixels of the palette for the ``units`` of some ``channels``.

        Each takes the nearest colour, unless the colours are wanted ``in_proportion``. Then prices on colours
        and on their contacts are adjusted until both are as common as in the exemplar. Without the second, a
        grey phase would line every boundary between a black and a white one.
        """
        count, colours = len(self.pixels), channels.to_units(self.pixels[None])[:, 0]
        gaps = np.linalg.norm(colours[:, :, None] - colours[:, None], axis=0)
        spacing = np.float32(np.median(np.where(gaps > 0, gaps, gaps.max() + 1).min(1)))
        labelling = _Labelling(units / spacing, colours / spacing, wrap)
        if in_proportion:
            if count <= _MOST_PAIRED:
                labelling.price_contacts(self.contacts)
            labelling.price_colours(self.contacts.sum(1))
        return self.pixels[labelling.cheapest()]


class _Labelling:
    """A pixel pays its squared distance from a colour, that colour's price, and one for each contact."""

    def __init__(self, planes: np.ndarray, colours: np.ndarray, wrap: bool) -> None:
        self.planes, self.colours, self.wrap, count = planes, colours, wrap, colours.shape[1]
        self.prices, self.contact_prices = np.zeros(count, np.float32), np.zeros((0, count), np.float32)
        self.steps, self.signs = np.full(count, 0.1), np.zeros(count)
        self.neighbours = np.zeros(planes.shape[1:], np.uint8)

    def cheapest(self, stride: int = 1) -> np.ndarray:
        """The label of every ``stride``-th pixel down and across, beside the settled `neighbours`."""
        labels = np.empty_like(self.neighbours)
        prices = self.prices, self.contact_prices
        _relabel(self.planes, self.colours, *prices, self.neighbours, labels, self.wrap, stride)
        return labels[::stride, ::stride]

    def price_contacts(self, wanted: np.ndarray) -> None:
        """Make contacts as common as `wanted`, judging by some bands of rows, and settle the `neighbours`."""
        rows = np.arange(len(self.neighbours))
        rows = rows[rows // _BAND % (self.neighbours.size // _FITTED_PIXELS + 1) == 0]
        bands, count = self.planes[:, rows].copy(), len(wanted)
        joined = np.broadcast_to((np.diff(rows, prepend=-1) == 1)[:, None], bands.shape[1:])
        self.contact_prices = np.zeros((count, count), np.float32)
        for number in range(_CONTACT_ROUNDS):
            labels = self._settled(bands)
            self._adjust(labels, wanted.sum(1))
            if number < _CONTACT_ROUNDS // 2:
                ours = _contacts(labels, joined, count)
                self.contact_prices += _CONTACT_STEP * np.log((ours / ours.sum() + 1e-4) / (wanted + 1e-4))
                self.contact_prices.clip(-_DEAREST_CONTACT, _DEAREST_CONTACT, self.contact_prices)
        self.neighbours = self._settled(self.planes)

    def price_colours(self, shares: np.ndarray) -> None:
        """Make the colours as common as `shares`. The neighbours stay put, so no change sets off another."""
        stride = int((self.neighbours.size / _FITTED_PIXELS) ** 0.5) | 1
        self.steps, best = np.maximum(self.steps, 0.02), (np.inf, self.prices)
        for _ in range(_COLOUR_ROUNDS):
            prices = self.prices.copy()
            if (miss := self._adjust(self.cheapest(stride), shares)) < best[0]:
                best = miss, prices
            if miss < _NEAR_ENOUGH:
                break
        self.prices = best[1]

    def _settled(self, planes: np.ndarray) -> np.ndarray:
        """Fresh labels. Starting from the last round's, boundaries would stick, and then jump."""
        labels = np.zeros(planes.shape[1:], np.uint8)
        for contact_prices in (self.contact_prices[:0], self.contact_prices, self.contact_prices):
            _relabel(planes, self.colours, self.prices, contact_prices, labels, labels, self.wrap, 1)
        return labels

    def _adjust(self, labels: np.ndarray, shares: np.ndarray) -> float:
        """Raise the prices of colours that are too common and lower the rest. Returns the L1 miss."""
        excess = np.bincount(labels.ravel(), minlength=len(shares)) / labels.size - shares
        # A step grows while its price is still too low or too high, and shrinks once it has overshot.
        self.steps *= np.where(np.sign(excess) == self.signs, 1.3, 0.5)
        self.signs = np.sign(excess)
        self.prices += self.signs * self.steps
        return float(np.abs(excess).sum())


@kernel
def _relabel(
    planes: np.ndarray,
    colours: np.ndarray,
    prices: np.ndarray,
    contact_prices: np.ndarray,
    neighbours: np.ndarray,
    labels: np.ndarray,
    wrap: bool,
    stride: int,
) -> None:
    """Give pixels their cheapest colours. ``contact_prices`` may be empty, and ``neighbours`` the labels."""
    height, width = labels.shape
    costs = np.empty_like(prices)
    for y in range(0, height, stride):
        for x in range(0, width, stride):
            for colour in range(len(costs)):
                costs[colour] = prices[colour]
            for channel in range(len(planes)):
                value = planes[channel, y, x]
                for colour in range(len(costs)):
                    costs[colour] += (value - colours[channel, colour]) * (value - colours[channel, colour])
            for row, column in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if len(contact_prices) and (wrap or (0 <= row < height and 0 <= column < width)):
                    neighbour = neighbours[row % height, column % width]
                    for colour in range(len(costs)):
                        costs[colour] += contact_prices[neighbour, colour]
            labels[y, x] = np.argmin(costs)


def _contacts(labels: np.ndarray, usable: np.ndarray | None, count: int) -> np.ndarray:
    """(count, count) contacts between usable neighbours. At an edge a pixel meets itself."""
    counts = np.zeros(count * count)
    known = np.pad(np.ones(labels.shape, bool) if usable is None else usable, 1)
    padded, middle = np.pad(labels, 1), np.s_[1:-1, 1:-1]
    for near in (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]):
        pairs = labels.astype(np.int32) * count + np.where(known[near], padded[near], labels)
        counts += np.bincount(pairs[known[middle]], minlength=count * count)
    return counts.reshape(count, count)


def find_palette(exemplars: Sequence[Exemplar], shares: Sequence[float] | None = None) -> Palette | None:
    """The palette of some exemplars, if they have only a few colours.

    A mix of them in some ``shares`` has one only if one exemplar has every colour. Otherwise the colours
    between theirs are what is wanted.
    """
    parts = [exemplar.values for exemplar in exemplars]
    values = (np.concatenate(parts) if len(parts) > 1 else parts[0]).T
    some = values[:, :: values.shape[1] // (8 * MOST_COLOURS) | 1]
    colours = some[: len(some) - exemplars[0].image.has_alpha]
    most = min(
        _MOST_GREYS if (colours == colours[0]).all() else MOST_COLOURS, values.shape[1] // _PIXELS_PER_COLOUR
    )
    # A sample rules out nearly every photograph at no cost.
    if np.unique(some, axis=1).shape[1] > most:
        return None
    codes = np.zeros(values.shape[1], np.intp)
    for channel in values:
        steps = np.unique(channel, return_inverse=True)[1]
        _, firsts, codes = np.unique(codes * (steps.max() + 1) + steps, True, True)
        if len(firsts) > most:
            return None
    each = []
    for exemplar, own in zip(exemplars, np.split(codes, np.cumsum(list(map(len, parts)))), strict=False):
        labels = np.zeros(exemplar.image.pixels.shape[:2], np.uint8)
        labels[np.ones(labels.shape, bool) if exemplar.usable is None else exemplar.usable] = own
        each.append(_contacts(labels, exemplar.usable, len(firsts)))
    if len(firsts) == 1 or (shares is not None and not any(one.any(1).all() for one in each)):
        return None
    contacts = np.average(each, 0, None if shares is None else np.divide(shares, np.sum(each, (1, 2))))
    return Palette(values[:, firsts].T.copy(), contacts / contacts.sum())
