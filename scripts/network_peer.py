"""The pretrained peer of benchmark_recognition.py: DINOv2-small's features of whole images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

SIDE, BATCH = 224, 8
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def dinov2_features(paths: Sequence[Path], kept: Path | None) -> np.ndarray:
    """Each image's class token followed by its mean patch token. The .npy file `kept` spares a second run."""
    if kept and kept.exists():
        return np.load(kept)
    import torch
    from transformers import Dinov2Model

    network, rows = Dinov2Model.from_pretrained("facebook/dinov2-small").eval(), []
    for start in range(0, len(paths), BATCH):
        batch = np.stack([_network_input(path) for path in paths[start : start + BATCH]])
        with torch.inference_mode():
            tokens = network(torch.from_numpy(batch)).last_hidden_state.numpy()
        rows.append(np.hstack([tokens[:, 0], tokens[:, 1:].mean(1)]))
    if kept:
        np.save(kept, np.vstack(rows))
    return np.vstack(rows)


def _network_input(path: Path) -> np.ndarray:
    pixels = np.float32(Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    return ((pixels / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)
