"""Real forks, made by a single-threaded script."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

SCRIPT_START = """
import os, signal, socket, threading
from livecomp.runtime.error_log import get_error_log_path
from livecomp.runtime.ipc.forking import fork_or_spawn
"""
CHILD_START = """
import os, signal, time
from livecomp.runtime.ipc.processes import open_parent_connection
connection = open_parent_connection()
"""


@pytest.fixture
def run_parent(tmp_path):
    """Return a function that runs a parent script, for which `child` is a module."""

    def run(parent_source, child_source):
        (tmp_path / "child.py").write_text(CHILD_START + child_source)
        script = f"import sys\nsys.path.append({str(tmp_path)!r})\n{SCRIPT_START}{parent_source}"
        result = subprocess.run(
            [sys.executable, "-c", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run


def test_child_has_its_own_title_group_and_signals_and_no_descriptor_of_its_parent(run_parent):
    parent = """
signal.signal(signal.SIGTERM, print)
near_end, far_end = socket.socketpair()
process = fork_or_spawn("child", ["json"])
print(process.connection.recv(200).decode())
far_end.close()
print(near_end.recv(1), process.stop_gracefully(30))
"""
    child = """
print("not shown")
title = open("/proc/self/cmdline").read().rstrip("\\0")
is_default = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
connection.send(f"{title} {os.getpgrp() == os.getpid()} {is_default}".encode())
connection.recv(1)
"""
    assert run_parent(parent, child) == ["python -m child True True", "b'' 0"]


def test_exception_in_child_is_logged_and_runs_no_code_of_its_parent(run_parent):
    parent = """
try:
    print(fork_or_spawn("child", []).stop_gracefully(30))
finally:
    print(get_error_log_path().read_text().splitlines()[-1])
"""
    assert run_parent(parent, "raise KeyError(7)") == ["1", "KeyError: 7"]


def test_child_that_ignores_the_closed_connection_is_killed(run_parent):
    parent = 'print(fork_or_spawn("child", []).stop_gracefully(0.05))'
    assert run_parent(parent, "time.sleep(60)") == [str(-signal.SIGKILL)]


def test_parent_with_a_second_thread_spawns_instead(run_parent):
    parent = """
threading.Thread(target=threading.Event().wait, daemon=True).start()
process = fork_or_spawn("child", [])
print(type(process).__name__)
process.stop_gracefully(0)
"""
    assert run_parent(parent, "") == ["ChildProcess"]
