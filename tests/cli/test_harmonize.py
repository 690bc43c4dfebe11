from pathlib import Path

import pytest

from livecomp.midi.files import read_midi
from tests.cli.builders import read_notes, write_bass_file


@pytest.mark.parametrize(
    "flags", [(), ("--live",), ("--rules", "classic"), ("--solver", "memetic"), ("--key", "C")]
)
def test_bass_is_kept_and_three_voices_are_added(run_cli, flags):
    bass_notes = write_bass_file("bass.mid", [48, 53, 55, 45, 53, 55, 48])
    assert run_cli("harmonize", "bass.mid", "-o", "out.mid", *flags).exit_code == 0
    score = read_midi(Path("out.mid"))
    assert [part.name for part in score.parts] == ["Soprano", "Alto", "Tenor", "Bass"]
    assert score.parts[3].notes == bass_notes
    for bass in bass_notes:
        soprano, alto, tenor = (
            next(note for note in part.notes if note.start < bass.end <= note.end)
            for part in score.parts[:3]
        )
        assert (soprano.velocity, soprano.end) == (bass.velocity, bass.end)
        assert soprano.pitch >= alto.pitch >= tenor.pitch >= bass.pitch


def test_tilde_expands_to_home_directory(run_cli, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    bass_notes = write_bass_file("bass.mid", [48, 55, 48])
    assert run_cli("harmonize", "~/bass.mid", "-o", "~/out.mid").exit_code == 0
    assert read_notes("out.mid", "Bass") == bass_notes
    assert "is the input" in run_cli("harmonize", "bass.mid", "-o", "~/bass.mid").stderr


def test_chart_option_gives_the_chords(run_cli):
    write_bass_file("bass.mid", [48, 51, 55, 54, 53, 57, 48, 47])
    assert run_cli("harmonize", "bass.mid", "--chart", "Cm7 | F7", "-o", "out.mid").exit_code == 0
    assert [symbol for _, symbol in read_midi(Path("out.mid")).markers] == ["Cm7", "F7"]


@pytest.mark.parametrize(
    ("flags", "expected_error"),
    [
        (("--chart", "bass.mid"), "is a MIDI file"),
        (("--song", "Blues"), "Give the playlist with --chart"),
        (("--rules", "jazz", "--solver", "memetic"), "Leave out --solver"),
    ],
)
def test_invalid_option_combination_gives_a_hint(run_cli, flags, expected_error):
    write_bass_file("bass.mid", [48, 55, 48])
    assert expected_error in run_cli("harmonize", "bass.mid", "-o", "out.mid", *flags).stderr
