"""Runs `livecomp play` in a pseudo-terminal, and tracks its processes. Linux only."""

import contextlib
import os
import pty
import select
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Self

import psutil

from harness.waiting import wait_until

LIVECOMP_COMMAND = (sys.executable, "-m", "livecomp")
ENGINE_MODULE = "livecomp.runtime.engine_process"
GENERATOR_MODULE = "livecomp.runtime.generator_process"
TERMINAL_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
DEFAULT_SCREEN_SIZE = (80, 24)
CTRL_C, CTRL_Q, ESCAPE, ARROW_UP, ARROW_DOWN = "\x03", "\x11", "\x1b", "\x1b[A", "\x1b[B"

_MAX_OUTPUT_BYTES = 100_000
_EXIT_TIMEOUT_S = 10


class AppProcess:
    """The app as a subprocess. It is headless unless `screen_size` gives (columns, rows)."""

    def __init__(
        self,
        *flags: str,
        screen_size: tuple[int, int] | None = None,
        command: Sequence[str] = (*LIVECOMP_COMMAND, "play"),
        api: str = "jack",
        environment: Mapping[str, str] = {},
    ) -> None:
        self._master_fd, slave_fd = pty.openpty()
        columns, rows = screen_size or DEFAULT_SCREEN_SIZE
        termios.tcsetwinsize(slave_fd, (rows, columns))
        self._output = b""
        self._close_requested = threading.Event()
        self._known_processes: set[psutil.Process] = set()
        flags = flags if screen_size else (*flags, "--headless")
        self.start_time_s = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command, "--api", api, *flags],
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            env={**os.environ, **TERMINAL_ENVIRONMENT, **environment},
        )
        os.close(slave_fd)
        threading.Thread(target=self._read_output, daemon=True).start()

    def _read_output(self) -> None:
        with contextlib.suppress(OSError):  # raised when the app has exited
            while not self._close_requested.is_set():
                if select.select([self._master_fd], [], [], 0.05)[0]:
                    chunk = os.read(self._master_fd, 1 << 16)
                    self._output = self._output[-_MAX_OUTPUT_BYTES:] + chunk
        self._close_requested.wait()
        os.close(self._master_fd)

    def close_terminal(self) -> None:
        """Hang up the pseudo-terminal, as closing its window would."""
        self._close_requested.set()

    @property
    def output_text(self) -> str:
        """The most recent terminal output, with its escape sequences."""
        return self._output.decode(errors="replace")

    def wait_for_text(self, text: str, count: int = 1) -> None:
        try:
            wait_until(lambda: self.output_text.count(text) >= count, repr(text))
        except TimeoutError as error:
            raise TimeoutError(f"{error}; output: {self.output_text[-2000:]!r}") from None

    def send_keys(self, keys: str) -> None:
        os.write(self._master_fd, keys.encode())

    def list_processes(self) -> list[psutil.Process]:
        """Return the app's running processes, including orphans seen by an earlier call."""
        with contextlib.suppress(psutil.Error):
            if self.process.poll() is None:
                main = psutil.Process(self.process.pid)
                self._known_processes |= {main, *main.children(recursive=True)}
        return [process for process in self._known_processes if _is_running(process)]

    def find_child(self, module_name: str) -> psutil.Process:
        """Wait for the child process that runs the module `module_name`, and return it."""

        def find_matches() -> list[psutil.Process]:
            with contextlib.suppress(psutil.Error):
                children = self.list_processes()
                return [child for child in children if module_name in " ".join(child.cmdline())]
            return []

        return wait_until(find_matches, f"process {module_name}")[0]

    def measure_memory_mb(self) -> float:
        """Return the proportional set size of all the app's processes."""
        return sum(process.memory_full_info().pss for process in self.list_processes()) / 1e6

    def wait_for_exit(self) -> int:
        """Wait until every process has exited, and return the exit code of the main process."""
        wait_until(lambda: not self.list_processes(), "every process to exit")
        return self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.list_processes()  # records the children before they can be orphaned
        self.process.terminate()
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not self.list_processes(), "every process to exit", _EXIT_TIMEOUT_S)
        for process in self.list_processes():
            process.kill()
        self.process.wait()
        self.close_terminal()


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
