"""The generator's side of the form: cadences, pitch limits, register and recalled tunes."""

from statistics import fmean

import pytest
from msgspec.structs import replace

from livecomp.melody.request import PhraseRequest
from tests.melody.builders import build_window, parse_notes
from tests.melody.test_generator import BAR_TICKS, generate_phrase

REQUEST = PhraseRequest(0, build_window("F | G | C | C"))
TUNE = parse_notes("A4 C5 A4 F4 | G4 B4 D5:2 | E5 D5 C5 D5 | E5:4")


def find_last_long_note(notes):
    next_starts = [note.start for note in notes[1:]] + [4 * BAR_TICKS]
    pairs = zip(notes, next_starts, strict=True)
    return [note for note, next_start in pairs if next_start - note.start >= 720][-1]


@pytest.mark.parametrize("seed", range(3))
def test_answer_ends_on_a_long_tonic_or_fifth_and_question_avoids_the_tonic(seed):
    answer = generate_phrase(replace(REQUEST, cadence="closed"), seed, 2).notes
    assert find_last_long_note(answer).start >= 2 * BAR_TICKS
    assert find_last_long_note(answer).pitch % 12 in (0, 7)
    tonic_ending = (*TUNE[:-1], TUNE[-1]._replace(pitch=72))
    request = replace(REQUEST, cadence="open", existing_notes=tonic_ending, keep_rhythm=True)
    assert generate_phrase(request, seed, 2).notes[-1].pitch % 12 != 0


def test_notes_keep_within_the_pitch_range():
    notes = generate_phrase(replace(REQUEST, min_pitch=48, max_pitch=60), 0, 2).notes
    assert 48 <= min(note.pitch for note in notes) < max(note.pitch for note in notes) <= 60


@pytest.mark.parametrize("register", [62, 80])
def test_requested_register_sets_the_mean_pitch(register):
    notes = generate_phrase(replace(REQUEST, register=register)).notes
    assert fmean(note.pitch for note in notes) == pytest.approx(register, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_recalled_tune_closes_on_the_tonic_nearest_to_its_last_kept_note(seed):
    request = replace(
        REQUEST,
        existing_notes=TUNE,
        editable_range=(3 * BAR_TICKS, 4 * BAR_TICKS),
        force_new=True,
        is_recall=True,
        is_closing=True,
    )
    *kept_notes, last_note = generate_phrase(request, seed).notes
    assert (tuple(kept_notes), last_note.pitch) == (tuple(TUNE[:-1]), 72)
