"""The accuracy of finding the melody, bar lines and chords in unannotated MIDI files.

POP909's raw files are imported without names, programs or channels and with their tracks shuffled,
and compared with the corrected labels. Lead sheets and solos get a generated accompaniment.
"""

import shutil
import tempfile
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random

import click
import mido

from benchmarks.common.import_cases import ImportCase, load_pop909_cases
from benchmarks.common.options import corpus_argument
from benchmarks.common.pieces import SPLITS, list_raw_pop909_files, load_pieces
from benchmarks.common.recordings import get_root_and_third
from benchmarks.common.synthetic_parts import arrange_block_chords, arrange_ensemble
from livecomp.midi.smf_parser import register_meta_specs
from livecomp.theory.score import Part
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH
from livecomp.training.corpus.loader import load_corpus
from livecomp.training.corpus.midi_import import ImportedPiece, import_score
from livecomp.training.corpus.piece import Piece, UnusablePieceError

TIMED_FILE_COUNT = 700
MIDO_SAMPLING_STRIDE = 5
FIRST_PROBE_TICK = TICKS_PER_QUARTER // 8  # so that no probe is on a chord boundary
PHASE_TOLERANCE_TICKS = 30
# Column: the counts that are its numerator and its denominator.
COLUMNS = {
    "track": ("correct_tracks", "imported_files"),
    "notes": ("correct_notes", "notes"),
    "beat": ("correct_beats", "probes"),
    "bar": ("correct_bars", "probes"),
    "chord": ("correct_chords", "probes"),
}


def merge_tracks(case: ImportCase) -> ImportCase:
    notes = tuple(sorted(note for part in case.score.parts for note in part.notes))
    controls = max((part.controls for part in case.score.parts), key=len)
    return case._replace(score=case.score._replace(parts=(Part("", 0, notes, controls),)))


def convert_to_imported_tick(imported: ImportedPiece, score_tick: int) -> int:
    return imported.normalizer.normalize_tick(score_tick - imported.beat_offset_ticks)


def count_correct_notes(case: ImportCase, imported: ImportedPiece) -> int:
    """Count the imported melody notes within a sixteenth of a true melody note of their pitch."""
    expected: set[tuple[int, int]] = set()
    for note in case.melody:
        sixteenth = convert_to_imported_tick(imported, note.start) // TICKS_PER_SIXTEENTH
        expected.update((sixteenth + error, note.pitch) for error in (-1, 0, 1))
    melody = imported.piece.melody
    return sum((note.start // TICKS_PER_SIXTEENTH, note.pitch) in expected for note in melody)


def is_in_phase(difference_ticks: int, period_ticks: int) -> bool:
    half_period = period_ticks // 2
    return (
        abs((difference_ticks + half_period) % period_ticks - half_period) <= PHASE_TOLERANCE_TICKS
    )


def probe_timeline(case: ImportCase, imported: ImportedPiece) -> Counter[str]:
    """Compare chord, beat phase and bar phase every eighth note that has a reference chord."""
    counts: Counter[str] = Counter()
    piece, reference = imported.piece, case.reference
    starts, reference_starts = ([span.start for span in each.chords] for each in (piece, reference))
    for score_tick in range(FIRST_PROBE_TICK, case.score.end, TICKS_PER_EIGHTH):
        tick = convert_to_imported_tick(imported, score_tick)
        reference_tick = case.to_reference_tick(score_tick)
        if expected := reference.chords[bisect_right(reference_starts, reference_tick) - 1].chord:
            chord = piece.chords[bisect_right(starts, tick) - 1].chord
            counts["probes"] += 1
            counts["correct_chords"] += get_root_and_third(chord) == get_root_and_third(expected)
            counts["correct_beats"] += is_in_phase(tick - reference_tick, TICKS_PER_QUARTER)
            counts["correct_bars"] += is_in_phase(tick - reference_tick, reference.meter.bar_ticks)
    return counts


def report_accuracy(name: str, cases: Iterable[ImportCase]) -> None:
    counts: Counter[str] = Counter()
    for case in cases:
        counts["files"] += 1
        try:
            imported = import_score(case.score, case.reference.id)
        except UnusablePieceError:
            continue
        counts["imported_files"] += 1
        counts["correct_tracks"] += imported.melody_part.notes == case.melody
        counts["notes"] += len(imported.piece.melody)
        counts["correct_notes"] += count_correct_notes(case, imported)
        counts.update(probe_timeline(case, imported))
    cells = "".join(
        f"{counts[numerator] / counts[denominator]:9.1%}" if counts[numerator] else f"{'-':>9}"
        for numerator, denominator in COLUMNS.values()
    )
    print(f"{name:32}{counts['imported_files']:5}/{counts['files']:<4}{cells}")


def report_arrangements(name: str, pieces: list[Piece], with_merged_tracks: bool) -> None:
    rng = Random(1)
    blocks = [ImportCase(arrange_block_chords(piece, rng), piece.melody, piece) for piece in pieces]
    ensembles = [ImportCase(arrange_ensemble(piece, rng), piece.melody, piece) for piece in pieces]
    report_accuracy(f"{name} with block chords", blocks)
    report_accuracy(f"{name} with a band", ensembles)
    if with_merged_tracks:
        report_accuracy("The block chords in one track", map(merge_tracks, blocks))


def report_speed(corpus: Path) -> None:
    paths = list_raw_pop909_files(corpus)[:TIMED_FILE_COUNT]
    with tempfile.TemporaryDirectory() as directory:
        for path in paths:
            shutil.copyfile(path, Path(directory, path.name))
        start_s, cpu_start_s = time.perf_counter(), time.process_time()
        pieces = load_corpus([Path(directory)])
        duration_s, cpu_s = time.perf_counter() - start_s, time.process_time() - cpu_start_s
    register_meta_specs()
    start_s = time.perf_counter()
    for path in paths[::MIDO_SAMPLING_STRIDE]:
        mido.MidiFile(path)
    mido_s = MIDO_SAMPLING_STRIDE * (time.perf_counter() - start_s)
    print(
        f"{len(paths)} files, {len(pieces)} pieces: {duration_s:.1f} s (target 40 s; "
        f"CPU {cpu_s:.1f} s), {duration_s / mido_s:.1f} times what mido takes only to load them"
    )


@click.command(help=__doc__)
@corpus_argument
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--speed", is_flag=True, help=f"Only time the import of {TIMED_FILE_COUNT} files.")
def main(corpus: Path, split: str, speed: bool) -> None:
    if speed:
        report_speed(corpus)
        return
    print(f"{'':32}{'read':^10}" + "".join(f"{column:>9}" for column in COLUMNS))
    pop_cases = list(load_pop909_cases(corpus, split))
    report_accuracy("POP909, tracks shuffled", pop_cases)
    report_accuracy("POP909, merged into one track", map(merge_tracks, pop_cases))
    lead_sheets = load_pieces(corpus, ("ballad", "folk"), split)
    report_arrangements("Lead sheets", lead_sheets, with_merged_tracks=True)
    solos = load_pieces(corpus, ("jazz", "blues"), split)
    report_arrangements("Solos", solos, with_merged_tracks=False)


if __name__ == "__main__":
    main()
