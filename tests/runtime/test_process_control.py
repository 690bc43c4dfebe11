"""Real child processes and signals. The macOS and Windows branches run against fake APIs."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest

from livecomp.runtime import process_control
from livecomp.runtime.ipc import processes
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.generator_messages import GeneratorIdle, GeneratorToEngine, StartGenerator
from livecomp.storage.presets import load_preset
from livecomp.timing.meter import COMMON_TIME

TIMEOUT_S = 60
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def simulate_platform(module, platform, monkeypatch):
    monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform, executable="python"))


def run_script(code, *launcher):
    script = f"from livecomp.runtime.process_control import *\n{code}"
    command = [*launcher, sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, timeout=TIMEOUT_S).returncode


def test_generator_process_warms_up_and_exits_when_its_connection_closes():
    process = processes.ChildProcess(processes.GENERATOR_MODULE)
    try:
        channel = MessageChannel(process.connection, GeneratorToEngine)
        channel.send(StartGenerator(load_preset("pop"), COMMON_TIME, seed=0))
        assert channel.receive_messages(TIMEOUT_S) == [GeneratorIdle()]
    finally:
        exit_code = process.stop_gracefully(TIMEOUT_S)
    assert exit_code == 0


@posix_only
def test_watchdog_kills_busy_process():
    assert run_script("reset_watchdog(0.05)\nwhile True: pass") == -signal.SIGPROF


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGQUIT"])
def test_termination_signal_calls_handler(name):
    code = f"install_termination_handler(lambda: os._exit(7))\nsignal.raise_signal(signal.{name})"
    assert run_script(code) == 7


@posix_only
def test_hangup_stays_ignored_under_nohup():
    code = "install_termination_handler(lambda: os._exit(1))\nsignal.raise_signal(signal.SIGHUP)"
    assert run_script(code, "nohup") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's scheduler")
@pytest.mark.parametrize("flag_name", ["SCHED_OTHER", "SCHED_BATCH", "SCHED_RESET_ON_FORK"])
def test_raise_priority_returns_false_if_linux_refuses(monkeypatch, flag_name):
    monkeypatch.setattr(os, "sched_getscheduler", Mock(return_value=getattr(os, flag_name)))
    monkeypatch.setattr(os, "sched_setscheduler", Mock(side_effect=PermissionError))
    assert not process_control.raise_priority()


@pytest.mark.parametrize(("error_code", "is_granted"), [(0, True), (1, False)])
def test_raise_priority_reports_macos_result(monkeypatch, error_code, is_granted):
    simulate_platform(process_control, "darwin", monkeypatch)
    libc = SimpleNamespace(pthread_set_qos_class_self_np=lambda qos_class, offset: error_code)
    monkeypatch.setattr(ctypes, "CDLL", lambda name: libc)
    assert process_control.raise_priority() == is_granted


def test_windows_needs_no_posix_timer_scheduler_or_signal(monkeypatch):
    simulate_platform(process_control, "win32", monkeypatch)
    handlers = {}
    windows_signal = SimpleNamespace(SIGINT=2, SIGTERM=15, SIGBREAK=21, signal=handlers.__setitem__)
    monkeypatch.setattr(process_control, "signal", windows_signal)
    monkeypatch.setattr(process_control, "os", SimpleNamespace())
    monkeypatch.setattr(ctypes, "windll", Mock(), raising=False)
    assert process_control.raise_priority()
    process_control.use_batch_scheduling()
    process_control.drop_realtime_priority()
    process_control.reset_watchdog(1)
    process_control.install_termination_handler(print)
    assert handlers.keys() == {2, 15, 21}


def test_windows_child_bypasses_the_launcher_and_reads_its_shared_socket(monkeypatch):
    windows_sys = SimpleNamespace(platform="win32", executable="launcher", _base_executable="base")
    windows_subprocess = MagicMock(CREATE_NEW_PROCESS_GROUP=1, CREATE_NO_WINDOW=2)
    child_socket = MagicMock()
    monkeypatch.setattr(processes, "sys", windows_sys)
    monkeypatch.setattr(processes, "subprocess", windows_subprocess)
    monkeypatch.setattr(processes, "create_socket_pair", lambda: (Mock(), child_socket))
    processes.ChildProcess("module")
    (command,), options = windows_subprocess.Popen.call_args
    popen = windows_subprocess.Popen.return_value
    assert (command[0], options["env"]["__PYVENV_LAUNCHER__"]) == ("base", "launcher")
    child_socket.share.assert_called_once_with(popen.pid)
    popen.stdin.write.assert_called_once_with(child_socket.share.return_value)
    assert not {"pass_fds", "process_group"} & set(options)  # Windows rejects both


def test_tcp_socket_pair_has_nagle_disabled(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        tcp_pair = socket.create_connection(server.getsockname()), server.accept()[0]
    monkeypatch.setattr(socket, "socketpair", lambda: tcp_pair)
    for connection in processes.create_socket_pair():
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_socket_pair_with_small_default_buffers_accepts_several_snapshots(monkeypatch):
    small_pair = socket.socketpair()
    for connection in small_pair:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    monkeypatch.setattr(socket, "socketpair", lambda: small_pair)
    sender, receiver = processes.create_socket_pair()
    with sender, receiver:
        sender.setblocking(False)
        assert sender.send(bytes(50_000)) == 50_000
