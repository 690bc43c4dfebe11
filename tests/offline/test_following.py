"""Freely timed files: beats, chords and rendering while following, and alignment for training."""

import json
from random import Random

import pytest
from click.testing import CliRunner

from harness.engine_driver import EngineDriver, build_block_chord
from livecomp.cli.main import livecomp
from livecomp.errors import UserError
from livecomp.midi.files import read_midi, write_midi
from livecomp.offline.chords import list_chords
from livecomp.offline.following import list_beats
from livecomp.offline.render import RenderOptions, render_melody
from livecomp.offline.score_runner import build_midi_inputs
from livecomp.storage.presets import load_preset
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import MeterMap
from livecomp.timing.tempo import TempoMap
from livecomp.training.corpus.midi_import import import_score

TICKS_PER_S = 960  # at the default tempo of a file
SYMBOLS = ["C", "Am", "F", "G"] * 3
FOLLOW = RenderOptions(is_live=True, follow=True, generations=1)


def build_performance(start_s=1.37, symbols=SYMBOLS):
    """Return a score of chords that speed up from 76 BPM, and the times of its beats."""
    rng, notes, beats_s, beat_s = Random(1), [], [start_s], 60 / 76
    for symbol in symbols:
        for beat in range(4):
            start = max(0, round((beats_s[-1] + rng.gauss(0, 0.006)) * TICKS_PER_S))
            pitches = build_block_chord(symbol)[bool(beat) :]
            notes += (Note(start, 600, pitch, 70 if beat else 95) for pitch in pitches)
            beat_s *= 0.998
            beats_s.append(beats_s[-1] + beat_s)
    return Score((Part("Piano", 0, tuple(notes)),)), beats_s[:-1]


def test_beats_are_exactly_the_clicks_of_the_live_engine():
    score, _ = build_performance()
    driver = EngineDriver(config={"preset_entry": load_preset("pop"), "follow": True}, click=True)
    for tick, message in build_midi_inputs(score.parts):
        driver.run_until(tick / TICKS_PER_S)
        driver.handle_midi(message)
    driver.run_for(0.1)
    clicks, beats = driver.get_note_ons("Click"), list_beats(score)
    assert len(beats) > 36
    assert [beat.time_s for beat in beats] == pytest.approx(
        [time_s for time_s, _ in clicks], abs=1e-6
    )
    assert [beat.beat == 1 for beat in beats] == [pitch == 76 for _, pitch in clicks]


def test_later_input_moves_no_earlier_beat():
    short_score, beats_s = build_performance(symbols=SYMBOLS[:5])
    short_beats, all_beats = list_beats(short_score), list_beats(build_performance()[0])
    earlier_beats = [beat for beat in short_beats if beat.time_s < beats_s[-1]]
    assert earlier_beats
    assert earlier_beats == all_beats[: len(earlier_beats)]


def test_beats_command_prints_json_lines_in_the_performers_bars(tmp_path):
    score, beats_s = build_performance()
    write_midi(tmp_path / "played.mid", score)
    arguments = ["beats", str(tmp_path / "played.mid"), "--json", "--tempo", "76", "--meter", "4/4"]
    records = list(map(json.loads, CliRunner().invoke(livecomp, arguments).output.splitlines()))
    assert list(records[0]) == ["time_s", "bar", "beat", "bpm"]
    assert [record["time_s"] for record in records[:48]] == pytest.approx(beats_s, abs=0.07)
    assert [(record["bar"], record["beat"]) for record in records[3:5]] == [(1, 4), (2, 1)]


@pytest.mark.parametrize("start_s", [0, 0.2, 1.37, 9])
def test_rendered_file_keeps_seconds_and_has_the_chords_on_its_bar_lines(start_s, tmp_path):
    score, _ = build_performance(start_s, SYMBOLS[:6])
    write_midi(tmp_path / "take.mid", render_melody(score, FOLLOW))
    rendered = read_midi(tmp_path / "take.mid")
    lead, chords = rendered.parts
    tempo_map, meter_map = TempoMap(rendered.tempos), MeterMap(rendered.meters)
    assert (lead.name, chords.name) == ("Lead", "Chords")
    assert [tempo_map.tick_to_seconds(note.start) for note in chords.notes] == pytest.approx(
        [note.start / TICKS_PER_S for note in score.parts[0].notes], abs=0.003
    )
    for bass_tick in (note.start for note in chords.notes if note.pitch < 48):
        assert meter_map.get_bar(bass_tick + 45)[0] == pytest.approx(bass_tick, abs=45)


def test_bar_count_limits_a_followed_rendering():
    rendered = render_melody(build_performance(0)[0], FOLLOW._replace(bar_count=4))
    assert rendered.end == pytest.approx(4 * 1920, abs=120)


def test_followed_chords_are_counted_in_the_found_beats():
    changes = list_chords(build_performance(0)[0], follow=True)
    assert [change.symbol for change in changes] == SYMBOLS
    expected_ticks = [1920 * bar for bar in range(len(SYMBOLS))]
    assert [change.recognition_tick for change in changes] == pytest.approx(expected_ticks, abs=80)


def test_follow_needs_live_playing():
    with pytest.raises(UserError, match="a chart has no timing"):
        render_melody(parse_chart("C | G"), FOLLOW)
    with pytest.raises(UserError, match="Add --live"):
        render_melody(build_performance()[0], FOLLOW._replace(is_live=False))


def test_training_aligns_a_file_played_without_a_click():
    score, beats_s = build_performance()
    melody = tuple(
        Note(round(beat_s * TICKS_PER_S), 500, (72, 74, 76, 77, 76, 74)[index % 6])
        for index, beat_s in enumerate(beats_s)
    )
    piece = import_score(score._replace(parts=(Part("Melody", 1, melody), *score.parts)), "").piece
    origin = piece.melody[0].start
    assert (str(piece.meter), origin % 1920, round(piece.bpm, -1)) == ("4/4", 0, 80)
    assert [note.start - origin for note in piece.melody] == [480 * beat for beat in range(48)]
