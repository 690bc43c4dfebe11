"""The pool of worker processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time

import loky
import pytest

from livecomp.errors import InputFileError
from livecomp.process_pool import open_process_pool

# The second thread rules out forking, as on macOS and Windows.
UNGUARDED_SCRIPT = """
import threading, time
import livecomp
threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
print("started")
takes = livecomp.render_melody("C | G", takes=2, seed=5, generations=1)
print([take.notes == livecomp.render_melody("C | G", seed=take.seed, generations=1).notes
       for take in takes])
"""

KILLED_PARENT_SCRIPT = """
import os, signal, sys, threading, time
import loky
from livecomp.process_pool import open_process_pool
loky.cpu_count = lambda: 2
if sys.argv[1] == "spawn":
    threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
with open_process_pool(2) as executor:
    worker_ids = set()
    while len(worker_ids) < 2:  # until both are initialized
        futures = [executor.submit(os.getpid) for _ in range(8)]
        worker_ids.update(future.result() for future in futures)
    executor.submit(time.sleep, 600)
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)


def raise_file_error():
    raise InputFileError("a.mid", "is empty", "Export it again.")


def test_results_come_in_order_from_other_processes():
    with open_process_pool(2) as executor:
        assert list(executor.map(abs, range(0, -20, -1))) == list(range(20))
        assert executor.submit(os.getpid).result() != os.getpid()


def test_single_worker_is_the_calling_process():
    with open_process_pool(1) as executor:
        assert executor.submit(os.getpid).result() == os.getpid()


def test_error_reaches_the_caller_and_ends_the_busy_workers():
    earlier_children = set(multiprocessing.active_children())
    with pytest.raises(InputFileError, match="is empty"), open_process_pool(2) as executor:
        executor.submit(time.sleep, 600)
        executor.submit(raise_file_error).result()
    assert set(multiprocessing.active_children()) <= earlier_children


@pytest.mark.filterwarnings("error")
def test_error_with_queued_calls_prints_nothing(capfd):
    with pytest.raises(ValueError), open_process_pool(2) as executor:
        list(executor.map(time.sleep, [-1] + [600] * 20))
    assert capfd.readouterr().err == ""


def test_script_without_main_guard_gets_the_takes_of_single_seeds(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (result.stdout, result.stderr) == ("started\n[True, True]\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="`getppid` does not change on Windows")
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_exit_when_their_parent_is_killed(start_method):
    arguments = [sys.executable, "-c", KILLED_PARENT_SCRIPT, start_method]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0
    ) as parent:
        try:
            parent.communicate(timeout=30)  # until no worker holds the pipe
        except subprocess.TimeoutExpired:
            os.killpg(parent.pid, signal.SIGKILL)
            raise
    assert parent.returncode == -signal.SIGKILL
