"""Synthesize, recognize and segment images by the histograms of their filter responses."""

import builtins
import functools

__version__ = "0.2.0"


@functools.cache
def _public() -> tuple:
    """The names that __init__.pyi lists. They are read late, so the command can first catch Ctrl-C."""
    import lazy_loader

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> builtins.object:
    load, _, names = _public()
    if name == "__all__":  # `from synth import *` must leave the built-in `object` alone.
        return [public for public in names if public != "object"]
    return load(name)


def __dir__() -> list[str]:
    return _public()[1]()
