"""Find whether an image repeats exactly, as a checkerboard or a grating does."""

import numpy as np

_PROBES, _ATTEMPTS = 16, 4


def _period_down(planes: np.ndarray, tolerance: float) -> int | None:
    height, width = planes.shape[1:]
    probes = planes[:, :, np.random.default_rng(0).integers(width, size=_PROBES)]

    def repeats(values: np.ndarray, period: int) -> bool:
        return bool(np.abs(values - values[:, np.arange(height) % period]).max() <= tolerance)

    # A few columns rule out nearly every period, so that only a handful need the whole image.
    returns = np.abs(probes[:, 1 : height // 2 + 1] - probes[:, :1]).max((0, 2)) <= tolerance
    likely = (period for period in (np.flatnonzero(returns) + 1).tolist() if repeats(probes, period))
    return next(
        (period for period, _ in zip(likely, range(_ATTEMPTS), strict=False) if repeats(planes, period)), None
    )


def find_period(planes: np.ndarray) -> tuple[int, int] | None:
    """The height and width of the cell that (channels, height, width) planes repeat, at least twice each way.

    Values may differ by 1, as rounding makes them, if their range is wide.
    """
    tolerance = min(1.0, float(np.ptp(planes)) / 128)
    if (down := _period_down(planes, tolerance)) is None:
        return None
    across = _period_down(planes[:, :down].swapaxes(1, 2), tolerance)
    return None if across is None else (down, across)
