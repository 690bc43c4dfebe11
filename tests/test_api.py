"""The Python API, and its agreement with the commands."""

import inspect
import json
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from xml.etree.ElementTree import parse

import pytest
from click.testing import CliRunner

import livecomp
from livecomp.api.rendering import RenderKeywords
from livecomp.cli.main import COMMANDS
from livecomp.midi.files import write_midi
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score

CHART = "Am | F | C | G"
FUNCTION_NAMES = {
    "render": "render_melody",
    "harmonize": "harmonize_bass",
    "chords": "recognize_chords",
    "beats": "track_beats",
    "train": "train_style",
}


def run_command(name, *arguments):
    result = CliRunner().invoke(resolve_name(COMMANDS[name]), list(map(str, arguments)))
    assert result.exit_code == 0, result.exception
    return result.stdout


def list_keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}


@pytest.mark.parametrize(("command_name", "function_name"), FUNCTION_NAMES.items())
def test_keywords_are_the_flags_and_are_documented(command_name, function_name):
    options = (each.opts[-1] for each in resolve_name(COMMANDS[command_name]).params)
    flags = {name[2:].replace("-", "_") for name in options if name.startswith("--")} - {"json"}
    keywords = list_keywords(getattr(livecomp, function_name))
    assert {name for name in keywords if not name.startswith("on_")} == flags
    manual = (Path(__file__).parents[1] / "docs" / "commands.md").read_text(encoding="utf-8")
    (row,) = (line for line in manual.splitlines() if line.startswith(f"| `{function_name}("))
    assert all(f"`{flag}`" in row for flag in flags)


def test_overloads_accept_every_keyword():
    assert {*RenderKeywords.__annotations__, "takes"} == list_keywords(livecomp.render_melody)


def test_import_loads_no_submodule_and_every_name_resolves():
    code = "import sys, livecomp; print([name for name in sys.modules if 'livecomp.' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert all(getattr(livecomp, name).__doc__ for name in livecomp.__all__)


def test_each_take_differs_and_equals_its_seed_through_the_api(tmp_path):
    run_command(
        "render", CHART, "-o", tmp_path / "a.mid", "--takes=2", "--seed=5", "--generations=2"
    )
    contents = [(tmp_path / f"a-{number}.mid").read_bytes() for number in (1, 2)]
    score = livecomp.render_melody(CHART, seed=6, generations=2)
    assert contents[0] != contents[1] == score.save(tmp_path / "b.mid").read_bytes()
    lead_track = next(track for track in score.to_mido().tracks if track.name == "Lead")
    onsets = parse(score.save(tmp_path / "b.musicxml")).findall(".//note[pitch]")
    onset_count = sum(note.find("tie[@type='stop']") is None for note in onsets)
    assert sum(message.type == "note_on" for message in lead_track) == onset_count > 0


def test_chord_records_are_the_json_lines():
    lines = run_command("chords", CHART, "--json").splitlines()
    assert livecomp.recognize_chords(CHART) == [json.loads(line) for line in lines]


def test_harmonized_lead_sheet_has_four_staves_and_never_replaces_its_input(tmp_path):
    notes = tuple(Note(480 * index, 430, pitch) for index, pitch in enumerate((43, 48, 50, 43)))
    write_midi(source := tmp_path / "bass.mid", Score((Part("Cello", 0, notes),)))
    score = livecomp.harmonize_bass(source, key="G", output=tmp_path / "voices.musicxml")
    sheet = parse(score.path)
    assert [name.text for name in sheet.iter("part-name")] == ["Soprano", "Alto", "Tenor", "Bass"]
    assert sheet.findtext(".//fifths") == "1"
    with pytest.raises(livecomp.UserError, match="is the input"):
        score.save(source)


@pytest.mark.parametrize(
    "keywords",
    [{"bars": 0}, {"bars": 2.5}, {"tempo": float("nan")}, {"seed": -1}, {"takes": 101}],
)
def test_invalid_keyword_is_named(keywords):
    with pytest.raises(livecomp.UserError, match=next(iter(keywords))):
        livecomp.render_melody(CHART, **keywords)
