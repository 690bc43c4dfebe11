"""What all commands share: error reporting, the version, and lazy imports."""

import subprocess
import sys
from pathlib import Path

import pytest

from livecomp import __version__
from livecomp.midi.files import write_midi
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from tests.cli.builders import CHART, write_chord_file


@pytest.mark.parametrize(
    ("arguments", "expected_texts"),
    [
        (["render", "C | Gmja7", "-o", "a.mid"], ["Gmja7", "Gmaj7"]),
        (["render", CHART, "-o", "a.mid", "--preset", "jaz"], ["jaz", "jazz"]),
        (["render", CHART, "-o", "a.mid", "--preset", "chorale"], ["harmonize"]),
        (["render", CHART, "-o", "a.mp3"], ["a.mp3", ".wav"]),
        (["render", CHART, "-o", "none/a.mid"], ["no directory"]),
        (["render", CHART, "-o", "a.mid", "--tempo", "nan"], ["--tempo", "400"]),
        (["render", CHART, "-o", "a.mid", "--bars", "0"], ["--bars"]),
        (["render", CHART, "-o", "a.mid", "--key", "H"], ["'H'", "F# minor"]),
        (["render", "gone.mid", "-o", "a.mid"], ["gone.mid"]),
        (["render", "gone.txt", "-o", "a.mid"], ["gone.txt"]),
        (["render", "in.mid", "-o", "./in.mid"], ["is the input"]),
        (["render", CHART], ["--output"]),
        (["harmonize", "in.mid", "-o", "a.mid"], ["in.mid", "bass line"]),
        (["harmonize", "in.mid", "-o", "a.mid", "--rules", "fux"], ["fux", "classic"]),
        (["render", "C", "G", "-o", "a.mid"], ["(G)", "livecomp render --help"]),
        (["play", "--offset", "nan"], ["--offset", "250"]),
        (["play", "--preset", "jaz"], ["jaz", "jazz"]),
        (["play", "--record", "none/a.mid"], ["no directory"]),
        (["train", ".", "-o", "in.mid"], ["in.mid", ".npz"]),
        (["train", ".", "-o", "mine.toml"], ["mine.toml", ".npz"]),
        (["train", ".", "-o", "none/mine"], ["no directory"]),
        (["explain", "in.mid"], ["not a model"]),
        (["rendr"], ["rendr", "render"]),
    ],
)
def test_user_error_prints_at_most_two_lines_and_changes_no_file(
    run_cli, arguments, expected_texts
):
    original_content = Path(write_chord_file("in.mid", "C F G C")).read_bytes()
    result = run_cli(*arguments)
    assert result.exit_code
    assert not result.stdout
    assert 1 <= len(result.stderr.splitlines()) <= 2
    assert all(text in result.stderr for text in expected_texts)
    assert [path.name for path in Path().glob("*.*")] == ["in.mid"]
    assert Path("in.mid").read_bytes() == original_content


def test_train_does_not_overwrite_file_of_another_type(run_cli):
    Path("notes.txt").write_text("set list")
    assert "not a model" in run_cli("train", ".", "-o", "notes.txt").stderr
    assert Path("notes.txt").read_text() == "set list"


@pytest.mark.parametrize("command", ["chords", "render -o a.mid", "harmonize -o a.mid"])
def test_file_with_only_drums_is_explained(run_cli, command):
    write_midi(Path("in.mid"), Score((Part("Track 10", 9, (Note(0, 480, 60),)),)))
    assert "channel 10" in run_cli(*command.split(), "in.mid").stderr


def test_version_flag_prints_version(run_cli):
    assert __version__ in run_cli("--version").stdout


@pytest.mark.parametrize(
    ("code", "forbidden_modules"),
    [
        ("from livecomp.cli.main import *; livecomp(['--help'], standalone_mode=False)", "numpy"),
        ("import livecomp.engine.engine, livecomp.melody.generator", "mido rtmidi textual sklearn"),
        ("import livecomp.runtime.session", "numpy mido"),
        ("import livecomp.runtime.ipc.processes", "msgspec numpy"),
        (
            "from livecomp.cli.main import *;"
            "livecomp(['render', 'C', '-o', 'a.mid'], standalone_mode=False)",
            "sklearn scipy textual rtmidi",
        ),
    ],
)
def test_slow_modules_are_not_imported_needlessly(tmp_path, code, forbidden_modules):
    script = f"{code}; import sys; print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    imported_modules = set(result.stdout.split())
    assert "livecomp" in imported_modules
    assert not set(forbidden_modules.split()) & imported_modules
