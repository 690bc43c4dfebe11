"""Starts a child process as a copy of its parent, where that is safe: on Linux, with one thread.

The modules that both need are then loaded once, and their memory is shared. In all other respects
the child is like one that `ChildProcess` starts.
"""

import contextlib
import faulthandler
import gc
import os
import runpy
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from importlib import import_module
from typing import NoReturn

from livecomp.runtime.error_log import open_error_log
from livecomp.runtime.ipc.processes import (
    SINGLE_THREAD_ENVIRONMENT,
    ChildProcess,
    Process,
    create_socket_pair,
)

EXIT_POLL_INTERVAL_S = 0.002
DEFAULT_GC_THRESHOLD = 700


def can_fork() -> bool:
    """A closed standard stream rules it out, because another file may have its descriptor."""
    if sys.platform != "linux" or not (sys.stdin and sys.stdout and sys.stderr):
        return False
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:  # `waitpid` would fail
        return False
    return len(os.listdir("/proc/self/task")) == 1


def fork_or_spawn(module: str, shared_modules: Iterable[str]) -> Process:
    """Run `module` in a child: forked after importing `shared_modules`, or else spawned at once."""
    if not can_fork():
        return ChildProcess(module)
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)  # or importing numpy would start threads
    for name in shared_modules:
        import_module(name)
    return ForkedProcess(module) if can_fork() else ChildProcess(module)


class ForkedProcess:
    """The `Process` that runs `module` as `__main__` in a fork of this process."""

    def __init__(self, module: str) -> None:
        self.connection, child_connection = create_socket_pair()
        gc.freeze()  # a collection would write to every object, and so unshare its page
        with child_connection, open_error_log() as error_log:
            self._process_id = os.fork()
            if self._process_id == 0:
                _run_child(module, child_connection, error_log.fileno())
        with contextlib.suppress(OSError):  # the child does so too, whichever runs first
            os.setpgid(self._process_id, 0)

    def kill_immediately(self) -> None:
        self.connection.close()
        os.kill(self._process_id, signal.SIGKILL)
        threading.Thread(target=os.waitpid, args=(self._process_id, 0), daemon=True).start()

    def stop_gracefully(self, timeout_s: float) -> int:
        self.connection.close()
        deadline_s = time.monotonic() + timeout_s
        while True:
            process_id, status = os.waitpid(self._process_id, os.WNOHANG)
            if process_id:
                return os.waitstatus_to_exitcode(status)
            if time.monotonic() >= deadline_s:
                os.kill(self._process_id, signal.SIGKILL)
            time.sleep(EXIT_POLL_INTERVAL_S)


def _run_child(module: str, connection: socket.socket, error_descriptor: int) -> NoReturn:
    """Never return into the parent's code, or run its exit handlers."""
    exit_code = 1
    try:
        _detach_from_parent(connection.fileno(), error_descriptor)
        from setproctitle import setproctitle

        # With its parent's title, a `pkill` meant for the parent would kill this process too.
        setproctitle(f"python -m {module}")
        sys.argv = [module, str(connection.fileno())]
        runpy.run_module(module, run_name="__main__")
        exit_code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(exit_code)


def _detach_from_parent(connection_descriptor: int, error_descriptor: int) -> None:
    """Give up the parent's process group, signal handlers, descriptors and `gc` settings."""
    os.setpgid(0, 0)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(error_descriptor, 2)
    os.dup2(null_descriptor, 0)
    os.dup2(null_descriptor, 1)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor != connection_descriptor:
            with contextlib.suppress(OSError):  # that of the listing is closed already
                os.close(descriptor)
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    faulthandler.enable()
    gc.callbacks.clear()
    gc.set_threshold(DEFAULT_GC_THRESHOLD)
    gc.enable()
