"""The input and output files of the offline commands."""

import os
from collections.abc import Callable
from pathlib import Path

from livecomp.capture.take_files import MUSICXML_SUFFIXES, encode_score
from livecomp.errors import UserError
from livecomp.filesystem import check_output_path, is_same_file, write_atomically
from livecomp.midi.files import MIDI_SUFFIXES, read_midi
from livecomp.storage.charts import read_chart
from livecomp.theory.chart.formatter import format_sections
from livecomp.theory.chart.model import Chart
from livecomp.theory.key import Key
from livecomp.theory.score import Score
from livecomp.timing.meter import Meter

WarningHandler = Callable[[str], None]

_MIDI_MAGIC_NUMBERS = (b"MThd", b"RIFF")


def read_score(path: Path, on_warning: WarningHandler) -> Score:
    score = read_midi(path)
    for warning in score.warnings:
        on_warning(f"{path}: {warning}")
    return score


def read_chart_or_score(
    source: str,
    on_warning: WarningHandler,
    song: str | None = None,
    key: Key | None = None,
    meter: Meter | None = None,
) -> Chart | Score:
    """`source` is chart text, a chart file, or a MIDI file with any suffix. See `read_chart`."""
    path = Path(os.path.expanduser(source))
    is_midi = path.suffix.lower() in MIDI_SUFFIXES
    if not is_midi and os.path.isfile(path) and os.access(path, os.R_OK):
        with path.open("rb") as file:
            is_midi = file.read(4) in _MIDI_MAGIC_NUMBERS
    if is_midi:
        if song is not None:
            raise UserError(f"{path} is a MIDI file, not a playlist. Leave out --song.")
        return read_score(path, on_warning)
    chart = read_chart(source, song, key, meter)
    if chart.notices:
        bar_lines = format_sections(chart.sections, chart.format_bars())
        for line in (*chart.notices, f"These {len(chart.bars)} bars were read:", *bar_lines):
            on_warning(line)
    return chart


def check_score_output(output_path: Path, source: str | Path) -> None:
    """Raise UserError, before any work is done, if `write_score` must not use `output_path`."""
    if is_same_file(source, output_path):
        raise UserError(f"{output_path} is the input, and would be lost. Choose another output.")
    if output_path.suffix.lower() not in (*MIDI_SUFFIXES, *MUSICXML_SUFFIXES, ".wav"):
        raise UserError(
            f"Unknown output format for {output_path}. End its name in .mid, .wav or .musicxml."
        )
    check_output_path(output_path)


def check_output_length(output_path: Path | None, score: Score, end_tick: int) -> None:
    """Raise UserError, before composing, if `output_path` cannot hold `score` up to `end_tick`."""
    if output_path and output_path.suffix.lower() == ".wav":
        from livecomp.audio.wav import check_wav_duration

        check_wav_duration(score, end_tick)


def write_score(output_path: Path, score: Score) -> None:
    """Write audio, a lead sheet or MIDI, as the suffix says."""
    if output_path.suffix.lower() == ".wav":
        from livecomp.audio.wav import render_wav  # loads the synth, which MIDI does not need

        render_wav(score, output_path)
    else:
        write_atomically(output_path, encode_score(score, output_path.suffix))
