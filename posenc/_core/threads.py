"""Share work among the cores, and keep BLAS from doing so too."""

import contextlib
import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy  # noqa: F401  (loads BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

THREADS = min(os.cpu_count() or 1, 4)  # memory is the limit long before the cores are

_BLAS = ThreadpoolController().select(user_api="blas")
_limits: list[Any] = []  # the one in force, once for each caller that wants it
_limits_lock = threading.Lock()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keep each matrix product on one core, until the last thread that asked has finished.

    On small matrices, BLAS threads gain nothing. They spin while they wait, which takes a core
    from the browser, and on a busy machine makes training several times slower.
    """
    with _limits_lock:
        _limits.append(_limits[0] if _limits else _BLAS.limit(limits=1))
    try:
        yield
    finally:
        with _limits_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def in_parallel(work: Callable[[Any], object], jobs: Iterable[Any], threads: int = THREADS) -> None:
    """Call `work` on each job. An error, or an interruption, stops the jobs that have not begun.

    The caller works too, and never waits for a helper to start: the other cores may be busy.
    """
    waiting: deque[Callable[[], object]] = deque(partial(work, job) for job in jobs)
    helpers: list[Future[None]] = []
    with contextlib.suppress(RuntimeError):  # no more threads, as when Python is shutting down
        for _ in range(min(len(waiting), threads) - 1):
            as_the_caller = contextvars.copy_context().run  # with its `np.errstate`, for one
            helpers.append(_pool(os.getpid()).submit(as_the_caller, _take_turns, waiting))
    try:
        _take_turns(waiting)
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def _take_turns(waiting: deque[Callable[[], object]]) -> None:
    """Each thread takes the next job. NumPy lets the others run as it computes."""
    try:
        while True:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            job()
    finally:
        waiting.clear()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max(THREADS - 1, 1), "posenc")
