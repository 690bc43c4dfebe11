"""The accuracy of live chord recognition.

A chord counts from the moment it is reported, so the time spent grouping its notes counts as wrong.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from random import Random

import click

from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from benchmarks.common.recordings import (
    get_root_and_third,
    load_chord_models,
    render_piano_recordings,
)
from livecomp.prediction.models import ChordModels
from livecomp.recognition.recognizer import ChordRecognizer
from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan
from livecomp.theory.pitch import Note, build_mask
from livecomp.theory.score import Part
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.piece import Piece
from livecomp.training.listen import comping
from livecomp.training.listen.dataset import sample_excerpt
from livecomp.training.listen.labeled_recording import (
    LabeledRecording,
    TimingJitter,
    render_recording,
    replay_recording,
)

LOOSE_TIMING = TimingJitter(drift_s=0.02, scatter_s=0.006, overlap_s=0.03)
ROLLED_TIMING = TimingJitter(drift_s=0.01, roll_s=0.025)
MAX_COMPING_BPM = 160
MAX_CLEAN_LATENCY_S = 0.02
NON_CHORD_RUN_COUNT = 100
NON_CHORD_GENERATORS = {
    "drums": comping.generate_drums,
    "clusters": comping.generate_clusters,
    "single notes": comping.generate_single_notes,
}
BASELINE_TEMPLATES = [
    Chord.from_root(root, chord_type)
    for chord_type in ("", "m", "7", "m7", "maj7")
    for root in range(12)
]

# The time and new value of each change of the reported chord. The first is NO_CHORD_YET.
ChordChanges = list[tuple[float, Chord | None]]
NO_CHORD_YET = (-1.0, None)


@cache
def match_template(pitch_class_mask: int, bass_pitch_class: int) -> Chord:
    """The baseline: the template that differs in the fewest pitch classes; ties go to the bass."""

    def compute_mismatch(chord: Chord) -> tuple[int, bool]:
        return (chord.mask ^ pitch_class_mask).bit_count(), chord.root != bass_pitch_class

    return min(BASELINE_TEMPLATES, key=compute_mismatch)


def recognize_chords(
    models: ChordModels, recording: LabeledRecording
) -> tuple[ChordChanges, ChordChanges]:
    """Return the chord changes that the recognizer reports, and those of the baseline."""
    recognizer = ChordRecognizer(models.classifier, recording.meter)
    changes: ChordChanges = [NO_CHORD_YET]
    baseline_changes: ChordChanges = [NO_CHORD_YET]
    for now_s in replay_recording(recording, recognizer):
        recognizer.update_chord(now_s, recording.get_beat(now_s))
        chord = None if recognizer.is_no_chord else recognizer.chord
        if chord != changes[-1][1]:
            changes.append((now_s, chord))
        if pitches := recognizer.keyboard_state.sounding_pitches:
            chord = match_template(build_mask(pitches), pitches[0] % 12)
            if chord != baseline_changes[-1][1]:
                baseline_changes.append((now_s, chord))
    return changes, baseline_changes


def add_label_agreement(
    totals: defaultdict[str, float], changes: ChordChanges, recording: LabeledRecording
) -> None:
    """Add durations of agreement with the labels (keys ending in `_s`) and counts of changes."""
    change_times_s = [time_s for time_s, _ in changes]
    for start_s, end_s, expected in recording.labels:
        if not expected:
            continue
        first, stop = bisect_right(change_times_s, start_s), bisect_right(change_times_s, end_s)
        segments = pairwise([start_s, *change_times_s[first:stop], end_s])
        for (_, chord), (from_s, to_s) in zip(changes[first - 1 : stop], segments, strict=True):
            duration_s = to_s - from_s
            is_correct = get_root_and_third(chord) == get_root_and_third(expected)
            totals["total_s"] += duration_s
            totals["correct_s"] += duration_s * is_correct
            totals["correct_root_s"] += duration_s * bool(chord and chord.root == expected.root)
            if expected.third:
                totals["with_third_s"] += duration_s
                totals["correct_with_third_s"] += duration_s * is_correct
    for source, chords in (
        ("reported", [chord for _, chord in changes]),
        ("labeled", [label.chord for label in recording.labels]),
    ):
        for before, after in pairwise(filter(None, chords)):
            is_root_or_third_change = get_root_and_third(before) != get_root_and_third(after)
            totals[f"{source}_changes"] += before != after
            totals[f"{source}_root_or_third_changes"] += is_root_or_third_change


def report_accuracy(name: str, models: ChordModels, recordings: Iterable[LabeledRecording]) -> None:
    totals: defaultdict[str, float] = defaultdict(float)
    baseline: defaultdict[str, float] = defaultdict(float)
    for recording in recordings:
        changes, baseline_changes = recognize_chords(models, recording)
        add_label_agreement(totals, changes, recording)
        add_label_agreement(baseline, baseline_changes, recording)
    print(
        f"{name:38}{totals['correct_s'] / totals['total_s']:8.1%}"
        f"{totals['correct_with_third_s'] / totals['with_third_s']:9.1%}"
        f"{totals['correct_root_s'] / totals['total_s']:8.1%}"
        f"{totals['reported_changes'] / totals['labeled_changes']:9.2f}"
        f"{totals['reported_root_or_third_changes'] / totals['labeled_root_or_third_changes']:9.2f}"
        f"{baseline['correct_s'] / baseline['total_s']:10.1%}"
        f"{baseline['reported_changes'] / baseline['labeled_changes']:9.2f}"
    )


def generate_recordings(
    pieces: Sequence[Piece], texture: str, with_melody: bool = False
) -> Iterator[LabeledRecording]:
    """Yield a generated keyboard part over an excerpt of each piece."""
    rng = Random(1)
    for index, piece in enumerate(pieces):
        chords, melody = sample_excerpt(piece, rng)
        pedal_style = comping.PEDAL_STYLES[index % len(comping.PEDAL_STYLES)]
        jitter = ROLLED_TIMING if index % 2 else LOOSE_TIMING
        melody = melody if with_melody else []
        part = comping.generate_comping(chords, texture, rng, pedal_style, melody)
        bpm = min(piece.bpm, MAX_COMPING_BPM)
        yield render_recording(part, chords, piece.meter, bpm, jitter, rng)


def render_clean_voicings(chords: Sequence[Chord], is_open: bool) -> LabeledRecording:
    """Play each chord for a half note. An open voicing raises all but root and fifth an octave."""
    length = 2 * TICKS_PER_QUARTER
    spans = [ChordSpan(index * length, length, chord) for index, chord in enumerate(chords)]
    notes = []
    for span, chord in zip(spans, chords, strict=True):
        for index, interval in enumerate(chord.intervals):
            octave_pitch = 60 if is_open and index not in (0, 2) else 48
            notes.append(Note(span.start, length - 10, octave_pitch + chord.root + interval))
    return render_recording(Part("", 0, tuple(notes)), spans, COMMON_TIME, 120)


def report_clean_voicings(models: ChordModels) -> None:
    """Test every type on every root, close and open, alone and in a shuffled sequence."""
    chords = [Chord.from_root(root, name) for root, name in product(range(12), CHORD_TYPES)]
    Random(1).shuffle(chords)
    correct_count = total_count = 0
    for is_open, sequence in product((False, True), [chords, *([chord] for chord in chords)]):
        recording = render_clean_voicings(sequence, is_open)
        changes, _ = recognize_chords(models, recording)
        total_count += len(sequence)
        correct_count += sum(
            chord == label.chord and time_s - label.start_s < MAX_CLEAN_LATENCY_S
            for (time_s, chord), label in zip(changes[1:], recording.labels, strict=False)
        )
    print(
        f"Clean voicings recognized exactly within {MAX_CLEAN_LATENCY_S * 1000:.0f} ms: "
        f"{correct_count} of {total_count} (target: all)\n"
    )


def report_false_positives(models: ChordModels) -> None:
    """Count the eight-bar runs of non-chordal playing in which any chord is reported."""
    for name, generate_notes in NON_CHORD_GENERATORS.items():
        count = 0
        for seed in range(NON_CHORD_RUN_COUNT):
            part = Part("", 0, tuple(generate_notes(Random(seed), 0, 8 * COMMON_TIME.bar_ticks)))
            changes, _ = recognize_chords(models, render_recording(part, (), COMMON_TIME, 110))
            count += any(chord for _, chord in changes)
        print(f"{name}: a chord reported in {count} of {NON_CHORD_RUN_COUNT} eight-bar runs")


@click.command(help=__doc__)
@corpus_argument
@split_option
def main(corpus: Path, split: str) -> None:
    models = load_chord_models()
    report_clean_voicings(models)
    print(f"{'':38}root+3rd  maj/min    root  changes  of root  template  changes")
    pop, standards, jazz = (
        load_pieces(corpus, [name], split) for name in ("pop", "ballad", "jazz")
    )
    piano = list(render_piano_recordings(pop))
    conditions: dict[str, Iterable[LabeledRecording]] = {
        f"POP909, {len(pop)} songs (target 91%)": piano,
        "  bar lines and beats misplaced": (each._replace(first_beat=1.37) for each in piano),
        "  an unrelated tempo": (each._replace(beats_per_s=1.83) for each in piano),
        "  loose timing": render_piano_recordings(pop, LOOSE_TIMING),
        "  every chord rolled": render_piano_recordings(pop, ROLLED_TIMING),
    }
    for texture in ("block", "inversions", "two hands", "stride", "alberti", "arpeggio"):
        conditions[f"Generated, standards: {texture}"] = generate_recordings(standards, texture)
    conditions["Generated, standards: block and melody"] = generate_recordings(
        standards, "block", with_melody=True
    )
    for texture in ("shells", "spread", "walking", "rootless"):
        conditions[f"Generated, jazz: {texture}"] = generate_recordings(jazz, texture)
    for name, recordings in conditions.items():
        report_accuracy(name, models, recordings)
    report_false_positives(models)


if __name__ == "__main__":
    main()
