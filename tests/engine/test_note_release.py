"""No note is left sounding, and a MIDI feedback loop is broken."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.engine_driver import EngineDriver, build_block_chord, find_sounding_notes
from harness.engine_fuzzer import find_stuck_notes_after_session
from livecomp.config.device_settings import DeviceSettings
from livecomp.engine.commands import types as commands
from livecomp.engine.device_state import DeviceState
from livecomp.engine.events import EventQueue
from livecomp.engine.output.capture_timeline import CaptureTimeline
from livecomp.engine.output.midi_output import MidiOutput, Route
from livecomp.engine.transport import Transport
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CONTROL_CHANGE,
    EXPRESSION,
    MAX_DATA_VALUE,
    NOTE_OFF,
    NOTE_ON,
    SUSTAIN,
)
from livecomp.timing.meter import COMMON_TIME

PEDAL_DOWN, PEDAL_UP = (CONTROL_CHANGE, SUSTAIN, 127), (CONTROL_CHANGE, SUSTAIN, 0)
REGRESSION_SEEDS = (5323, 5662)


def build_midi_output():
    transport = Transport(DeviceState(DeviceSettings()), COMMON_TIME, bpm=120)
    return MidiOutput(CaptureTimeline(transport, EventQueue()))


def test_repeated_note_that_overlaps_by_one_tick_is_retriggered():
    output, route = build_midi_output(), Route("Lead", 0)
    output.start_note(route, 0, 48, 80, end_tick=961)
    output.start_note(route, 960, 48, 80, end_tick=1920)
    output.release_expired_notes(961)
    assert [sent.message[0] for sent in output.drain_messages()] == [NOTE_ON, NOTE_OFF, NOTE_ON]
    output.release_expired_notes(1920)
    assert [sent.message for sent in output.drain_messages()] == [(NOTE_OFF, 48, 0)]


@pytest.mark.parametrize(
    "command",
    [
        commands.TransposeUp(),
        commands.UpdateDeviceSettings({"out_channel": 5}),
        commands.ToggleThru(),
        commands.ToggleMode(),
    ],
    ids=repr,
)
def test_note_off_matches_its_note_on_after_a_routing_change(command):
    driver = EngineDriver(thru=True)
    driver.handle_midi(PEDAL_DOWN)
    driver.play_chords("C", 0.2)
    driver.execute_command(command)
    driver.run_for(0.1)
    driver.send_action("play")
    driver.release_keys()
    driver.handle_midi(PEDAL_UP)
    driver.run_for(0.1)
    assert not driver.find_stuck_notes()


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Lead", "Alto", "Keys"]),
            st.integers(0, 1),
            st.sampled_from([0, 60, 61, 127]),
            st.integers(1, 500),
            st.integers(-2, 2),
        )
    )
)
def test_tracks_that_share_channels_and_pitches_release_every_note(notes):
    output = build_midi_output()
    for index, (track, channel, pitch, length, transposition) in enumerate(notes):
        tick = 100 * index
        output.set_transposition(transposition)
        output.release_expired_notes(tick)
        output.start_note(Route(track, channel), tick, pitch, 80, tick + length, note_id=pitch)
    output.release_expired_notes(10**9)
    sent_messages = output.drain_messages()
    assert not find_sounding_notes(sent_messages)
    assert all(0 <= byte <= MAX_DATA_VALUE for sent in sent_messages for byte in sent.message[1:])


def test_panic_sends_note_offs_and_then_channel_mode_messages():
    driver = EngineDriver(thru=True)
    driver.play_chords("C", 0.2)
    driver.send_action("panic")
    driver.run_for(5)
    assert not driver.find_stuck_notes()
    for status in (CONTROL_CHANGE, CONTROL_CHANGE | 3):
        messages = [each for each in driver.get_port_messages() if each[0] % 16 == status % 16]
        assert messages[-3:] == [
            (status, controller, 0) for controller in (SUSTAIN, ALL_NOTES_OFF, ALL_SOUND_OFF)
        ]


def test_playback_restarts_only_on_a_chord_played_after_all_keys_were_released():
    driver = EngineDriver()
    driver.play_chords("C")
    driver.send_action("play")
    driver.handle_midi((NOTE_ON, 70, 80))
    driver.run_for(2)
    assert driver.snapshot.playback_status == "ready"
    driver.handle_midi((NOTE_OFF, 70, 0))
    driver.play_chords("C")
    assert driver.snapshot.playback_status == "playing"


def test_release_input_ends_the_notes_of_a_disconnected_keyboard():
    driver = EngineDriver(thru=True, config={"mode": "bass"})
    driver.handle_midi(PEDAL_DOWN)
    driver.press_keys(48)
    driver.run_for(0.5)
    driver.execute_command(commands.ReleaseInput())
    driver.run_for(0.1)
    assert not driver.find_stuck_notes()


@pytest.mark.parametrize(
    ("mode", "thru", "key_count"), [("melody", False, 4), ("melody", True, 4), ("bass", False, 1)]
)
def test_feedback_loop_is_broken_and_reported_once(mode, thru, key_count):
    driver = EngineDriver(config={"mode": mode}, thru=thru)
    driver.press_keys(*build_block_chord("C")[:key_count])
    echoed_count = 0
    for _ in range(4000):
        driver.run_for(0.002)
        for _, sent in driver.sent_messages[echoed_count:]:
            if sent.to_port:
                driver.handle_midi(sent.message)
        echoed_count = len(driver.sent_messages)
    assert len(driver.get_port_messages()) < 100
    assert sum("feedback" in text for text in driver.notifications) == 1


def test_repeated_controller_values_and_notes_through_thru_are_not_a_feedback_loop():
    driver = EngineDriver(thru=True)
    for _ in range(300):
        driver.handle_midi((CONTROL_CHANGE, EXPRESSION, 100))
        driver.run_for(0.005)
    for _ in range(20):
        driver.press_keys(60)
        driver.run_for(0.07)
    assert not driver.notifications
    assert len(driver.get_note_ons("Keys")) == 20


@pytest.mark.parametrize("seed", [*range(60), *REGRESSION_SEEDS])
def test_random_session_leaves_no_note_sounding(seed):
    assert not find_stuck_notes_after_session(seed)
