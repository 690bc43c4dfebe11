"""Charts that change meter, presets that hold a song, and transposition of a chart."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from harness.engine_driver import TEST_PRESETS, EngineDriver
from livecomp.config.song import PresetSong
from livecomp.engine.commands import types as commands
from livecomp.midi_protocol import CLOCK_PULSE, CLOCK_START
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter

MIXED_CHART = "C | 2/4 Gb7 | 3/4 F | G"
MIXED_METERS = ((0, (4, 4)), (1920, (2, 4)), (2880, (3, 4)), (5760, (4, 4)), (7680, (2, 4)))
MIXED_BAR_TIMES_S = [0, 2, 3, 4.5, 6, 8]  # at 120 BPM


def get_chord_times(driver):
    return sorted({round(time_s, 6) for time_s, _ in driver.get_note_ons("Chords")})


def test_meter_changes_keep_exact_time_and_are_captured():
    driver = EngineDriver(MIXED_CHART, config={"bpm": 120}, send_clock=True)
    driver.send_action("play")
    driver.run_for(8.9)
    assert get_chord_times(driver) == MIXED_BAR_TIMES_S
    assert (driver.snapshot.meter, driver.snapshot.chart_bar_index) == ((2, 4), 1)
    pulse_times = driver.get_send_times((CLOCK_PULSE,))
    assert pulse_times == pytest.approx([index / 48 for index in range(len(pulse_times))])
    driver.send_action("play")
    driver.run_for(0.1)
    score = driver.captured_score
    assert score.meters == MIXED_METERS
    assert score.markers[:4] == ((0, "C"), (1920, "Gb7"), (2880, "F"), (4320, "G"))
    for (start, _), (end, _) in pairwise(MIXED_METERS):
        assert any(start <= note.start < end for note in driver.get_captured_notes())
    assert driver.snapshot.meter == (4, 4)
    assert not driver.find_stuck_notes()


def test_meter_changes_follow_an_external_clock():
    driver = EngineDriver(MIXED_CHART, config={"bpm": 120}, clock="external")
    driver.handle_midi((CLOCK_START,))
    driver.send_clock_pulses(17 * 24)
    assert get_chord_times(driver) == pytest.approx(MIXED_BAR_TIMES_S, abs=0.005)


def test_count_in_is_a_full_bar_before_a_pickup():
    chart = parse_chart("Time: 4/4\n1/4 G | 4/4 C")
    driver = EngineDriver(config={"bpm": 120, "chart": chart}, count_in=True)
    driver.send_action("play")
    driver.run_for(4)
    assert get_chord_times(driver) == [2, 2.5]


def test_dropping_a_chart_in_its_short_bar_restores_the_meter():
    driver = EngineDriver(MIXED_CHART, config={"bpm": 120})
    driver.send_action("play")
    driver.run_for(2.2)
    driver.execute_command(commands.SetChart(None))
    assert driver.snapshot.meter == (4, 4)


def build_set_list_driver():
    style = TEST_PRESETS[0]
    waltz = style._replace(
        name="waltz",
        number=40,
        preset=replace(style.preset, tempo=60),
        song=PresetSong(parse_chart("Dm | A7"), Meter(3, 4), Key(2, True)),
    )
    march = style._replace(name="march", number=41, song=PresetSong(parse_chart("Bb | F")))
    return EngineDriver("C | G", config={"bpm": 120, "library": (style, waltz, march)})


def test_program_change_starts_the_song_at_the_next_bar_line():
    driver = build_set_list_driver()
    driver.send_action("play")
    driver.run_for(0.7)
    driver.execute_command(commands.SelectProgram(40))
    driver.run_for(5)
    snapshot = driver.snapshot
    assert get_chord_times(driver) == [0, 2, 5]
    assert (snapshot.meter, snapshot.bpm, snapshot.is_key_locked) == ((3, 4), 60, True)
    assert driver.captured_score.markers == ((0, "C"), (1920, "Dm"), (3360, "A7"))
    assert driver.captured_score.tempos == ((0, 120), (1920, 60))


def test_next_song_replaces_meter_and_key_and_a_style_keeps_the_song():
    driver = build_set_list_driver()
    for expected in [
        ("Dm | A7", (3, 4), True),
        ("Bb | F", (4, 4), False),
        ("Bb | F", (4, 4), False),
    ]:
        driver.send_action("next_preset")
        snapshot = driver.snapshot
        assert (snapshot.chart_text, snapshot.meter, snapshot.is_key_locked) == expected


def test_current_preset_holds_the_song_even_in_a_short_bar():
    driver = EngineDriver(f"Title: Limp\n[A] {MIXED_CHART}", config={"bpm": 120, "key": Key(0)})
    driver.send_action("play")
    driver.run_for(2.2)
    preset = driver.engine.get_current_preset()
    assert (preset.meter, preset.key) == ("4/4", "C major")
    assert parse_chart(preset.chart) == parse_chart(f"Title: Limp\n[A] {MIXED_CHART}")


def test_transposing_the_chart_keeps_the_position():
    driver = EngineDriver("C | F | G7", config={"bpm": 120, "key": Key(0)})
    driver.send_action("play")
    driver.run_for(2.5)
    driver.send_action("chart_up")
    snapshot = driver.snapshot
    assert (snapshot.chart_text, snapshot.chart_bar_index) == ("Db | Gb | Ab7", 1)
    assert (snapshot.key, snapshot.format_chord(snapshot.chord)) == (Key(1), "Gb")


def test_chart_that_changes_meter_keeps_a_fixed_tempo_when_following_is_requested():
    driver = EngineDriver(MIXED_CHART, config={"bpm": 120, "follow": True})
    driver.send_action("play")
    driver.play_chords("C F G C F G", duration_s=1.4)
    assert get_chord_times(driver) == MIXED_BAR_TIMES_S
