"""Files to arrays and back. Nothing here knows about the method."""

from synth.images.arguments import ImageLike, as_image, is_pillow
from synth.images.arrays import (
    MAX_PIXELS,
    check_image,
    check_size,
    full_scale,
    to_display,
    to_grey,
    to_planes,
)
from synth.images.folders import list_classes, list_images
from synth.images.image import Image
from synth.images.masks import as_mask, read_mask
from synth.images.metadata import Metadata
from synth.images.read import read_image
from synth.images.write import check_writable, write_animation, write_image, write_labels

__all__ = [
    "MAX_PIXELS",
    "Image",
    "ImageLike",
    "Metadata",
    "as_image",
    "as_mask",
    "check_image",
    "check_size",
    "check_writable",
    "full_scale",
    "is_pillow",
    "list_classes",
    "list_images",
    "read_image",
    "read_mask",
    "to_display",
    "to_grey",
    "to_planes",
    "write_animation",
    "write_image",
    "write_labels",
]
