"""Playing, clock, presets and settings, through JACK."""

import os
import time
from typing import NamedTuple
from unittest import mock

import pytest

from harness.app_process import AppProcess
from harness.jack import MidiRecorder, MidiSender
from harness.waiting import wait_until
from livecomp.midi.files import read_midi
from livecomp.midi_protocol import (
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    MIN_SYSTEM_STATUS,
    NOTE_ON,
    PROGRAM_CHANGE,
    SONG_POSITION,
)
from livecomp.storage.settings import load_settings

C_MAJOR, F_SHARP_MAJOR = [48, 52, 55], [54, 58, 61]
PULSE, START, STOP = (CLOCK_PULSE,), (CLOCK_START,), (CLOCK_STOP,)


class TwoChordSession(NamedTuple):
    """What was observed while C major and then F sharp major were played to the virtual port."""

    startup_text: str
    messages_before_input: list
    notes_over_c: list
    notes_over_f_sharp: list
    messages: list
    stuck_notes: set
    exit_code: int
    recorded_parts: dict


@pytest.fixture(scope="module")
def two_chord_session(tmp_path_factory):
    directory = tmp_path_factory.mktemp("two_chords")
    take_path = directory / "take.mid"
    flags = ("--tempo", "240", "--seed", "1", "--send-clock", "--record", str(take_path))
    with (
        mock.patch.dict(os.environ, LIVECOMP_HOME=str(directory / "home")),
        AppProcess(*flags) as app,
    ):
        app.wait_for_text("Ready")
        startup_text = app.output_text
        with (
            MidiRecorder(connect_to="livecomp-out:livecomp") as synth,
            MidiSender(connect_to="livecomp-in:") as keyboard,
        ):
            time.sleep(0.5)  # until the app has also connected to this keyboard directly
            messages_before_input = synth.messages
            keyboard.hold_keys(C_MAJOR)
            notes_over_c = synth.wait_for_notes(12)
            keyboard.hold_keys(F_SHARP_MAJOR)
            time.sleep(0.5)
            notes_over_f_sharp = synth.wait_for_notes(12)
            app.process.terminate()
            exit_code = app.wait_for_exit()
            return TwoChordSession(
                startup_text,
                messages_before_input,
                notes_over_c,
                notes_over_f_sharp,
                synth.messages,
                synth.sounding_notes,
                exit_code,
                {part.name: part for part in read_midi(take_path).parts},
            )


def count_chord_tones(notes, chord_pitches):
    pitch_classes = {pitch % 12 for pitch in chord_pitches}
    return sum(note.pitch % 12 in pitch_classes for note in notes)


def test_built_in_synth_is_on_without_selected_output(two_chord_session):
    assert "Sound: on" in two_chord_session.startup_text


def test_nothing_is_sent_before_first_chord(two_chord_session):
    assert two_chord_session.messages_before_input == []


def test_melody_follows_chords_sent_to_virtual_port(two_chord_session):
    for notes, held_chord, other_chord in [
        (two_chord_session.notes_over_c, C_MAJOR, F_SHARP_MAJOR),
        (two_chord_session.notes_over_f_sharp, F_SHARP_MAJOR, C_MAJOR),
    ]:
        assert count_chord_tones(notes, held_chord) > count_chord_tones(notes, other_chord)


def test_clock_output_begins_with_song_position_and_ends_with_stop(two_chord_session):
    system_messages = [
        message for _, message in two_chord_session.messages if message[0] >= MIN_SYSTEM_STATUS
    ]
    assert system_messages[:3] == [(SONG_POSITION, 0, 0), START, PULSE]
    assert system_messages[-1] == STOP


def test_all_notes_are_on_first_channel(two_chord_session):
    note_ons = [received for received in two_chord_session.messages if received.is_note_on]
    assert {note.message[0] for note in note_ons} == {NOTE_ON}


def test_sigterm_exits_cleanly_without_stuck_notes(two_chord_session):
    assert (two_chord_session.exit_code, two_chord_session.stuck_notes) == (0, set())


def test_take_contains_output_melody_and_each_input_note_once(two_chord_session):
    sent_pitches = [note.pitch for note in two_chord_session.messages if note.is_note_on]
    assert [note.pitch for note in two_chord_session.recorded_parts["Lead"].notes] == sent_pitches
    assert len(two_chord_session.recorded_parts["Keys"].notes) == 6


def test_program_change_selects_preset_and_edits_are_reloaded(keyboard, synth, home):
    preset_path = home / "presets" / "mine.toml"
    preset_path.parent.mkdir(parents=True)
    preset_path.write_text('model = "pop"\nnumber = 20\nprogram = 41\n')

    def get_sent_programs():
        return [message[1] for _, message in synth.messages if message[0] == PROGRAM_CHANGE]

    with AppProcess("--chart", "C | G", "--tempo", "300", "--in", "keys", "--out", "synth") as app:
        app.wait_for_text("Sound: off")
        keyboard.send_message([PROGRAM_CHANGE, 20])
        wait_until(lambda: get_sent_programs() == [41], "the preset's program")
        preset_path.write_text('model = "pop"\nnumber = 20\nprogram = 42\n')
        wait_until(lambda: get_sent_programs() == [41, 42], "the edited program")
        preset_path.write_text('model = "pop"\ntemp = 90\n')
        app.wait_for_text("`temp`")
        synth.wait_for_notes(4)
    assert not synth.sounding_notes
    assert load_settings().preset_name is None  # a headless run does not persist its preset


def test_transport_follows_only_the_clock_port(keyboard, synth):
    flags = ("--in", "keys", "--out", "synth", "--clock-in", "daw")
    with MidiSender("daw") as daw, AppProcess(*flags) as app:

        def send_pulses(count):
            for _ in range(count):
                daw.send_message(PULSE)
                keyboard.send_message(STOP)  # ignored, because it is not from the clock port
                time.sleep(0.01)

        app.wait_for_text("Ready")
        keyboard.hold_keys(C_MAJOR)
        for message in (START, *[PULSE] * 30):  # ignored, because they are not from the clock port
            keyboard.send_message(message)
            time.sleep(0.01)
        assert not synth.note_ons
        daw.send_message(START)
        wait_until(lambda: send_pulses(24) or len(synth.note_ons) >= 6, "six note-ons")
        daw.send_message(STOP)
        send_pulses(50)
        synth.wait_for_sounding_count(0)
        note_count = len(synth.note_ons)
        send_pulses(100)
        assert len(synth.note_ons) == note_count


def test_screen_settings_are_persisted_and_flags_are_not(synth):
    with AppProcess("--out", "synth", "--send-clock", screen_size=(80, 24)) as app:
        app.wait_for_text("BPM")
        app.send_keys("C")
        wait_until(lambda: load_settings().device_settings.click, "the saved click setting")
    settings = load_settings().device_settings
    assert (settings.out_port, settings.send_clock) == (None, False)
