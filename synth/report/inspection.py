"""Show where images are strange: one at a time, or on a page with the worst first."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import PIL.Image

from synth.files import PathLike
from synth.images import Image, ImageLike, read_image
from synth.images.thumbnails import for_screen
from synth.parallel import thread_map
from synth.recognition.defects.inspecting import Finding
from synth.recognition.segmentation.grids import dilated
from synth.report.page import write_page

MAX_PICTURES = 100

_SIDE = 1024
_SUSPECT, _DEFECT = np.array([(255, 190, 0), (255, 30, 30)], np.float32)


def overlay_defects(image: ImageLike, finding: Finding) -> np.ndarray:
    """Return the image as 8-bit RGB, amber where its map nears the threshold and outlined in red above it."""
    shown = np.atleast_3d(for_screen(Image.of(image))).astype(np.float32)
    excess = finding.map - finding.threshold
    shown = shown + (0.3 * (1 + excess / 0.4).clip(0, 1))[..., None] * (_SUSPECT - shown)
    above = excess > 0
    shown[dilated(above, 1 + max(above.shape) // (_SIDE // 2)) & ~above] = _DEFECT
    return np.rint(shown).astype(np.uint8)


def write_inspection(path: PathLike, findings: Sequence[Finding], images: Sequence[ImageLike] = ()) -> None:
    """Write one HTML file that lists the findings, the worst first, and pictures the worst 100.

    Parameters
    ----------
    path : path
        The page.
    findings : sequence of Finding
        From `inspect`.
    images : sequence of ndarray, optional
        The images, in the same order. By default they are read from the findings' paths.
    """

    def pictures(index: int) -> list[str]:
        image = Image.of(images[index]) if len(images) else read_image(findings[index].path, allow_nan=True)
        return [_address(pixels) for pixels in (for_screen(image), overlay_defects(image, findings[index]))]

    scores = {index: one.score for index, one in enumerate(findings) if one.score is not None}
    order = sorted(scores, key=lambda index: -scores[index])
    ranked = [findings[index] for index in order]
    write_page(
        path,
        "inspection.html",
        title="Inspection",
        ranked=ranked,
        pictures=thread_map(pictures, order[:MAX_PICTURES]),
        defective=sum(bool(one.defective) for one in ranked),
        errors=[one.error for one in findings if one.error],
    )


def _address(pixels: np.ndarray) -> str:
    picture, file = PIL.Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((_SIDE, _SIDE), PIL.Image.Resampling.HAMMING)
    picture.save(file, "JPEG", quality=80, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
