"""Workers on a Dask cluster. Needs the `cluster` extra."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, nullcontext
from typing import Any

from polysim.errors import DatasetError, needs_extra
from polysim.simulation.scheduling import Workers

with needs_extra("cluster"):
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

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
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise DatasetError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _no_poll(share: float) -> None:
    pass
