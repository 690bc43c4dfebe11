import pytest

from livecomp.midi_protocol import ALL_NOTES_OFF, ALL_SOUND_OFF, RESET_CONTROLLERS, SUSTAIN
from livecomp.recognition.keyboard_state import KeyboardState


@pytest.fixture
def keyboard():
    return KeyboardState()


def test_note_off_and_zero_velocity_note_on_both_release(keyboard):
    keyboard.note_on(0, 60, 100)
    keyboard.note_on(0, 64, 100)
    keyboard.note_off(0, 60)
    keyboard.note_on(0, 64, 0)
    assert keyboard.held_pitches == keyboard.sounding_pitches == ()


def test_continuous_pedal_releases_below_value_64(keyboard):
    keyboard.note_on(0, 60, 100)
    keyboard.control_change(0, SUSTAIN, 70)
    keyboard.note_off(0, 60)
    sounding = []
    for value in (100, 127, 80, 30, 0):
        keyboard.control_change(0, SUSTAIN, value)
        sounding.append(keyboard.sounding_pitches)
    assert sounding == [(60,), (60,), (60,), (), ()]


def test_pedal_release_keeps_key_that_was_pressed_again(keyboard):
    keyboard.note_on(0, 60, 100)
    keyboard.control_change(0, SUSTAIN, 127)
    keyboard.note_off(0, 60)
    keyboard.note_on(0, 60, 100)
    keyboard.control_change(0, SUSTAIN, 0)
    assert keyboard.held_pitches == keyboard.sounding_pitches == (60,)


def test_all_notes_off_leaves_notes_sustained_by_pedal(keyboard):
    keyboard.control_change(0, SUSTAIN, 127)
    for pitch in (60, 64, 67):
        keyboard.note_on(0, pitch, 100)
    keyboard.note_off(0, 60)
    keyboard.control_change(0, ALL_NOTES_OFF, 0)
    assert (keyboard.held_pitches, keyboard.sounding_pitches) == ((), (60, 64, 67))
    keyboard.control_change(0, SUSTAIN, 0)
    assert keyboard.sounding_pitches == ()


def sustain_notes_on_two_channels(keyboard):
    """The pedal of channel 0 also sustains channel 1, as in MPE."""
    keyboard.control_change(0, SUSTAIN, 127)
    for channel, pitch in ((0, 60), (1, 64)):
        keyboard.note_on(channel, pitch, 100)
        keyboard.note_off(channel, pitch)


def test_all_sound_off_ends_only_notes_of_its_channel(keyboard):
    sustain_notes_on_two_channels(keyboard)
    keyboard.control_change(0, ALL_SOUND_OFF, 0)
    assert keyboard.sounding_pitches == (64,)


def test_reset_controllers_releases_pedal(keyboard):
    sustain_notes_on_two_channels(keyboard)
    keyboard.control_change(0, RESET_CONTROLLERS, 0)
    assert keyboard.sounding_pitches == ()
    assert not keyboard.is_pedal_down


def test_pitch_is_held_until_released_on_every_channel(keyboard):
    keyboard.note_on(1, 60, 100)
    keyboard.note_on(2, 60, 100)
    keyboard.note_off(1, 60)
    keyboard.note_off(3, 60)
    assert keyboard.held_pitches == (60,)
    keyboard.note_off(2, 60)
    assert keyboard.held_pitches == ()
