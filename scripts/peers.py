"""The other synthesizers that the benchmark runs, on 8-bit images. The fillers and G'MIC take colour."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.exposure import match_histograms


def to_bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(values, 0, 255)).astype(np.uint8)


def plenoptic(exemplar: np.ndarray) -> np.ndarray:
    """Run plenoptic's documented recipe."""
    import plenoptic as po
    import torch

    torch.manual_seed(0)
    image = torch.tensor(exemplar / 255, dtype=torch.float32)[None, None]
    model = po.models.PortillaSimoncelli(image.shape[-2:])
    metamer = po.Metamer(image, model, loss_function=po.loss.portilla_simoncelli_loss_factory(model, image))
    options = {"max_iter": 10, "max_eval": 10, "history_size": 100, "line_search_fn": "strong_wolfe", "lr": 1}
    metamer.setup(optimizer=torch.optim.LBFGS, optimizer_kwargs=options)
    metamer.synthesize(max_iter=100)
    return to_bytes(metamer.metamer.detach()[0, 0].numpy() * 255)


def heeger_bergen(exemplar: np.ndarray, rounds: int = 5) -> np.ndarray:
    """Match the histograms of the pixels and of a steerable pyramid's bands in turn."""
    from pyrtools.pyramids import SteerablePyramidFreq

    exemplar = exemplar.astype(float)
    target = SteerablePyramidFreq(exemplar, height=4, order=3)
    sample = match_histograms(np.random.default_rng(0).standard_normal(exemplar.shape), exemplar)
    for _ in range(rounds):
        pyramid = SteerablePyramidFreq(sample, height=4, order=3)
        for band, coefficients in pyramid.pyr_coeffs.items():
            pyramid.pyr_coeffs[band] = match_histograms(coefficients, target.pyr_coeffs[band])
        sample = match_histograms(pyramid.recon_pyr(), exemplar)
    return to_bytes(sample)


def gmic(exemplar: np.ndarray, shape: tuple[int, int] | None = None, threads: int = 1) -> np.ndarray:
    """G'MIC's patch pasting, through its command, whose start-up is therefore counted."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.png"), Path(folder, "out.png")
        Image.fromarray(exemplar).save(source)
        size = "{1},{0}".format(*shape or exemplar.shape)
        command = [
            "gmic",
            "-v",
            "-1",
            source,
            "srand",
            "0",
            "syntexturize_matchpatch",
            size,
            "cut",
            "0,255",
            "round",
        ]
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        subprocess.run([*command, "-o", result], check=True, capture_output=True, env=environment)
        return np.asarray(Image.open(result).convert("L" if exemplar.ndim == 2 else "RGB"))


def fill_by_gmic(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        source, mask, result = (Path(folder, f"{name}.png") for name in ("in", "mask", "out"))
        Image.fromarray(image).save(source)
        Image.fromarray(hole * np.uint8(255)).save(mask)
        steps = ["srand", "0", "inpaint_matchpatch[0]", "[1]", "keep[0]", "cut", "0,255", "round"]
        subprocess.run(
            ["gmic", "-v", "-1", source, mask, *steps, "-o", result], check=True, capture_output=True
        )
        return np.asarray(Image.open(result).convert("RGB"))


def fill_by_resynthesizer(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    from resynthesizer import resynthesize

    return np.asarray(
        resynthesize(Image.fromarray(image), Image.fromarray(hole * np.uint8(255))).convert("RGB")
    )


def fill_by_patchmatch(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    from patchmatch import patch_match

    return patch_match.inpaint(image, hole * np.uint8(255), patch_size=3)
