"""Thread limits, a map over threads for kernels, and a map over cores or a cluster for whole jobs."""

import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from synth.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 1024

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)
_abandoned: ContextVar[Sized] = ContextVar("abandoned", default=())


def thread_count() -> int:
    """Return how many threads the caller may use: the enclosing `threads` limit, or else every core."""
    if count := _thread_count.get():
        return count
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads(count: int | None = None, *, blas: bool = False) -> Iterator[int]:
    """Limit the threads that `thread_map`, `map_jobs` and BLAS use inside the block.

    Parameters
    ----------
    count : int, optional
        The number of threads. By default the enclosing limit, or every core.
    blas : bool
        Let BLAS use `count` threads too. By default it gets one, because the rounding of its sums depends
        on how it splits them. BLAS has one setting for the whole process, so the lowest request holds.
    """
    if count is not None and not (isinstance(count, Integral) and 1 <= count <= MAX_THREADS):
        raise InputError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {count!r}")
    count = int(count or thread_count())
    token = _thread_count.set(count)
    try:
        with _blas_limit.request(count if blas else 1):
            yield count
    finally:
        _thread_count.reset(token)


class _BlasLimit:
    """Holds BLAS to the lowest of the open requests, and restores it when the last one closes."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests: list[tuple[int, int]] = []  # (thread, limit)
        self.libraries: dict[str, Any] = {}
        self.originals: dict[str, int] = {}
        self.modules_seen = 0

    @contextmanager
    def request(self, limit: int) -> Iterator[None]:
        request = (threading.get_ident(), limit)
        with self.lock:
            self.requests.append(request)
            self._apply()
        try:
            yield
        finally:
            with self.lock:
                self.requests.remove(request)
                self._apply()

    def after_fork(self) -> None:
        """Forget the threads that did not survive the fork."""
        self.lock = threading.Lock()
        self.requests = [request for request in self.requests if request[0] == threading.get_ident()]

    def _apply(self) -> None:
        # Finding the libraries takes milliseconds, and only an import can bring a new one.
        if self.modules_seen != len(sys.modules):
            self.modules_seen = len(sys.modules)
            found = ThreadpoolController().select(user_api="blas").lib_controllers
            self.libraries = {library.filepath: library for library in found}
        for name, library in self.libraries.items():
            current = library.get_num_threads()
            original = self.originals.setdefault(name, current)
            wanted = min([original, *(limit for _, limit in self.requests)])
            if wanted != current:
                library.set_num_threads(wanted)
                if library.internal_api == "openblas":
                    library.clear_controlling_thread()  # Or no other thread could restore it.
        if not self.requests:
            self.originals.clear()


_blas_limit = _BlasLimit()


@cache
def _pool(helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(helpers, "synth", initializer=_thread_count.set, initargs=(1,))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_blas_limit.after_fork)


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return ``[function(item) for item in items]``, computed on `thread_count` threads.

    It suits kernels that release the GIL. The caller works too and never waits for a helper to wake, so a
    call costs microseconds. Maps inside `function` run serially. After an error or Ctrl-C no new item starts.
    """
    pending = deque(enumerate(items))
    count = thread_count()
    if count == 1 or len(pending) <= 1:
        return [function(item) for _, item in pending]
    results: list[Any] = [None] * len(pending)
    failures: list[BaseException] = []

    def work() -> None:
        token = _abandoned.set(failures)
        try:
            while True:
                try:
                    index, item = pending.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        except BaseException as error:
            failures.append(error)
        finally:
            pending.clear()
            _abandoned.reset(token)

    helpers = [_pool(count - 1).submit(work) for _ in range(min(count, len(results)) - 1)]
    token = _thread_count.set(1)
    try:
        work()
    finally:
        _thread_count.reset(token)
        wait([helper for helper in helpers if not helper.cancel()])
    if failures:
        raise next((error for error in failures if isinstance(error, KeyboardInterrupt)), failures[0])
    return results


def stop_if_abandoned() -> None:
    """End a long item of a `thread_map` if another item has failed or met Ctrl-C."""
    if _abandoned.get():
        raise CancelledError


def map_jobs(
    function: Callable[[T], R], items: Iterable[T], *, scheduler: str | None = None, processes: bool = False
) -> Iterator[R]:
    """Yield ``function(item)`` for each item in order, computed on local cores or on a Dask cluster.

    Items are drawn as workers become free. The limit of the enclosing `threads` block is shared among the
    local jobs; on a cluster each job gets one thread.

    Parameters
    ----------
    function : callable
        The job. Its result must depend on its item alone, since a cluster may run it twice.
    items : iterable
        One argument for each job.
    scheduler : str, optional
        The address of a Dask scheduler, such as ``tcp://127.0.0.1:8786``.
    processes : bool
        Run local jobs in processes instead of threads, for work that holds the GIL.
    """
    if scheduler is not None:
        return _map_on_cluster(function, items, scheduler)
    count = thread_count()
    workers = max(1, min(count, len(items))) if isinstance(items, Sized) else count
    if workers == 1:
        return (_run_job(function, item, count) for item in items)
    from joblib import Parallel, delayed

    parallel = Parallel(workers, backend="loky" if processes else "threading", return_as="generator")
    return _results(parallel(delayed(_run_job)(function, item, count // workers) for item in items))


def _results(results: Generator[R, None, None]) -> Iterator[R]:
    """Pass joblib's results on, without its warning when the caller stops early after an error or Ctrl-C."""
    try:
        for result in results:  # noqa: UP028 (`yield from` would close them before the filter is set)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):
            results.close()


def _run_job(function: Callable[[T], R], item: T, count: int) -> R:
    with threads(count):
        return function(item)


def _map_on_cluster(function: Callable[[T], R], items: Iterable[T], scheduler: str) -> Iterator[R]:
    from joblib import Parallel, delayed

    try:
        from synth.cluster import connect
    except ImportError as error:
        raise InputError("a scheduler needs Dask: `pip install 'gibbs-synth[dask]'`") from error
    with connect(scheduler) as backend:
        parallel = Parallel(-1, backend=backend, return_as="generator")
        yield from _results(parallel(delayed(_run_job)(function, item, 1) for item in items))
