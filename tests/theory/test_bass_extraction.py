import pytest

from livecomp.errors import UserError
from livecomp.theory.bass_extraction import extract_bass_line
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score

BASS_PITCHES = [48, 43, 45, 41, 43, 48] * 8


def build_part(name="", intervals=(0,), length=480, strum_ticks=0):
    """Return a part that plays `intervals` above each of BASS_PITCHES, `strum_ticks` apart."""
    notes = (
        Note(480 * beat + strum_ticks * index, length, pitch + interval)
        for beat, pitch in enumerate(BASS_PITCHES)
        for index, interval in enumerate(intervals)
    )
    return Part(name, 2, tuple(sorted(notes)))


@pytest.mark.parametrize(
    "bass",
    [
        pytest.param(build_part(), id="single notes"),
        pytest.param(build_part(intervals=(0, -12), strum_ticks=9), id="octaves"),
        pytest.param(build_part(length=640), id="legato"),
        pytest.param(build_part(intervals=(36,)), id="high register"),
    ],
)
def test_monophonic_part_is_returned_unchanged(bass):
    assert extract_bass_line(Score((bass,)))[0] == bass


def test_lowest_part_is_selected_ignoring_drums_and_brief_parts():
    drums = build_part("Kit", (-10,))._replace(is_drums=True)
    brief_part = Part("Boom", 5, (Note(0, 480, 24),))
    cello = build_part("Cello")
    score = Score((build_part("Keys", (12, 16, 19)), drums, cello, brief_part))
    assert extract_bass_line(score) == (cello, '"Cello" (F2 to C3), the lowest of 3 parts')


@pytest.mark.parametrize(
    ("parts", "expected_cause"),
    [
        ((), "no notes"),
        ((build_part()._replace(is_drums=True),), "only drums"),
        ((build_part(intervals=(0, 4, 7)),), "no clear bass line.*channel 3"),
        ((build_part(intervals=(0, 4, 7), strum_ticks=60, length=350),), "no clear bass line"),
        (
            (build_part("Keys", (0, 16, 19), 40), build_part("Tune", (24,))),
            'lowest part, "Keys", plays chords',
        ),
    ],
)
def test_score_without_bass_line_is_rejected(parts, expected_cause):
    with pytest.raises(UserError, match=expected_cause):
        extract_bass_line(Score(parts))
