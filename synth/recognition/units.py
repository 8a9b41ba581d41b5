"""The value of white in pixels whose dtype does not say, such as int64 or floats that run up to 255."""

from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.images import Image, full_scale

MAX_MAGNITUDE = 1e12
"""Larger pixels would overflow float32 when squared."""

_SPAN = 32  # Images in the same units have peaks within this factor of a typical one's.


def agreed_white(image: Image) -> int | None:
    """The value of white if the dtype or the format fixes it."""
    scale = full_scale(image.pixels.dtype)
    return scale if scale > 1 or image.linear or image.pixels.dtype == bool else None


@dataclass(frozen=True)
class Units:
    """White for images whose largest magnitude, their peak, lies within a range.

    A model keeps the units of its training images, so that a dark image is not mistaken for one in smaller
    units. For any other peak, white is whichever of 1, 255 and 65535 suits it. The default range is empty.
    """

    white: float = 1.0
    least_peak: float = 1.0
    greatest_peak: float = 0.0

    @classmethod
    def around(cls, peak: float, white: float) -> "Units":
        return cls(float(white), peak / _SPAN, min(peak * _SPAN, MAX_MAGNITUDE))

    def white_for(self, peak: float, dtype: np.dtype) -> float:
        if self.least_peak <= peak <= self.greatest_peak:
            return self.white
        if dtype.kind != "f":
            return 255 if peak <= 255 else 65535
        return 1 if peak <= 8 else 255 if peak <= 300 else 65535  # Resampling and standardizing overshoot.

    @classmethod
    def from_archive(cls, archive: Archive) -> "Units":
        """Files from before there were units took all such values as they were."""
        if archive.version == 1 and "white" not in archive:
            return cls(1.0, 0.0, MAX_MAGNITUDE)
        peaks = (archive.value(name, float, low=0) for name in ("least_peak", "greatest_peak"))
        return cls(archive.value("white", float, low=1, high=65535), *peaks)
