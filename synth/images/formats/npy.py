"""NumPy's ``.npy``. The format cannot mark alpha, so every channel is data."""

from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from synth.images.arrays import check_layout
from synth.images.formats import Decoded
from synth.images.image import Image


def read(file: BinaryIO, name: str) -> Decoded:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    check_layout(shape, dtype)
    file.seek(0)
    return Decoded(Image(npy.read_array(file, allow_pickle=False)))


def write(file: BinaryIO, image: Image, name: str) -> None:
    npy.write_array(file, np.ascontiguousarray(image.pixels), allow_pickle=False)
