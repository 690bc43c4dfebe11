"""Kept phrases on disk: one TOML file each, whose stem is the name of the phrase."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count, pairwise
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.engine.melody.segment import MelodySegment
from livecomp.errors import UserError, suggest_choices
from livecomp.filesystem import create_directory, lock_file, normalize_name, sanitize_file_name
from livecomp.midi_protocol import MAX_DATA_VALUE
from livecomp.storage.file_signature import FileSignature, read_file_signature
from livecomp.storage.paths import get_data_directory
from livecomp.storage.toml_files import read_toml, write_toml
from livecomp.theory.chord import NO_CHORD_SYMBOL, AnalyzedChordSpan, format_chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

MAX_PHRASE_BARS = 32
PHRASE_SUFFIX = ".toml"

_Tick = Annotated[int, Meta(ge=0)]
_DataByte = Annotated[int, Meta(ge=0, le=MAX_DATA_VALUE)]


class StoredChord(Struct, forbid_unknown_fields=True):
    """A chord from tick `start`. Bit n of `scale` is pitch class n."""

    start: _Tick
    symbol: str
    key: str
    scale: Annotated[int, Meta(ge=1, le=0xFFF)]


class StoredPhrase(Struct, forbid_unknown_fields=True):
    """The file format. A note is [start tick, length in ticks, pitch, velocity]."""

    version: Literal[1]
    meter: str
    bars: Annotated[int, Meta(ge=1, le=MAX_PHRASE_BARS)]
    tempo: Annotated[float, Meta(ge=MIN_BPM, le=MAX_BPM)]
    swing: Annotated[float, Meta(ge=0, le=1)]
    notes: Annotated[list[tuple[_Tick, _Tick, _DataByte, _DataByte]], Meta(min_length=1)]
    chords: Annotated[list[StoredChord], Meta(min_length=1)]


def get_phrases_directory() -> Path:
    return get_data_directory() / "phrases"


def list_kept_phrases(on_error: Callable[[str], None]) -> tuple[KeptPhrase, ...]:
    """Return the phrases, newest first. An invalid file is reported and left unchanged."""
    signatures = {path: read_file_signature(path) for path in _list_paths().values()}
    phrases = []
    for path in sorted(signatures, key=lambda path: signatures[path] or (), reverse=True):
        try:
            phrases.append(_read_phrase(path, signatures[path]))
        except UserError as error:
            on_error(str(error))
    return tuple(phrases)


def load_kept_phrase(name: str) -> KeptPhrase:
    path = _find_path(name)
    return _read_phrase(path, read_file_signature(path))


def save_kept_phrase(phrase: KeptPhrase) -> str:
    """Store `phrase` under the first free name of the form `phrase 1`, and return that name."""
    segment, directory = phrase.segment, get_phrases_directory()
    chords = [
        StoredChord(span.start, format_chord(span.chord, span.key), str(span.key), span.scale_mask)
        for span in segment.harmony
    ]
    notes = [(note.start, note.length, note.pitch, note.velocity) for note in segment.notes]
    bpm = min(max(phrase.bpm, MIN_BPM), MAX_BPM)
    stored = StoredPhrase(1, str(phrase.meter), phrase.bar_count, bpm, phrase.swing, notes, chords)
    create_directory(directory)
    with lock_file(directory):
        paths = _list_paths()
        name = next(name for number in count(1) if (name := f"phrase {number}") not in paths)
        write_toml(directory / (name + PHRASE_SUFFIX), stored)
    return name


def rename_kept_phrase(name: str, new_name: str) -> str:
    """Return `new_name` as it is stored. Raise UserError rather than replace another phrase."""
    if not (stem := sanitize_file_name(new_name)):
        raise UserError(f"{new_name!r} cannot be a file name. Use letters or digits.")
    with lock_file(get_phrases_directory()):
        path = _find_path(name)
        if _list_paths().get(normalize_name(stem), path) != path:
            raise UserError(f"There is already a phrase called {stem!r}. Choose another name.")
        try:
            path.rename(path.with_name(stem + PHRASE_SUFFIX))
        except OSError as error:
            raise UserError(f"Cannot rename {path}: {error.strerror}.") from error
    return stem


def _list_paths() -> dict[str, Path]:
    """Return the files by normalized name."""
    paths = get_phrases_directory().glob(f"[!.]*{PHRASE_SUFFIX}")
    return {normalize_name(path.stem): path for path in paths}


def _find_path(name: str) -> Path:
    paths = _list_paths()
    if path := paths.get(normalize_name(name)):
        return path
    suggestion = suggest_choices(name, (path.stem for path in paths.values()))
    raise UserError(f"There is no kept phrase called {name!r}. {suggestion}")


@lru_cache(maxsize=1024)
def _read_phrase(path: Path, _signature: FileSignature | None) -> KeptPhrase:
    stored = read_toml(path, StoredPhrase)
    try:
        meter = Meter.parse(stored.meter)
        segment = _build_segment(stored, stored.bars * meter.bar_ticks)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return KeptPhrase(path.stem, segment, meter, stored.tempo, stored.swing)


def _build_segment(stored: StoredPhrase, length_ticks: int) -> MelodySegment:
    chord_ticks = [*(chord.start for chord in stored.chords), length_ticks]
    note_ticks = [*(start for start, *_ in stored.notes), length_ticks]
    intervals = [*pairwise(chord_ticks), *pairwise(note_ticks)]
    if chord_ticks[0] or any(start >= end for start, end in intervals):
        raise UserError(
            f"The starts of `notes` and of `chords` must increase and be below {length_ticks}, "
            "and the first chord must start at 0."
        )
    harmony = tuple(
        AnalyzedChordSpan(
            chord.start,
            end - chord.start,
            None if chord.symbol == NO_CHORD_SYMBOL else parse_chord(chord.symbol),
            Key.parse(chord.key),
            chord.scale,
        )
        for chord, end in zip(stored.chords, chord_ticks[1:], strict=True)
    )
    segment = MelodySegment(length_ticks, tuple(Note(*note) for note in stored.notes), harmony)
    return segment._replace(notes=segment.get_clipped_notes())
