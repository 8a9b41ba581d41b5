"""The distance between two images' spectral representations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synth import parallel
from synth.errors import InputError
from synth.files import PathLike
from synth.filters import Bank, classic_bank, learn_filters
from synth.filters.learn import read_filters
from synth.images import Image, full_scale, to_planes
from synth.model.analysis import FINISHING_SIZE, finishing_target, in_whole_periods
from synth.model.channels import Channels, fit_channels
from synth.model.exemplar import Exemplar, Picture, as_exemplar, as_image, convert
from synth.model.model import Model
from synth.spectral.distances import DISTANCES
from synth.spectral.histograms import frequencies
from synth.spectral.stack import Stack
from synth.spectral.target import REPORTED_BINS, Target, count, measure

_SEAM_SAMPLES, _SEAM_SLACK = 256, 1.2


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two images' histograms under the same filters, made by `synth.compare`.

    Attributes
    ----------
    kind : str
        The kind of filter.
    indices : ndarray
        The filters' numbers in their bank. Those too large for either image are left out.
    first, second : ndarray
        (filters, 16): each image's histograms.
    rms : float or None
        The root mean square difference of the pixels, in the first image's units. ``None`` if the sizes
        differ, or the first is a model.
    """

    kind: str
    indices: np.ndarray
    first: np.ndarray
    second: np.ndarray
    rms: float | None

    @property
    def per_filter(self) -> dict[str, np.ndarray]:
        """Each filter's distance, under the names l1, l2, chi_square, wasserstein and kl."""
        return {name: distance(self.first, self.second) for name, distance in DISTANCES.items()}

    @property
    def total(self) -> dict[str, float]:
        """The sums over the filters. For independent filters, that of KL is the joint distributions' KL."""
        return {name: float(values.sum()) for name, values in self.per_filter.items()}

    @property
    def mean(self) -> dict[str, float]:
        """The means over the filters. That of L1 is the histogram error that sampling prints."""
        return {name: total / len(self.indices) for name, total in self.total.items()}

    def to_dict(self) -> dict[str, Any]:
        """Everything but the histograms, as JSON values."""
        columns = {"filter": self.indices} | self.per_filter
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        per_filter = [dict(zip(columns, row, strict=True)) for row in rows]
        return {
            "kind": self.kind,
            "total": self.total,
            "mean": self.mean,
            "rms": self.rms,
            "filters": per_filter,
        }

    def __repr__(self) -> str:
        return f"Comparison({len(self.indices)} {self.kind} filters, mean L1 {self.mean['l1']:.4f})"


def compare(
    first: Picture | Model,
    second: Picture,
    *,
    filters: str | Bank | PathLike | None = None,
    wrap: bool | None = None,
    threads: int | None = None,
) -> Comparison:
    """Measure how far the second image's histograms lie from the first's.

    The images may differ in size, depth and channels. Transparent pixels are left out. Each filter has 16
    equal bins that span the first image's responses; the end bins take what lies beyond.

    Parameters
    ----------
    first : ndarray, Image or Model
        The reference, such as an exemplar.
    second : ndarray or Image
        The image to measure, such as a sample.
    filters : {"kmeans", "ica", "pca", "classic"}, Bank or path, optional
        The kind of 5x5 filter to learn from `first`, or a bank. By default the ICA filters that finish a
        sample of `first`, or the classic set if `first` is flat or lacks a colour that `second` has.
    wrap : bool, optional
        Whether the windows of `second` wrap around its edges, as a tileable sample's do. By default they
        do if its PNG file says that it tiles, or, under the default filters, if it has no seam and is
        nearer that way.
    threads : int, optional
        Threads to use; by default every core.

    Examples
    --------
    >>> gravel = synth.example("gravel")
    >>> synth.compare(gravel, synth.texture(gravel, 256, rng=0), wrap=True).mean["l1"] < 0.01
    True
    """
    if isinstance(second, Model):
        raise InputError("only the first of the two may be a model")
    chosen = read_filters(filters)
    image = as_image(second, "the second image")
    wraps = [_tiles(image) if wrap is None else wrap]
    if wrap is None and chosen is None and not _tiles(image) and _has_no_seam(image.pixels):
        wraps.append(True)
    with parallel.threads(threads):
        return min((_compare(first, image, chosen, wrap) for wrap in wraps), key=lambda one: one.mean["l1"])


