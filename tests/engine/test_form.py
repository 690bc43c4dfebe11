"""Recall, contrast, the arc and the pitch range, with the stub generator. A bar lasts 2 s."""

from collections import Counter

import msgspec
import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver
from livecomp.config.knobs import Knobs
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.commands.types import SetChord, SetStopTick
from livecomp.engine.melody import tune_memory
from livecomp.engine.melody.trading import choose_answer_motif
from livecomp.theory.pitch import Note
from livecomp.theory.symbols import parse_chord
from tests.engine.builders import get_requests

VERSE = "C | Am | Dm | G | Em | A7 | Dm | G"
BRIDGE = "F | Fm | C | C7 | F | D7 | G | G7"
VERSE_IN_D = "D | Bm | Em | A | F#m | B7 | Em | A"
LOOP = "C | G | Am | F"
BLUES = "C7 | C7 | C7 | C7 | F7 | F7 | C7 | C7 | G7 | F7 | C7 | C7"


def start_driver(chart_text=None, repetition=0.5, **preset_fields):
    preset = Preset(tempo=120, knobs=Knobs(repetition=repetition), **preset_fields)
    config = {"preset_entry": PresetEntry("one", 0, preset, "one")}
    driver = EngineDriver(chart_text, config=config)
    driver.send_action("play")
    return driver


def play_bars(chart_text, bar_count, **options):
    driver = start_driver(chart_text, **options)
    driver.run_for(2 * bar_count)
    return driver


def play_live(driver, chart_text):
    for symbol in chart_text.split(" | "):
        driver.execute_command(SetChord(parse_chord(symbol)))
        driver.run_for(2)


def compute_overlap(driver, first_bar, second_bar, bar_count=8, semitones=0):
    """Return the Jaccard overlap of two passages, with the first raised by `semitones`."""
    first = driver.get_melody_in_bars(first_bar, bar_count)
    first = {(tick, pitch + semitones) for tick, pitch in first}
    second = set(driver.get_melody_in_bars(second_bar, bar_count))
    return len(first & second) / len(first | second)


def test_returning_section_recalls_its_tune_also_when_transposed():
    driver = play_bars(f"{VERSE} | {BRIDGE} | {VERSE} | {VERSE_IN_D}", 32)
    assert compute_overlap(driver, 0, 16) > 0.55
    assert compute_overlap(driver, 16, 24, semitones=2) > 0.55
    assert compute_overlap(driver, 0, 8) < 0.2


def test_live_chords_recall_their_tune_and_their_label():
    driver = start_driver()
    play_live(driver, f"{VERSE} | {BRIDGE} | {VERSE}".removesuffix(" | G"))
    assert driver.snapshot.section_label == "A"
    assert compute_overlap(driver, 0, 16, bar_count=7) > 0.45


def test_demo_releases_a_frozen_phrase():
    driver = play_bars(LOOP, 5)
    driver.send_action("freeze")
    assert driver.snapshot.frozen_bar_count
    driver.send_action("demo")
    assert not driver.snapshot.frozen_bar_count


def test_labels_separate_sections_with_equal_chords():
    driver = play_bars(f"[Verse 1]\n{VERSE}\n[Chorus]\n{VERSE}\n[Verse 2]\n{VERSE}", 33)
    assert compute_overlap(driver, 0, 8) < 0.35 < 0.55 < compute_overlap(driver, 0, 16)
    assert (driver.snapshot.section_label, driver.snapshot.chorus_number) == ("Chorus", 2)


def test_windows_start_with_each_labeled_section():
    driver = play_bars(f"[Intro]\nF | G\n[Verse]\n{VERSE}", 3)
    windows = {request.phrase_id: request for request in get_requests(driver)}.values()
    assert [(each.window.bar_count, each.cadence) for each in windows] == [
        (2, None),
        (4, "open"),
        (4, "closed"),
    ]


def test_new_section_requests_another_register():
    driver = play_bars(f"{VERSE} | {BRIDGE}", 12)
    pitches = [pitch for _, pitch in driver.get_melody_in_bars(0, 8)]
    request = next(each for each in get_requests(driver) if each.start_bar == 8)
    assert abs(request.register - sum(pitches) / len(pitches)) > 4


def test_short_loop_states_repeats_departs_returns_and_keeps_changing():
    driver = play_bars(LOOP, 160)
    assert compute_overlap(driver, 0, 4, bar_count=2) == 1
    assert compute_overlap(driver, 4, 8, bar_count=4) < 0.3
    assert compute_overlap(driver, 4, 12, bar_count=4) > 0.45
    notes = driver.get_captured_notes()
    blocks = Counter(
        tuple(
            (note.start - start, note.pitch)
            for note in notes
            if 0 <= note.start - start < 4 * BAR_TICKS
        )
        for start in range(0, 157 * BAR_TICKS, BAR_TICKS)
    )
    assert max(blocks.values()) <= 4


