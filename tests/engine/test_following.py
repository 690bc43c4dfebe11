"""Following the performer: listening, the lock, pauses, overrides and everything downstream."""

from itertools import pairwise

import pytest

from harness.engine_driver import EngineDriver, build_block_chord
from harness.engine_fuzzer import run_following_session
from livecomp.engine.commands.types import SelectPreset, SetMeter, SetTempo
from livecomp.midi_protocol import CLOCK_CONTINUE, CLOCK_PULSE, CLOCK_STOP, SONG_POSITION
from livecomp.theory.chord import format_chord
from livecomp.theory.key import Key
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter, MeterMap
from livecomp.timing.tempo import TempoMap

BEAT_S = 0.75  # 80 BPM, while the test preset has 120


def build_driver(chart_text=None, follow=None, bpm=None, **settings) -> EngineDriver:
    return EngineDriver(chart_text, config={"follow": follow, "bpm": bpm}, **settings)


def play_bars(driver, symbols, beat_s=BEAT_S, beat_count=4) -> list[float]:
    """Play a bar of each chord on every beat, with the bass on beat one. Return the beat times."""
    beats_s = []
    for symbol in symbols.split():
        pitches = build_block_chord(symbol)
        for beat in range(beat_count):
            beats_s.append(driver.now_s)
            driver.press_keys(*pitches[bool(beat) :], velocity=70 if beat else 95)
            driver.run_for(beat_s)
    return beats_s


def tap_beats(driver, count, beat_s=BEAT_S) -> None:
    for _ in range(count):
        driver.send_action("tap")
        driver.run_for(beat_s)


def get_bar_position(driver) -> float:
    """Return the beats from the nearest bar line."""
    snapshot = driver.snapshot
    bar_ticks = snapshot.meter.bar_ticks
    return ((snapshot.tick + bar_ticks / 2) % bar_ticks - bar_ticks / 2) / snapshot.meter.beat_ticks


def test_holds_one_chord_tone_per_chord_until_the_tempo_is_known():
    driver = build_driver()
    driver.play_chords("C F#", 1.5)
    (_, first_pitch), (_, second_pitch) = driver.get_note_ons()
    assert first_pitch % 12 in parse_chord("C").pitch_classes
    assert second_pitch % 12 in parse_chord("F#").pitch_classes
    assert (driver.snapshot.follow_status, driver.snapshot.playback_status) == (
        "listening",
        "ready",
    )
    driver.release_keys()
    driver.run_for(1.1)
    assert not driver.find_stuck_notes()


def test_melody_meets_the_performers_beats_and_bars():
    driver = build_driver()
    beats_s = play_bars(driver, "C Am F G C Am F G")
    assert driver.snapshot.follow_status == "following"
    assert driver.snapshot.bpm == pytest.approx(80, abs=1)
    assert driver.snapshot.tick == pytest.approx(8 * 1920, abs=20)
    onsets_s = [time_s for time_s, _ in driver.get_note_ons() if beats_s[16] < time_s < beats_s[-1]]
    assert len(onsets_s) > 5
    assert all(min(abs(time_s - beat_s) for beat_s in beats_s) < 0.03 for time_s in onsets_s)


def test_waltz_with_a_pickup_is_found_and_captured_on_its_bar_lines():
    driver = build_driver()
    driver.press_keys(67, velocity=60)
    driver.run_for(0.6)
    play_bars(driver, "C G Am F", 0.6, beat_count=3)
    assert driver.snapshot.meter == Meter(3, 4)
    assert get_bar_position(driver) == pytest.approx(0, abs=0.1)
    score = driver.captured_score
    downbeat = [note for note in driver.get_captured_notes("Keys") if note.pitch < 48][-1]
    bar_tick, meter = MeterMap(score.meters).get_bar(downbeat.start + 30)
    assert meter == Meter(3, 4)
    assert downbeat.start == pytest.approx(bar_tick, abs=30)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "listening"),
        ({"follow": False}, "locked"),
        ({"bpm": 90}, "locked"),
        ({"click": True}, "locked"),
        ({"chart_text": "C | G"}, "locked"),
        ({"follow": True, "click": True, "bpm": 90}, "listening"),
        ({"follow": True, "clock": "external"}, "external"),
    ],
)
def test_default_depends_on_what_else_sets_the_tempo(options, status):
    assert build_driver(**options).snapshot.follow_status == status


