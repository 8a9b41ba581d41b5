"""What ``luminance``, ``contrast`` and ``control`` do to a sampling function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from synth.errors import InputError, check_choice
from synth.images import Image
from synth.model.channels import Channels, fit_channels
from synth.model.exemplar import Exemplar
from synth.model.held_out import HeldOut, measure_held_out
from synth.model.model import Model
from synth.synthesis.settings import Settings
from synth.synthesis.stimuli.controls import middle, random_phases, shuffled_pixels
from synth.synthesis.stimuli.luminance import (
    check_aims,
    check_has_white,
    equalized,
    warn_of_clipping,
    with_greys,
)

Control = Literal["spectrum", "pixels", "original"]
Sampler = Callable[[Settings], np.ndarray]

_CONTROLS = {"spectrum": random_phases, "pixels": shuffled_pixels, "original": middle}


@dataclass(frozen=True)
class Stimulus:
    """The three options, checked. With none of them set, a sample passes through unchanged."""

    luminance: float | None = None
    contrast: float | None = None
    control: Control | None = None

    def __post_init__(self) -> None:
        check_aims(self.luminance, self.contrast)
        if self.control is not None:
            check_choice("control", self.control, get_args(Control))

    def control_of(self, exemplars: Sequence[Exemplar], shape: tuple[int, int]) -> Sampler:
        """A sampler of noise that is matched to some exemplars. It needs no model."""
        channels = fit_channels([one.values for one in exemplars], exemplars[0].image.pixels.ndim)
        return partial(self._draw_control, exemplars, shape, channels, measure_held_out(exemplars, channels))

    def after(self, sampler: Sampler, model: Model) -> Sampler:
        """A sampler that makes stimuli of another's samples. A control is then matched to its sample."""
        if self.control == "original":
            raise InputError("the control 'original' is the exemplar itself; give an image, and no guide")
        self.check(model.channels.dtype)
        return partial(self._draw, sampler, model)

    def check(self, dtype: np.dtype) -> None:
        if self._equalizes:
            check_has_white(dtype)

    def of(self, sample: np.ndarray, model: Model, settings: Settings) -> np.ndarray:
        """The stimulus made of one sample of a model."""
        image = model.blank.sample(sample)
        if self.control is not None:
            return self._draw_control(
                [Exemplar(image)], sample.shape[:2], model.channels, model.held_out, settings
            )
        return self.of_image(image, settings)

    def of_image(self, image: Image, settings: Settings) -> np.ndarray:
        """A sample's pixels, at the luminance and contrast that were asked for."""
        return self._present(image, image.pixels.dtype, settings) if self._equalizes else image.pixels

    @property
    def _equalizes(self) -> bool:
        return self.luminance is not None or self.contrast is not None

    def _draw(self, sampler: Sampler, model: Model, settings: Settings) -> np.ndarray:
        return self.of(sampler(settings), model, settings)

    def _draw_control(
        self,
        exemplars: Sequence[Exemplar],
        shape: tuple[int, int],
        channels: Channels,
        held_out: HeldOut | None,
        settings: Settings,
    ) -> np.ndarray:
        like, scramble = exemplars[0].image, _CONTROLS[str(self.control)]
        noise = scramble(exemplars, shape, settings.generator()).reshape(*shape, *like.pixels.shape[2:])
        pixels = self._present(replace(like.sample(noise), no_data=None), like.pixels.dtype, settings)
        if (trace := settings.trace) is not None:
            trace.score(held_out, channels.to_units(noise))
            trace.frames = [pixels] * min(trace.frame_count, 2)
        return pixels

    def _present(self, image: Image, dtype: np.dtype, settings: Settings) -> np.ndarray:
        """The pixels to save. Noise comes here as floats, so that it is rounded and clipped only once."""
        if self.control == "spectrum":
            image, dtype = with_greys(image, dtype)
        if self._equalizes:
            pixels, clipped = equalized(image, dtype, self.luminance, self.contrast)
        else:
            pixels, clipped = _in_dtype(image.pixels, dtype)
        if settings.trace is None:
            warn_of_clipping(clipped)
        else:
            settings.trace.clipped = clipped
        return pixels


def _in_dtype(values: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, float]:
    """The nearest values that a dtype holds, and the share of pixels that lay past its range."""
    if dtype.kind == "f":
        return values.astype(dtype), 0.0
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    rounded = np.rint(values)
    outside = np.atleast_3d((rounded < low) | (rounded > high)).any(2)
    return rounded.clip(low, high).astype(dtype), float(outside.mean())
