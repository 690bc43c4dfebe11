import pytest

from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    CLOCK_PULSE,
    CONTROL_CHANGE,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM_CHANGE,
    SUSTAIN,
    ReceiverState,
)


def track_messages(*messages):
    receiver = ReceiverState()
    for message in messages:
        receiver.track_message(message)
    return receiver


@pytest.mark.parametrize("note_off", [(NOTE_OFF, 60, 64), (NOTE_ON, 60, 0)])
def test_one_note_off_ends_a_repeated_note_on_its_channel_only(note_off):
    active = track_messages((NOTE_ON, 60, 90), (NOTE_ON, 60, 90), (NOTE_ON | 1, 60, 90), note_off)
    assert active.notes == {(1, 60)}


@pytest.mark.parametrize(
    "message", [(CONTROL_CHANGE, ALL_NOTES_OFF, 0), (PROGRAM_CHANGE, 60), (CLOCK_PULSE,)]
)
def test_other_messages_change_nothing(message):
    active = track_messages((NOTE_ON, 60, 90), message)
    assert active.get_release_messages() == {(NOTE_OFF, 60, 0)}


@pytest.mark.parametrize(
    ("message", "expected_release"),
    [
        *(((0xB2, pedal, 1), (0xB2, pedal, 0)) for pedal in (64, 66, 67, 69)),
        ((0xB0, 1, 90), (0xB0, 1, 0)),
        ((0xB0, 7, 0), (0xB0, 7, 100)),
        ((0xB0, 10, 0), (0xB0, 10, 64)),
        ((0xB0, 11, 0), (0xB0, 11, 127)),
        ((0xB0, 74, 3), (0xB0, 74, 64)),
        ((0xE5, 1, 64), (0xE5, 0, 64)),
        ((0xD5, 30), (0xD5, 0)),
        ((0xA5, 60, 30), (0xA5, 60, 0)),
    ],
)
def test_control_is_recorded_until_it_returns_to_its_default(message, expected_release):
    assert track_messages(message).get_release_messages() == {expected_release}
    assert not track_messages(message, list(expected_release)).get_release_messages()


def test_release_messages_cover_notes_and_pedals():
    active = track_messages((NOTE_ON | 3, 60, 90), (CONTROL_CHANGE | 1, SUSTAIN, 127))
    assert active.get_release_messages() == {
        (NOTE_OFF | 3, 60, 0),
        (CONTROL_CHANGE | 1, SUSTAIN, 0),
    }


def test_clear_removes_notes_and_pedals():
    active = track_messages((NOTE_ON, 60, 90), (CONTROL_CHANGE, SUSTAIN, 127))
    active.reset_to_defaults()
    assert active.get_release_messages() == set()


def test_restore_from_releases_inverts_get_release_messages():
    original = track_messages((NOTE_ON | 3, 60, 90), (CONTROL_CHANGE | 1, SUSTAIN, 127))
    restored = ReceiverState()
    restored.restore_from_releases(original.get_release_messages())
    assert restored.get_release_messages() == original.get_release_messages()
