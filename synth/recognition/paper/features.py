"""The paper's representation: plain histograms of a few independent or principal filters at one scale."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from synth.archive import Archive
from synth.filters import Bank, learn_filters, sample_windows
from synth.images import to_grey
from synth.parallel import thread_map
from synth.recognition.batches import load_sample
from synth.recognition.datasets import Dataset, even_sample
from synth.recognition.geometry import centre
from synth.recognition.paper.selection import select_filters
from synth.spectral.histograms import measure
from synth.spectral.stack import Stack

BINS = 11

_REACH = 2.0  # The bins span this many standard deviations to either side; the end bins take the rest.
_LEARNING_IMAGES, _LEARNING_PIXELS = 2048, 2**24
_DESIGN_IMAGES, _DESIGN_PIXELS = 320, 2**20


@dataclass(frozen=True, eq=False)
class PaperFeatures:
    """Square-rooted histograms of grey responses, in `BINS` equal bins from minus to plus each `reach`."""

    bank: Bank
    reach: np.ndarray

    def __len__(self) -> int:
        return len(self.bank) * BINS

    def describe(self, pictures: Iterable[Stack]) -> np.ndarray:
        return np.array([self.histograms(picture) for picture in pictures], np.float32).reshape(-1, len(self))

    def histograms(self, picture: Stack, stride: int = 1) -> np.ndarray:
        """Return (filters, bins) roots of shares, with a window at every `stride`-th pixel."""
        margin = max(self.bank.sizes)
        grey = np.pad(to_grey(picture.planes), [(0, 0), (margin, margin), (margin, margin)], "reflect")
        centres = np.pad(np.ones(picture.shape, bool) if picture.usable is None else picture.usable, margin)
        span = -self.reach, self.reach
        found = measure(Stack(grey, weights=centres), self.bank, bins=BINS, span=span, stride=stride)
        return np.sqrt(found.shares).astype(np.float32)

    @classmethod
    def from_archive(cls, archive: Archive) -> "PaperFeatures":
        bank = Bank.from_archive(archive)
        reach = archive.array("reach", np.float32, (len(bank),))
        if bank.channels != 1 or reach.min() <= 0:
            raise archive.damaged("it needs grey filters with bins of some width")
        return cls(bank, reach)


def learn_paper_features(dataset: Dataset, kind: str, rng: np.random.Generator) -> PaperFeatures:
    """Learn about 483 filters of this `kind` ("ica" or "pca"), and keep those that selection chooses."""
    sample = dataset.sample(_LEARNING_IMAGES, rng)
    side = int((_LEARNING_PIXELS / len(sample)) ** 0.5)
    pictures, labels = load_sample(sample, lambda picture: _grey(centre(picture, side)))
    bank = learn_filters([picture.planes[0] for picture in pictures], kind, rng=rng)

    design = even_sample(labels, _DESIGN_IMAGES, rng)
    pictures = [pictures[index] for index in design]
    candidates = PaperFeatures(bank, _REACH * _response_deviations(bank, pictures, rng))
    stride = max(1, round((sum(picture.planes.size for picture in pictures) / _DESIGN_PIXELS) ** 0.5))
    histograms = np.array(thread_map(lambda picture: candidates.histograms(picture, stride), pictures))
    chosen = sorted(select_filters(histograms, labels[design], rng))
    return PaperFeatures(bank.select(chosen), candidates.reach[chosen])


def _grey(picture: Stack) -> Stack:
    return Stack(to_grey(picture.planes), picture.usable)


def _response_deviations(bank: Bank, pictures: list[Stack], rng: np.random.Generator) -> np.ndarray:
    largest = max(bank.sizes)
    padded = (np.pad(picture.planes[0], largest // 2, "reflect")[None] for picture in pictures)
    windows = sample_windows(padded, largest, 4000, rng=rng)
    deviations = []
    for stack in bank.stacks:
        middle = slice(start := (largest - stack.shape[-1]) // 2, start + stack.shape[-1])
        deviations.append(np.tensordot(windows[..., middle, middle], stack, ((1, 2, 3), (1, 2, 3))).std(0))
    return np.maximum(np.concatenate(deviations), 1e-12)
