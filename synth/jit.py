"""How every kernel is compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache watches only a kernel's own file, so the shared code that kernels inline goes into its key.
_SHARED = (Path(__file__).parent / "spectral" / f"{name}.py" for name in ("simd", "responses", "fine_bins"))
_SHARED_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED))


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and cache on disk if any cache folder is writable."""
    function.__qualname__ += f"_{_SHARED_DIGEST:08x}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """A kernel that LLVM must inline: as a call it would spend more on its arguments than on its work."""
    compiled: Any = kernel(function)
    compiled.targetoptions.update(forceinline=True, no_cpython_wrapper=True)
    return compiled