def test_tempo_with_follow_is_a_count_in():
    driver = build_driver(follow=True, bpm=80)
    driver.play_chords("C", 0.2)
    assert driver.snapshot.follow_status == "following"
    assert driver.snapshot.bpm == pytest.approx(80, abs=1)


def test_followed_chart_starts_at_the_first_chord():
    driver = build_driver("C | Am | F | G | Em", follow=True)
    play_bars(driver, "C Am F")
    driver.run_for(0.2)
    assert driver.snapshot.chart_bar_index == 3


def test_latched_chords_play_at_once_and_go_on_without_keys():
    driver = build_driver()
    driver.send_action("latch", 1)
    driver.run_for(20)
    assert driver.snapshot.playback_status == "playing"
    assert len(driver.get_note_ons()) > 15


def test_bass_mode_answers_while_listening_and_then_follows():
    driver = EngineDriver(config={"follow": None, "mode": "bass"})
    pitches = [36, 40, 43, 40, 41, 45, 48, 45, 43, 47, 50, 47] * 2
    for pitch in pitches:
        driver.press_keys(pitch)
        driver.run_for(BEAT_S)
    assert driver.get_note_ons("Soprano")[0][0] == 0
    assert driver.snapshot.bpm == pytest.approx(80, abs=1)


def test_silence_closes_the_phrase_and_stops_unless_frozen():
    for is_frozen in (False, True):
        driver = build_driver()
        play_bars(driver, "C Am F G C")
        if is_frozen:
            driver.send_action("freeze")
        driver.release_keys()
        driver.run_for(20)
        assert driver.snapshot.playback_status == ("playing" if is_frozen else "ready")
        if not is_frozen:
            last_note = driver.get_captured_notes()[-1]
            assert (last_note.start % 1920, last_note.pitch % 12 in (0, 4)) == (0, True)
            assert not driver.find_stuck_notes()


def test_fermata_waits_and_the_next_chord_is_a_downbeat():
    driver = build_driver(send_clock=True)
    play_bars(driver, "C Am F G")
    driver.play_chords("C", 11.3)
    assert driver.snapshot.follow_status == "waiting"
    assert all(time_s < driver.now_s - 4 for time_s, _ in driver.get_note_ons())
    assert driver.get_send_times((CLOCK_STOP,))
    resume_s = driver.now_s
    play_bars(driver, "F G")
    assert driver.snapshot.follow_status == "following"
    assert get_bar_position(driver) == pytest.approx(0, abs=0.1)
    assert driver.get_send_times((CLOCK_CONTINUE,))[-1] == pytest.approx(resume_s)
    driver.release_all_notes()
    assert not driver.find_stuck_notes()


def test_capture_keeps_seconds_and_puts_every_bar_on_the_grid():
    driver = build_driver()
    beats_s = []
    for index, symbol in enumerate(["C", "Am", "F", "G"] * 2):
        beats_s += play_bars(driver, symbol, BEAT_S - 0.008 * index)
    driver.release_all_notes()
    tempo_map = TempoMap(driver.captured_score.tempos)
    ticks = sorted({note.start for note in driver.get_captured_notes("Keys")})
    assert ticks == pytest.approx([480 * beat for beat in range(32)], abs=35)
    assert [tempo_map.tick_to_seconds(tick) for tick in ticks] == pytest.approx(beats_s, abs=0.003)
    lead_s = [tempo_map.tick_to_seconds(note.start) for note in driver.get_captured_notes()]
    assert lead_s == pytest.approx([time_s for time_s, _ in driver.get_note_ons()], abs=0.005)


def test_capture_has_each_note_once_before_and_after_the_lock():
    driver = build_driver()
    driver.play_chords("C", 4 * BEAT_S)  # a crash now must not lose the chord
    assert driver.snapshot.follow_status == "listening"
    assert (len(driver.get_captured_notes("Keys")), len(driver.get_captured_notes())) == (4, 1)
    play_bars(driver, "F G C")
    driver.release_all_notes()
    assert len(driver.get_captured_notes("Keys")) == 4 + 3 * 13
    assert {symbol for _, symbol in driver.captured_score.markers} == {"C", "F", "G"}


