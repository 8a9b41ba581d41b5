"""What every function's ``rng`` may be."""

import numpy as np

from synth.errors import check_number

Seed = int | np.random.Generator | np.random.SeedSequence | np.random.RandomState | None


def as_generator(rng: Seed) -> np.random.Generator:
    """As `numpy.random.default_rng`, with an `InputError` for a bad seed. The result can spawn others."""
    if isinstance(rng, np.random.RandomState):
        rng = rng.randint(2**31)
    elif isinstance(rng, np.random.SeedSequence):  # Spawning changes it, and it is to give one result.
        rng = np.random.SeedSequence(rng.entropy, spawn_key=rng.spawn_key, pool_size=rng.pool_size)
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        check_number("rng", rng, int, 0)
        raise
