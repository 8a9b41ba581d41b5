"""Exemplars of a few values or colours, such as micrographs of phases and pixel art."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.jit import kernel
from synth.model.channels import Channels
from synth.model.exemplar import Exemplar

MOST_COLOURS = 256
_MOST_GREYS = 32
"""A single channel with more values than this is served by its pixel histogram."""
_MOST_PAIRED = 16
"""With more colours than this, most pairs of them meet too seldom to be counted."""
_MOST_MARKED = 5
_PIXELS_PER_COLOUR = 2
_FITTED_PIXELS = 2**15
_ROUNDS = 24
_CONTACT_STEP, _DEAREST_CONTACT = 0.25, 0.6


class Palette(NamedTuple):
    """Attributes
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
        colours, planes = colours / spacing, units / spacing
        prices, contact_prices = np.zeros(count, np.float32), np.zeros((count, count), np.float32)
        labels = np.zeros(units.shape[1:], np.uint8)
        if in_proportion and count <= _MOST_PAIRED:
            self._fit(planes, colours, prices, contact_prices, labels, wrap)
        else:
            if in_proportion:
                some = planes.reshape(len(planes), 1, -1)[..., :: labels.size // _FITTED_PIXELS | 1].copy()
                self._fit(some, colours, prices, None, np.zeros(some.shape[1:], np.uint8), wrap)
            _relabel(planes, colours, prices, contact_prices[:0], labels, wrap)
        return self.pixels[labels]

    def _fit(
        self,
        planes: np.ndarray,
        colours: np.ndarray,
        prices: np.ndarray,
        contact_prices: np.ndarray | None,
        labels: np.ndarray,
        wrap: bool,
    ) -> None:
        count = len(prices)
        steps, last_signs = np.full(count, 0.05), np.zeros(count)
        contacts = np.zeros((0, count), np.float32) if contact_prices is None else contact_prices
        for number in range(_ROUNDS):
            # Starting from the last round's labels, boundaries would stick, and then jump.
            _relabel(planes, colours, prices, contacts[:0], labels, wrap)
            for _ in range(2 if len(contacts) else 0):
                _relabel(planes, colours, prices, contacts, labels, wrap)
            signs = np.sign(np.bincount(labels.ravel(), minlength=count) / labels.size - self.contacts.sum(1))
            # A step grows while its price is still too low or too high, and shrinks once it has overshot.
            steps *= np.where(signs == last_signs, 1.3, 0.5) if number else 1
            prices += signs * steps
            last_signs = signs
            if contact_prices is not None and number < _ROUNDS // 2:
                ours = _contacts(labels, None, count)
                excess = np.log((ours / ours.sum() + 1e-4) / (self.contacts + 1e-4))
                contacts[:] = np.clip(contacts + _CONTACT_STEP * excess, -_DEAREST_CONTACT, _DEAREST_CONTACT)


@kernel
def _relabel(
    planes: np.ndarray,
    colours: np.ndarray,
    prices: np.ndarray,
    contact_prices: np.ndarray,
    labels: np.ndarray,
    wrap: bool,
) -> None:
    """Give each pixel in turn its cheapest colour. ``contact_prices`` may have no rows."""
    height, width = labels.shape
    costs = np.empty_like(prices)
    for y in range(height):
        for x in range(width):
            for colour in range(len(costs)):
                costs[colour] = prices[colour]
            for channel in range(len(planes)):
                value = planes[channel, y, x]
                for colour in range(len(costs)):
                    costs[colour] += (value - colours[channel, colour]) * (value - colours[channel, colour])
            for row, column in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if len(contact_prices) and (wrap or (0 <= row < height and 0 <= column < width)):
                    for colour in range(len(costs)):
                        costs[colour] += contact_prices[labels[row % height, column % width], colour]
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


def find_palette(exemplars: Sequence[Exemplar]) -> Palette | None:
    """The palette of some exemplars, if they have only a few colours."""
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
    contacts = np.zeros((len(firsts), len(firsts)))
    for exemplar, own in zip(
        exemplars, np.split(codes, np.cumsum([len(one) for one in parts])), strict=False
    ):
        labels = np.zeros(exemplar.image.pixels.shape[:2], np.uint8)
        labels[np.ones(labels.shape, bool) if exemplar.usable is None else exemplar.usable] = own
        contacts += _contacts(labels, exemplar.usable, len(firsts))
    return Palette(values[:, firsts].T.copy(), contacts / contacts.sum()) if len(firsts) > 1 else None
