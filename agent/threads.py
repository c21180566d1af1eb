"""Overlaps work on threads; the codecs, OpenCV and the runtimes all release the GIL."""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""The built-in `map`, or `map_on_all_cores`."""

# Two 24-megapixel photos, which with their working copies stay within 700 MB.
_PIXELS_AT_ONCE = 50_000_000
_pictures_held: list[int] = []
_released = threading.Condition()


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int
) -> Generator[Result, None, None]:
    """Like `Executor.map`, but takes at most `ahead` items more than it has handed on.

    A call may wait for an earlier one: none is begun whose predecessors will not run.
    """
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # `cancel_futures` races with the workers, and can drop a call that a later one waits for.
        while pending and pending.pop().cancel():
            pass
        pool.shutdown()


def map_photos(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """A photo to each core, and some waiting, so that one slow photo does not hold up the rest."""
    return ordered_map(function, items, usable_cores(), 8 * usable_cores())


def map_on_all_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterable[Result]:
    """For the pieces of one picture. `function` must not call this itself."""
    listed = list(items)
    # While every core has a picture of its own, handing pieces around only costs time.
    is_worthwhile = len(listed) > 1 and len(_pictures_held) < usable_cores()
    return (_shared_pool(os.getpid()).map if is_worthwhile else map)(function, listed)


@functools.cache
def _shared_pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(usable_cores())


@contextmanager
def room_for(pixels: int) -> Iterator[None]:
    """Waits until a picture fits in memory beside the others, or would be alone there."""
    with _released:
        _released.wait_for(
            lambda: not _pictures_held or sum(_pictures_held) + pixels <= _PIXELS_AT_ONCE
        )
        _pictures_held.append(pixels)
    try:
        yield
    finally:
        with _released:
            _pictures_held.remove(pixels)
            _released.notify_all()
