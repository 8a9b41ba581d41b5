"""A joblib backend for a Dask cluster. joblib's own ends early, without an error, if the scheduler dies."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, KilledWorker
from joblib import ParallelBackendBase

from synth.errors import InputError

CONNECT_SECONDS = 10


class ClusterBackend(ParallelBackendBase):
    """Hands each of joblib's jobs to Dask, which runs it again if its worker dies."""

    supports_retrieve_callback = True

    def __init__(self, client: Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self.client, self.address = client, address

    def effective_n_jobs(self, n_jobs: int) -> int:
        # Given one slot, joblib would run the jobs here.
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        try:
            return future.result()
        except KilledWorker as error:
            raise ConnectionError(
                f"a job killed every worker of {self.address} that ran it; out of memory?"
            ) from error
        except CancelledError as error:
            raise ConnectionError(f"the connection to the scheduler at {self.address} was lost") from error


@contextmanager
def connect(address: str) -> Iterator[ClusterBackend]:
    """Connect to a scheduler that has at least one worker."""
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address!r}; give the address that `dask scheduler` prints, "
                "such as tcp://127.0.0.1:8786"
            ) from error
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{address} has no workers; start one with `dask worker {address}`") from error
        yield ClusterBackend(client, address)
