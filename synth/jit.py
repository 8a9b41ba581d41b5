"""How every kernel is compiled, and where its machine code is kept."""

import hashlib
import inspect
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

import synth
from synth.errors import InputError
from synth.files import write_bytes

if numba.config.DISABLE_JIT:
    raise InputError("NUMBA_DISABLE_JIT is set, but synth's vector kernels cannot run as Python; unset it")

Function = TypeVar("Function", bound=Callable[..., Any])

_CHECKSUM_BYTES = 32


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the result in `cache_folder`."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel that LLVM must inline: as a call it would spend more on its arguments than on its work."""
    compiled: Any = kernel(function)
    compiled.targetoptions.update(forceinline=True, no_cpython_wrapper=True)
    return compiled


def cache_folder() -> Path | None:
    """Where kernels are kept: in ``NUMBA_CACHE_DIR`` or the user's cache. None if it cannot be made."""
    chosen = numba.config.CACHE_DIR
    try:
        folder = Path(chosen, "synth") if chosen else user_cache_path("synth", appauthor=False)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder


class _KernelCache(caching.NullCache):
    """One file for each compiled signature, named by all that decides its contents, with a checksum.

    Numba's own cache writes into the package's folder, crashes on a damaged file or a full disk, goes stale
    when a kernel's callee in another file changes, and has an index that two processes can corrupt.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.sources = _source_digest(Path(inspect.getfile(function)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (path := self._path(signature, context)) is not None:
            with suppress(OSError):
                content = path.read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == _checksum(path, code):
                    rtsys.initialize(context)  # Loading needs no more of Numba's compiler than its allocator.
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        context.refresh()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.target_context)
        if path is not None and not result.library.has_dynamic_globals:  # Such code holds addresses.
            code = serialize.dumps(result._reduce())
            with suppress(OSError, InputError):
                write_bytes(path, _checksum(path, code) + code)

    def _path(self, signature: Any, context: Any) -> Path | None:
        function = self.function
        facts = (
            (function.__module__, function.__qualname__, function.__code__.co_firstlineno, self.sources),
            serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()]),
            (signature, context.codegen().magic_tuple(), numba.config.BOUNDSCHECK),
            (synth.__version__, numba.__version__, np.__version__, sys.implementation.cache_tag),
        )
        digest, folder = hashlib.sha256(repr(facts).encode()).hexdigest(), cache_folder()
        return folder and folder / f"{function.__name__.strip('<>')}-{digest[:32]}.nbc"


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(path.name) + code).digest()


@cache
def _source_digest(path: Path) -> str:
    """Of a module with kernels, and of the other such modules that it imports, whose code it may inline."""
    source = path.read_text("utf-8") if path.is_file() else ""
    if not re.search(r"^(from|import) (numba|synth\.jit)\b", source, re.MULTILINE):
        return ""
    root, imported = Path(__file__).parents[1], []
    for package, names in re.findall(r"^from (synth[\w.]*) import (\([^)]*\)|.*)", source, re.MULTILINE):
        stem = root.joinpath(*package.split("."))
        imported += [stem.with_suffix(".py"), *(stem / f"{name}.py" for name in re.findall(r"\w+", names))]
    return hashlib.sha256("".join([source, *map(_source_digest, imported)]).encode()).hexdigest()
