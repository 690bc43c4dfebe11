"""Freezing, editing, rating, trading and ending phrases."""

import pytest

from harness.engine_driver import BAR_TICKS, EngineDriver, build_block_chord
from livecomp.engine.events import RatingAdded
from livecomp.theory.pitch import is_in_mask
from livecomp.theory.symbols import parse_chord
from tests.engine.builders import get_requests, play_chart


def get_onsets_and_pitches(notes):
    return [(note.start, note.pitch) for note in notes]


def get_ratings(driver):
    return [event.rating for event in driver.events if isinstance(event, RatingAdded)]


def play_solo(driver, pitches, note_duration_s=0.5):
    for pitch in pitches:
        driver.press_keys(pitch)
        driver.run_for(note_duration_s)


@pytest.mark.parametrize("freeze_s", [15.3, 16.0, 16.6])
def test_frozen_phrase_repeats_exactly_over_the_same_played_chords(freeze_s):
    driver = EngineDriver()
    for bar, symbol in enumerate(["C", "G", "Am", "F"] * 5):
        bar_start_s = 2 * bar
        driver.run_until(bar_start_s + (0.025 if bar else 0))  # slightly late, as a performer is
        driver.press_keys(*build_block_chord(symbol))
        if bar_start_s <= freeze_s < bar_start_s + 2:
            driver.run_until(freeze_s)
            driver.send_action("freeze")
    driver.run_until(40)
    frozen_melody = driver.get_melody_in_bars(4, 4)
    assert driver.get_melody_in_bars(12, 4) == driver.get_melody_in_bars(16, 4) == frozen_melody
    assert driver.get_melody_in_bars(0, 4) != frozen_melody


def test_frozen_phrase_is_corrected_to_other_chords_and_then_restored():
    driver = EngineDriver()
    driver.play_chords("C C C C")
    driver.send_action("freeze")
    driver.play_chords("Db Db Db Db C C C C C C C C")
    original, corrected = driver.get_melody_in_bars(0, 4), driver.get_melody_in_bars(4, 4)
    assert [tick for tick, _ in corrected] == [tick for tick, _ in original]
    chord_tone_ticks = [
        tick
        for tick, pitch in original
        if is_in_mask(pitch, parse_chord("C").mask) and tick % BAR_TICKS
    ]
    assert chord_tone_ticks
    for tick in chord_tone_ticks:
        assert is_in_mask(dict(corrected)[tick], parse_chord("Db").mask)
    assert driver.get_melody_in_bars(12, 4) == original


def test_redo_changes_only_the_selected_bar():
    driver = play_chart(7.9)
    driver.send_action("redo", 3)
    driver.run_until(16)
    is_bar_unchanged = [
        driver.get_melody_in_bars(bar, 1) == driver.get_melody_in_bars(bar + 4, 1)
        for bar in range(4)
    ]
    assert is_bar_unchanged == [True, True, False, True]


def test_back_and_forward_step_through_the_phrase_history():
    driver = play_chart(23.9)
    driver.send_action("back")
    driver.send_action("back")
    driver.run_until(31.9)
    driver.send_action("forward")
    driver.run_until(39.9)
    assert driver.get_melody_in_bars(12, 4) == driver.get_melody_in_bars(0, 4)
    assert driver.get_melody_in_bars(16, 4) == driver.get_melody_in_bars(4, 4)
    driver.send_action("forward")
    assert not driver.snapshot.frozen_bar_count


def test_vary_requests_the_current_phrase_as_the_next_motif():
    driver = play_chart(3)
    driver.send_action("vary")
    driver.run_for(0.2)
    request = get_requests(driver)[-1]
    assert (request.start_bar, request.motif_similarity) == (4, 0.9)
    assert get_onsets_and_pitches(request.motif[:2]) == driver.get_melody_in_bars(0, 4)[:2]


def test_renew_requests_new_phrases_for_both_windows():
    driver = play_chart(3)
    driver.send_action("renew")
    driver.run_for(0.2)
    assert [request.force_new for request in get_requests(driver)[-2:]] == [True, True]


def test_rating_early_in_a_phrase_applies_to_the_previous_phrase():
    driver = play_chart(9)
    driver.send_action("rate", 7)
    driver.run_for(0.1)
    (rating,) = get_ratings(driver)
    assert rating.score == 7
    assert get_onsets_and_pitches(rating.notes) == driver.get_melody_in_bars(0, 4)


def test_auditioned_candidate_is_looped_and_can_be_rated():
    driver = play_chart(7.9)
    driver.send_action("audition", 2)
    driver.run_until(16)
    candidate_notes = driver.snapshot.auditioned_phrase.candidates[2].notes
    driver.send_action("like")
    driver.run_for(0.1)
    assert driver.get_melody_in_bars(4, 4) == get_onsets_and_pitches(candidate_notes)
    assert get_ratings(driver)[0].notes == candidate_notes


@pytest.mark.parametrize(("command_count", "turn_bars"), [(1, 4), (2, 2), (3, 8)])
def test_trading_rests_in_the_performers_turn_and_answers_the_solo(command_count, turn_bars):
    driver, solo_pitches = play_chart(1, split=60), [72, 75, 79, 77]
    for _ in range(command_count):
        driver.send_action("trade")
    turn_s = 2 * turn_bars
    driver.run_until(turn_s)
    play_solo(driver, solo_pitches)
    driver.release_keys()
    driver.run_until(4 * turn_s)
    turn_ticks = turn_bars * BAR_TICKS
    assert {note.start // turn_ticks for note in driver.get_captured_notes()} == {0, 2}
    requests = [request for request in get_requests(driver) if request.start_bar == 2 * turn_bars]
    assert [note.pitch for note in requests[-1].motif] == solo_pitches


def test_captured_motif_is_requested_for_the_next_bar():
    driver = play_chart(2, split=60)
    play_solo(driver, [72, 74, 76])
    driver.send_action("motif")
    driver.run_for(0.3)
    request = next(request for request in get_requests(driver) if request.motif)
    assert request.start_bar == 2
    assert get_onsets_and_pitches(request.motif) == [(0, 72), (480, 74), (960, 76)]


def test_make_room_rests_during_a_solo_and_resumes_after_it():
    driver = play_chart(1.9, split=60, make_room=True)
    play_solo(driver, [72, 74] * 8, note_duration_s=0.25)
    driver.release_keys()
    driver.run_for(3)
    note_times_s = [time_s for time_s, _ in driver.get_note_ons()]
    assert not any(1.9 < time_s < 6 for time_s in note_times_s)
    assert note_times_s[-1] > 6


def test_end_phrase_plays_a_closing_note_and_resumes_on_a_bar_line():
    driver = play_chart(2.7)
    driver.send_action("end_phrase")
    driver.run_for(6)
    cadence_tick = BAR_TICKS + BAR_TICKS // 2
    notes = [note for note in driver.get_captured_notes() if note.start >= cadence_tick]
    closing_note, next_note = notes[:2]
    assert closing_note.start == cadence_tick
    assert closing_note.pitch % 12 in (7, 11)  # the root or third of G
    assert next_note.start == 3 * BAR_TICKS


def test_ending_closes_on_the_final_chord_of_the_chart_and_stops():
    driver = play_chart(1, "Dm | G | G | Eb")
    driver.send_action("ending")
    driver.run_for(20)
    last_note = driver.get_captured_notes()[-1]
    assert last_note.start == 3 * BAR_TICKS
    assert last_note.pitch % 12 in (3, 7)  # the root or third of Eb
    assert driver.snapshot.playback_status == "ready"
    assert not driver.find_stuck_notes()
