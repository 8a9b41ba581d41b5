"""The TIFF tags for resolution, geographic place and missing data."""

from dataclasses import replace
from typing import Any

import numpy as np
from tifffile import RESUNIT

from synth.images.image import Image
from synth.images.metadata import CAMERA_MODEL, PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, Place

_NO_DATA = 42113
# Each geographic tag's type. The last four hold the projection's keys, numbers and names, and GDAL's notes.
_GEOGRAPHIC = {
    **dict.fromkeys((PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, CAMERA_MODEL), "d"),
    **{34735: "H", 34736: "d", 34737: "s", 42112: "s"},
}
# A file without a unit keeps its numbers as they are.
_UNITS_AN_INCH: dict[int | None, float] = {
    RESUNIT.CENTIMETER: 2.54,
    RESUNIT.MILLIMETER: 25.4,
    RESUNIT.MICROMETER: 25400,
}
_IMAGEJ_MICRONS = {"micron": 1, "um": 1, "\\u00B5m": 1, "\xb5m": 1, "nm": 1e-3, "mm": 1e3}


def no_data(page: Any) -> float | None:
    """Return the value that marks pixels without data, if the page has one."""
    text = page.tags.valueof(_NO_DATA, "").strip()
    return float(text.replace(",", ".")) if text else None


def describe(image: Image, page: Any) -> Image:
    """Give `image` the resolution and the place that its page states."""
    metadata, unit = image.metadata, int(page.resolutionunit)
    fractions = [page.tags.valueof(name, (1, 1)) for name in ("XResolution", "YResolution")]
    resolution = np.array([count / (length or 1) for count, length in fractions])
    if microns := _IMAGEJ_MICRONS.get((page.parent.imagej_metadata or {}).get("unit", "")):
        unit, resolution = int(RESUNIT.MICROMETER), resolution / microns
    dpi = resolution * _UNITS_AN_INCH.get(unit, 1)
    if dpi.min() > 0 and (dpi != 1).any():
        metadata = replace(metadata, dpi=tuple(dpi.tolist()), tiff_resolution_unit=unit)
    geotiff = {code: page.tags.valueof(code) for code in _GEOGRAPHIC if code in page.tags}
    return replace(
        image, metadata=metadata, place=Place(image.pixels.shape[:2], geotiff) if geotiff else None
    )


def options(image: Image) -> dict[str, Any]:
    """Return the arguments of `tifffile.imwrite` that write these tags."""
    tags = (
        []
        if image.no_data is None
        else [(_NO_DATA, "s", 0, repr(float(image.no_data)).removesuffix(".0").encode())]
    )
    for code, value in image.place.geotiff.items() if image.place else ():
        values = value.encode() if isinstance(value, str) else np.ravel(value).tolist()
        tags.append((code, _GEOGRAPHIC[code], len(values), values))
    chosen: dict[str, Any] = {"extratags": tags}
    if image.metadata.dpi:
        unit = image.metadata.tiff_resolution_unit or RESUNIT.INCH
        chosen["resolution"] = [dpi / _UNITS_AN_INCH.get(unit, 1) for dpi in image.metadata.dpi]
        chosen["resolutionunit"] = unit
        if unit == RESUNIT.MICROMETER:  # TIFF itself has no such unit.
            chosen |= {"resolutionunit": RESUNIT.NONE, "description": "ImageJ=1.11a\nunit=micron\n"}
    return chosen
