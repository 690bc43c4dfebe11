from itertools import pairwise

import msgspec
import pytest

import livecomp
from livecomp.config.melody import EvolutionSettings
from livecomp.melody.syncopation import syncopate_notes
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH
from tests.melody.builders import build_window

EIGHTH_PATTERN, SIXTEENTH_PATTERN = "2...2...2...2...", "1...1...1...1..."


def syncopate_rhythm(rhythm, pattern, meter=COMMON_TIME, min_tick=0, chart="C | G"):
    """Apply `pattern` to `rhythm`, a list of (start, length) in sixteenths."""
    notes = [Note(*(round(each * TICKS_PER_SIXTEENTH) for each in pair), 60) for pair in rhythm]
    result = syncopate_notes(notes, pattern, build_window(chart, meter), min_tick)
    return [
        (note.start / TICKS_PER_SIXTEENTH, note.length / TICKS_PER_SIXTEENTH) for note in result
    ]


@pytest.mark.parametrize(
    ("rhythm", "pattern", "expected"),
    [
        ([(0, 16), (16, 8)], EIGHTH_PATTERN, [(0, 14), (14, 10)]),
        ([(0, 6), (6, 2), (8, 8)], EIGHTH_PATTERN, [(0, 6), (6, 10)]),
        ([(0, 2), (2, 2), (4, 2)], SIXTEENTH_PATTERN, [(0, 2), (2, 1), (3, 3)]),
        ([(4, 2), (20, 2)], ".|....1", [(4, 2), (19, 3)]),
        ([(0, 4 / 3), (4 / 3, 4 / 3), (8 / 3, 4 / 3)], "1", [(0, 1), (1, 5 / 3), (3, 1)]),
    ],
)
def test_onsets_move_earlier_and_keep_their_ends(rhythm, pattern, expected):
    assert syncopate_rhythm(rhythm, pattern) == expected


@pytest.mark.parametrize(
    ("rhythm", "options"),
    [
        ([(2, 2), (4, 2), (6, 2)], {}),
        ([(3, 1), (4, 4)], {}),
        ([(4.5, 2)], {}),
        ([(4, 4)], {"min_tick": 480}),
        ([(16, 4)], {"chart": "N.C. | G"}),
        ([(4, 4)], {"meter": Meter(6, 8)}),
    ],
    ids=["run", "no-gap", "off-grid", "not-editable", "no-chord", "compound"],
)
def test_onsets_that_cannot_move_are_unchanged(rhythm, options):
    assert syncopate_rhythm(rhythm, EIGHTH_PATTERN, **options) == rhythm


@pytest.mark.parametrize("pattern", ["", "x...", "4...", "1...|", "1" * 257])
def test_invalid_pattern_is_rejected(pattern):
    with pytest.raises(msgspec.ValidationError, match="syncopation"):
        msgspec.convert({"syncopation": [pattern]}, EvolutionSettings)


@pytest.mark.parametrize(("preset", "step_ticks"), [("bossa", 240), ("funk", 120)])
def test_bundled_preset_is_syncopated_and_monophonic(preset, step_ticks):
    score = livecomp.render_melody("Dm7 | G7", preset=preset, bars=16, generations=2)
    pairs = list(pairwise(score.notes["Lead"]))
    syncopated_count = sum(
        note.start % (2 * step_ticks) == step_ticks and following.start > note.start + step_ticks
        for note, following in pairs
    )
    assert syncopated_count > 0.15 * len(pairs)
    assert all(note.end <= following.start for note, following in pairs)
