"""The command definitions and the handler table."""

import msgspec
import pytest

from harness.engine_driver import TEST_PRESETS
from livecomp.config.device_settings import DeviceSettings
from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import MappingTarget, SetKnob, ToggleDeviceSetting
from livecomp.engine.commands.dispatch import HANDLERS, get_handler
from livecomp.engine.commands.registry import ACTIONS, build_command, iter_command_types
from livecomp.engine.commands.types import KNOB_NAMES
from livecomp.engine.events import DeviceSettingsChanged
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.key import Key
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import COMMON_TIME
from tests.engine.builders import play_chart

COMMAND_TYPES = list(iter_command_types())
RUNTIME_ACTIONS = {
    "mute",
    "undo_rating",
    "reset_taste",
    "save_preset",
    "save_bars",
    "save_take",
    "save_score",
}


def build_example_command(spec):
    if spec.value_range:
        return build_command(spec.name, sum(spec.value_range) / 2)
    return build_command(spec.name, spec.values[0] if spec.values else None)


def get_action_names(base):
    return [command_type.get_action_name() for command_type in iter_command_types(base)]


def test_every_command_has_a_handler_and_every_handler_is_used():
    assert {get_handler(each) for each in COMMAND_TYPES} == set(HANDLERS.values())


def test_every_knob_has_a_command():
    assert get_action_names(SetKnob) == list(KNOB_NAMES)


@pytest.mark.parametrize("spec", ACTIONS.values(), ids=ACTIONS)
def test_only_runtime_commands_are_emitted_as_events(spec):
    driver, command = play_chart(9), build_example_command(spec)
    driver.execute_command(command)
    driver.run_for(1)
    assert (command in driver.events) == (spec.name in RUNTIME_ACTIONS)


@pytest.mark.parametrize("action_name", get_action_names(ToggleDeviceSetting))
def test_toggle_inverts_the_device_setting_of_the_same_name(action_name):
    driver = play_chart(1)
    driver.send_action(action_name)
    driver.run_for(0.1)
    assert DeviceSettingsChanged(DeviceSettings(**{action_name: True})) in driver.events


def test_invalid_device_setting_is_rejected_with_its_name():
    driver = play_chart(1)
    driver.execute_command(commands.UpdateDeviceSettings({"out_channel": 17}))
    driver.run_for(0.1)
    assert driver.engine.device_settings == DeviceSettings()
    assert "out_channel" in driver.notifications[-1]


def test_commands_survive_serialization_as_a_tagged_union():
    chart = parse_chart("Tempo: 90\nC | N.C. G7")
    examples = [
        *map(build_example_command, ACTIONS.values()),
        commands.ToggleKeyLock(Key(3)),
        commands.SetChart(chart),
        commands.SetProgression(tuple(chart.build_spans(COMMON_TIME))),
        commands.SetChord(parse_chord("Am7")),
        commands.SetMeter(COMMON_TIME),
        commands.ReplacePresetLibrary(TEST_PRESETS),
        commands.UpdateDeviceSettings({"thru": True, "split": 60, "out_port": None}),
        commands.LearnMapping(MappingTarget("rate", 3)),
    ]
    command_union = COMMAND_TYPES[0]
    for command_type in COMMAND_TYPES:
        command_union |= command_type
    encoded = msgspec.msgpack.encode(examples)
    assert msgspec.msgpack.decode(encoded, type=list[command_union]) == examples
