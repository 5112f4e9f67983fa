"""Workers on a Dask cluster. Needs the `cluster` extra."""

import asyncio
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

from polysim import __version__
from polysim.errors import DatasetError, needs_extra
from polysim.simulation.scheduling import Workers

with needs_extra("cluster"):
    from distributed import Client, KilledWorker, Security
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError, connect

CONNECT_SECONDS = 4
_PATIENT_SECONDS = 10


@contextmanager
def cluster_workers(client_or_address: Any) -> Iterator[Workers]:
    """Hands tasks to a Dask cluster.

    Tasks travel as bytes, so the scheduler needs no polysim, and spends no time on their recipes.

    Args:
        client_or_address: a Dask client, or the address of a scheduler.

    Yields:
        Its workers.

    Raises:
        DatasetError: if the cluster cannot be reached, lacks polysim or fails.
    """
    is_address = isinstance(client_or_address, str)
    with _connect(client_or_address) if is_address else nullcontext(client_or_address) as client:
        executor, census = client.get_executor(pure=False), _Census(client)
        pickled = cache(pickle.dumps)

        # A local function travels whole, so even a worker without polysim can run it.
        def polysim_task(job: bytes, own: bytes) -> Any:
            return pickle.loads(job)(*pickle.loads(own), bool)

        def start(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
            future: Future[Any] = executor.submit(
                polysim_task, pickled(function), pickle.dumps(arguments)
            )
            return future

        try:
            census.start()
            yield Workers(start, lambda _: 2 * census.threads, are_remote=True)
        except ImportError as error:
            raise DatasetError(
                f"a worker cannot import {error.name or error}; install polysim {__version__} on "
                "all of them"
            ) from None
        except (CancelledError, CommClosedError, ClosedClientError, KilledWorker) as error:
            cause = (
                "its workers die, perhaps for lack of memory"
                if isinstance(error, KilledWorker)
                else "its scheduler is gone"
            )
            raise DatasetError(
                f"the cluster failed: {cause}; the same command carries on"
            ) from None
        finally:
            census.is_over.set()
            if client.status == "running":
                executor.shutdown(wait=False)


class _Census(threading.Thread):
    """Counts the workers' threads now and then, since a queueing system brings them one by one.

    Args:
        client: whose workers are counted.
    """

    def __init__(self, client: Client) -> None:
        super().__init__(daemon=True)
        self._client, self.is_over = client, threading.Event()
        self.threads = self._count()

    def run(self) -> None:
        empty_for = 0
        # The tasks report a lost scheduler.
        with suppress(Exception):
            while not self.is_over.wait(1):
                self.threads = self._count()
                if (empty_for := 0 if self.threads else empty_for + 1) == _PATIENT_SECONDS:
                    warnings.warn("the cluster has no workers; waiting for one", stacklevel=1)

    def _count(self) -> int:
        return sum(self._client.nthreads().values())


def _connect(address: str) -> Client:
    async def greet() -> None:
        security = Security().get_connection_args("client")
        await (await connect(address, CONNECT_SECONDS, **security)).close()

    try:
        # A Client would wait for ever on a port that accepts and then says nothing.
        # The thread is for notebooks, whose own thread already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, asyncio.wait_for(greet(), CONNECT_SECONDS)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error) or f"no answer in {CONNECT_SECONDS} s"
        raise DatasetError(f"cannot reach a Dask scheduler at {address}: {cause}") from None
