"""The accuracy of key estimation from chords, against the key signatures of POP909-CL."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import click
import mido

from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from livecomp.midi.files import read_midi
from livecomp.midi.smf_parser import register_meta_specs
from livecomp.theory.chord import ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.tonality import KeyTracker, estimate_keys
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.block_chords import label_block_chords


class LabeledSong(NamedTuple):
    """A song's chords, and the key signature at each."""

    spans: list[ChordSpan]
    keys: list[Key]


def read_key_signatures(path: Path) -> list[tuple[float, Key]]:
    """Return the tick and key of each key signature on the file's first track."""
    register_meta_specs()
    file = mido.MidiFile(path)
    track = file.tracks[0]
    file_ticks = accumulate(message.time for message in track)
    return [
        (file_tick * TICKS_PER_QUARTER / file.ticks_per_beat, Key.parse(message.key))
        for file_tick, message in zip(file_ticks, track, strict=True)
        if message.type == "key_signature"
    ]


def load_labeled_songs(corpus: Path, split: str) -> Iterator[LabeledSong]:
    path_by_song = {path.stem: path for path in corpus.rglob("POP909_processed/*.mid")}
    for piece in load_pieces(corpus, ["pop"], split):
        path = path_by_song[piece.group]
        if signatures := read_key_signatures(path):
            spans = label_block_chords(read_midi(path).parts[-1].notes)
            change_ticks = [tick for tick, _ in signatures[1:]]
            keys = [signatures[bisect_right(change_ticks, span.start)][1] for span in spans]
            yield LabeledSong(spans, keys)


def estimate_keys_online(spans: Sequence[ChordSpan]) -> list[Key]:
    """Return the key that the live tracker reports at the start of each span."""
    tracker, keys = KeyTracker(), []
    for span in spans:
        if span.chord:
            tracker.preview_chord(span.chord)
        keys.append(tracker.key)
        if span.chord:
            tracker.commit_chord(span.chord, span.length)
    return keys


@click.command(help=__doc__)
@corpus_argument
@split_option
def main(corpus: Path, split: str) -> None:
    songs = list(load_labeled_songs(corpus, split))
    for name, estimator in (("live", estimate_keys_online), ("with look-ahead", estimate_keys)):
        total_ticks = same_scale_ticks = same_key_ticks = 0
        for spans, keys in songs:
            for span, expected, estimated in zip(spans, keys, estimator(spans), strict=True):
                total_ticks += span.length
                same_scale_ticks += span.length * (estimated.mask == expected.mask)
                same_key_ticks += span.length * (estimated == expected)
        print(
            f"{name:16} same scale {same_scale_ticks / total_ticks:.1%}, "
            f"same tonic and mode {same_key_ticks / total_ticks:.1%}"
        )


if __name__ == "__main__":
    main()
