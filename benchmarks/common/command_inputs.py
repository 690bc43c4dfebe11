"""Input files for the offline commands, generated from a seed that nothing was tuned to."""

from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmarks.common.synthetic_parts import build_rolled_comping
from harness.ireal_links import build_ireal_link
from livecomp.capture.take_files import encode_score
from livecomp.engine.melody.fallback import generate_fallback_melody
from livecomp.midi.files import write_midi
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import build_diatonic_chord, format_chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.scale import analyze_spans
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER

SEED = 20270104
SONG_BAR_COUNT = 32
IREAL_SYMBOLS = ("C^7", "D-7", "E-7", "F^7", "G7", "A-7", "Bh7", "E7b9")
BASS_SCALE = (43, 45, 47, 48, 50, 52, 53, 55, 57)


def generate_chart(bar_count: int, rng: Random, chords_per_bar: int = 1) -> str:
    """Return a chart of random diatonic chords in a random key."""
    key = Key(rng.randrange(12), is_minor=rng.random() < 0.3)

    def generate_symbol() -> str:
        chord = build_diatonic_chord(key, rng.randint(1, 6), with_seventh=rng.random() < 0.5)
        return format_chord(chord, key)

    bars = (" ".join(generate_symbol() for _ in range(chords_per_bar)) for _ in range(bar_count))
    return " | ".join(bars)


def generate_song(bar_count: int, rng: Random) -> Score:
    """Return a score of two parts: melody, then chords."""
    spans = parse_chart(generate_chart(bar_count, rng)).build_spans(COMMON_TIME)
    melody = generate_fallback_melody(COMMON_TIME, tuple(analyze_spans(spans)), rng).notes
    return Score((Part("Melody", 1, melody), build_rolled_comping(spans, 120, rng)))


def generate_bass_line(bar_count: int, rng: Random) -> Score:
    scale_index, notes = 3, []
    for beat in range(4 * bar_count):
        notes.append(Note(beat * TICKS_PER_QUARTER, TICKS_PER_QUARTER, BASS_SCALE[scale_index]))
        scale_index = (scale_index + rng.choice((-4, -2, -1, -1, 1, 1, 2, 3))) % len(BASS_SCALE)
    return Score((Part("Bass", 0, tuple(notes)),))


def _write_chart(path: Path, bar_count: int, rng: Random) -> None:
    path.write_text(generate_chart(bar_count, rng))


def _write_dense_chart(path: Path, bar_count: int, rng: Random) -> None:
    path.write_text(generate_chart(bar_count, rng, chords_per_bar=4))


def _write_comping(path: Path, bar_count: int, rng: Random) -> None:
    _, chord_part = generate_song(bar_count, rng).parts
    write_midi(path, Score((chord_part,)))


def _write_bass_line(path: Path, bar_count: int, rng: Random) -> None:
    write_midi(path, generate_bass_line(bar_count, rng))


def _write_chordpro(path: Path, bar_count: int, rng: Random) -> None:
    symbols = generate_chart(bar_count, rng).split(" | ")
    path.write_text("\n".join(["{title: Song}", *(f"[{symbol}]some words" for symbol in symbols)]))


def _write_ireal_link(path: Path, bar_count: int, rng: Random) -> None:
    bars = (f"{rng.choice(IREAL_SYMBOLS)}   " for _ in range(bar_count))
    path.write_text(build_ireal_link({"Song": "[T44" + "|".join(bars) + "Z"}))


def _write_lead_sheet(path: Path, bar_count: int, rng: Random) -> None:
    symbols = generate_chart(bar_count, rng).split(" | ")
    markers = tuple((bar * COMMON_TIME.bar_ticks, symbol) for bar, symbol in enumerate(symbols))
    melody, _ = generate_song(bar_count, rng).parts
    score = Score((melody._replace(name="Lead"),), markers=markers)
    path.write_bytes(encode_score(score, path.suffix))


def _write_songs(directory: Path, song_count: int, rng: Random) -> None:
    directory.mkdir()
    for index in range(song_count):
        write_midi(directory / f"{index}.mid", generate_song(SONG_BAR_COUNT, rng))


_WRITERS: dict[str, Callable[[Path, int, Random], None]] = {
    "CHART.txt": _write_chart,
    "DENSE.txt": _write_dense_chart,
    "KEYS.mid": _write_comping,
    "BASS.mid": _write_bass_line,
    "SONG.cho": _write_chordpro,
    "IREAL.txt": _write_ireal_link,
    "SHEET.musicxml": _write_lead_sheet,
    "SONGS": _write_songs,
}


def prepare_argument(word: str, size: int, directory: Path) -> str:
    """If `word` names an input, write it once with `size` bars or songs, and return its name."""
    if word not in _WRITERS:
        return word
    path = directory / f"{size}-{word}"
    if not path.exists():
        _WRITERS[word](path, size, Random(f"{SEED} {path.name}"))
    return path.name
