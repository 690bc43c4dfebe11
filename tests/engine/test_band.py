"""The band in the engine: when it plays, what it plays, and that it leaves no note on."""

from itertools import pairwise

import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver, build_block_chord, is_note_on
from harness.engine_fuzzer import run_band_session
from livecomp.band.patterns import DRUM_PITCHES
from livecomp.band.pitches import MAX_VOICING_PITCH
from livecomp.config.knobs import Knobs
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.commands.types import UpdateDeviceSettings
from livecomp.storage.band_styles import load_bundled_band_styles
from livecomp.theory.chart.parser import parse_chart
from livecomp.timing.meter import Meter

CHART_TEXT = "Dm7 G7 | C/E | F | A7 | Dm7 | Bb Eb | G7 | C"
BAR_S = 2
TOMS = {DRUM_PITCHES[name] for name in ("high_tom", "mid_tom", "low_tom")}


def play_chart(style="pop", bar_count=8, swing=0.0, chart_text=CHART_TEXT, meter=None, **settings):
    entry = PresetEntry("one", 0, Preset(tempo=120, band=style, knobs=Knobs(swing=swing)), "one")
    meter = meter or Meter.parse(load_bundled_band_styles()[style].meter)
    config = {"preset_entry": entry, "meter": meter}
    driver = EngineDriver(chart_text, config=config, **{"band": True, **settings})
    driver.send_action("play")
    driver.run_for(bar_count * BAR_S * meter.bar_ticks / BAR_TICKS - 0.01)
    return driver


def get_port_note_ons(driver, track):
    outputs = (output for _, output in driver.sent_messages)
    return [
        output.message
        for output in outputs
        if output.track == track and output.to_port and is_note_on(output.message)
    ]


@pytest.mark.parametrize("style", load_bundled_band_styles())
def test_bass_plays_written_bass_at_each_change_below_comping_and_drums(style):
    driver = play_chart(style)
    meter = Meter.parse(load_bundled_band_styles()[style].meter)
    bass_pitches = {note.start: note.pitch for note in driver.get_captured_notes("Bass")}
    for span in parse_chart(CHART_TEXT).build_spans(meter):
        assert bass_pitches[span.start] % 12 == span.chord.bass
    assert max(note.pitch for note in driver.get_captured_notes("Chords")) <= MAX_VOICING_PITCH
    assert {pitch for _, pitch in driver.get_note_ons("Drums")} <= set(DRUM_PITCHES.values())
    assert len(driver.get_note_ons("Drums")) > 32


def test_band_is_off_by_default_except_in_demo_on_builtin_synth():
    driver = play_chart(band=None, bar_count=2)
    assert not driver.get_note_ons("Drums") + driver.get_note_ons("Bass")
    driver.send_action("demo")
    driver.run_for(BAR_S)
    assert driver.get_note_ons("Drums")
    assert not get_port_note_ons(driver, "Drums")
    driver.send_action("band")
    note_count = len(driver.get_note_ons("Drums"))
    driver.run_for(BAR_S)
    assert len(driver.get_note_ons("Drums")) == note_count


def test_switching_on_joins_without_playing_missed_notes():
    driver = play_chart(band=None, bar_count=2.5)
    driver.send_action("band")
    driver.run_for(BAR_S)
    assert driver.get_captured_notes("Drums")[0].start >= 2.4 * BAR_TICKS
    assert get_port_note_ons(driver, "Bass")


