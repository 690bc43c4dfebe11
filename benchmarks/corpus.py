"""The size of the corpus by style and split, and a check that melodies and chords are aligned."""

from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.common.options import corpus_argument
from benchmarks.common.pieces import SPLITS, STYLES, load_pieces
from livecomp.theory.pitch import is_in_mask
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.piece import Piece


def measure_chord_tone_fraction(pieces: Iterable[Piece], offset_bars: int = 0) -> float:
    """Return the fraction of on-beat melody notes that are in the chord `offset_bars` later."""
    is_chord_tone = []
    for piece in pieces:
        chord_starts = [span.start for span in piece.chords]
        for note in piece.melody:
            tick = note.start + offset_bars * piece.meter.bar_ticks
            chord = piece.chords[bisect_right(chord_starts, tick) - 1].chord
            if chord and note.start % TICKS_PER_QUARTER == 0:
                is_chord_tone.append(is_in_mask(note.pitch, chord.mask))
    return sum(is_chord_tone) / max(len(is_chord_tone), 1)


@click.command(help=__doc__)
@corpus_argument
def main(corpus: Path) -> None:
    print(f"{'style':8}{'train':>6}{'tune':>6}{'test':>6}{'bars':>8}  chord tones  1 bar off")
    for style in STYLES:
        pieces_by_split = [load_pieces(corpus, [style], split) for split in SPLITS]
        pieces = [piece for split_pieces in pieces_by_split for piece in split_pieces]
        counts = "".join(f"{len(split_pieces):6}" for split_pieces in pieces_by_split)
        print(
            f"{style:8}{counts}{sum(piece.bar_count for piece in pieces):8}"
            f"{measure_chord_tone_fraction(pieces):13.2f}"
            f"{measure_chord_tone_fraction(pieces, offset_bars=1):11.2f}"
        )


if __name__ == "__main__":
    main()
