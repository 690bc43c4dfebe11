"""Section slots, the looper's last bars, and kept phrases."""

from random import Random

import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver
from livecomp.capture.journal import downsample_events
from livecomp.capture.journal_format import decode_events, encode_events
from livecomp.capture.score_builder import build_score
from livecomp.engine.commands.types import PlayKeptPhrase, RecallPhrase, SetChart, SetMeter
from livecomp.engine.events import CaptureEvent, PhraseKept
from livecomp.theory.chart.parser import parse_chart
from livecomp.timing.meter import Meter

VERSE, CHORUS = "C Am F G", "F G Em Am"
BAR_S = 2.0


def run_to_bar(driver, bar):
    driver.run_until(bar * BAR_S)


def get_markers(driver, first_bar, bar_count):
    markers = dict(driver.captured_score.markers)
    return " ".join(markers[bar * BAR_TICKS] for bar in range(first_bar, first_bar + bar_count))


@pytest.fixture
def driver():
    """An engine in bar 16 that stored played chords as A in bar 4, and others as B in bar 12."""
    driver = EngineDriver()
    driver.play_chords(VERSE)
    driver.release_keys()
    driver.send_action("section", 1)
    run_to_bar(driver, 8)
    driver.send_action("looper")
    driver.play_chords(CHORUS)
    driver.release_keys()
    driver.send_action("section", 2)
    run_to_bar(driver, 16.3)
    return driver


def keep_phrase(driver):
    driver.send_action("keep")
    driver.run_for(0.01)
    return [event.phrase for event in driver.events if isinstance(event, PhraseKept)][-1]


def test_sections_return_with_their_chords_and_notes_at_the_next_bar_line(driver):
    driver.send_action("section", 1)
    assert driver.snapshot.section_slots == ("next", "active", "empty", "empty")
    run_to_bar(driver, 20.9)
    driver.send_action("section", 2)
    run_to_bar(driver, 25)
    assert get_markers(driver, 16, 9) == f"F {VERSE} {CHORUS}"
    assert driver.get_melody_in_bars(17, 4) == driver.get_melody_in_bars(4, 4) != []
    assert driver.get_melody_in_bars(21, 4) == driver.get_melody_in_bars(12, 4)
    assert driver.get_melody_in_bars(21, 4) != driver.get_melody_in_bars(17, 4)


def test_take_has_section_labels_and_written_notes_after_the_journal(driver):
    driver.send_action("section", 1)
    run_to_bar(driver, 18)
    events = [event for event in driver.events if isinstance(event, CaptureEvent)]
    score = build_score(decode_events(encode_events(downsample_events(events))))
    assert score.sections[-2:] == ((16 * BAR_TICKS, "B"), (17 * BAR_TICKS, "A"))
    lead = score.parts[0]
    assert [note.pitch for note in lead.written_notes] == [note.pitch for note in lead.notes]
    assert all(note.start % 40 == note.length % 40 == 0 for note in lead.written_notes)


def test_edit_of_the_active_section_is_kept(driver):
    driver.send_action("renew")
    run_to_bar(driver, 23.5)
    driver.send_action("section", 1)
    run_to_bar(driver, 24.5)
    driver.send_action("section", 2)
    run_to_bar(driver, 29)
    assert driver.get_melody_in_bars(25, 4) == driver.get_melody_in_bars(20, 4)
    assert driver.get_melody_in_bars(25, 4) != driver.get_melody_in_bars(12, 4)


def test_section_starts_playback_in_its_own_meter(driver):
    driver.send_action("play")
    driver.execute_command(SetMeter(Meter(3, 4)))
    driver.run_for(1)
    driver.send_action("section", 1)
    driver.run_for(1)
    snapshot = driver.snapshot
    assert (snapshot.playback_status, snapshot.meter) == ("playing", Meter(4, 4))
    assert (snapshot.chart_text, snapshot.frozen_bar_count) == ("C | Am | F | G", 4)


def test_sections_survive_an_engine_restart(driver):
    restarted = EngineDriver()
    restarted.run_until(driver.now_s)
    restarted.engine.restore_state(driver.now_s, driver.engine.get_resume_state(driver.now_s))
    restarted.run_for(0.1)
    assert restarted.snapshot.section_slots == ("stored", "active", "empty", "empty")


