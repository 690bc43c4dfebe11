"""`doctor` and `ports`, with real child processes that import a replaced MIDI binding."""

import os

import pytest

from livecomp import diagnostics
from livecomp.runtime import probe_client

FAKE_BINDING = """
from harness.fake_rtmidi import FakeRtMidi
import sys, time
binding = sys.modules[__name__] = FakeRtMidi("core", __name__ == "supriya_midi")
binding.__spec__ = __spec__
"""


@pytest.fixture
def install_binding(tmp_path, monkeypatch, pytestconfig):
    def write_modules(statement):
        for name in ("rtmidi", "supriya_midi"):
            (tmp_path / f"{name}.py").write_text(FAKE_BINDING + statement)
        monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{pytestconfig.rootpath}")

    return write_modules


def test_ports_prints_control_characters_as_spaces(run_cli, install_binding):
    install_binding(r"binding.add_device('Keys\x1b[2J\nfake')")
    assert "  Keys [2J fake\n" in run_cli("ports").stdout


def test_ports_reports_a_blocked_driver(run_cli, install_binding, monkeypatch):
    install_binding("binding.MidiIn = lambda *_: time.sleep(600)")
    monkeypatch.setattr(probe_client, "DRIVER_TIMEOUT_S", 0.2)
    assert "driver did not respond" in run_cli("ports").stderr


def test_ports_rejects_an_unknown_api(run_cli, install_binding):
    install_binding("")
    result = run_cli("ports", "--api", "coer")
    assert result.exit_code == 1
    assert "Did you mean core" in result.stderr


def test_doctor_reports_a_child_that_cannot_start(run_cli, install_binding, monkeypatch):
    install_binding("")
    monkeypatch.setattr(diagnostics, "ENGINE_MODULE", "livecomp.missing_module")
    monkeypatch.setattr(diagnostics, "WAKEUP_COUNT", 2)
    report = run_cli("doctor").stdout
    assert "NO  Processes The engine process exited (status 1)" in report
    assert "No module named livecomp.missing_module" in report
    assert "keys q to u" in report
