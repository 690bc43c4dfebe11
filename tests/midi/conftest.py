import pytest

from harness.fake_rtmidi import FakeRtMidi
from livecomp.midi import connection_log, port_manager, ports
from livecomp.midi.monitors.base import PortMonitor


@pytest.fixture(params=[False, True], ids=["rtmidi", "supriya"])
def is_supriya(request):
    return request.param


@pytest.fixture
def rtmidi(request, is_supriya, monkeypatch):
    binding = FakeRtMidi(getattr(request, "param", "alsa"), is_supriya)
    monkeypatch.setattr(ports, "load_binding", lambda: binding)
    monkeypatch.setattr(ports, "open_monitor", lambda api: PortMonitor())
    monkeypatch.setattr(ports, "USES_SUPRIYA", is_supriya)
    monkeypatch.setattr(ports, "JACK_CALLBACK_WAIT_S", 0)
    monkeypatch.setattr(port_manager, "OUTPUT_DRAIN_S", 0)
    monkeypatch.setattr(port_manager, "RETRY_INTERVAL_S", 0)
    monkeypatch.setattr(connection_log, "RETRY_INTERVAL_S", 0)
    return binding
