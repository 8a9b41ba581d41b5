"""Thread limits, a map over threads for kernels, and a map over cores or a cluster for whole jobs."""

import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, threadpool_limits

from synth.errors import InputError, check_number

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 1024
_BYTES_A_THREAD = 512 * 2**20  # A thread's stack, heap and BLAS buffers reserve about a third of this.

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)
_abandoned: ContextVar[Sized] = ContextVar("abandoned", default=())
_open_blocks: set[object] = set()
_blas_limits = ExitStack()
_blas_lock = threading.Lock()


def thread_count() -> int:
    """Return how many threads the caller may use: the enclosing `threads` limit, or else every core.

    Cores beyond a container's CPU quota do not count, nor do those beyond the limit that joblib and Dask put
    in a worker's environment, nor those for whose threads ``ulimit -v`` leaves no room.
    """
    if count := _thread_count.get():
        return count
    from joblib import cpu_count

    given = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    limits = [int(limit) for limit in given if limit.isdecimal()]
    return max(1, min(cpu_count(), MAX_THREADS, address_space() // _BYTES_A_THREAD, *limits))


def address_space() -> int:
    """The bytes of memory that ``ulimit -v`` lets this process reserve."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


@contextmanager
def threads(count: int | None = None) -> Iterator[int]:
    """Limit the threads that `thread_map` and `map_jobs` use inside the block; by default, to `thread_count`.

    BLAS gets one thread, because the rounding of its sums depends on how it splits them.
    """
    count = thread_count() if count is None else count
    check_number("threads", count, int, 1, MAX_THREADS)
    token, block = _thread_count.set(int(count)), object()
    try:
        with _blas_lock:
            _open_blocks.add(block)
            _limit_blas(len(sys.modules))
        yield int(count)
    finally:
        _thread_count.reset(token)
        # BLAS has one setting a process. With a plain `threadpool_limits`, calls that overlap in two threads
        # would lift it early and then leave it at 1. So the last block to end restores it.
        with _blas_lock:
            _open_blocks.discard(block)
            if not _open_blocks:
                _blas_limits.close()
                OpenBLASController.clear_controlling_thread()
                _limit_blas.cache_clear()


@lru_cache(maxsize=1)
def _limit_blas(modules: int) -> None:
    """This takes milliseconds, so it is repeated only when more `modules` may have brought another BLAS."""
    _blas_limits.callback(threadpool_limits(1, "blas").restore_original_limits)
    OpenBLASController.clear_controlling_thread()  # Or no other thread could restore it.


@cache
def _pool(helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(helpers, "synth", initializer=_thread_count.set, initargs=(1,))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(
        before=_blas_lock.acquire, after_in_parent=_blas_lock.release, after_in_child=_blas_lock.release
    )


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
