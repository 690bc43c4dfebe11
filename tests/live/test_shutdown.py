"""After any shutdown or crash, no note is sounding, no process remains and the take is written."""

import os
import signal
import time

import pytest

from harness.app_process import CTRL_Q, ENGINE_MODULE, GENERATOR_MODULE, AppProcess
from harness.jack import MidiRecorder, MidiSender
from harness.shutdown_scenarios import SHUTDOWN_SCENARIOS, run_shutdown_scenario
from harness.waiting import wait_until
from livecomp.midi.files import read_midi

CHART_FLAGS = ("--chart", "C | F", "--tempo", "240", "--out", "synth")


def read_part_notes(path, part_name):
    return {part.name: part.notes for part in read_midi(path).parts}[part_name]


@pytest.mark.parametrize("scenario", SHUTDOWN_SCENARIOS.values(), ids=list(SHUTDOWN_SCENARIOS))
def test_shutdown_releases_notes_ends_processes_and_saves_take(scenario, keyboard, synth, tmp_path):
    take_path = tmp_path / "take.mid"
    result = run_shutdown_scenario(scenario, keyboard, synth, take_path)
    assert result.stuck_notes == set()
    assert result.leaked_processes == []
    assert len(read_part_notes(take_path, "Soprano")) == 1


def test_killed_engine_process_is_restarted_and_its_notes_are_released(keyboard, synth, tmp_path):
    take_path = tmp_path / "take.mid"
    flags = ("--mode", "bass", "--in", "keys", "--out", "synth", "--record", str(take_path))
    with AppProcess(*flags) as app:
        app.wait_for_text("Ready")
        keyboard.hold_keys([48])
        synth.wait_for_sounding_count(3)
        time.sleep(0.3)
        app.find_child(ENGINE_MODULE).kill()
        synth.wait_for_sounding_count(0)
        app.wait_for_text("restarted")
        keyboard.hold_keys([43])
        synth.wait_for_sounding_count(3)
        app.process.terminate()
        assert app.wait_for_exit() == 0
    assert not synth.sounding_notes
    assert len(read_part_notes(take_path, "Soprano")) == 2


def test_playback_continues_with_generator_killed_and_main_process_suspended(synth):
    with AppProcess(*CHART_FLAGS, screen_size=(80, 24)) as app:
        app.wait_for_text("BPM")
        app.send_keys(" ")
        synth.wait_for_notes(2)
        os.kill(app.process.pid, signal.SIGSTOP)
        generator = app.find_child(GENERATOR_MODULE)
        generator.kill()
        synth.wait_for_notes(8)
        wait_until(
            lambda: app.find_child(GENERATOR_MODULE).pid != generator.pid, "a new generator process"
        )
        os.kill(app.process.pid, signal.SIGCONT)
        app.wait_for_text("generator")
        app.send_keys(CTRL_Q)
        assert app.wait_for_exit() == 0
    assert not synth.sounding_notes


def test_take_is_recovered_after_every_process_is_killed(synth, home):
    with AppProcess(*CHART_FLAGS) as app:
        played_notes = synth.wait_for_notes(6)
        time.sleep(1)
        for process in app.list_processes():
            process.suspend()  # so that none can react to the exit of another
        for process in app.list_processes():
            process.kill()
    with AppProcess("--out", "synth") as app:
        app.wait_for_text("Recovered")
    (take_path,) = home.glob("takes/recovered-*.mid")
    recovered_pitches = [note.pitch for note in read_part_notes(take_path, "Lead")]
    assert recovered_pitches[:6] == [note.pitch for note in played_notes]


def test_virtual_ports_are_reconnected_after_the_engine_process_is_killed():
    with AppProcess("--mode", "bass", "--sound", "off") as app:
        app.wait_for_text("Ready")
        with (
            MidiRecorder("livecomp-test-synth", connect_to="livecomp-out") as synth,
            MidiSender("livecomp-test-keys", connect_to="livecomp-in:") as keyboard,
        ):
            keyboard.hold_keys([48])
            synth.wait_for_sounding_count(3)
            time.sleep(1)  # for a scan to see the connections
            app.find_child(ENGINE_MODULE).kill()
            synth.wait_for_sounding_count(0)
            keyboard.hold_keys([43])
            synth.wait_for_sounding_count(3)


def test_quitting_with_a_frozen_engine_process_releases_notes_and_fails(keyboard, synth):
    with AppProcess("--mode", "bass", "--in", "keys", "--out", "synth") as app:
        app.wait_for_text("Ready")
        keyboard.hold_keys([48])
        synth.wait_for_sounding_count(3)
        time.sleep(0.3)
        app.find_child(ENGINE_MODULE).suspend()
        app.process.terminate()
        assert app.wait_for_exit() == 1
        app.wait_for_text("stopped responding")
    assert not synth.sounding_notes
