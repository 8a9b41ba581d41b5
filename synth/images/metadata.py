"""What a file says about its pixels: how to interpret them, and where they lie."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, CAMERA_MODEL = 33550, 33922, 34264, 50844  # GeoTIFF's tags.

# The type and shape of each field of `Metadata` that is not a flag or text.
_NUMBERS: dict[str, tuple[type, tuple[int, ...]]] = {
    "dpi": (float, (2,)),
    "gamma": (float, ()),
    "chromaticities": (float, (8,)),
    "srgb_intent": (np.uint8, ()),
    "cicp": (np.uint8, (4,)),
    "jpeg_tables": (np.uint16, (-1, 64)),
    "jpeg_subsampling": (np.uint8, ()),
    "tiff_photometric": (np.uint8, ()),
    "tiff_resolution_unit": (np.uint8, ()),
}


@dataclass(frozen=True)
class Metadata:
    """What also holds for a new picture made from an image, at the same scale.

    Attributes
    ----------
    dpi : (float, float) or None
        Pixels an inch, across and down.
    gamma : float or None
        The exponent that took light to the stored values, as PNG states it.
    chromaticities : 8 floats or None
        The x and y of red, green, blue and white.
    srgb_intent : int or None
        The rendering intent of a PNG that declares itself sRGB.
    cicp : 4 ints or None
        The ITU-T H.273 codes of the colour space.
    jpeg_tables, jpeg_subsampling
        The quantization tables and the chroma subsampling of a JPEG, as Pillow takes them.
    premultiplied : bool or None
        Whether the colours in `Image.pixels` are multiplied by alpha. None if unknown: they are then
        written as they are.
    tiff_associated_alpha : bool
        Whether a TIFF stored premultiplied colours.
    tiff_photometric, tiff_resolution_unit : int or None
        A TIFF's codes for what its channels mean, such as RGB with further bands, and for its unit.
    exr_letters : str or None
        The names of an OpenEXR file's channels if they are unusual, such as ``"Z"`` or ``"UV"``.
    """

    dpi: tuple[float, ...] | None = None
    gamma: float | None = None
    chromaticities: tuple[float, ...] | None = None
    srgb_intent: int | None = None
    cicp: tuple[int, ...] | None = None
    jpeg_tables: tuple[tuple[int, ...], ...] | None = None
    jpeg_subsampling: int | None = None
    premultiplied: bool | None = None
    tiff_associated_alpha: bool = False
    tiff_photometric: int | None = None
    tiff_resolution_unit: int | None = None
    exr_letters: str | None = None

    def transposed(self) -> "Metadata":
        """Return what holds once rows and columns have changed places."""
        tables = self.jpeg_tables and tuple(
            tuple(np.reshape(table, (8, 8)).T.ravel().tolist()) for table in self.jpeg_tables
        )
        # Chroma halved along rows only (1) would now be halved along columns, which Pillow cannot write.
        subsampling = 0 if self.jpeg_subsampling == 1 else self.jpeg_subsampling
        return replace(
            self, dpi=self.dpi and self.dpi[::-1], jpeg_tables=tables, jpeg_subsampling=subsampling
        )

    def to_json(self) -> dict[str, Any]:
        """Return the fields that are set, for the header of a saved file."""
        return {name: value for name, value in asdict(self).items() if value != getattr(Metadata, name)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Metadata":
        """Undo `to_json`. Raises TypeError or ValueError for a field that is unknown or malformed."""
        values: dict[str, Any] = {}
        for name, value in dict(fields).items():
            if name == "exr_letters" and isinstance(value, str) and len(set(value)) == len(value):
                values[name] = value
                continue
            kind, shape = _NUMBERS.get(name, (bool, ()))
            numbers = np.array(value, float).reshape(shape)
            if not (np.abs(numbers) < (np.inf if kind is float else 2**16)).all():
                raise ValueError(f"{name} is out of range")
            values[name] = _as_tuples(numbers.astype(kind).tolist())
        return cls(**values)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class Place:
    """Where one particular picture lies, on the Earth or in a frame. A new picture has no place.

    Attributes
    ----------
    shape : (int, int)
        The height and width of that picture.
    geotiff : mapping of int to tuple or str
        The values of its GeoTIFF tags.
    exif : bytes or None
        Its camera's record, such as GPS position and time.
    origin : (int, int)
        The x and y of its first pixel in an OpenEXR frame.
    frame : 4 ints or None
        That frame's first and last x and y, if it is not just the picture.
    """

    shape: tuple[int, ...]
    geotiff: Mapping[int, Any] = field(default_factory=dict)
    exif: bytes | None = None
    origin: tuple[int, int] = (0, 0)
    frame: tuple[int, ...] | None = None

    def within(self, shape: tuple[int, ...], top: int, left: int) -> "Place":
        """Return the place of a picture of this `shape` that holds this one at row `top`, column `left`."""
        tags = dict(self.geotiff)
        if TIE_POINTS in tags:
            points = np.reshape(tags[TIE_POINTS], (-1, 6)).astype(float)  # Column, row, 0, then x, y, z.
            points[:, :2] += left, top
            if PIXEL_SCALE in tags and len(points) == 1:  # Many readers expect the point at the corner.
                points[0, 3:5] += points[0, :2] * tags[PIXEL_SCALE][:2] * (-1, 1)
                points[0, :2] = 0
            tags[TIE_POINTS] = tuple(points.ravel().tolist())
        if TRANSFORMATION in tags:
            matrix = np.reshape(tags[TRANSFORMATION], (4, 4)).astype(float)
            matrix[:, 3] -= matrix[:, :2] @ (left, top)
            tags[TRANSFORMATION] = tuple(matrix.ravel().tolist())
        if CAMERA_MODEL in tags:
            numbers = tags[CAMERA_MODEL]
            tags[CAMERA_MODEL] = (*numbers[:2], numbers[2] + top, numbers[3] + left, *numbers[4:])
        origin = (self.origin[0] - left, self.origin[1] - top) if self.frame else self.origin
        return replace(self, shape=tuple(shape[:2]), geotiff=tags, origin=origin)
