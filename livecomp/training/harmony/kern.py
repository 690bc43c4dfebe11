"""A parser for chorales in Humdrum **kern format: the four voices, the meters and the fermatas."""

import re
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.pitch import LETTER_PITCH_CLASSES, Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

_VOICE_COUNT = 4
_VOICE_LABEL = '*I"Voice'
_DURATION_PATTERN = re.compile(r"(?P<denominator>\d+)(?:%(?P<numerator>\d+))?(?P<dots>\.*)")
_PITCH_PATTERN = re.compile(r"([a-gA-G])\1*")  # c is C4, cc is C5, C is C3, CC is C2
_METER_PATTERN = re.compile(r"\*M(\d+/\d+)")
_TIE_CONTINUATION_PATTERN = re.compile(r"[]_]")
_FERMATA, _GRACE_NOTE, _REST = ";", "q", "r"


class Chorale(NamedTuple):
    """A four-part chorale. A pickup bar is padded at the start, so tick 0 is a bar line."""

    name: str  # the BWV number, such as 8.6
    meters: tuple[tuple[int, Meter], ...]  # each with its start tick
    voices: tuple[tuple[Note, ...], ...]  # bass, tenor, alto, soprano
    fermatas: frozenset[int]  # the start ticks of the bass notes under a fermata

    @property
    def bass(self) -> tuple[Note, ...]:
        return self.voices[0]


class _VoiceParser:
    """Accumulates the notes of one spine."""

    def __init__(self) -> None:
        self.tick = 0
        self.notes: list[Note] = []
        self.fermata_ticks: set[int] = set()

    def parse_token(self, token: str) -> None:
        length, pitch = _parse_duration(token), _parse_pitch(token)
        if length and pitch is not None:
            notes = self.notes
            if _TIE_CONTINUATION_PATTERN.search(token) and notes and notes[-1].pitch == pitch:
                notes[-1] = notes[-1]._replace(length=notes[-1].length + length)
            else:
                notes.append(Note(self.tick, length, pitch))
            if _FERMATA in token:
                self.fermata_ticks.add(notes[-1].start)
        self.tick += length


def read_chorales(directory: Path) -> list[Chorale]:
    """Read every `BWV_<number>_*.krn` file under `directory`, in order of path."""
    chorales = []
    for path in sorted(directory.rglob("BWV_*.krn")):
        bwv_number = re.sub(r"\.0+", ".", path.stem.split("_")[1])  # 8.06 becomes 8.6
        try:
            chorales.append(parse_kern(bwv_number, path.read_text("utf-8-sig")))
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot read {path}: {error}. Fix or remove the file.") from error
    if not chorales:
        raise UserError(
            f"There are no BWV_*.krn files under {directory}. "
            "Pass the directory that contains the Bach Chorales Figured Bass data set."
        )
    return chorales


def parse_kern(name: str, text: str) -> Chorale:
    """Raise ValueError unless `text` has four spines named Voice that agree at each bar line."""
    rows = [line.split("\t") for line in text.splitlines() if line and line[0] != "!"]
    voice_columns = _find_voice_columns(rows)
    parsers = [_VoiceParser() for _ in voice_columns]
    bass_parser = parsers[0]
    meters, first_bar_end = {0: COMMON_TIME}, 0
    for row in rows:
        if row[0].startswith("="):  # a bar line
            if len({parser.tick for parser in parsers}) > 1:
                raise ValueError(f"the voices differ in length at bar {row[0]}")
            first_bar_end = first_bar_end or bass_parser.tick
        elif match := _METER_PATTERN.fullmatch(row[voice_columns[0]]):
            meters[bass_parser.tick] = Meter.parse(match[1])
        elif not row[0].startswith("*"):
            for column, parser in zip(voice_columns, parsers, strict=True):
                parser.parse_token(row[column].split(" ")[0])
    if not all(parser.notes for parser in parsers):
        raise ValueError("one of the voices has no notes")
    padding = -first_bar_end % meters[0].bar_ticks
    return Chorale(
        name=name,
        meters=tuple((tick + padding if tick else 0, meter) for tick, meter in meters.items()),
        voices=tuple(
            tuple(note._replace(start=note.start + padding) for note in parser.notes)
            for parser in parsers
        ),
        fermatas=frozenset(tick + padding for tick in bass_parser.fermata_ticks),
    )


def _find_voice_columns(rows: list[list[str]]) -> list[int]:
    labels = next((row for row in rows if _VOICE_LABEL in row), [])
    columns = [column for column, label in enumerate(labels) if label == _VOICE_LABEL]
    if len(columns) != _VOICE_COUNT:
        raise ValueError(f"found {len(columns)} spines named Voice; expected {_VOICE_COUNT}")
    if any(len(row) != len(labels) for row in rows):
        raise ValueError("spines that split or join are not supported")
    return columns


def _parse_duration(token: str) -> int:
    """Return the length of a note or rest in ticks; 0 for a grace note or a null token."""
    match = _DURATION_PATTERN.search(token)
    if not match or _GRACE_NOTE in token:
        return 0
    numerator, denominator = int(match["numerator"] or 1), int(match["denominator"])
    whole_notes = Fraction(numerator, denominator) if denominator else Fraction(2)  # 0 is a breve
    dot_factor = 2 - Fraction(1, 2 ** len(match["dots"]))
    return round(4 * TICKS_PER_QUARTER * whole_notes * dot_factor)


def _parse_pitch(token: str) -> int | None:
    match = _PITCH_PATTERN.search(token)
    if not match or _REST in token:
        return None
    letter, repeat_count = match[1], len(match[0])
    octave_start = 48 + 12 * repeat_count if letter.islower() else 60 - 12 * repeat_count
    return octave_start + LETTER_PITCH_CLASSES[letter.upper()] + token.count("#") - token.count("-")
