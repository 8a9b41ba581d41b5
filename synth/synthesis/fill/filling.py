"""Fill the holes of an image piece by piece, each from its own surroundings or else from a source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from synth.errors import InputError
from synth.guides.finding import find_lattice
from synth.images import Image
from synth.model.analysis import can_teach
from synth.model.channels import fit_channels
from synth.model.exemplar import Exemplar
from synth.model.grid import snap, value_grid
from synth.model.palette import find_palette
from synth.parallel import thread_map
from synth.sampler.canvas import grow
from synth.spectral.stack import Stack
from synth.synthesis.fill.gaussian import LAGS, draw_thin
from synth.synthesis.fill.holes import THIN, Box, Piece, Wraps, bounds, crop, cut_holes, relative, widen
from synth.synthesis.fill.looks import blur, looks
from synth.synthesis.fill.patchwork import lay_out
from synth.synthesis.fill.redraw import REACH, redraw
from synth.synthesis.fill.rows import Rows, along_rows
from synth.synthesis.settings import Settings

_LEAST_CONTEXT, _LEAST_SURROUNDINGS, _SURROUNDING_DEPTHS, _LEAST_KNOWN = 12, 48, 3.5, 1200
_LOOK_SIDE = 13
_LIKE_RIM, _LIKE_PIXEL = 0.6, 2.5
"""By how many of a source's deviations a whole rim, and one of its pixels, may differ from it."""
_CONTEXT_DEPTHS, _MOST_CONTEXT = 1.5, 512
_DRAFTS = {"draft": 4, "normal": 18, "best": 36}
_DRAFTED_AREA = 12_000
"""A larger hole gets fewer drafts, down to a quarter."""
_LATTICE_DEPTH, _LATTICE_CELLS = 20, 2.5
"""Across a hole of fewer pixels or cells than this, windows carry the rows more exactly than a fit does."""
_THIN_BATCH = 32
_LEAST_COST = 2000
"""In pixels, for the progress bar: learning takes time however small the piece."""


class _Colours:
    """The way from pixels to planes, and back to values that an exemplar could have held."""

    def __init__(self, exemplar: Exemplar, balance: bool) -> None:
        values = exemplar.values
        self.palette = find_palette([exemplar])
        phases = None if self.palette is None else self.palette.phases
        self.channels = fit_channels([values], exemplar.image.pixels.ndim, balance, phases)
        self.grid = value_grid(self.channels.to_units(values[None]))
        self.usual = values[0]

    def planes(self, pixels: np.ndarray, usable: np.ndarray) -> np.ndarray:
        shown = np.where(usable[..., None], np.atleast_3d(pixels), self.usual)
        return self.channels.to_planes(self.channels.to_units(shown))

    def pixels(self, planes: np.ndarray) -> np.ndarray:
        units = self.channels.from_planes(planes)
        if self.palette is not None:
            chosen = self.palette.choose(units, self.channels)
            return chosen[..., 0] if self.channels.ndim == 2 else chosen
        snap(units, self.grid, np.ones(units.shape[1:], bool))
        return self.channels.to_pixels(units)


def _shared_out(settings: Settings, costs: Sequence[float]) -> Iterator[Settings]:
    """Settings for runs in turn, each with its own seed and its part of the progress bar.

    The costliest run alone is traced, and has the checkpoint.
    """
    costliest, rngs = np.argmax(costs), settings.generator().spawn(len(costs))
    for index, part in enumerate(settings.in_turn(costs)):
        yield part if index == costliest else replace(part, rng=rngs[index], trace=None, checkpoint=None)


def _like_source(target: Stack, source: Stack, hole: np.ndarray) -> np.ndarray:
    """The usable pixels of ``target`` that look like the ``source``, and so can be joined to its texture.

    A texture that had to fit an unlike rim would gather its darkest or brightest parts there, and glow.
    """
    assert target.usable is not None
    ours, theirs = (blur(looks(one).planes, _LOOK_SIDE) for one in (target, source))
    mean, deviation = (kind(theirs[:, source.usable], axis=1)[:, None, None] for kind in (np.mean, np.std))
    rim = grow(hole, _LOOK_SIDE, wrap=False) & target.usable
    gaps = (ours - mean) / (deviation + 1e-3)
    if not rim.any() or np.abs(gaps[:, rim].mean(1)).max() > _LIKE_RIM:
        return np.zeros_like(rim)
    return target.usable & (np.abs(gaps) < _LIKE_PIXEL).all(0)


