"""Launches and stops child processes. It imports little, so that a launch can come first.

A child has its own process group, so a signal from the terminal reaches only the main process,
which then shuts down in order. A child has no terminal, and exits when its socket closes.
"""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any, BinaryIO, Protocol

from livecomp.runtime.error_log import open_error_log

ENGINE_MODULE = "livecomp.runtime.engine_process"
GENERATOR_MODULE = "livecomp.runtime.generator_process"
PROBE_MODULE = "livecomp.runtime.probe_process"
SYNTH_MODULE = "livecomp.runtime.synth_process"

MIN_SOCKET_BUFFER_BYTES = 128 << 10  # macOS defaults to 8 KB, which is less than one snapshot

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Process(Protocol):
    """A running child, and the parent's end of the socket pair that connects them."""

    connection: socket.socket

    def kill_immediately(self) -> None:
        """Close the connection and kill the child without waiting for it."""

    def stop_gracefully(self, timeout_s: float) -> int:
        """Close the connection, kill the child if it outlasts `timeout_s`; return its exit code."""


ProcessLauncher = Callable[[str], Process]  # takes a module name


class ChildProcess:
    """The `Process` that runs `python -m module`."""

    def __init__(self, module: str) -> None:
        self.connection, child_connection = create_socket_pair()
        with child_connection, open_error_log() as error_log:
            self._popen = _spawn_interpreter(module, child_connection, error_log)

    def kill_immediately(self) -> None:
        self.connection.close()
        self._popen.kill()  # `subprocess` collects the exit status later

    def stop_gracefully(self, timeout_s: float) -> int:
        self.connection.close()
        try:
            return self._popen.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._popen.kill()
            return self._popen.wait()


def create_socket_pair() -> tuple[socket.socket, socket.socket]:
    """Return two connected sockets that send small messages at once and buffer large ones."""
    sockets = socket.socketpair()
    for connection in sockets:
        if connection.family in (socket.AF_INET, socket.AF_INET6):  # Windows uses loopback TCP
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
            if connection.getsockopt(socket.SOL_SOCKET, option) < MIN_SOCKET_BUFFER_BYTES:
                connection.setsockopt(socket.SOL_SOCKET, option, MIN_SOCKET_BUFFER_BYTES)
    return sockets


def open_parent_connection() -> socket.socket:
    """In a child process, return its end of the socket pair."""
    if sys.platform == "win32":
        return socket.fromshare(sys.stdin.buffer.read())
    return socket.socket(fileno=int(sys.argv[1]))


def _spawn_interpreter(
    module: str, connection: socket.socket, error_log: BinaryIO
) -> "subprocess.Popen[bytes]":
    arguments = ["-P", "-X", "faulthandler", "-m", module]
    environment = os.environ | SINGLE_THREAD_ENVIRONMENT
    output_options: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": error_log}
    if sys.platform == "win32":
        # A socket is not a reliably inheritable handle on Windows, and `socket.share` needs the
        # child's process id. In a virtual environment python.exe is only a launcher, so start the
        # interpreter itself in that environment, as `multiprocessing` does.
        popen = subprocess.Popen(
            [vars(sys)["_base_executable"], *arguments],
            stdin=subprocess.PIPE,
            env=environment | {"__PYVENV_LAUNCHER__": sys.executable},
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW,
            **output_options,
        )
        assert popen.stdin
        # If the child has already exited, the parent sees its connection close.
        with contextlib.suppress(OSError), popen.stdin:
            popen.stdin.write(connection.share(popen.pid))
        return popen
    return subprocess.Popen(
        [sys.executable, *arguments, str(connection.fileno())],
        stdin=subprocess.DEVNULL,
        env=environment,
        pass_fds=[connection.fileno()],
        process_group=0,
        **output_options,
    )
