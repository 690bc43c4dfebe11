"""music21's Bach chorales, used only for evaluation. They are parsed once, then cached."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import msgspec

from benchmarks.common.pieces import get_cache_directory
from livecomp.filesystem import write_atomically
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.harmony.kern import Chorale

VOICE_NAMES = ("Bass", "Tenor", "Alto", "Soprano")
NGRAM_SIZE = 12  # bass intervals
MAX_SHARED_NGRAM_FRACTION = 0.25


def load_chorales() -> list[Chorale]:
    cache_path = get_cache_directory() / f"chorales-music21-{version('music21')}.msgpack"
    if not cache_path.exists():
        from music21 import corpus

        paths = sorted(path for path in corpus.getComposer("bach") if path.suffix != ".krn")
        chorales = (_convert_score(p.stem.removeprefix("bwv"), corpus.parse(p)) for p in paths)
        write_atomically(cache_path, msgspec.msgpack.encode(list(filter(None, chorales))))
    return msgspec.msgpack.decode(cache_path.read_bytes(), type=list[Chorale])


def load_unseen_chorales(training_chorales: Sequence[Chorale]) -> list[Chorale]:
    """Return the chorales that share no BWV number with the training set.

    Shared bass n-grams exclude a training chorale that appears under another number.
    """
    training_numbers = {_get_bwv_number(chorale) for chorale in training_chorales}
    training_ngrams = set().union(*map(_get_bass_ngrams, training_chorales))

    def is_unseen(chorale: Chorale) -> bool:
        ngrams = _get_bass_ngrams(chorale)
        is_distinct = len(ngrams & training_ngrams) < MAX_SHARED_NGRAM_FRACTION * len(ngrams)
        return is_distinct and _get_bwv_number(chorale) not in training_numbers

    return list(filter(is_unseen, load_chorales()))


def _convert_score(name: str, score: Any) -> Chorale | None:
    """Convert a music21 score. Return None if it lacks one of the four voices."""
    parts = {part.partName: part for part in score.parts}
    if not set(VOICE_NAMES) <= set(parts):
        return None
    pickup_padding = parts["Bass"].measure(0, indicesNotNumbers=True).paddingLeft
    voices = [parts[voice_name].stripTies().flatten() for voice_name in VOICE_NAMES]
    bass, soprano = voices[0], voices[-1]

    def get_tick(element: Any) -> int:
        return round((element.offset + pickup_padding) * TICKS_PER_QUARTER)

    def convert_notes(voice: Any) -> tuple[Note, ...]:
        return tuple(
            Note(
                get_tick(note), round(note.quarterLength * TICKS_PER_QUARTER), note.pitches[0].midi
            )
            for note in voice.notes
            if note.quarterLength  # a grace note has none
        )

    meters = tuple(
        (get_tick(each) if each.offset else 0, Meter(each.numerator, each.denominator))
        for each in bass.getElementsByClass("TimeSignature")
    )
    fermata_ticks = frozenset(
        get_tick(note)
        for note in soprano.notes
        if any(expression.name == "fermata" for expression in note.expressions)
    )
    return Chorale(name, meters, tuple(map(convert_notes, voices)), fermata_ticks)


def _get_bwv_number(chorale: Chorale) -> str:
    """Return the number of the work, without the movement."""
    return re.findall(r"\d+", chorale.name)[0]


def _get_bass_ngrams(chorale: Chorale) -> set[tuple[int, ...]]:
    intervals = [(after.pitch - before.pitch) % 12 for before, after in pairwise(chorale.bass)]
    starts = range(len(intervals) - NGRAM_SIZE + 1)
    return {tuple(intervals[start : start + NGRAM_SIZE]) for start in starts}
