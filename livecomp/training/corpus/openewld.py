"""Reader for MusicXML lead sheets, such as OpenEWLD's. Repeats are not expanded."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from livecomp.storage.charts import read_chart_text
from livecomp.theory.chart.musicxml import parse_lead_sheet
from livecomp.theory.chord import ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.symbols import try_parse_chord
from livecomp.timing.tempo import DEFAULT_BPM
from livecomp.training.corpus.bar_normalization import BarNormalizer, SourceBar
from livecomp.training.corpus.piece import Piece, UnusablePieceError, get_group_key

_MIN_DIATONIC_FRACTION = 0.9


def read_openewld(path: Path) -> Piece:
    """Read the first voice and the chords of a lead sheet, which may be compressed.

    Only a file in OpenEWLD's layout, `dataset/<authors>/<title>/<title>.mxl`, gets a style.
    """
    sheet = parse_lead_sheet(read_chart_text(path))
    if sheet.symbols_by_tick and not sheet.melody:
        raise UnusablePieceError("chords with no melody")
    normalizer = BarNormalizer([SourceBar(bar.start, bar.length, bar.meter) for bar in sheet.bars])
    melody = normalizer.normalize_melody(sheet.melody)
    end_tick = sheet.bars[-1].start + sheet.bars[-1].length
    spans = []
    for start, end in pairwise([*sorted(sheet.symbols_by_tick), end_tick]):
        chord = try_parse_chord(sheet.symbols_by_tick[start])  # None for N.C.
        spans.append(
            ChordSpan(start, end - start, chord and chord.transpose_by(sheet.transposition))
        )
    chords = normalizer.normalize_chords(spans, melody)
    return Piece(
        id=f"openewld/{path.stem}",
        style=_classify_style(path, chords),
        meter=normalizer.meter,
        bpm=sheet.bpm or DEFAULT_BPM,
        melody=melody,
        chords=chords,
        group=get_group_key(path.stem),
    )


def _classify_style(path: Path, chords: Sequence[ChordSpan]) -> str:
    authors_directory = path.parent.parent
    if authors_directory.parent.name != "dataset":
        return ""
    is_folk = "[Traditional]" in authors_directory.name or _has_folk_harmony(chords)
    return "folk" if is_folk else "ballad"


def _has_folk_harmony(spans: Sequence[ChordSpan]) -> bool:
    """Return whether major, minor and dominant seventh chords of one major scale predominate."""
    chords = [(span.length, span.chord) for span in spans if span.chord]
    simple_chords = [(length, chord) for length, chord in chords if chord.suffix in ("", "m", "7")]
    diatonic_ticks = max(
        sum(length for length, chord in simple_chords if not chord.mask & ~Key(tonic).mask)
        for tonic in range(12)
    )
    return diatonic_ticks >= _MIN_DIATONIC_FRACTION * sum(length for length, _ in chords)