def test_loop_includes_the_bars_before_the_lock_and_keeps_the_tempo():
    driver = build_driver()
    play_bars(driver, "Am F C G")
    driver.send_action("looper")
    driver.release_keys()
    driver.run_for(4 * 4 * BEAT_S + 0.3)
    snapshot = driver.snapshot
    assert (snapshot.chart_text, snapshot.chart_bar_index) == ("Am | F | C | G", 0)
    assert (snapshot.follow_status, round(snapshot.bpm)) == ("locked", 80)


@pytest.mark.parametrize("follow", [None, False])
def test_a_bar_of_taps_counts_in(follow):
    driver = build_driver(follow=follow)
    tap_beats(driver, 4)
    play_bars(driver, "C F")
    assert driver.snapshot.tick == pytest.approx(2 * 1920, abs=20)
    assert driver.snapshot.follow_status == ("following" if follow is None else "locked")
    assert not driver.get_note_ons("Click")


def test_count_in_without_a_chord_stops_again():
    driver = build_driver()
    tap_beats(driver, 4)
    driver.run_for(5)
    assert driver.snapshot.playback_status == "ready"


def test_taps_bend_a_fixed_tempo_to_their_phase():
    driver = build_driver("C", bpm=80, click=True, send_clock=True)
    driver.send_action("play")
    driver.run_for(3.3)
    tap_beats(driver, 4)
    driver.run_for(0.1)
    assert driver.get_note_ons("Click")[-1][0] == pytest.approx(3.3 + 4 * BEAT_S, abs=0.002)
    assert len(driver.get_send_times((CLOCK_PULSE,))) == driver.snapshot.tick // 20 + 1


@pytest.mark.parametrize("bpm", [None, 80])
def test_beat_one_moves_the_bar_line_and_no_clock_pulse(bpm):
    driver = build_driver(bpm=bpm, send_clock=True)
    play_bars(driver, "C Am F G")
    play_bars(driver, "C", beat_count=2)
    correction_s = driver.now_s
    driver.send_action("beat_one")
    play_bars(driver, "F G")
    assert get_bar_position(driver) == pytest.approx(0, abs=0.1)
    pulses_s = [time_s for time_s in driver.get_send_times((CLOCK_PULSE,)) if time_s > 9]
    assert all(0.3 < (end - start) / (BEAT_S / 24) < 1.9 for start, end in pairwise(pulses_s))
    positions_s = [t for t, output in driver.sent_messages if output.message[0] == SONG_POSITION]
    assert correction_s <= positions_s[-1] < correction_s + BEAT_S / 4 + 0.01
    assert [str(meter) for _, meter in driver.captured_score.meters] == ["4/4", "2/4", "4/4"]


@pytest.mark.parametrize(("action", "expected_bpm"), [("half_time", 40), ("double_time", 160)])
def test_half_and_double_time_keep_following(action, expected_bpm):
    driver = build_driver()
    play_bars(driver, "C Am F G")
    driver.send_action(action)
    play_bars(driver, "C Am")
    assert driver.snapshot.bpm == pytest.approx(expected_bpm, rel=0.03)
    assert driver.snapshot.follow_status in ("following", "unsure")


def test_lock_keeps_the_found_tempo_until_it_is_released():
    driver = build_driver()
    play_bars(driver, "C Am F G")
    driver.send_action("tempo_lock")
    play_bars(driver, "C Am", 0.7)
    assert (driver.snapshot.follow_status, round(driver.snapshot.bpm)) == ("locked", 80)
    driver.send_action("tempo_lock")
    play_bars(driver, "C Am F G", 0.7)
    assert driver.snapshot.bpm == pytest.approx(60 / 0.7, abs=1.5)


def test_beat_one_after_a_lock_keeps_the_chords_played_since():
    driver = build_driver()
    play_bars(driver, "C Am F")
    driver.send_action("tempo_lock")
    play_bars(driver, "D", beat_count=6)
    driver.send_action("beat_one")
    driver.run_for(0.1)
    snapshot = driver.snapshot
    past_chords = [span.chord for span in snapshot.timeline_chords if span.confidence == 1]
    assert past_chords[-1] == parse_chord("D")
    assert parse_chord("Am") in past_chords


