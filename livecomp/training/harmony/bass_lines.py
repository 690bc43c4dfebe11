"""Bass lines with their chords: from POP909's piano parts, and from the Weimar beat tracks."""

import csv
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.bass_extraction import ONSET_TOLERANCE_TICKS
from livecomp.theory.chord import ChordSpan
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH
from livecomp.training.corpus.loader import load_corpus
from livecomp.training.corpus.piece import Piece, get_split
from livecomp.training.corpus.weimar import parse_weimar_chord

MAX_PIANO_BASS_PITCH = 55  # G3
MIN_NOTE_COUNT = 32


class BassLine(NamedTuple):
    """A monophonic line whose bar lines are the multiples of `meter.bar_ticks`."""

    rules: str  # the rule set of its style
    is_blues: bool
    meter: Meter
    bpm: float
    notes: list[Note]
    chords: tuple[ChordSpan, ...]


def read_training_lines(corpus: Path) -> list[BassLine]:
    """Return the lines of the training split. Raises UserError unless both styles have some."""
    directories = [
        path for name in ("POP909", "mcsv_melody") for path in sorted(corpus.rglob(name))
    ]
    pieces = [piece for piece in load_corpus(directories) if get_split(piece) == "train"]
    lines = list(iter_bass_lines(pieces, corpus))
    if {line.rules for line in lines} != {"jazz", "pop"}:
        raise UserError(f"{corpus} must contain both POP909 and the Weimar Jazz Database.")
    return lines


def iter_bass_lines(pieces: Iterable[Piece], corpus: Path) -> Iterator[BassLine]:
    """Yield the line of each POP909 or Weimar piece that has at least MIN_NOTE_COUNT notes."""
    beat_paths = {
        path.name.removesuffix("_beattrack.csv").removesuffix("_FINAL"): path
        for path in corpus.rglob("*_beattrack.csv")
    }
    for piece in pieces:
        data_set, _, name = piece.id.partition("/")
        if data_set == "pop909" and piece.piano:
            rules, notes, chords = "pop", extract_piano_bass(piece.piano.notes), piece.chords
        elif data_set == "weimar-jazz":
            rules, (notes, chords) = "jazz", _read_beat_track(beat_paths[name], piece.meter)
        else:
            continue
        if len(notes) >= MIN_NOTE_COUNT:
            yield BassLine(rules, piece.style == "blues", piece.meter, piece.bpm, notes, chords)


def extract_piano_bass(piano_notes: Iterable[Note]) -> list[Note]:
    """Return the notes up to G3 that no lower key sounds under, quantized to sixteenths."""
    line: list[Note] = []
    low_notes = (
        note._replace(start=round(note.start / TICKS_PER_SIXTEENTH) * TICKS_PER_SIXTEENTH)
        for note in piano_notes
        if note.pitch <= MAX_PIANO_BASS_PITCH and note.start >= 0
    )
    for note in sorted(low_notes, key=lambda note: (note.start, note.pitch)):
        if line and (last := line[-1]).end > note.start:
            is_covered = last.end > note.start + TICKS_PER_SIXTEENTH and last.pitch < note.pitch
            if is_covered or last.start == note.start:
                continue
            line[-1] = last._replace(length=note.start - last.start)
        line.append(note._replace(length=max(note.length, ONSET_TOLERANCE_TICKS)))
    return line


def _read_beat_track(path: Path, meter: Meter) -> tuple[list[Note], tuple[ChordSpan, ...]]:
    """Return one bass note and one chord span per beat, for the complete bars of `meter`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        bars = [list(rows) for _, rows in groupby(csv.DictReader(file), lambda row: row["bar"])]
    rows = [row for bar in bars if len(bar) * TICKS_PER_QUARTER == meter.bar_ticks for row in bar]
    notes, spans = [], []
    for beat, row in enumerate(rows):
        start = beat * TICKS_PER_QUARTER
        spans.append(ChordSpan(start, TICKS_PER_QUARTER, parse_weimar_chord(row["chord"])))
        if row.get("bass", "").isdigit() and int(row["bass"]):  # some solos have no bass
            notes.append(Note(start, TICKS_PER_QUARTER, int(row["bass"])))
    return notes, tuple(spans)
