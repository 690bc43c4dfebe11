import os
import subprocess
import sys
import wave
from pathlib import Path
from unittest.mock import Mock

import mido
import pytest

from harness.engine_driver import build_block_chord
from livecomp.midi.files import read_midi, write_midi
from livecomp.offline import render
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import Meter
from tests.cli.builders import BAR_TICKS, CHART, FEW_GENERATIONS, read_notes, write_chord_file

GRID_TICKS = 40
with_and_without_look_ahead = pytest.mark.parametrize("flags", [(), ("--live",)])


@pytest.fixture
def run_render(run_cli):
    def render_source(source, *flags, output="out.mid"):
        return run_cli("render", source, "-o", output, *FEW_GENERATIONS, *flags)

    return render_source


def test_output_has_lead_and_chords_on_the_grid_with_markers(run_render):
    assert run_render(CHART, "--bars", 8, "--tempo", 96).exit_code == 0
    file, score = mido.MidiFile("out.mid"), read_midi(Path("out.mid"))
    assert (file.type, file.ticks_per_beat, score.bpm) == (1, 480, 96)
    assert [part.name for part in score.parts] == ["Lead", "Chords"]
    symbols = CHART.split(" | ") * 2
    assert score.markers == tuple((bar * BAR_TICKS, symbol) for bar, symbol in enumerate(symbols))
    melody = read_notes("out.mid")
    assert all(note.start % GRID_TICKS == 0 for note in melody)
    assert 6 * BAR_TICKS < melody[-1].end <= 8 * BAR_TICKS


@with_and_without_look_ahead
def test_seed_determines_output(run_render, flags):
    for name, seed in [("a.mid", 1), ("b.mid", 1), ("c.mid", 2)]:
        run_render(CHART, "--seed", seed, *flags, output=name)
    assert Path("a.mid").read_bytes() == Path("b.mid").read_bytes() != Path("c.mid").read_bytes()


@pytest.mark.parametrize("preset", ["pop", "ballad", "jazz", "blues", "folk", "ambient"])
def test_every_melody_preset_renders_and_rests_on_no_chord(run_render, preset):
    run_render("Dm7 G7 | N.C. | Cmaj7 | A7b9", "--preset", preset)
    melody = read_notes("out.mid")
    assert melody
    assert not [note for note in melody if note.start < 2 * BAR_TICKS and note.end > BAR_TICKS + 20]


def test_wav_suffix_writes_audio(run_render):
    run_render("C | F", "--tempo", 120, output="out.WAV")
    with wave.open("out.WAV") as audio:
        assert 4 <= audio.getnframes() / audio.getframerate() < 8
        assert any(audio.readframes(audio.getframerate()))


@pytest.mark.parametrize("other_ending", ["F# B E", "Am F", ""])
def test_live_notes_do_not_depend_on_later_input(run_render, other_ending):
    melodies = []
    for ending in ("Am F C", other_ending):
        run_render(write_chord_file("in.mid", f"C G Am F C G {ending}", delay_ticks=24), "--live")
        melodies.append(read_notes("out.mid"))
    first_opening, second_opening = (
        [(note.start, note.pitch, note.velocity) for note in melody if note.start < 6 * BAR_TICKS]
        for melody in melodies
    )
    assert first_opening == second_opening != []
    assert melodies[0] != melodies[1]


@with_and_without_look_ahead
def test_origin_tempos_and_meters_of_input_file_are_kept(run_render, flags):
    tempos = (0, 100.0), (1000, 150.0), (5760, 12.0)
    meters = (0, Meter(3, 4)), (5760, Meter(6, 8))
    source = write_chord_file("in.mid", "- D G A D Bm G A", 1440, tempos=tempos, meters=meters)
    assert run_render(source, *flags).exit_code == 0
    score, melody = read_midi(Path("out.mid")), read_notes("out.mid")
    assert (score.tempos, score.meters) == (tempos, meters)
    assert score.parts[1].notes == read_notes(source, "Piano")
    assert [marker for marker in score.markers if marker[1] != "N.C."] == [
        (1440 * bar, symbol) for bar, symbol in enumerate(["D", "G", "A", "D", "Bm", "G", "A"], 1)
    ]
    assert 1440 <= melody[0].start < 5760 < melody[-1].start
    assert all(note.start % GRID_TICKS == 0 for note in melody)


