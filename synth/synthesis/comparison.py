"""The distances between images' spectral representations."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError, check_number
from synth.files import PathLike
from synth.filters import Bank
from synth.filters.learn import read_filters
from synth.images import Image, ImageLike, as_image, full_scale, read_image
from synth.model.channels import Channels, fit_channels
from synth.model.exemplar import Exemplar, as_exemplar, convert, listed
from synth.model.held_out import HeldOut, measure_held_out
from synth.model.model import Model, opened
from synth.spectral.comparison import Comparison
from synth.spectral.describe import MAX_LEVELS, bank_for, stack_of, with_channels
from synth.spectral.histograms import measure
from synth.spectral.stack import Stack

_Judge = Callable[[Image], Comparison | None]


class _UnseenColour(Exception):
    """An image varies in a channel in which the first one does not."""


def compare(
    first: ImageLike | Model | PathLike,
    second: ImageLike | PathLike | Sequence[ImageLike | PathLike],
    *,
    filters: str | Bank | PathLike | None = None,
    levels: int | None = None,
    wrap: bool | None = None,
    threads: int | None = None,
) -> Any:
    """Measure how far other images' histograms lie from the first's.

    The images may differ in size, depth and channels. Transparent pixels are left out. Each filter has 16
    equal bins that span the first image's responses; the end bins take what lies beyond. The sum of the KL
    distances is Eq. 5 of [1], and any of the distances can be the D of its Eq. 6.

    Parameters
    ----------
    first : ndarray, Image, Model or path
        The reference, such as an exemplar.
    second : ndarray, Image or path, or a list of them
        The image to measure, such as a sample. A list is measured with one bank and one set of bins.
    filters : {"kmeans", "ica", "pca", "classic"}, Bank or path, optional
        The kind of 5x5 filter to learn from `first`, or a bank. By default the held-out filters of the error
        that sampling prints, or the classic set if `first` is flat or lacks a colour that another image has.
    levels : int, optional
        With `filters`, use them at this many sizes, each half the one before. By default one.
    wrap : bool
        Let the windows of `second` go on across its edges. Then a seam counts against it.
    threads : int, optional
        Threads to use; by default every core.

    Returns
    -------
    Comparison, or for a list of images a list of them

    References
    ----------
    [1] X. Liu and L. Cheng, "Independent Spectral Representations of Images for Recognition", 2003.

    Examples
    --------
    >>> gravel, grass = synth.example("gravel"), synth.example("grass")
    >>> sample, other = synth.compare(gravel, [synth.texture(gravel, 256, rng=0), grass])
    >>> sample.mean["l1"] < sample.halves < other.mean["l1"]
    True
    """
    first, chosen, sources, wrap = opened(first), read_filters(filters), listed(second), bool(wrap)
    if levels is not None:
        check_number("levels", levels, int, 1, MAX_LEVELS)
        if chosen is None:
            raise InputError("the held-out filters have their own levels; give filters too, such as classic")
    if isinstance(first, Model) and chosen is not None:
        raise InputError("a model has its own filters; compare with its image to use others")
    reference = first if isinstance(first, Model) else as_image(first, "the first image")
    with parallel.threads(threads):
        try:
            results = _compare_all(reference, sources, chosen, levels or 1, wrap)
        except _UnseenColour:
            if isinstance(reference, Model):
                raise InputError(
                    "the model is flat or lacks a colour that the image has; compare two images instead"
                ) from None
            logging.getLogger("synth").info(
                "Using the classic filters, as the first image is flat or lacks a colour"
            )
            results = _compare_all(reference, sources, "classic", 1, wrap)
    return results[0] if sources[0] is second else results


def _compare_all(
    first: Image | Model, sources: Sequence[Any], filters: str | Bank | None, levels: int, wrap: bool
) -> list[Comparison]:
    like = first.blank if isinstance(first, Model) else first
    if isinstance(first, Model):
        judge = _held_out_judge(first.held_out, first.channels, like, wrap, first.fixed is not None)
    elif filters is None:
        exemplar = as_exemplar(first, name="the first image", min_side=1)
        channels = fit_channels([exemplar.values], first.pixels.ndim)
        judge = _held_out_judge(measure_held_out([exemplar], channels), channels, like, wrap, False)
    else:
        colours = max(_colours(image) for _, image in _read(sources, like))
        judge = _bank_judge(first, filters, colours, levels, wrap)
    results = []
    for name, image in _read(sources, like):
        if (result := judge(image)) is None:
            raise InputError(
                f"no filter fits in both {name} and the first image; one has too few opaque pixels"
            )
        results.append(result if isinstance(first, Model) else replace(result, rms=_rms(first, image)))
    return results


def _read(sources: Sequence[Any], first: Image) -> Iterator[tuple[str, Image]]:
    """Each image and its name, one at a time, checked against the first."""
    for number, source in enumerate(sources, 2):
        if isinstance(source, Model):
            raise InputError("only the first of the images may be a model")
        is_file = isinstance(source, str | os.PathLike)
        name = str(source) if is_file else f"image {number}"
        image = read_image(source) if is_file else as_image(source, name)
        if min(_colours(first), _colours(image)) > 1 and _colours(first) != _colours(image):
            raise InputError(f"{name} has {_colours(image)} channels and the first image {_colours(first)}")
        if _has_white(first) != _has_white(image) and not all(map(_ends_at_white, (first, image))):
            raise InputError(
                f"{name} ({image.pixels.dtype}) and the first image ({first.pixels.dtype}) have no white in "
                "common; convert both to one dtype, or scale floats to run from 0 to 1"
            )
        yield name, image


def _colours(image: Image) -> int:
    return image.channels - image.has_alpha


def _has_white(image: Image) -> bool:
    return full_scale(image.pixels.dtype) > 1


def _ends_at_white(image: Image) -> bool:
    """Whether it can be set beside 8 or 16 bits. Floats may overshoot 1 a little, but not run up to 255."""
    return _has_white(image) or bool(np.nanmax(image.colour) <= 2)


def _held_out_judge(
    held_out: HeldOut | None, channels: Channels, like: Image, wrap: bool, is_object: bool
) -> _Judge:
    if held_out is None:
        raise _UnseenColour

    def judge(image: Image) -> Comparison | None:
        # An object's transparent pixels are part of it.
        other = Exemplar(image) if is_object else as_exemplar(image, name="an image", min_side=1)
        return held_out.compare(Stack(_in_units(other, channels, like), other.usable, wrap))

    return judge


def _in_units(other: Exemplar, channels: Channels, like: Image) -> np.ndarray:
    """An image in the units of another, which leave out that one's constant and repeated channels."""
    image = other.image
    if _colours(image) > _colours(like):
        if (image.colour != image.colour[..., :1]).any():
            raise _UnseenColour
        image = Image(image.colour[..., 0])
    pixels = np.atleast_3d(convert(image, like, np.result_type(like.pixels.dtype, np.float32)))
    values = Exemplar(Image(pixels), other.usable).values
    for c in range(_colours(like)):
        twin = np.argmax((channels.source == channels.source[c]) & (channels.scale != 0))
        if (values[:, c] != (values[:, twin] if channels.scale[c] else channels.offset[c])).any():
            raise _UnseenColour
    return channels.to_units(pixels)


def _bank_judge(first: Image, filters: str | Bank, colours: int, levels: int, wrap: bool) -> _Judge:
    stack = stack_of(first, None, False)
    bank = bank_for(stack, filters)
    bank = bank.for_channels(max(colours, bank.channels))
    reference = HeldOut(measure(with_channels(stack, bank.channels), bank, levels=levels))
    return lambda image: reference.compare(with_channels(stack_of(image, None, wrap), bank.channels))


def _rms(first: Image, second: Image) -> float | None:
    if first.pixels.shape[:2] != second.pixels.shape[:2]:
        return None
    ratio = full_scale(first.pixels.dtype) / np.float64(full_scale(second.pixels.dtype))
    squares = np.square(np.atleast_3d(first.colour) - np.atleast_3d(second.colour) * ratio).mean(2)
    shown = np.ones(squares.shape, bool)
    for image in (first, second):
        shown &= True if image.visible is None else image.visible
    return float(np.sqrt(squares[shown].mean())) if shown.any() else None
