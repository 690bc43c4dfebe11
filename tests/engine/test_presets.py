"""Preset switching and knobs."""

import pytest

from harness.engine_driver import BAR_TICKS, TEST_PRESETS, EngineDriver
from livecomp.engine.commands.types import ReplacePresetLibrary, SelectPreset
from livecomp.midi_protocol import PROGRAM_CHANGE
from tests.engine.builders import get_requests, play_chart


@pytest.mark.parametrize("request_s", [2.01, 3.0, 3.9])
def test_program_change_switches_presets_at_the_next_bar_line(request_s):
    driver = play_chart(request_s)
    driver.handle_midi((PROGRAM_CHANGE, 1))
    driver.run_until(10)
    notes = driver.get_captured_notes()
    assert all((note.pitch > 79) == (note.start >= 2 * BAR_TICKS) for note in notes)
    assert 2 * BAR_TICKS in [note.start for note in notes]
    assert driver.get_send_times((PROGRAM_CHANGE, 5)) == [4]
    assert (driver.snapshot.preset_name, driver.snapshot.bpm) == ("two", 120)


def test_preset_selected_just_before_the_bar_line_leaves_no_gap():
    driver = play_chart(3.999)
    driver.send_action("next_preset")
    driver.run_for(2)
    assert 2 * BAR_TICKS in [note.start for note in driver.get_captured_notes()]


def test_preset_sets_its_tempo_and_mode_while_stopped():
    driver = EngineDriver()
    driver.execute_command(SelectPreset("two"))
    assert driver.snapshot.bpm == 90
    driver.handle_midi((PROGRAM_CHANGE, 6))
    assert driver.snapshot.mode == "bass"


def test_unknown_preset_name_gets_a_suggestion():
    driver = EngineDriver()
    driver.execute_command(SelectPreset("tow"))
    driver.run_for(0.1)
    assert "Did you mean two?" in driver.notifications[-1]


def test_reloading_an_unchanged_library_keeps_the_knobs():
    driver = play_chart(1)
    driver.send_action("density", 0.9)
    driver.execute_command(ReplacePresetLibrary(tuple(entry._replace() for entry in TEST_PRESETS)))
    driver.run_for(2)
    assert driver.engine.get_current_preset().knobs.density == 0.9


def test_edit_of_the_active_preset_takes_effect():
    driver = play_chart(1)
    driver.send_action("density", 0.9)
    driver.run_for(2)
    driver.execute_command(ReplacePresetLibrary((TEST_PRESETS[0]._replace(model_file="two"),)))
    driver.run_for(4)
    assert driver.get_captured_notes()[-1].pitch > 82
    assert driver.snapshot.knobs.density == 0.5


def test_knob_change_reaches_the_generator_by_the_next_bar():
    driver = play_chart(2.2)
    driver.send_action("density", 1.0)
    driver.run_for(0.3)
    request = next(request for request in get_requests(driver) if request.knobs.density == 1.0)
    editable_start, _ = request.editable_range
    assert request.start_bar == 0
    assert editable_start <= 2 * BAR_TICKS
