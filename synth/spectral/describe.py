"""From a user's image to its histograms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.files import PathLike
from synth.filters import Bank, classic_bank, learn_filters
from synth.filters.learn import read_filters
from synth.images import Image, ImageLike, as_image, as_mask, to_planes
from synth.spectral.histograms import BINS, Histograms, measure, recount
from synth.spectral.stack import Stack

MAX_LEVELS, MAX_BINS = 12, 4096
_LEARNED_SIZE = 5
_LARGEST = 1e30
"""Sums of larger values could leave float32's range."""


def histograms(
    image: ImageLike,
    filters: str | Bank | PathLike | Sequence[np.ndarray] | np.ndarray | Histograms = "classic",
    *,
    levels: int | None = None,
    bins: int | None = None,
    mask: ImageLike | None = None,
    wrap: bool = False,
    threads: int | None = None,
) -> Histograms:
    """Measure an image's spectral representation: the histogram of each filter's responses.

    A response is the dot product of a filter with a window of the image (Eq. 3 of [1]). The histograms are
    the marginal distributions of Eqs. 5 and 6. Pixels of 8 or 16 bits are first scaled to run from 0 to 1.

    Parameters
    ----------
    image : ndarray, Image or Pillow image
        Only windows that lie wholly on its opaque pixels count.
    filters : {"classic", "ica", "pca", "kmeans"}, Bank, path, arrays or Histograms
        The classic set, a kind of 5x5 filter to learn from the image, a bank, or a list of your own square
        kernels. A grey filter is applied to each channel in turn. Another image's histograms lend their
        filters, levels and bins, so that the two can be compared.
    levels : int, optional
        Filter at this many sizes, each half the one before. By default the full size alone. A filter has no
        histogram at a level that is too small for it.
    bins : int, optional
        Equal bins that span each filter's responses; 16 by default.
    mask : array_like, optional
        Count only the windows that lie wholly on its white pixels.
    wrap : bool
        Let windows go on across the edges, as suits an image that tiles.
    threads : int, optional
        Threads to use; by default every core.

    References
    ----------
    [1] X. Liu and L. Cheng, "Independent Spectral Representations of Images for Recognition", 2003.

    Examples
    --------
    >>> gravel = synth.histograms(synth.example("gravel"), "classic", levels=3)
    >>> gravel.shares.shape
    (135, 16)
    >>> grass = synth.histograms(synth.example("grass"), gravel)
    >>> gravel.distances(grass, "kl").shape
    (135,)
    """
    stack = stack_of(as_image(image, allow_nan=mask is not None), mask, wrap)
    with parallel.threads(threads):
        if isinstance(filters, Histograms):
            if levels is not None or bins is not None:
                raise InputError("histograms given as filters bring their own levels and bins")
            like = filters if filters.level.ndim else filters[None]
            found = recount(like, with_channels(stack, like.bank.channels))
        else:
            levels, bins = 1 if levels is None else levels, BINS if bins is None else bins
            check_number("levels", levels, int, 1, MAX_LEVELS)
            check_number("bins", bins, int, 1, MAX_BINS)
            bank = bank_for(stack, _chosen(filters))
            found = measure(with_channels(stack, bank.channels), bank, levels=levels, bins=bins)
    if not found.shares.any():
        raise InputError("no filter fits in the image; it is too small, or too little of it is opaque")
    return found


def _chosen(filters: Any) -> str | Bank:
    if not isinstance(filters, np.ndarray | list | tuple):
        return read_filters(filters) or "classic"
    kernels = [np.asarray(kernel) for kernel in filters]
    if any(kernel.ndim not in (2, 3) or kernel.dtype.kind not in "biuf" for kernel in kernels):
        raise InputError("filters must be a list of arrays shaped (size, size) or (channels, size, size)")
    return Bank(tuple(kernel.reshape(1, -1, *kernel.shape[-2:]) for kernel in kernels))


def stack_of(image: Image, mask: ImageLike | None, wrap: bool) -> Stack:
    """An image's colour planes, with white at 1, and the pixels that are visible and in the mask."""
    with np.errstate(over="ignore"):
        planes, usable = to_planes(image.colour), image.visible
    if mask is not None:
        chosen = as_mask(mask, image.pixels.shape, "the mask", allow_full=True)
        usable = chosen if usable is None else chosen & usable
    if usable is not None:
        planes[:, ~usable] = 0
    if not np.abs(planes).max() < _LARGEST:
        raise InputError(f"the image holds NaN, or values past {_LARGEST:g}; mask them or scale it down")
    return Stack(planes, usable, wrap)


def bank_for(stack: Stack, filters: str | Bank) -> Bank:
    """The bank that a kind of filter or a bank stands for, with at least the stack's channels."""
    if isinstance(filters, Bank):
        return filters.for_channels(max(stack.channels, filters.channels))
    if filters == "classic":
        return classic_bank(stack.channels)
    opacity = np.ones(stack.shape, bool) if stack.usable is None else stack.usable
    image = Image(np.dstack([*stack.planes, opacity]), has_alpha=True)
    return learn_filters(image, filters, sizes=[_LEARNED_SIZE], rng=0)


def with_channels(stack: Stack, channels: int) -> Stack:
    """The stack with this many channels. Grey is the same picture whether it is saved once or three times."""
    if stack.channels == channels:
        return stack
    if (stack.planes != stack.planes[:1]).any():
        raise InputError(f"the image has {stack.channels} channels, but the filters are for {channels}")
    return Stack(stack.planes[:1].repeat(channels, 0), stack.usable, stack.wraps)
