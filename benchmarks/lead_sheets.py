"""Lead sheets of every style and common meter, read back by music21 and compared with the MIDI."""

import tempfile
from collections import Counter
from itertools import cycle, product
from pathlib import Path
from typing import Any

import click

import livecomp
from benchmarks.musicxml_charts import list_changes, read_music21_changes
from livecomp.midi.files import read_midi
from livecomp.storage.presets import PresetLibrary
from livecomp.theory.chord import CHORD_TYPES
from livecomp.theory.symbols import try_parse_chord
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

METERS = ("4/4", "3/4", "2/4", "2/2", "5/4", "6/8", "7/8", "9/8", "12/8")
CHARTS = (
    "Cm7 | F7b9 | Bbmaj7 | Ebmaj7#11 | Am7b5 | D7alt | Gm6 | Gm9 Gb13",
    "F#m | D | A/C# | Esus4 E | Bm7 | C#7 | N.C. | F#m",
    "Gb | Ebm | Abm7 Db7sus4 | Gb/Bb | Cb | Cdim7 | Db9 | Gb6/9",
    "G | Cadd9 | G/B | D | Em | C D7 | G | G",
)
EVERY_CHORD_TYPE = " | ".join(f"{root}{suffix}" for root, suffix in zip(cycle("CFBE"), CHORD_TYPES))


def compare_files(sheet_path: Path, midi_path: Path, meter: Meter) -> Counter[str]:
    import music21

    midi = read_midi(midi_path)
    part = music21.converter.parse(sheet_path, forceSource=True).parts[0]
    notes: list[Any] = list(part.stripTies().flatten().getElementsByClass("Note"))
    played_notes = midi.parts[0].notes
    chords = list_changes((tick, try_parse_chord(text)) for tick, text in midi.markers)
    read_chords, _ = read_music21_changes(sheet_path)
    bar_lengths = {
        round(sum(each.quarterLength for each in measure.notesAndRests) * TICKS_PER_QUARTER)
        for measure in part.getElementsByClass("Measure")
    }
    has_same_pitches = [note.pitch.midi for note in notes] == [note.pitch for note in played_notes]
    if mismatches := set(chords) ^ set(read_chords):
        click.echo(f"{sheet_path.name}: {sorted(mismatches)}")
    return Counter(
        {
            "Scores": 1,
            "Scores with the same pitches": has_same_pitches,
            "Scores with the same chords at the same ticks": not mismatches,
            "Scores whose bars are all full": bar_lengths == {meter.bar_ticks},
            "Notes": len(played_notes),
            "Notes within a sixteenth of their played onset": sum(
                abs(note.offset * TICKS_PER_QUARTER - played.start) <= TICKS_PER_QUARTER / 4
                for note, played in zip(notes, played_notes, strict=False)
            ),
            "Chords": len(chords),
        }
    )


@click.command(help=__doc__)
@click.option("--generations", type=int, help="[default: the preset's]")
@click.option("--keep", type=Path, metavar="DIRECTORY", help="Where to keep the files.")
def main(generations: int | None, keep: Path | None) -> None:
    presets = [entry.name for entry in PresetLibrary().entries if entry.preset.mode == "melody"]
    cases = [(*case, chart) for case, chart in zip(product(presets, METERS), cycle(CHARTS))]
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for seed, (preset, meter, chart) in enumerate([*cases, ("jazz", "4/4", EVERY_CHORD_TYPE)]):
            score = livecomp.render_melody(
                chart, preset=preset, meter=meter, seed=seed, generations=generations
            )
            stem = Path(keep or temporary_directory) / f"{preset}-{meter.replace('/', '-')}-{seed}"
            paths = score.save(f"{stem}.musicxml"), score.save(f"{stem}.mid")
            totals.update(compare_files(*paths, Meter.parse(meter)))
    for label, count in totals.items():
        click.echo(f"{label}: {count:d}")


if __name__ == "__main__":
    main()
