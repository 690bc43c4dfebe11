"""The manual's commands, Python code and TOML files are valid, and the offline ones run."""

import importlib.util
import re
import shlex
import shutil
from pkgutil import resolve_name

import click
import pytest
from click.testing import CliRunner

from livecomp.cli.main import COMMANDS, DEFAULT_COMMAND, livecomp
from livecomp.config.band import BandStyle
from livecomp.config.preset import Preset
from livecomp.midi.files import write_midi
from livecomp.storage.charts import parse_chart_text
from livecomp.storage.settings import MappingsFile, Settings
from livecomp.storage.toml_files import read_toml
from tests.docs.markdown_pages import (
    MANUAL_PAGE_NAMES,
    PROJECT_ROOT,
    list_code_blocks,
    list_code_spans,
    parse_page,
)
from tests.training.builders import build_bass_line, build_broken_chords, build_score

# Those that need no MIDI system and take little time. The others are only parsed.
EXECUTED_COMMANDS = {"render", "chords", "beats", "harmonize", "presets", "phrases"}
IREAL_LINK = "irealbook://Blue Bossa=Composer=Bossa Nova=C-=n=[T44C-7 |F-7 |Dh7 G7 |C-7 Z"
SAMPLE_PHRASES_DIRECTORY = PROJECT_ROOT / "tests" / "compatibility" / "v1_release_0_2" / "phrases"

COMMAND_LINES = sorted(
    {
        line
        for name in MANUAL_PAGE_NAMES
        for block in list_code_blocks(name, "", "sh")
        for line in block.splitlines()
        if line.startswith("livecomp ")
    }
)


@pytest.fixture
def example_inputs(tmp_path, home, monkeypatch):
    """Change to a directory with the input files that the examples name."""
    monkeypatch.chdir(tmp_path)
    write_midi(tmp_path / "played.mid", build_score(build_broken_chords()[:48]))
    write_midi(tmp_path / "bass.mid", build_score(build_bass_line()[:8]))
    (tmp_path / "Jazz.html").write_text(f'<a href="{IREAL_LINK}">Blue Bossa</a>')
    shutil.copytree(SAMPLE_PHRASES_DIRECTORY, home / "phrases")


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_command_is_valid(example_inputs, tmp_path, line):
    _, *arguments = shlex.split(line, comments=True)
    if arguments[0] not in COMMANDS:
        arguments.insert(0, DEFAULT_COMMAND)
    if arguments[0] not in EXECUTED_COMMANDS:
        command = resolve_name(COMMANDS[arguments[0]])
        assert command.make_parser(click.Context(command)).parse_args(arguments[1:])[1] == []
        return
    result = CliRunner().invoke(livecomp, arguments, catch_exceptions=False)
    assert (result.exit_code, bool(result.output)) == (0, True), result.output
    if "-o" in arguments:
        assert (tmp_path / arguments[arguments.index("-o") + 1]).exists()


def test_every_named_flag_exists():
    commands = (resolve_name(definition) for definition in COMMANDS.values())
    parameters = [parameter for command in commands for parameter in command.params]
    flags = {flag for each in parameters for flag in each.opts + each.secondary_opts} | {"--help"}
    for name in MANUAL_PAGE_NAMES:
        if not name.startswith("docs/benchmarks"):  # benchmarks have flags of their own
            spans = (each for each in list_code_spans(parse_page(name)) if "python" not in each)
            assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", " ".join(spans))) <= flags, name


def test_every_named_module_exists():
    pages = ((PROJECT_ROOT / name).read_text("utf-8") for name in MANUAL_PAGE_NAMES)
    modules = {module for text in pages for module in re.findall(r"python -m ([\w.]+)", text)}
    assert [module for module in modules if not importlib.util.find_spec(module)] == []


def test_python_example_writes_and_reads_a_take(example_inputs):
    (block,) = list_code_blocks("docs/commands.md", "python")
    namespace = {}
    exec(block, namespace)
    assert [chord["symbol"] for chord in namespace["chords"]] == ["Am", "F", "C", "G"] * 2


def get_example_schema(name, text):
    if name == "docs/settings.md":
        return MappingsFile if "[[mapping]]" in text else Settings
    return BandStyle if name == "docs/band.md" else Preset


@pytest.mark.parametrize(
    ("name", "text"),
    [
        pytest.param(name, text, id=name)
        for name in MANUAL_PAGE_NAMES
        for text in list_code_blocks(name, "toml")
    ],
)
def test_toml_example_loads_and_sets_a_value(tmp_path, name, text):
    path, schema = tmp_path / "example.toml", get_example_schema(name, text)
    path.write_text(text, "utf-8")
    assert read_toml(path, schema) != schema()


def test_chart_examples_expand_their_repeats_and_jumps():
    charts = list_code_blocks("docs/charts-and-midi-files.md", "text")
    assert [len(parse_chart_text(text, None, None, None).bars) for text in charts] == [11, 14]
