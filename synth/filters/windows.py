"""Draw square windows at random from a stream of images."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synth.errors import InputError
from synth.seeds import Seed, as_generator


class WindowSampler:
    """Keeps a random sample of the windows of all images added so far, and none of the images."""

    def __init__(self, size: int, count: int, dilation: int = 1, rng: Seed = None) -> None:
        self.size, self.count, self.dilation = size, count, dilation
        self.span = (size - 1) * dilation + 1
        self._rng = as_generator(rng)
        self.seen = 0
        self._windows = np.empty((0, 0, size, size), np.float32)

    def add(self, planes: np.ndarray, mask: np.ndarray | None = None) -> None:
        """Offer the windows of an image shaped (channels, height, width) that lie wholly inside `mask`."""
        rows, columns = (side - self.span + 1 for side in planes.shape[1:])
        if rows < 1 or columns < 1:
            return
        if not self.seen:
            self._windows = np.empty((self.count, len(planes), self.size, self.size), np.float32)
        elif self._windows.shape[1] == 1 < len(planes):
            self._windows = self._windows.repeat(len(planes), axis=1)
        elif len(planes) not in (1, self._windows.shape[1]):
            raise InputError(
                f"images with {self._windows.shape[1]} and {len(planes)} channels cannot be mixed"
            )
        allowed = None if mask is None else np.flatnonzero(self._inside(mask, rows, columns))
        offered = rows * columns if allowed is None else len(allowed)
        if not offered:
            return

        # The image gets its share of the sample: first the free slots, then slots drawn at random.
        held = min(self.seen, self.count)
        self.seen += offered
        total = min(self.seen, self.count)
        taken = int(np.clip(self._rng.binomial(total, offered / self.seen), total - held, offered))
        replaced = self._rng.choice(held, taken - (total - held), replace=False)
        slots = np.concatenate([np.arange(held, total), replaced])
        places = self._rng.choice(offered, taken, replace=False)
        y, x = np.divmod(places if allowed is None else allowed[places], columns)
        view = sliding_window_view(planes, (self.span, self.span), axis=(1, 2))
        self._windows[slots] = np.moveaxis(view, 0, 2)[..., :: self.dilation, :: self.dilation][y, x]

    def windows(self) -> np.ndarray:
        """Return the sample, shaped (count, channels, size, size); all windows if there were no more."""
        if not self.seen:
            raise InputError(f"no {self.span}x{self.span} window fits inside the usable part of any image")
        return self._windows[: self.seen]

    def _inside(self, mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
        taps = range(0, self.span, self.dilation)
        across = np.ones((len(mask), columns), bool)
        for tap in taps:
            np.logical_and(across, mask[:, tap : tap + columns], out=across)
        inside = np.ones((rows, columns), bool)
        for tap in taps:
            inside &= across[tap : tap + rows]
        return inside


def sample_windows(
    images: Iterable[np.ndarray],
    size: int,
    count: int,
    *,
    masks: Iterable[np.ndarray | None] | None = None,
    dilation: int = 1,
    rng: Seed = None,
) -> np.ndarray:
    """Draw windows without replacement, each window of each image being about as likely as any other.

    Parameters
    ----------
    images : iterable of ndarray
        Images shaped (channels, height, width), of any sizes. They are visited once, one at a time.
        Among colour images, a grey one counts as having equal channels.
    size : int
        The number of taps along a window's side.
    count : int
        The number of windows wanted. Fewer are returned if the images hold fewer.
    masks : iterable of ndarray or None, optional
        For each image, the pixels that a window may hold.
    dilation : int
        The distance between taps, in pixels.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    ndarray
        Float32, shaped (count, channels, size, size).
    """
    sampler = WindowSampler(size, count, dilation, rng)
    for planes, mask in zip(images, repeat(None) if masks is None else masks, strict=masks is not None):
        sampler.add(planes, mask)
    return sampler.windows()