def test_twelve_bar_section_waits_for_one_pass_and_then_repeats_whole():
    driver = EngineDriver("C7 | F7 | C7 | C7 | F7 | F7 | C7 | A7 | Dm7 | G7 | C7 | G7")
    driver.send_action("play")
    run_to_bar(driver, 5)
    driver.send_action("section", 3)
    run_to_bar(driver, 11.6)
    assert "has not been through" in driver.notifications[-1]
    driver.send_action("section", 3)
    run_to_bar(driver, 24)
    assert driver.get_melody_in_bars(12, 12) == driver.get_melody_in_bars(0, 12)


@pytest.mark.parametrize("delay_bars", [-0.7, -0.1, 0.1])
@pytest.mark.parametrize(
    ("bar_count", "expected"), [(4, "F | G | Em | Am"), (8, "C | Am | F | G | F | G | Em | Am")]
)
def test_looper_takes_only_the_last_bars(bar_count, expected, delay_bars):
    driver = EngineDriver()
    driver.play_chords(f"Dm E {VERSE} F G Em")
    driver.play_chords("Am", (1 + delay_bars) * BAR_S)
    driver.send_action("loop_bars", bar_count)
    assert driver.snapshot.chart_text == expected


def test_kept_phrase_is_transposed_to_the_key_of_other_chords(driver):
    phrase = keep_phrase(driver)
    other = EngineDriver("G | A | F#m | Bm")
    other.send_action("play")
    other.execute_command(RecallPhrase(phrase))
    run_to_bar(other, 8)
    expected = [(tick, pitch + 2) for tick, pitch in driver.get_melody_in_bars(12, 4)]
    assert other.get_melody_in_bars(4, 4) == expected


def test_kept_phrase_plays_with_its_own_chords_in_a_new_engine(driver):
    other = EngineDriver()
    other.execute_command(PlayKeptPhrase(keep_phrase(driver)))
    run_to_bar(other, 4)
    assert get_markers(other, 0, 4) == CHORUS
    assert other.get_melody_in_bars(0, 4) == driver.get_melody_in_bars(12, 4)


def test_variation_of_a_kept_phrase_uses_it_as_the_motif(driver):
    phrase = keep_phrase(driver)
    driver.execute_command(RecallPhrase(phrase, is_varied=True))
    driver.run_for(0.5)
    assert driver.phrase_source.jobs[-1].request.motif == phrase.segment.notes


@pytest.mark.parametrize("seed", range(4))
def test_random_section_commands_leave_no_note_sounding(driver, seed):
    rng, phrase = Random(seed), keep_phrase(driver)
    actions = [("section", number) for number in (1, 2, 3, 4)] + [("clear_section", 3)]
    actions += [(name,) for name in ("play", "looper", "freeze", "vary", "mode", "keep", "ending")]
    commands = [SetMeter(Meter(3, 4)), RecallPhrase(phrase), PlayKeptPhrase(phrase)]
    commands.append(SetChart(parse_chart("4/4 C | 3/4 G | 5/4 F")))
    for _ in range(80):
        if rng.random() < 0.25:
            driver.execute_command(rng.choice(commands))
        else:
            driver.send_action(*rng.choice(actions))
        driver.run_for(rng.choice([0, 0.3, 2.5]))
    driver.release_all_notes()
    assert not driver.find_stuck_notes()


def test_section_keeps_its_melody_when_storing_it_moves_the_bar_lines():
    driver = EngineDriver()
    driver.send_action("play")
    driver.run_for(BAR_S / 4)  # so that the chords change on beat two
    driver.play_chords(VERSE)
    heard_pitches = [pitch for _, pitch in driver.get_note_ons()]
    driver.send_action("section", 1)
    driver.run_for(4 * BAR_S)
    looped_pitches = [pitch for _, pitch in driver.get_note_ons()][len(heard_pitches) :]
    assert len(heard_pitches) >= 8
    assert looped_pitches[1:8] == heard_pitches[1:8]