def test_given_meter_is_kept():
    driver = build_driver()
    driver.execute_command(SetMeter(Meter(5, 4)))
    play_bars(driver, "C Am F G", beat_count=5)
    assert (driver.snapshot.meter, round(get_bar_position(driver))) == (Meter(5, 4), 0)


def resume_in_new_engine(driver) -> EngineDriver:
    restarted = build_driver(click=True)
    restarted.simulate_stall(driver.now_s)
    restarted.engine.restore_state(driver.now_s, driver.engine.get_resume_state(driver.now_s))
    return restarted


def test_restarted_engine_keeps_following_in_the_same_bar():
    driver = build_driver(follow=True, click=True)
    play_bars(driver, "C Am F G")
    restarted = resume_in_new_engine(driver)
    play_bars(restarted, "C Am F G", beat_s=0.72)
    assert restarted.get_note_ons()[0][0] < driver.now_s + 4 * BEAT_S
    assert restarted.snapshot.follow_status == "following"
    assert restarted.snapshot.tick == pytest.approx(8 * 1920, abs=60)


def test_restarted_engine_stops_if_the_followed_performer_has_stopped():
    driver = build_driver(follow=True, click=True)
    play_bars(driver, "C Am F G")
    restarted = resume_in_new_engine(driver)
    restarted.run_for(30)
    assert restarted.snapshot.playback_status == "ready"


@pytest.mark.parametrize("seed", range(4))
def test_random_session_while_following_leaves_no_note(seed):
    driver = run_following_session(seed, step_count=14)
    assert not driver.find_stuck_notes()
    assert all(meter.is_playable for _, meter in driver.captured_score.meters)


# Starting, ending and looping with a fixed tempo


def test_loop_after_a_dropped_loop_has_only_the_new_chords():
    driver = EngineDriver()
    driver.play_chords("Am F C G")
    driver.send_action("looper")
    driver.run_for(7)
    driver.send_action("looper")
    driver.run_for(1)
    driver.play_chords("F G C Am")
    driver.send_action("looper")
    assert driver.snapshot.chart_text == "F | G | C | Am"


@pytest.mark.parametrize("follow", [None, False])
@pytest.mark.parametrize("delay_s", [0.5, 1.0, 1.27])
def test_loop_after_the_demo_starts_at_the_first_played_chord(follow, delay_s):
    driver = build_driver(follow=follow)
    driver.send_action("demo")
    driver.run_for(4.2)
    driver.send_action("looper")
    driver.run_for(delay_s - 0.2)
    driver.play_chords("Am F C G")
    driver.send_action("looper")
    assert driver.snapshot.chart_text == "Am | F | C | G"


def test_preset_selected_while_playing_sets_the_tempo_of_the_next_piece():
    driver = EngineDriver()
    driver.play_chords("C")
    driver.execute_command(SelectPreset("two"))
    driver.play_chords("F G")
    assert driver.snapshot.bpm == 120
    driver.send_action("play")
    assert driver.snapshot.bpm == 90
    driver.execute_command(SetTempo(70))
    driver.execute_command(SelectPreset("one"))
    assert driver.snapshot.bpm == 70


def test_chord_after_the_ending_of_a_loop_starts_a_new_piece():
    driver = EngineDriver()
    driver.play_chords("Am F C G")
    driver.release_keys()
    driver.send_action("looper")
    driver.send_action("ending")
    driver.run_for(20)
    driver.play_chords("D", 1)
    snapshot = driver.snapshot
    assert (snapshot.playback_status, format_chord(snapshot.chord, snapshot.key)) == (
        "playing",
        "D",
    )


def test_chord_over_a_stopped_chart_says_once_how_to_start():
    driver = EngineDriver("C | G")
    driver.play_chords("C F G")
    assert len(driver.notifications) == 1
    assert "press play" in driver.notifications[0]


def test_new_piece_gets_a_new_key():
    driver, fresh_driver = EngineDriver(), EngineDriver()
    driver.play_chords("G C D7 G Em C D7 G")
    assert driver.snapshot.key == Key.parse("G")
    driver.release_keys()
    driver.send_action("play")
    driver.run_for(2)
    for each in (driver, fresh_driver):
        each.play_chords("E9 E9 E9")
    assert driver.snapshot.key == fresh_driver.snapshot.key != Key.parse("G")