def test_repetition_knob_runs_from_always_new_to_a_fixed_tune():
    always_new, fixed = (play_bars(LOOP, 24, repetition=position) for position in (0, 1))
    assert not any(request.is_recall for request in get_requests(always_new))
    assert compute_overlap(always_new, 0, 12, bar_count=4) < 0.3
    assert all(compute_overlap(fixed, 0, bar, bar_count=4) == 1 for bar in range(4, 24, 4))
    assert len({request.phrase_id for request in get_requests(fixed)}) == 1


@pytest.mark.parametrize(("action", "value"), [("renew", None), ("density", 0.9)])
def test_renewing_or_turning_a_knob_replaces_a_fixed_tune(action, value):
    driver = play_bars(LOOP, 9, repetition=1)
    driver.send_action(action, value)
    driver.run_for(2 * 11)
    assert compute_overlap(driver, 0, 16, bar_count=4) < 0.4
    assert compute_overlap(driver, 12, 16, bar_count=4) == 1


def test_tunes_beyond_the_memory_limit_are_not_recalled(monkeypatch):
    monkeypatch.setattr(tune_memory, "MAX_STORED_BARS", 4)
    assert compute_overlap(play_bars(f"{VERSE} | {BRIDGE}", 24), 0, 16) < 0.3


def test_solo_does_not_recall_and_peaks_late():
    driver = start_driver(BLUES, form="solo")
    driver.execute_command(SetStopTick(48 * BAR_TICKS))
    driver.run_for(2 * 48)
    assert compute_overlap(driver, 0, 12, bar_count=12) < 0.25
    densities = {request.start_bar: request.knobs.density for request in get_requests(driver)}
    densities = [densities[bar] for bar in sorted(densities)]
    peak_index = densities.index(max(densities))
    assert densities[0] < 0.4 < 0.6 < densities[peak_index] > densities[-1]
    assert peak_index > len(densities) / 2


def test_blues_restates_its_first_line_over_the_iv_chord():
    driver = play_bars(BLUES, 12, form="blues", repetition=0.7)
    first, second = (driver.get_melody_in_bars(bar, 2) for bar in (0, 4))
    assert [tick for tick, _ in first][:-1] == [tick for tick, _ in second][: len(first) - 1]
    shifts = {later - pitch for (_, pitch), (_, later) in zip(first[:-1], second, strict=False)}
    assert shifts in ({5}, {-7}) or shifts <= {0, -1}
    assert not any(request.is_recall for request in get_requests(driver) if request.start_bar > 7)


def test_density_rises_and_falls_with_the_energy_of_the_performer():
    driver, densities = start_driver(repetition=0), []
    for duration_s, velocity in ((1, 70), (0.25, 110), (2, 45)):
        driver.play_chords("C " * round(16 / duration_s), duration_s, velocity)
        densities.append(get_requests(driver)[-1].knobs.density)
    assert densities[2] < densities[0] < densities[1]


def test_intensity_knob_raises_density_register_and_velocity():
    drivers = [start_driver(LOOP), start_driver(LOOP)]
    for driver, position in zip(drivers, (0.1, 0.9), strict=True):
        driver.send_action("intensity", position)
        driver.run_for(4)
    low, high = (get_requests(driver)[-1].knobs for driver in drivers)
    assert low.density < 0.5 < high.density
    assert low.register < 0.5 < high.register
    soft, loud = ([note.velocity for note in each.get_captured_notes()] for each in drivers)
    assert max(soft) < min(loud)


def test_melody_is_requested_above_the_backing_and_never_below_d3():
    driver = play_bars(LOOP, 5)
    top_pitch = max(note.pitch for note in driver.get_captured_notes("Chords"))
    assert get_requests(driver)[-1].min_pitch == 64 > top_pitch
    driver.send_action("register", 0)
    driver.run_for(1)
    assert 50 <= get_requests(driver)[-1].min_pitch < top_pitch


def test_sounding_notes_keep_within_the_limits_of_the_preset():
    driver = start_driver(LOOP, lowest="A2", highest=60)
    driver.send_action("transpose_up")
    driver.run_for(16)
    assert all(45 <= pitch <= 60 for _, pitch in driver.get_note_ons())
    assert len(driver.get_note_ons()) > 16


@pytest.mark.parametrize(
    "fields",
    [{"lowest": "C5", "highest": "G5"}, {"lowest": 3}, {"highest": "H2"}, {"highest": 120}],
)
def test_unusable_pitch_limits_are_rejected(fields):
    with pytest.raises(msgspec.ValidationError, match=r"lowest|highest"):
        msgspec.convert(fields, Preset)


def test_long_live_chord_becomes_a_mode():
    driver = start_driver()
    play_live(driver, "Dm7 | Dm7 | Dm7 | Dm7 | Dm7")
    assert str(driver.snapshot.key) == "D dorian"
    assert str(get_requests(driver)[-1].window.harmony[0].key) == "D dorian"


def test_answer_takes_the_opening_of_the_call_or_its_ending_or_neither():
    call = [Note(bar * BAR_TICKS, 480, 60 + bar) for bar in (1, 2, 3)]
    motifs = [choose_answer_motif(call, BAR_TICKS, 2, index) for index in (0, 2, 1)]
    assert [[note.pitch for note in motif] for motif in motifs] == [[61, 62], [62, 63], []]
    assert motifs[0][0].start == motifs[1][0].start == 0
