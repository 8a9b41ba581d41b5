"""Van Hateren and van der Schaaf's natural images: linear, big-endian 16-bit values with no header."""

from typing import BinaryIO

import numpy as np

from synth.images.formats import Decoded
from synth.images.image import Image

_SHAPE = (1024, 1536)
_BYTES = 2 * _SHAPE[0] * _SHAPE[1]


def read(file: BinaryIO, name: str) -> Decoded:
    data = file.read(_BYTES + 1)
    if len(data) != _BYTES:
        raise ValueError(f"it must hold exactly {_BYTES:,} bytes")
    return Decoded(Image(np.frombuffer(data, ">u2").reshape(_SHAPE).astype(np.uint16), linear=True))
