"""Two images' histograms side by side, and the distances between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synth.spectral.distances import DISTANCES
from synth.spectral.histograms import Histograms


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two images' histograms under the same filters and bins, made by `synth.compare`.

    Attributes
    ----------
    reference, measured : Histograms
        Those of the first image and of the second. Filters too large for either image are left out.
    halves : float or None
        The mean L1 distance between the two halves of the first image, which shows how much it differs from
        itself. ``None`` unless the filters are the held-out ones.
    rms : float or None
        The root mean square difference of the pixels, in the first image's units. ``None`` if the sizes
        differ, or the first is a model.
    """

    reference: Histograms
    measured: Histograms
    halves: float | None = None
    rms: float | None = None

    @property
    def kind(self) -> str:
        """The kind of filter."""
        return self.reference.bank.kind

    @property
    def levels(self) -> np.ndarray:
        """Each histogram's level: how many times the images were halved."""
        return self.reference.level

    @property
    def indices(self) -> np.ndarray:
        """Each histogram's filter, by its number in the bank."""
        return self.reference.filter

    @property
    def first(self) -> np.ndarray:
        """(histograms, 16): the first image's shares."""
        return self.reference.shares

    @property
    def second(self) -> np.ndarray:
        """(histograms, 16): the second image's shares."""
        return self.measured.shares

    @property
    def per_filter(self) -> dict[str, np.ndarray]:
        """Each histogram's distance, under the names l1, l2, chi_square, wasserstein and kl."""
        return {name: self.reference.distances(self.measured, name) for name in DISTANCES}

    @property
    def total(self) -> dict[str, float]:
        """Their sums. For independent filters, that of KL is the joint distributions' KL (Eq. 5)."""
        return {name: float(values.sum()) for name, values in self.per_filter.items()}

    @property
    def mean(self) -> dict[str, float]:
        """Their means. Under the default filters, that of L1 is the error that sampling prints."""
        return {name: total / len(self.reference) for name, total in self.total.items()}

    def to_table(self) -> list[dict[str, Any]]:
        """A row for each histogram, with its level, filter and distances, as pandas takes them."""
        columns = {"level": self.levels, "filter": self.indices} | self.per_filter
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the histograms, as JSON values."""
        summary = {name: getattr(self, name) for name in ("kind", "total", "mean", "halves", "rms")}
        return summary | {"filters": self.to_table()}

    def __repr__(self) -> str:
        return f"Comparison({len(self.reference)} {self.kind} histograms, mean L1 {self.mean['l1']:.4f})"
