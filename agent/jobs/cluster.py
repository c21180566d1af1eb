"""Spreads a job over a Dask cluster whose workers see the same files."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from passerby.agent.errors import PasserbyError, UsageError, without_passwords

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_S = 10


class WorkerLostError(PasserbyError):
    """An item that every worker which tried it died on."""


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], address: str
) -> Iterator[tuple[Item, Result | WorkerLostError]]:
    """Yields in the order of finishing. What a lost worker was doing is done again by another."""
    try:
        import distributed
    except ImportError as error:
        raise UsageError("--cluster needs Dask; install the 'cluster' extra") from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise UsageError(f"{without_passwords(address)}: no Dask scheduler answers") from None
    with client:
        listed = list(items)
        pending = dict(zip(client.map(function, listed, pure=False), listed, strict=True))
        for future in dask.as_completed(pending, loop=client.loop):
            item = pending.pop(future)
            try:
                yield item, future.result()
            except dask.KilledWorker:
                yield item, WorkerLostError("every worker that tried it died")
            except dask.client.FutureCancelledError:
                raise PasserbyError("the cluster was lost; run again to resume") from None
