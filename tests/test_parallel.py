"""Thread limits and the parallel maps, locally and on a real Dask cluster."""

import multiprocessing
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from synth import InputError
from synth.parallel import map_jobs, stop_if_abandoned, thread_count, thread_map, threads


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_limits_nest_and_are_restored():
    cores = thread_count()
    with threads(3):
        with threads() as inherited, threads(5):
            assert (inherited, thread_count()) == (3, 5)
        assert thread_count() == 3
    assert thread_count() == cores


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", 10**6])
def test_bad_counts_are_refused(count):
    with pytest.raises(InputError, match="threads must be"), threads(count):
        pass


def test_blas_is_restored_when_blocks_in_two_threads_overlap():
    entered, release = threading.Event(), threading.Event()

    def hold():
        with threads(2):
            entered.set()
            release.wait()

    with threadpool_limits(2):
        before = blas_threads()
        if not before:
            pytest.skip("this BLAS cannot be limited")
        with threads(2):
            assert blas_threads() == {1}
        other = threading.Thread(target=hold, daemon=True)
        with threads(2):
            other.start()
            entered.wait()
        assert blas_threads() == {1}
        release.set()
        other.join()
        assert blas_threads() == before


def test_thread_map_is_ordered_and_concurrent_and_nests_serially():
    barrier = threading.Barrier(3, timeout=30)

    def meet(item):
        barrier.wait()
        return item, thread_count(), thread_map(abs, [-1, -2])

    with threads(3):
        assert thread_map(meet, range(9)) == [(item, 1, [1, 2]) for item in range(9)]
        assert thread_map(meet, []) == []


def test_an_error_in_a_helper_reaches_the_caller_and_stops_the_rest():
    started, caller = [], threading.get_ident()

    def work(item):
        started.append(item)
        if threading.get_ident() != caller:
            raise InputError("bad item")
        time.sleep(0.01)

    with threads(2), pytest.raises(InputError, match="bad item"):
        thread_map(work, range(3000))
    assert len(started) < 3000


def test_thread_map_serves_several_callers_at_once():
    def call(offset):
        with threads(2):
            return [thread_map(lambda item: item + offset, range(5)) for _ in range(100)]

    with ThreadPoolExecutor(4) as callers:
        for offset, results in enumerate(callers.map(call, range(4))):
            assert results == [list(range(offset, offset + 5))] * 100


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_still_help_after_a_fork():
    def meet():
        barrier = threading.Barrier(2, timeout=30)
        with threads(2):
            thread_map(lambda _: barrier.wait(), range(2))

    meet()
    child = multiprocessing.get_context("fork").Process(target=meet, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("processes", [False, True])
def test_local_jobs_are_ordered_and_share_the_threads(processes):
    with threads(2):
        results = list(map_jobs(lambda item: (item, thread_count()), iter(range(6)), processes=processes))
        assert results == [(item, 1) for item in range(6)]
        assert list(map_jobs(lambda _: thread_count(), [0], processes=processes)) == [2]


def test_items_are_drawn_only_a_little_ahead_of_the_jobs():
    drawn = []
    with threads(2):
        leads = list(map_jobs(lambda item: len(drawn) - item, (drawn.append(i) or i for i in range(1000))))
    assert len(leads) == 1000
    assert np.median(leads) < 20


def test_stopping_early_is_silent(recwarn):
    with threads(2):
        results = map_jobs(abs, range(1000))
        assert next(results) == 0
        results.close()
    assert not recwarn


def test_a_long_item_ends_when_another_is_interrupted():
    both_running, outlasted = threading.Barrier(2, timeout=60), []

    def work(interrupted):
        both_running.wait()
        if interrupted:
            raise KeyboardInterrupt
        for _ in range(1000):
            stop_if_abandoned()
            time.sleep(0.01)
        outlasted.append(True)

    with threads(2), pytest.raises(KeyboardInterrupt):
        thread_map(work, [True, False])
    assert not outlasted
    stop_if_abandoned()


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(cluster):
    address, (scheduler, *workers) = cluster

    def job(seed):
        time.sleep(0.03)
        return np.random.default_rng(seed).random(), os.getpid()

    def fail(item):
        raise InputError(f"item {item} is bad")

    seeds = np.random.SeedSequence(0).spawn(60)
    local = [value for value, _ in map_jobs(job, seeds)]
    values, pids = zip(*map_jobs(job, seeds, scheduler=address), strict=True)
    assert (list(values), set(pids)) == (local, {worker.pid for worker in workers})

    with pytest.raises(InputError, match="item 7 is bad"):
        list(map_jobs(fail, [7], scheduler=address))

    values = []
    for value, pid in map_jobs(job, seeds, scheduler=address):
        values.append(value)
        if len(values) == 10:
            workers[0].kill()
        last_pid = pid
    assert (values, last_pid) == (local, workers[1].pid)

    with pytest.raises(ConnectionError):  # A lost scheduler must not look like the end of the results.
        for _ in map_jobs(job, seeds, scheduler=address):
            scheduler.kill()


def test_an_absent_scheduler_gets_a_clear_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("synth.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:  # Bound but not listening, so connections are refused.
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            list(map_jobs(abs, [1], scheduler=address))
