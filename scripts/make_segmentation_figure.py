"""Draw docs/images/segmentation.jpg from the included exemplars."""

from pathlib import Path

import numpy as np

import synth

y, x = np.indices((320, 320))
truth = np.where(np.hypot(y - 160, x - 170) < 85, 2, x + 25 * np.sin(y / 40) > 150)
mosaic = np.choose(truth, [synth.example(name)[:320, :320] for name in ("brick", "grass", "gravel")])
overlay = synth.overlay_labels(mosaic, synth.segment(mosaic, regions=3))
gap = np.full((320, 8, 3), 255, np.uint8)
target = Path(__file__).parents[1] / "docs" / "images" / "segmentation.jpg"
synth.write_image(target, np.hstack([np.dstack([mosaic] * 3), gap, overlay]))
