"""livecomp installed with no compiler, outside the checkout. `platforms/install/run` runs this.

The wheel is built from the working tree; the git URL installs the last commit.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.app_process import CTRL_Q, DEFAULT_SCREEN_SIZE, AppProcess
from harness.jack import MidiRecorder, MidiSender, run_jack_server
from livecomp import __version__
from livecomp.midi.files import read_midi

PROJECT_ROOT = Path(__file__).parents[2]
INTERPRETERS = [Path(path) for path in os.environ["LIVECOMP_INTERPRETERS"].split(":") if path]
PIP_INSTALL = ("install", "-q", "--no-compile", "--only-binary", ":all:")
PERIOD_FRAMES = 256
COMMAND_TIMEOUT_S = 600


def run_command(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=COMMAND_TIMEOUT_S)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="session")
def requirements(tmp_path_factory):
    """What pip installs, keyed by source."""
    directory = tmp_path_factory.mktemp("wheel")
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", directory, PROJECT_ROOT)
    return {"wheel": next(directory.glob("*.whl")), "git": f"git+{PROJECT_ROOT.as_uri()}"}


@pytest.fixture(
    scope="module",
    params=[(interpreter, source) for interpreter in INTERPRETERS for source in ("wheel", "git")],
    ids=lambda param: f"{param[0].name}-{param[1]}",
)
def scripts_directory(request, requirements, tmp_path_factory):
    """The `bin` directory of a new environment. The working directory is outside the checkout."""
    interpreter, source = request.param
    directory = tmp_path_factory.mktemp("install")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.delenv("PYTHONPATH", raising=False)
        monkeypatch.setenv("LIVECOMP_HOME", str(directory / "home"))
        run_command(interpreter, "-m", "venv", "venv")
        run_command("venv/bin/pip", *PIP_INSTALL, requirements[source])
        yield directory / "venv" / "bin"
    shutil.rmtree(directory)


def test_played_chord_is_answered_through_jack_with_the_screen(scripts_directory):
    flags = ("--in", "keys", "--out", "synth", "--tempo", "240", "--record", "played.mid")
    command = (str(scripts_directory / "livecomp"), "play")
    with (
        run_jack_server(PERIOD_FRAMES),
        MidiSender() as keyboard,
        MidiRecorder() as synth,
        AppProcess(*flags, screen_size=DEFAULT_SCREEN_SIZE, command=command) as app,
    ):
        app.wait_for_text("BPM")
        keyboard.hold_keys([48, 52, 55])
        synth.wait_for_notes(8)
        app.send_keys(CTRL_Q)
        assert app.wait_for_exit() == 0
        synth.wait_for_sounding_count(0)
    assert {part.name for part in read_midi(Path("played.mid")).parts} == {"Lead", "Keys"}


def test_offline_commands_find_the_bundled_data(scripts_directory):
    livecomp = scripts_directory / "livecomp"
    assert __version__ in run_command(livecomp, "--version")
    run_command(livecomp, "render", "Dm7 | G7 | Cmaj7", "--preset", "jazz", "-o", "take.mid")
    changes = run_command(livecomp, "chords", "take.mid", "--json").splitlines()
    assert [json.loads(line)["root"] for line in changes][:3] == [2, 7, 0]
    run_command(livecomp, "render", "C | G", "--preset", "bossa", "--band", "-o", "band.mid")
    run_command(livecomp, "harmonize", "band.mid", "-o", "voices.wav")
    assert Path("voices.wav").read_bytes().startswith(b"RIFF")


def test_worker_processes_render_takes_and_train_a_style(scripts_directory):
    livecomp = scripts_directory / "livecomp"
    Path("songs").mkdir()
    flags = ("--bars", "24", "--takes", "4", "--generations", "1", "-o", "songs/take.mid")
    run_command(livecomp, "render", "C | Am | Dm | G7", *flags)
    run_command(livecomp, "train", "songs", "--rounds", "0", "-o", "mine")
    assert "mine" in run_command(livecomp, "presets")


def test_version_1_samples_open(scripts_directory):
    """This is last, because it adds packages that could hide a missing dependency."""
    for name in ("harness", "tests"):
        shutil.copytree(PROJECT_ROOT / name, name)
    run_command(scripts_directory / "pip", *PIP_INSTALL, "hypothesis", "pytest")
    test_paths = sorted(Path("tests/compatibility").glob("test_version_1*.py"))
    assert test_paths
    run_command(scripts_directory / "python", "-m", "pytest", *test_paths)
