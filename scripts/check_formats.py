"""Compare synth's reading of every image below a folder with ImageMagick's.

Usage: python scripts/check_formats.py FOLDER
"""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from synth.images import Image, full_scale, list_images, read_image

JPEG_TOLERANCE = 1.0  # In 8-bit levels: CMYK conversions round differently. All else must be exact.


def reference(path: Path) -> np.ndarray:
    """Return the first frame as ImageMagick decodes it, in 16-bit RGBA."""
    program = shutil.which("magick") or "convert"
    # Relabelling the colour space keeps ImageMagick from applying a PNG's gamma.
    space = ["-set", "colorspace", "sRGB"] if path.suffix.lower() == ".png" else ["-colorspace", "sRGB"]
    options = ["-auto-orient", *space, "-type", "TrueColorAlpha", "-depth", "16", "pam:-"]
    output = subprocess.run(
        [program, f"{path.resolve()}[0]", *options], capture_output=True, check=True
    ).stdout
    header, data = output.split(b"ENDHDR\n", 1)
    fields = dict(line.split(maxsplit=1) for line in header.splitlines()[1:] if not line.startswith(b"#"))
    return np.frombuffer(data, ">u2").reshape(int(fields[b"HEIGHT"]), int(fields[b"WIDTH"]), 4)


def difference(image: Image, expected: np.ndarray) -> float:
    """Return the largest difference in 8-bit levels, leaving out the colour of fully transparent pixels."""
    if image.pixels.shape[:2] != expected.shape[:2]:
        return np.inf
    scale = 65535 / full_scale(image.pixels.dtype)
    alpha = image.pixels[..., -1] * scale if image.has_alpha else 65535.0
    colour = np.abs(np.atleast_3d(image.colour) * scale - expected[..., :3])[expected[..., 3] > 0]
    return max(colour.max(initial=0), np.abs(alpha - expected[..., 3]).max()) / 257


def main(folder: str) -> int:
    tally: Counter[str] = Counter()
    for path in list_images(folder):
        error = difference(read_image(path), reference(path))
        allowed = JPEG_TOLERANCE if path.suffix.lower() in (".jpg", ".jpeg") else 0
        verdict = "identical" if error == 0 else "within rounding" if error <= allowed else "WRONG"
        tally[verdict] += 1
        if error:
            print(f"{path}: {verdict}, off by {error:.3f} of 255")
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    return 1 if tally["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