def test_each_part_has_mute_level_and_channel():
    default = play_chart(bar_count=2)
    changed = play_chart(bar_count=2, bass_level=50, bass_channel=7, mute_drums=True)
    assert not changed.get_note_ons("Drums")
    assert get_port_note_ons(changed, "Bass") == [
        (0x96, pitch, velocity // 2) for _, pitch, velocity in get_port_note_ons(default, "Bass")
    ]
    changed.execute_command(UpdateDeviceSettings({"mute_comping": True}))
    changed.run_for(0.01)
    assert not any(track == "Chords" for track, _, _ in changed.find_stuck_notes())


def test_played_chords_get_no_comping_and_bass_is_corrected_within_an_eighth():
    driver = EngineDriver(band=True)
    for symbol, duration_s in [("C", 2), ("C", 2), ("F#m", 0.7), ("Eb", 1.3), ("A", 0.9)]:
        start_s, pitches = driver.now_s, build_block_chord(symbol)
        driver.press_keys(*pitches)
        driver.run_for(duration_s)
        bass = [pitch for time_s, pitch in driver.get_note_ons("Bass") if time_s < start_s + 0.25]
        assert bass[-1] % 12 in {pitch % 12 for pitch in pitches}
    assert not driver.get_note_ons("Chords")


def test_band_waits_for_tempo_lock():
    driver = EngineDriver(config={"follow": None}, band=True)
    for bar, symbol in enumerate(["C", "F", "G", "C", "Am", "F"]):
        for beat in range(4):
            driver.press_keys(*build_block_chord(symbol)[bool(beat) :])
            driver.run_for(0.6)
            if (bar, beat) == (0, 1):
                assert not driver.get_note_ons("Drums") + driver.get_note_ons("Bass")
    assert driver.get_note_ons("Drums")
    assert driver.get_note_ons("Bass")


def test_parts_share_swing_knob():
    driver = play_chart("shuffle", swing=1.0)
    for track in ("Drums", "Bass", "Chords"):
        offsets = {note.start % 480 for note in driver.get_captured_notes(track)}
        assert 240 + 106 in offsets
        assert 240 not in offsets


def test_fill_and_crash_mark_new_section():
    driver = play_chart(chart_text="[Verse]\nC | F | G | C\n[Chorus]\nF | G | Am | C")
    drums = driver.get_captured_notes("Drums")
    assert [note.start for note in drums if note.pitch == DRUM_PITCHES["crash"]] == [4 * BAR_TICKS]
    assert {note.start // BAR_TICKS for note in drums if note.pitch in TOMS} <= {3, 7}
    assert any(note.pitch in TOMS for note in drums)


def test_drums_play_count_in_and_ending():
    driver = play_chart(bar_count=1, count_in=True, chart_text="C | G | F | C")
    assert [pitch for _, pitch in driver.get_note_ons("Drums")] == [DRUM_PITCHES["stick"]] * 4
    driver.run_for(BAR_S)
    driver.send_action("ending")
    driver.run_for(8 * BAR_S)
    (_, first_pitch), (end_s, last_pitch) = driver.get_note_ons("Drums")[-2:]
    assert {first_pitch, last_pitch} == {DRUM_PITCHES["crash"], DRUM_PITCHES["kick"]}
    assert driver.get_note_ons("Bass")[-1][0] == driver.get_note_ons("Chords")[-1][0] == end_s
    assert not driver.find_stuck_notes()


@pytest.mark.parametrize("meter", [Meter(3, 4), Meter(7, 8), Meter(12, 8), Meter(5, 4)])
def test_bass_plays_every_downbeat_in_any_meter(meter):
    starts = [note.start for note in play_chart(meter=meter).get_captured_notes("Bass")]
    assert set(range(0, 8 * meter.bar_ticks, meter.bar_ticks)) <= set(starts)
    assert all(first < second for first, second in pairwise(starts))


def test_bass_mode_has_only_drums():
    driver = EngineDriver(CHART_TEXT, config={"mode": "bass"}, band=True)
    driver.send_action("play")
    driver.run_for(2 * BAR_S)
    assert driver.get_note_ons("Drums")
    assert not driver.get_note_ons("Bass") + driver.get_note_ons("Chords")


@pytest.mark.parametrize("seed", range(5))
def test_random_session_leaves_no_note_on(seed):
    assert not run_band_session(seed).find_stuck_notes()
