"""Port selection, reconnection and feedback detection, through JACK."""

import subprocess

from harness.app_process import LIVECOMP_COMMAND, AppProcess
from harness.jack import MidiRecorder, MidiSender, run_jack_server
from harness.waiting import wait_until

C_MAJOR = [48, 52, 55]
CHART_FLAGS = ("--chart", "C", "--tempo", "240", "--sound", "off")


def run_livecomp(*arguments):
    command = [*LIVECOMP_COMMAND, *arguments, "--api", "jack"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_replugged_keyboard_and_synth_reconnect():
    keyboard, synth = MidiSender(), MidiRecorder()
    with AppProcess("--mode", "bass", "--in", "keys", "--out", "synth") as app:
        with keyboard, synth:
            app.wait_for_text("Ready")
            keyboard.hold_keys([48])
            synth.wait_for_sounding_count(3)
            pitches = [pitch for _, pitch in synth.sounding_notes]
            assert min(pitches) >= 48
            assert {pitch % 12 for pitch in pitches} <= {0, 4, 7}
            keyboard.close()
            synth.wait_for_sounding_count(0)
        app.wait_for_text("unplugged", count=2)
        with MidiSender() as keyboard, MidiRecorder() as synth:
            app.wait_for_text("is connected", count=2)
            keyboard.hold_keys([43])
            synth.wait_for_sounding_count(3)


def test_feedback_loop_is_reported_and_output_stays_bounded(keyboard):
    with AppProcess("--tempo", "240", "--sound", "off") as app:
        app.wait_for_text("Ready")
        subprocess.run(
            ["jack_connect", "livecomp-out:livecomp", "livecomp-in:livecomp"], check=True
        )
        with MidiRecorder(connect_to="livecomp-out:") as synth:
            keyboard.hold_keys(C_MAJOR)
            app.wait_for_text("feedback loop")
            synth.wait_for_notes(8)
            assert len(synth.messages) < 200


def test_absent_saved_port_is_reported_and_connects_later(home):
    home.mkdir()
    (home / "settings.toml").write_text('[rig]\nout_port = "late:midi"\n')
    with AppProcess(*CHART_FLAGS) as app:
        app.wait_for_text("late:midi is not there")
        with MidiRecorder("late") as synth:
            synth.wait_for_notes(2)


def test_playback_resumes_after_jack_server_restarts():
    with run_jack_server(period_frames=256) as server, AppProcess(*CHART_FLAGS) as app:
        app.wait_for_text("Ready")
        server.terminate()
        server.wait()
        app.wait_for_text("No MIDI")
        restarted_server = subprocess.Popen(
            server.args, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        try:
            wait_until(lambda: "livecomp" in run_livecomp("ports").stdout, "the app's ports")
            with MidiRecorder(connect_to="livecomp-out:") as synth:
                synth.wait_for_notes(2)
            app.process.terminate()
            assert app.wait_for_exit() == 0
        finally:
            restarted_server.terminate()
            restarted_server.wait()


def test_unknown_port_error_suggests_nearest_name(keyboard):
    result = run_livecomp("play", "--headless", "--in", "kyes:midi")
    assert result.returncode == 1
    assert "kyes:midi" in result.stderr
    assert "keys:midi" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_ports_command_lists_inputs_then_outputs(keyboard, synth):
    listing = run_livecomp("ports").stdout
    assert listing.index("keys:midi") < listing.index("Outputs") < listing.index("synth:midi")


def test_doctor_reports_ports_and_timing(keyboard, synth):
    report = run_livecomp("doctor").stdout
    for expected in (
        "keys:midi",
        "synth:midi",
        "through a virtual port",
        "ok  Processes",
        "Wake-ups",
    ):
        assert expected in report
