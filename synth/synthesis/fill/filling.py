"""Fill the holes of an image piece by piece, each from its own surroundings and in its own light."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from synth.errors import InputError
from synth.images import Image, check_image
from synth.model.analysis import build_model, can_teach
from synth.model.channels import fit_channels
from synth.model.exemplar import Exemplar, is_cut_out
from synth.model.grid import snap, value_grid
from synth.model.model import Model
from synth.model.recipes import TEXTURE, Recipe
from synth.parallel import thread_map
from synth.synthesis.fill.gaussian import LAGS, draw_thin
from synth.synthesis.fill.holes import THIN, Box, Piece, bounds, cut_holes, relative, widen
from synth.synthesis.fill.likeness import like_rim
from synth.synthesis.fill.shading import Shading, fit_shading
from synth.synthesis.run import sample_free
from synth.synthesis.settings import Settings

_LEAST_MARGIN, _LEAST_KNOWN = 12, 1200
_LEAST_CELL = 20
_FULL_BANK_SIDE = 96
"""A smaller hole gets fewer filters, in proportion to its side."""
_WHITENING = 0.38
"""More than a texture's: it scored better on holes in colour textures."""
_THIN_BATCH = 32
_LEAST_COST = 2000
"""In pixels, for the progress bar: learning takes time however small the piece."""


class _Known:
    """An image's ``known`` pixels as units, and the values that new pixels may take beside them."""

    def __init__(self, pixels: np.ndarray, known: np.ndarray) -> None:
        values = np.atleast_3d(pixels)[known]
        self.channels = fit_channels([values], pixels.ndim)
        self.units = self.channels.to_units(np.where(known[..., None], np.atleast_3d(pixels), values[0]))
        self.grid = value_grid(self.units, known)

    def planes(self) -> np.ndarray:
        return self.channels.to_planes(self.units)

    def nearest(self, units: np.ndarray) -> np.ndarray:
        """The nearest pixels that the image could have held. ``units`` are overwritten."""
        snap(units, self.grid, np.ones(units.shape[1:], bool))
        return self.channels.to_pixels(units)


def _recipe_for(piece: Piece, settings: Settings) -> Recipe:
    recipe, share = settings.recipe(TEXTURE), float(np.clip(piece.area**0.5 / _FULL_BANK_SIDE, 1 / 8, 1))
    filters = tuple(max(count * share, recipe.group) for count in recipe.filters)
    return replace(recipe, filters=filters, whitening=max(recipe.whitening, _WHITENING))


def shared_out(settings: Settings, costs: Sequence[float]) -> Iterator[Settings]:
    """Settings for runs in turn, each with its own seed and its part of the progress bar.

    The costliest run alone is traced, and has the checkpoint.
    """
    ends, report = np.cumsum([0, *costs]) / sum(costs), settings.progress
    costliest = np.argmax(costs)
    for index, rng in enumerate(settings.generator().spawn(len(costs))):

        def progress(done: float, total: float, span: np.ndarray = ends[index : index + 2]) -> None:
            if report is not None:
                report(float(np.interp(done, (0, total), span)), 1)

        part = replace(settings, progress=progress)
        yield part if index == costliest else replace(part, rng=rng, trace=None, checkpoint=None)


