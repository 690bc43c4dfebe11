"""Seeded commands reproduce their recorded output, and every flag keeps its name and choices.

The inputs are built with mido alone, so that they do not depend on the code under test. A digest
changes only when the music does: update one only for an intended change (see `recording.py`).
"""

import hashlib
import shlex
from pathlib import Path

import click
import mido
import pytest
from click.testing import CliRunner

from livecomp.cli.main import livecomp
from tests.compatibility.recording import Recording

CHORDS = (
    (48, 60, 64, 67), (45, 60, 64, 69), (41, 57, 60, 65), (43, 59, 62, 65), (40, 59, 64, 67),
    (48, 55, 60, 64),
)  # fmt: skip
BASS_PITCHES = (48, 53, 55, 45, 50, 55, 48)

# Command line: the first 16 hex digits of the SHA-256 of the output file, or of standard output.
RECORDING = Recording("recorded_commands.json")

# Command: its flags in help order, each followed by its choices if it has any.
COMMAND_FLAGS = {
    "play": (
        "--in --out --api --preset --mode=melody|bass --tempo --follow/--no-follow --meter "
        "--key --chart --song --clock=internal|external --clock-in "
        "--send-clock/--no-send-clock --offset --channel --in-channel --backing/--no-backing "
        "--backing-channel --band/--no-band --bass-channel --drums-channel --thru/--no-thru "
        "--thru-channel --program-change/--no-program-change --click/--no-click "
        "--count-in/--no-count-in --split --pedal-inverted/--no-pedal-inverted "
        "--rest-on-lift/--no-rest-on-lift --make-room/--no-make-room --sound=auto|on|off "
        "--record --seed --headless"
    ),
    "render": (
        "-o/--output --song --preset --live --follow --band/--no-band --bars --tempo --meter "
        "--key --seed --takes --generations --ratings"
    ),
    "chords": "--json --key --song --follow",
    "beats": "--json --tempo --meter",
    "harmonize": (
        "-o/--output --live --rules=bach|classic|jazz|pop --chart --song --solver=exact|memetic "
        "--key --seed"
    ),
    "train": (
        "-o/--output --base --blues --stretch --order --patterns --pattern-bars "
        "--net-features --rounds --seed"
    ),
    "explain": "--classes --all --chords --seed",
    "ports": "--api",
    "presets": "",
    "phrases": "-o/--output",
    "doctor": "--api",
}  # fmt: skip


def write_midi_file(path, timed_messages):
    """Write (tick, message) pairs as a single-track file with 480 ticks per quarter note."""
    track, previous_tick = mido.MidiTrack(), 0
    for tick, message in sorted(timed_messages, key=lambda pair: pair[0]):
        track.append(message.copy(time=tick - previous_tick))
        previous_tick = tick
    mido.MidiFile(tracks=[track], ticks_per_beat=480).save(path)


def build_note(start, end, pitch, velocity):
    return [
        (start, mido.Message("note_on", note=pitch, velocity=velocity)),
        (end, mido.Message("note_off", note=pitch)),
    ]


def build_meter(tick, numerator, denominator):
    return tick, mido.MetaMessage("time_signature", numerator=numerator, denominator=denominator)


def build_tempo(tick, bpm):
    return tick, mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm))


def build_comping(bar_ticks):
    """Return one slightly arpeggiated, pedaled chord per bar."""
    messages = []
    for bar, pitches in enumerate(CHORDS):
        start, end = bar * bar_ticks, (bar + 1) * bar_ticks
        for index, pitch in enumerate(pitches):
            messages += build_note(start + 10 + 4 * index, end - 300, pitch, 70 + 3 * index)
        messages.append((start + 100, mido.Message("control_change", control=64, value=127)))
        messages.append((end - 20, mido.Message("control_change", control=64, value=0)))
    return messages


@pytest.fixture
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_midi_file("piano.mid", [build_tempo(0, 110), *build_comping(1920)])
    changes = [build_meter(0, 3, 4), build_tempo(1000, 150), build_meter(4320, 6, 8)]
    write_midi_file("meters.mid", [*changes, *build_comping(1440)])
    bass = [build_tempo(0, 72)]
    for index, pitch in enumerate(BASS_PITCHES):
        bass += build_note(480 * index, 480 * index + 450, pitch, 70 + index)
    write_midi_file("bass.mid", bass)


def compute_digest(command_line):
    arguments = shlex.split(command_line)
    writes_file = arguments[0] != "chords"
    if writes_file:
        arguments += ["-o", "out.mid"]
    result = CliRunner().invoke(livecomp, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    content = Path("out.mid").read_bytes() if writes_file else result.stdout.encode()
    return hashlib.sha256(content).hexdigest()[:16]


def describe_flags(command):
    descriptions = []
    for option in command.params:
        if isinstance(option, click.Option):
            description = "/".join([*option.opts, *option.secondary_opts])
            if isinstance(option.type, click.Choice):
                description += "=" + "|".join(option.type.choices)
            descriptions.append(description)
    return " ".join(descriptions)


@pytest.mark.parametrize("command_line", list(RECORDING.digests))
def test_command_reproduces_recorded_output(input_files, command_line):
    RECORDING.check_digest(command_line, compute_digest(command_line))


def test_commands_keep_their_flags_and_choices():
    context = click.Context(livecomp)
    actual = {
        name: describe_flags(livecomp.get_command(context, name))
        for name in livecomp.list_commands(context)
    }
    assert actual == COMMAND_FLAGS