def _has_no_seam(pixels: np.ndarray) -> bool:
    """Whether opposite edges differ about as little as neighbouring rows, and columns, do somewhere."""
    for lines in (pixels, pixels.swapaxes(0, 1)):
        sampled = lines[:, :: lines.shape[1] // _SEAM_SAMPLES | 1] / np.float64(2 * lines[0].size)
        jumps = np.abs(sampled - np.roll(sampled, 1, 0)).reshape(len(lines), -1).sum(1)
        if jumps[0] > _SEAM_SLACK * jumps[1:].max(initial=0):
            return False
    return True


def _compare(first: Picture | Model, image: Image, chosen: str | Bank | None, wrap: bool) -> Comparison:
    other = as_exemplar(image, name="the second image", min_side=1)
    if isinstance(first, Model):
        return _compare_with_model(first, chosen, image if first.fixed is not None else other, wrap)
    whole = as_image(first, "the first image")
    exemplar = as_exemplar(whole, name="the first image", min_side=1 if chosen else FINISHING_SIZE)
    rms = _rms(whole, image)
    if chosen is None:
        channels = fit_channels([exemplar.values], whole.pixels.ndim)
        if (theirs := _in_units(other, channels, whole)) is not None:
            ours = Stack(channels.to_units(exemplar.image.pixels), exemplar.usable)
            if (target := finishing_target([in_whole_periods(ours)[0] if wrap else ours], None)).stacks:
                return _measure("ica", _rewrapped(target, ours, whole), theirs, wrap, rms)
    ours, theirs = _in_common_channels(exemplar, other)
    bank = _bank(chosen or "classic", exemplar).for_channels(len(ours.planes))
    target = measure(ours.planes, bank.stacks, REPORTED_BINS, ours.usable, _tiles(whole))
    result = _measure(bank.kind, target, theirs, wrap, rms)
    fits = [any(stack is kept for kept in target.stacks) for stack in bank.stacks for _ in stack]
    return replace(result, indices=np.flatnonzero(fits)[result.indices])


def _tiles(image: Image) -> bool:
    return image.text.get("tileable") == "yes"


def _compare_with_model(model: Model, filters: object, other: Exemplar | Image, wrap: bool) -> Comparison:
    if filters is not None:
        raise InputError("a model has its own filters; compare with its image to use others")
    theirs = _in_units(other if isinstance(other, Exemplar) else Exemplar(other), model.channels, model.blank)
    if theirs is None or not model.finishing.stacks:
        raise InputError("the model is flat or lacks a colour that the image has; compare two images instead")
    return _measure("ica", model.finishing, theirs, wrap, None)


def _rewrapped(target: Target, scale: Stack, image: Image) -> Target:
    if not _tiles(image):
        return target
    return target._replace(frequencies=frequencies(count(scale.planes, target, scale.usable, True)))


def _measure(kind: str, target: Target, other: Stack, wrap: bool, rms: float | None) -> Comparison:
    counts = count(other.planes, target, other.usable, wrap)
    if not len(indices := np.flatnonzero(counts.any(1))):
        raise InputError("no filter fits in both images; they are too small, or too little of them is opaque")
    first, second = (
        shares[indices].reshape(len(indices), REPORTED_BINS, -1).sum(2)
        for shares in (target.frequencies, frequencies(counts))
    )
    return Comparison(kind, indices, first, second, rms)


def _colours(image: Image) -> int:
    return image.channels - image.has_alpha


def _in_units(other: Exemplar, channels: Channels, like: Image) -> Stack | None:
    """An image in another's units, or ``None`` if those cannot tell all its colours apart."""
    image = other.image
    if _colours(image) > 1 and (image.colour == image.colour[..., :1]).all():
        image = Image(image.colour[..., 0])
    if _colours(image) not in (1, _colours(like)):
        return None
    pixels = np.atleast_3d(convert(image, like, np.result_type(like.pixels.dtype, np.float32)))
    values = Exemplar(Image(pixels), other.usable).values
    for c in range(_colours(like)):
        twin = np.argmax((channels.source == channels.source[c]) & (channels.scale != 0))
        if (values[:, c] != (values[:, twin] if channels.scale[c] else channels.offset[c])).any():
            return None
    return Stack(channels.to_units(pixels), other.usable)


def _in_common_channels(*exemplars: Exemplar) -> list[Stack]:
    counts = sorted(_colours(exemplar.image) for exemplar in exemplars)
    if counts[0] not in (1, counts[1]):
        raise InputError(f"images of {counts[0]} and of {counts[1]} channels cannot be compared")
    planes = [to_planes(exemplar.image.colour) for exemplar in exemplars]
    return [
        Stack(np.repeat(own, counts[1] // len(own), 0), exemplar.usable)
        for own, exemplar in zip(planes, exemplars, strict=True)
    ]


def _bank(filters: str | Bank, exemplar: Exemplar) -> Bank:
    if isinstance(filters, Bank):
        return filters
    if filters == "classic":
        return classic_bank(1)
    shown = np.ones(exemplar.image.pixels.shape[:2], bool) if exemplar.usable is None else exemplar.usable
    image = Image(np.dstack([exemplar.image.colour, shown]), has_alpha=True)
    return learn_filters(image, filters, sizes=[FINISHING_SIZE], rng=0)


def _rms(first: Image, second: Image) -> float | None:
    if first.pixels.shape[:2] != second.pixels.shape[:2]:
        return None
    if min(_colours(first), _colours(second)) != 1 and _colours(first) != _colours(second):
        return None
    ratio = full_scale(first.pixels.dtype) / np.float64(full_scale(second.pixels.dtype))
    squares = np.square(np.atleast_3d(first.colour) - np.atleast_3d(second.colour) * ratio).mean(2)
    shown = np.ones(squares.shape, bool)
    for image in (first, second):
        shown &= True if image.visible is None else image.visible
    return float(np.sqrt(squares[shown].mean())) if shown.any() else None
