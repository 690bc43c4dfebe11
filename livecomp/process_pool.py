"""A pool of worker processes for the offline commands.

Its workers never import the caller's main module, so a script needs no `__main__` guard.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

IDLE_TIMEOUT_S = 300  # after which the workers of a killed parent exit on Windows
PARENT_POLL_INTERVAL_S = 0.5

Result = TypeVar("Result")


class SerialExecutor(Executor):
    """Runs each call in the calling thread."""

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(fn(*args, **kwargs))
        return future

    def map(
        self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any
    ) -> Iterator[Result]:
        return map(fn, *iterables)


SERIAL_EXECUTOR = SerialExecutor()


class _EagerPicklingExecutor(Executor):
    """Pickles a call at once. `pool` would do so in a thread, while the caller fills its caches."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self._pool.submit(_run_pickled_call, pickle.dumps(partial(fn, *args, **kwargs)))

    def map(
        self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any
    ) -> Iterator[Result]:
        """Cancel no call when the iterator is closed: loky fails to shut down after that."""
        futures = [self.submit(fn, *arguments) for arguments in zip(*iterables, strict=True)]
        return (future.result() for future in futures)


def _run_pickled_call(call: bytes) -> Any:
    return pickle.loads(call)()


@contextmanager
def open_process_pool(max_worker_count: int) -> Iterator[Executor]:
    """Yield an executor with up to one worker for each core. An exception kills the workers."""
    if max_worker_count <= 1:
        yield SERIAL_EXECUTOR
        return

    import multiprocessing

    import loky

    worker_count = min(max_worker_count, loky.cpu_count())
    if worker_count <= 1 or multiprocessing.current_process().daemon:  # it cannot have children
        yield SERIAL_EXECUTOR
        return
    # A forked worker shares the parent's imports and models. Only here is forking safe.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork") if can_fork else None
    executor = loky.ProcessPoolExecutor(
        worker_count, timeout=IDLE_TIMEOUT_S, context=context, initializer=_initialize_worker
    )
    try:
        yield _EagerPicklingExecutor(executor)
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    executor.shutdown()


def _initialize_worker() -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    # The pool already uses every core. The variable applies to libraries that are not loaded yet.
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    if sys.platform != "win32":  # there `getppid` does not change
        threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()


def _exit_with_parent(parent_id: int) -> None:
    """Otherwise a worker of a killed parent could block forever in sending a large result."""
    while os.getppid() == parent_id:
        time.sleep(PARENT_POLL_INTERVAL_S)
    os._exit(1)