def test_error_suggests_more_bars_if_chords_start_later(run_render):
    assert "more --bars" in run_render(write_chord_file("in.mid", "- - C F"), "--bars", 2).stderr


def test_chords_are_recognized_from_keys_and_bass_but_not_other_parts(run_render):
    voicings = [(60, 64, 67), (59, 62, 67), (60, 64, 69), (60, 65, 69)]
    length = BAR_TICKS - 20
    keys = tuple(
        Note(bar * BAR_TICKS, length, pitch)
        for bar, voicing in enumerate(voicings)
        for pitch in voicing
    )
    bass = tuple(Note(bar * BAR_TICKS, length, pitch) for bar, pitch in enumerate((36, 43, 45, 41)))
    vocal = tuple(Note(beat * 480, 400, 73 + beat % 2 * 2) for beat in range(16))
    parts = Part("Keys", 0, keys), Part("Synth Bass", 1, bass), Part("Vocal", 2, vocal)
    write_midi(Path("in.mid"), Score(parts))
    assert run_render("in.mid").exit_code == 0
    assert [symbol for _, symbol in read_midi(Path("out.mid")).markers] == ["C", "G", "Am", "F"]


@pytest.mark.parametrize(("overhang_ticks", "bar_count"), [(-20, 1), (0, 1), (60, 1), (480, 2)])
def test_keys_released_just_after_last_bar_line_add_no_bar(run_render, overhang_ticks, bar_count):
    notes = tuple(Note(0, BAR_TICKS + overhang_ticks, pitch) for pitch in build_block_chord("C"))
    write_midi(Path("in.mid"), Score((Part("Piano", 0, notes),)))
    assert run_render("in.mid").exit_code == 0
    assert (bar_count - 1) * BAR_TICKS < read_midi(Path("out.mid")).end <= bar_count * BAR_TICKS


def test_wav_limit_is_checked_before_composing(run_cli, monkeypatch):
    monkeypatch.setattr(render, "_generate_melody", lambda *_: pytest.fail("composed"))
    result = run_cli("render", CHART, "--bars", 400, "--tempo", 20, "-o", "long.wav")
    assert (result.exit_code, "limited to 60" in result.stderr) == (1, True)


def test_unreadable_ratings_are_an_error(run_cli, home):
    (home / "ratings" / "pop.jsonl").mkdir(parents=True)
    result = run_cli("render", CHART, "--ratings", "-o", "take.mid")
    assert (result.exit_code, "pop.jsonl" in result.stderr) == (1, True)


def test_only_the_requested_bars_of_a_long_file_are_recognized(run_cli, monkeypatch):
    recognize = Mock(wraps=render.recognize_score_chords)
    monkeypatch.setattr(render, "recognize_score_chords", recognize)
    source = write_chord_file("long.mid", "C G Am F " * 50)
    assert run_cli("render", source, "--bars", 2, *FEW_GENERATIONS, "-o", "out.mid").exit_code == 0
    assert recognize.call_args.args[1].end <= 6 * BAR_TICKS


def test_typed_chart_imports_no_harmonizer_and_no_file_parser(tmp_path):
    code = (
        "import sys, livecomp\n"
        "livecomp.render_melody('C | G', output='out.mid', generations=2)\n"
        "print(*sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(render.__file__).parents[2])}
    command = [sys.executable, "-c", code]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    unused_modules = {"bs4", "livecomp.harmony.model", "livecomp.notation", "numpy.ma", "xml.etree"}
    assert not unused_modules & set(output.split())