@dataclass
class _Filling:
    """An image that is being filled in place: the pixels to learn from, and those that now have a value."""

    image: Image
    known: np.ndarray
    settled: np.ndarray

    def put(self, piece: Piece, values: np.ndarray) -> None:
        self.image.pixels[piece.box][piece.mask] = values
        self.settled[piece.box] |= piece.mask

    def fill_thin(self, pieces: list[Piece], settings: Settings) -> None:
        jobs = list(zip(pieces, settings.generator().spawn(len(pieces)), strict=True))
        for first in range(0, len(jobs), _THIN_BATCH):
            batch = jobs[first : first + _THIN_BATCH]
            for (piece, _), values in zip(
                batch, thread_map(lambda job: self._draw(*job), batch), strict=True
            ):
                self.put(piece, values)
            if settings.progress is not None:
                settings.progress(first + len(batch), len(jobs))
        # Scattered specks would otherwise leave the thick pieces no whole window to learn from.
        for piece in pieces:
            self.known[piece.box] |= piece.mask
        if (trace := settings.trace) is not None:
            box = widen(pieces[0].box, LAGS, self.known.shape)
            trace.free = pieces[0].within(box)
            trace.frames = [self.image.pixels[box].copy()] * min(trace.frame_count, 1)

    def _draw(self, piece: Piece, rng: np.random.Generator) -> np.ndarray:
        margin = LAGS
        while not self.known[box := widen(piece.box, margin, self.known.shape)].any():
            margin *= 2
        near = _Known(self.image.pixels[box], self.known[box])
        planes = near.planes()
        drawn = draw_thin(planes, ~self.known[box], rng) if len(planes) else planes
        return near.nearest(near.channels.from_planes(drawn))[piece.within(box)]

    def fill_thick(self, piece: Piece, model: Model | None, settings: Settings) -> None:
        recipe = _recipe_for(piece, settings)
        canvas = widen(piece.box, max(_LEAST_MARGIN, piece.depth), self.known.shape)
        if model is None:
            sampled = self._from_surroundings(piece, canvas, recipe, settings)
        else:
            sampled = sample_free(
                model, self.image.pixels[canvas], ~self.settled[canvas], "open", recipe, settings
            )
        self.put(piece, sampled[piece.within(canvas)])

    def _surroundings(self, piece: Piece) -> Box:
        """A box around the piece with enough known pixels to learn from, or else the whole image."""
        margin, wanted = max(_LEAST_MARGIN, 2 * piece.depth), max(_LEAST_KNOWN, 2 * piece.area)
        while True:
            known = self.known[box := widen(piece.box, margin, self.known.shape)]
            whole = known.shape == self.known.shape
            if (whole or np.count_nonzero(known) >= wanted) and can_teach(known):
                return box
            if whole:
                raise InputError(
                    "too little is left to learn from; keep a solid patch of at least 8x8 pixels"
                )
            margin += margin // 2

    def _usable(self, piece: Piece, box: Box) -> np.ndarray:
        """The known pixels of ``box`` that are like the piece's rim, if those are enough to learn from."""
        known = self.known[box]
        seen = widen(bounds(known), 1, known.shape)
        planes = _Known(self.image.pixels[box][seen], known[seen]).planes()
        usable = np.zeros_like(known)
        usable[seen] = like_rim(planes, known[seen], piece.within(box)[seen], piece.depth)
        return usable if can_teach(usable[seen]) else known

    def _from_surroundings(self, piece: Piece, canvas: Box, recipe: Recipe, settings: Settings) -> np.ndarray:
        """Sample the ``canvas``. Uneven light is taken out of the surroundings first, and put back after."""
        box = self._surroundings(piece)
        pixels, known, inner = self.image.pixels[box], self.known[box], relative(canvas, box)
        usable = self._usable(piece, box)
        # What is unlike the rim is sampled over too, and thrown away, so that no window sees it.
        free = ~self.settled[box] | known & ~usable
        near = _Known(pixels, ~free)
        cell = max(_LEAST_CELL, min(piece.depth, np.count_nonzero(usable) ** 0.5 / 4))
        # Shading would bring back the values that `grey_levels` rules out.
        cells = () if settings.grey_levels else (cell, cell / 2)
        shading = fit_shading(near.units, usable, cells, near.grid.step.max())
        unrounded = replace(near.channels, dtype=np.promote_types(pixels.dtype, np.float32))
        if shading is not None:
            pixels = unrounded.to_pixels(shading.remove(near.units))
        del near.units  # As large as the canvas, and the sampler makes its own.

        taught = bounds(usable)
        exemplar = Exemplar(
            replace(self.image, pixels=pixels[taught]), None if usable[taught].all() else usable[taught]
        )
        model = build_model([exemplar], recipe)
        sampled = sample_free(model, pixels[inner], free[inner], "open", recipe, settings)
        if shading is None:
            return sampled
        light = Shading(*(field[:, *inner] for field in shading.over(known.shape)))

        def relit(even: np.ndarray) -> np.ndarray:
            return near.nearest(light.apply(unrounded.to_units(even)))

        if settings.trace is not None:
            settings.trace.frames = [relit(frame) for frame in settings.trace.frames]
        return relit(sampled)


def _without_transparency(image: Image, known: np.ndarray) -> tuple[Image, np.ndarray]:
    """A copy without hidden colours, opaque if it is a cut-out, and the ``known`` pixels that show."""
    alpha = image.pixels[..., -1]
    if not alpha.any():
        raise InputError("the image is wholly transparent outside the pixels to fill")
    cut_out = is_cut_out(alpha)
    known = known & (alpha > alpha.max() / 2 * cut_out)
    pixels = image.pixels * known[..., None]
    if cut_out:
        pixels[..., -1] = alpha.max()
    return replace(image, pixels=pixels), known


def fill_holes(image: Image, free: np.ndarray, settings: Settings, model: Model | None = None) -> None:
    """Sample the ``free`` pixels of an image in place, from their surroundings or else from a ``model``."""
    # Only the sampler can follow a model, meet a tolerance or keep to a few grey levels.
    sampler_only = model is not None or settings.match is not None or settings.grey_levels
    thins, thicks = cut_holes(free, 0 if sampler_only else THIN)
    pieces = thins + thicks
    for piece in pieces:
        image.pixels[piece.box][piece.mask] = 0
    check_image(image.pixels, "the image, outside the pixels to fill,")
    solid, known = _without_transparency(image, ~free) if image.has_alpha else (image, ~free)
    filling = _Filling(solid, known, known.copy())

    costs = [piece.area + _LEAST_COST for piece in thicks]
    # Thin pieces count for less than any thick one, which has more to trace.
    parts = shared_out(settings, [_LEAST_COST] * bool(thins) + costs)
    if thins:
        filling.fill_thin(thins, next(parts))
    for piece, part in zip(thicks, parts, strict=True):
        filling.fill_thick(piece, model, part)
    for piece in pieces if solid is not image else ():
        image.pixels[piece.box][piece.mask] = solid.pixels[piece.box][piece.mask]
