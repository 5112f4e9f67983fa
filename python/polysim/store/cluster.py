"""Workers on a Dask cluster. Needs the `cluster` extra."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

from polysim.errors import DatasetError, needs_extra
from polysim.simulation.scheduling import Workers

with needs_extra("cluster"):
    from distributed import Client, KilledWorker, Security
    from distributed.comm import CommClosedError, connect

CONNECT_SECONDS = 4


@contextmanager
def cluster_workers(client_or_address: Any) -> Iterator[Workers]:
    is_address = isinstance(client_or_address, str)
    with _connect(client_or_address) if is_address else nullcontext(client_or_address) as client:
        executor = client.get_executor(pure=False)

        def start(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
            future: Future[Any] = executor.submit(function, *arguments, _no_poll)
            return future

        try:
            # Asked anew each time, because a queueing system brings workers one by one.
            yield Workers(start, lambda _: 2 * sum(client.nthreads().values()))
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise DatasetError(
                f"the cluster failed ({type(error).__name__}); the same command carries on"
            ) from None
        finally:
            if client.status == "running":
                executor.shutdown(wait=False)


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


def _no_poll(share: float) -> None:
    pass