@dataclass
class Filling:
    """An image to be filled in place, and how.

    Attributes
    ----------
    known
        The pixels that are texture, and stay.
    source
        Where to take texture from, in place of each hole's surroundings.
    lattice
        Whether to look for a lattice around each hole, or else one that lies over the whole image.
    balance
        Let every channel count alike, whatever its range.
    outgoing
        Free pixels that hold texture for now, whose windows may be used again.
    """

    image: Image
    known: np.ndarray
    wraps: Wraps = (False, False)
    source: Exemplar | None = None
    lattice: bool | Rows = False
    balance: bool = False
    outgoing: np.ndarray | None = None

    def fill(self, free: np.ndarray, settings: Settings) -> None:
        """Sample the ``free`` pixels."""
        self.known = self.known & ~free
        self.settled = self.known.copy()
        # Only the sampler can follow a source, meet a tolerance or keep to a few grey levels.
        sampler_only = self.source is not None or settings.match is not None or settings.grey_levels
        thins, thicks = cut_holes(free, 0 if sampler_only else THIN, self.wraps)
        # Thin pieces count for less than any thick one, which has more to trace.
        costs = [_LEAST_COST] * bool(thins) + [piece.area + _LEAST_COST for piece in thicks]
        parts = _shared_out(settings, costs)
        if thins:
            self._fill_thin(thins, next(parts))
        if self.outgoing is not None:
            self.known |= self.outgoing
        for piece, part in zip(thicks, parts if costs else (), strict=True):
            self._fill_thick(piece, part)

    def _around(self, piece: Piece, margin: float) -> Box:
        return widen(piece.box, int(margin), self.known.shape, self.wraps)

    def _known_in(self, box: Box) -> Exemplar:
        return Exemplar(replace(self.image, pixels=crop(self.image.pixels, box)), crop(self.known, box))

    def _put(self, piece: Piece, values: np.ndarray) -> None:
        places = piece.places(self.known.shape)
        self.image.pixels[places], self.settled[places] = values, True

    def _show(self, piece: Piece, settings: Settings) -> None:
        """Trace a piece that took no sweeps."""
        if (trace := settings.trace) is not None and not trace.frames:
            trace.free = piece.within(box := self._around(piece, LAGS))
            trace.frames = [crop(self.image.pixels, box)] * min(trace.frame_count, 1)

    def _fill_thin(self, pieces: list[Piece], settings: Settings) -> None:
        jobs = list(zip(pieces, settings.generator().spawn(len(pieces)), strict=True))
        for first in range(0, len(jobs), _THIN_BATCH):
            batch = jobs[first : first + _THIN_BATCH]
            for (piece, _), values in zip(
                batch, thread_map(lambda job: self._draw(*job), batch), strict=True
            ):
                self._put(piece, values)
            settings.progress(first + len(batch), len(jobs))
        # Scattered specks would otherwise leave the thick pieces no whole window to learn from.
        self.known |= self.settled
        self._show(pieces[0], settings)

    def _draw(self, piece: Piece, rng: np.random.Generator) -> np.ndarray:
        margin = LAGS
        while not crop(self.known, box := self._around(piece, margin)).any():
            margin *= 2
        near, known = self._known_in(box), crop(self.known, box)
        colours = _Colours(near, self.balance)
        planes = colours.planes(near.image.pixels, known)
        return colours.pixels(draw_thin(planes, ~known, rng) if len(planes) else planes)[piece.within(box)]

    def _surroundings(self, piece: Piece) -> Box:
        """A box with enough known pixels near the piece to learn from, or else with all of them."""
        margin = max(_LEAST_SURROUNDINGS, _SURROUNDING_DEPTHS * piece.depth)
        while True:
            known = crop(self.known, box := self._around(piece, margin))
            whole = margin >= max(self.known.shape)
            if (whole or np.count_nonzero(known) >= max(_LEAST_KNOWN, 2 * piece.area)) and can_teach(known):
                return bounds(known, box[0].start, box[1].start)
            if whole:
                raise InputError(
                    "too little is left to learn from; keep a solid patch of at least 8x8 pixels"
                )
            margin *= 1.5

    def _guided(self, piece: Piece, source: Stack, box: Box, target: Stack, canvas: Box) -> list[Stack]:
        """The source, which lies at ``box``, and the target, guided by any lattice that they have."""
        if isinstance(rows := self.lattice, Rows):
            crops = (np.array([crop(phase, one) for phase in rows.phases]) for one in (box, canvas))
            return along_rows(source, target, *(Rows(rows.basis, phases) for phases in crops))
        # Another image's lattice has its own place, which need not be the rim's.
        wanted = piece.depth >= _LATTICE_DEPTH if self.source is None else not target.counted.any()
        if not (rows and wanted) or (fit := find_lattice(source.planes, source.usable)) is None:
            return [source, target]
        if self.source is None and piece.depth < _LATTICE_CELLS * np.hypot(*fit.basis.T).min():
            return [source, target]
        lines = ([np.r_[span] for span in relative(one, box)] for one in (box, canvas))
        return along_rows(source, target, *(Rows(fit.basis, fit.phases(*one)) for one in lines))

    def _patchwork(self, piece: Piece, part: Box, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        """The pixels of ``part`` with its holes laid out, and which of them still need new detail."""
        canvas = self._around(piece, np.clip(_CONTEXT_DEPTHS * piece.depth, _LEAST_CONTEXT, _MOST_CONTEXT))
        focus = relative(part, canvas)
        box = self._surroundings(piece) if self.source is None else canvas
        exemplar = self.source or self._known_in(box)
        old, pixels = exemplar.image.pixels, crop(self.image.pixels, canvas)
        usable = np.ones(old.shape[:2], bool) if exemplar.usable is None else exemplar.usable
        colours, hole, fixed = (
            _Colours(exemplar, self.balance),
            piece.within(canvas),
            crop(self.settled, canvas),
        )
        source, target = (
            Stack(colours.planes(old, usable), usable),
            Stack(colours.planes(pixels, fixed), fixed),
        )
        if not len(source.planes):
            return colours.pixels(target.planes[:, *focus]), np.zeros_like(hole[focus])
        if self.source is not None:
            fixed, box = _like_source(target, source, hole), bounds(usable | True, *exemplar.corner)
        source, target = self._guided(piece, source, box, replace(target, usable=fixed), canvas)
        share = np.clip(_DRAFTED_AREA / piece.area, 0.25, 1)
        layout = lay_out(
            target,
            source,
            [span.start for span in relative(box, canvas)],
            focus,
            piece.depth,
            settings.generator().spawn(1)[0],
            relight=self.source is None,
            drafts=1 if self.source else round(_DRAFTS[settings.quality] * share),
        )
        pixels, hole, fixed = pixels[focus], hole[focus], fixed[focus]
        if layout.exact or colours.palette is not None:
            pixels[~fixed] = old.reshape(usable.size, *old.shape[2:])[layout.origins[~fixed]]
        else:
            pixels[~fixed] = colours.pixels(layout.planes[:, ~fixed][:, None])[0]
        return pixels, grow(hole, REACH, wrap=False) & ~fixed & (not layout.exact)

    def _fill_thick(self, piece: Piece, settings: Settings) -> None:
        pixels, free = self._patchwork(piece, box := self._around(piece, _LEAST_CONTEXT), settings)
        if free.any():
            pixels = redraw(replace(self.image, pixels=pixels), free, self.balance, settings)
        self._put(piece, pixels[piece.within(box)])
        if not free.any():
            self._show(piece, settings)
