"""MIDI learn, mapped pedals, and soft takeover."""

from harness.engine_driver import EngineDriver
from livecomp.config.midi_mapping import MidiMapping
from livecomp.engine.commands.base import MappingTarget
from livecomp.engine.commands.types import LearnMapping
from livecomp.engine.events import MappingsChanged
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_ON, SUSTAIN
from livecomp.theory.symbols import parse_chord

KNOB_CONTROLLER = 21


def build_mapped_driver(controller, action_name):
    return EngineDriver(config={"mappings": (MidiMapping("control", 1, controller, action_name),)})


def send_controller_values(driver, controller, *values):
    for value in values:
        driver.handle_midi((CONTROL_CHANGE, controller, value))


def test_learned_pad_sends_its_command_and_is_not_a_chord_tone():
    driver = EngineDriver()
    driver.execute_command(LearnMapping(MappingTarget("freeze")))
    driver.press_keys(58)
    driver.play_chords("C", 8)
    driver.handle_midi((NOTE_ON, 58, 100))
    driver.run_for(1)
    assert MappingsChanged((MidiMapping("note", 1, 58, "freeze"),)) in driver.events
    assert driver.snapshot.frozen_bar_count
    assert driver.snapshot.chord == parse_chord("C")


def test_continuous_pedal_sends_one_command_per_press():
    driver = build_mapped_driver(SUSTAIN, "transpose_up")
    send_controller_values(driver, SUSTAIN, *[0, 30, 70, 100, 127, 80, 30, 0] * 2)
    assert (driver.snapshot.transposition, driver.snapshot.is_pedal_down) == (2, False)


def test_knob_has_no_effect_until_it_crosses_the_current_value():
    driver = build_mapped_driver(KNOB_CONTROLLER, "tension")

    def turn_knob(*values):
        send_controller_values(driver, KNOB_CONTROLLER, *values)
        return driver.snapshot.knobs.tension

    assert turn_knob(5, 20, 40) == 0.5
    assert turn_knob(70, 127) == 1.0
    driver.send_action("tension", 0.2)
    assert turn_knob(120, 90) == 0.2
    assert turn_knob(0) == 0.0
    driver.run_for(0.01)
    assert driver.notifications == [
        "Turn up to pick up the tension.",
        "Turn down to pick up the tension.",
    ]


def test_pickup_hint_is_shown_once_while_the_value_keeps_changing():
    driver = build_mapped_driver(KNOB_CONTROLLER, "tempo")
    for step in range(5):
        driver.send_action("tempo", 120 + step)
        send_controller_values(driver, KNOB_CONTROLLER, step)
    driver.run_for(0.01)
    assert driver.notifications == ["Turn up to pick up the tempo."]
