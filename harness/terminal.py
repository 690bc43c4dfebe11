"""Runs a program in a pseudo-terminal and emulates its screen with pyte. POSIX only."""

import os
import pty
import select
import subprocess
import termios
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Self

import pyte

from harness.app_process import LIVECOMP_COMMAND, TERMINAL_ENVIRONMENT

_POLL_INTERVAL_S = 0.05
_EXIT_TIMEOUT_S = 5


class EmulatedTerminal:
    """Reading and rendering are separate steps, because rendering is slow and would skew timing."""

    def __init__(
        self, command: Sequence[str], columns: int, rows: int, environment: Mapping[str, str]
    ) -> None:
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self._unrendered_chunks: deque[tuple[float, bytes]] = deque()  # arrival time, output
        self._master_fd, slave_fd = pty.openpty()
        termios.tcsetwinsize(slave_fd, (rows, columns))
        self.process = subprocess.Popen(
            command,
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            start_new_session=True,
            env={**os.environ, **TERMINAL_ENVIRONMENT, **environment},
        )
        os.close(slave_fd)

    @classmethod
    def start_livecomp(
        cls,
        flags: Sequence[str],
        columns: int,
        rows: int,
        home_directory: str,
        environment: Mapping[str, str] | None = None,
    ) -> Self:
        """Start `livecomp play` with its user files in `home_directory`; wait until it is ready."""
        command = [*LIVECOMP_COMMAND, "play", *flags]
        terminal = cls(
            command, columns, rows, {"LIVECOMP_HOME": home_directory, **(environment or {})}
        )
        try:
            terminal.wait_for_text("READY")
        except TimeoutError:
            terminal.close()
            raise
        return terminal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.terminate()
        deadline_s = time.perf_counter() + _EXIT_TIMEOUT_S
        while self.process.poll() is None and time.perf_counter() < deadline_s:
            self.read_output(_POLL_INTERVAL_S)
        self.process.kill()
        self.process.wait()
        os.close(self._master_fd)

    def send_keys(self, keys: str) -> None:
        os.write(self._master_fd, keys.encode())

    def read_output(self, duration_s: float) -> None:
        """Queue the program's output for `duration_s`, without rendering it."""
        deadline_s = time.perf_counter() + duration_s
        while (remaining_s := deadline_s - time.perf_counter()) > 0:
            if select.select([self._master_fd], [], [], remaining_s)[0]:
                arrival_s = time.perf_counter()
                try:
                    self._unrendered_chunks.append((arrival_s, os.read(self._master_fd, 1 << 16)))
                except OSError:  # the program has exited
                    break

    def render_next_chunk(self) -> float | None:
        """Render the oldest queued chunk and return its arrival time, or None if there is none."""
        if not self._unrendered_chunks:
            return None
        arrival_s, chunk = self._unrendered_chunks.popleft()
        self._stream.feed(chunk)
        return arrival_s

    def render_all_chunks(self) -> None:
        while self._unrendered_chunks:
            self.render_next_chunk()

    def wait_for_text(self, text: str, timeout_s: float = 20) -> None:
        deadline_s = time.perf_counter() + timeout_s
        while text not in self.screen_text:
            if time.perf_counter() > deadline_s:
                raise TimeoutError(f"{text!r} did not appear on the screen:\n{self.screen_text}")
            self.read_output(_POLL_INTERVAL_S)
            self.render_all_chunks()

    @property
    def screen_text(self) -> str:
        cells, columns = self.screen.buffer, range(self.screen.columns)
        return "\n".join(
            "".join([cells[row][column].data for column in columns]).rstrip()
            for row in range(self.screen.lines)
        )
