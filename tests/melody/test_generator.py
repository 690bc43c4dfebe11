from itertools import groupby, pairwise
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from livecomp.config.knobs import Knobs
from livecomp.config.melody import EvolutionSettings
from livecomp.melody import generator as generator_module
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.genome.metric_grid import TICKS_PER_CELL
from livecomp.melody.request import PhraseRequest, Rating
from livecomp.theory.pitch import is_in_mask
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH
from tests.melody.builders import build_window, load_style, parse_notes

BAR_TICKS = COMMON_TIME.bar_ticks
FAST_SETTINGS = EvolutionSettings(population_size=24)
REQUEST = PhraseRequest(0, build_window())
MOTIF = parse_notes("E4:.5 G4:.5 A4 G4:1.5 E4:.5 | D4:.5 C4:.5 A3:2 - | C4:.5 D4:.5 F4 A4:2 | G4:3")
METERS = ["4/4", "3/4", "6/8", "5/4", "7/8", "2/2", "12/8", "3/8", "1/4", "7/32", "1/32"]
UNUSUAL_BARS = ["C", "N.C.", "Dm7 G7alt", "F N.C.", "C5 Bdim7 E7 Am"]
C_MAJOR_PITCH_CLASSES = (0, 2, 4, 5, 7, 9, 11)


def create_generator(seed=0, style_name="pop", evolution=FAST_SETTINGS):
    return PhraseGenerator(load_style(style_name), evolution, seed)


def generate_phrase(request=REQUEST, seed=0, generation_count=8, **generator_options):
    return create_generator(seed, **generator_options).evolve_phrase(request, generation_count)


def shift_notes(notes, ticks):
    return tuple(note._replace(start=note.start + ticks) for note in notes)


def get_notes_in_bars(notes, *bars):
    return [note for note in notes if note.start // BAR_TICKS in bars]


def get_onsets_and_pitches(notes):
    return tuple((note.start, note.pitch) for note in notes)


def compute_chord_tone_time(notes, window):
    """Return the fraction of the total length in notes that start as chord tones."""

    def is_chord_tone(note):
        span = next(span for span in window.harmony if span.start <= note.start < span.end)
        return is_in_mask(note.pitch, span.chord.mask)

    chord_tone_ticks = sum(note.length for note in notes if is_chord_tone(note))
    return chord_tone_ticks / sum(note.length for note in notes)


def compute_overlap(first, second, get_key=lambda note: (note.start, note.pitch)):
    """Return the Dice coefficient of two melodies, from 0 to 1."""
    first_keys, second_keys = set(map(get_key, first)), set(map(get_key, second))
    return 2 * len(first_keys & second_keys) / (len(first_keys) + len(second_keys))


def test_result_depends_on_seed_but_not_on_how_generations_are_split():
    generator = create_generator(seed=3)
    for _ in range(6):
        phrase = generator.evolve_phrase(REQUEST, 6)
    assert generator.evolve_phrase(REQUEST, 0) == phrase
    assert phrase == generate_phrase(seed=3, generation_count=36)
    assert phrase != generate_phrase(seed=4, generation_count=36)


def test_best_fitness_never_decreases():
    generator = create_generator(seed=4)
    fitness = [generator.evolve_phrase(REQUEST, count).fitness for count in (0, *[6] * 5)]
    assert fitness == sorted(fitness)
    assert 0 < fitness[0] < fitness[-1] <= 1


def test_phrase_reports_statistics_and_distinct_candidates():
    phrase = generate_phrase()
    assert phrase.generation == 8
    assert phrase.reasons
    assert 0.2 < phrase.diversity <= 1
    assert phrase.candidates[0].notes == phrase.notes
    assert len({candidate.notes for candidate in phrase.candidates}) > 3


@settings(max_examples=50)
@given(
    meter=st.sampled_from(METERS),
    bars=st.lists(st.sampled_from(UNUSUAL_BARS), min_size=1, max_size=8),
    style_name=st.sampled_from(["pop", "jazz", "ambient"]),
    request_fields=st.fixed_dictionaries(
        {
            "knobs": st.builds(Knobs, *[st.sampled_from([0.0, 0.5, 1.0])] * 8),
            "is_opening": st.booleans(),
            "is_closing": st.booleans(),
            "force_new": st.booleans(),
            "min_pitch": st.sampled_from([0, 70, 127]),
            "motif": st.sampled_from([(), MOTIF, MOTIF[:1]]),
            "motif_similarity": st.sampled_from([0.5, 0.9]),
            "start_bar": st.integers(0, 9),
        }
    ),
    model_fraction=st.sampled_from([1.0, 0.5]),
)
def test_any_request_gives_playable_notes(meter, bars, style_name, request_fields, model_fraction):
    window = build_window("| " + " | ".join(["C", *bars][-8:]) + " |", Meter.parse(meter))
    request = PhraseRequest(0, window, **request_fields)
    evolution = EvolutionSettings(population_size=7, sequence_model_fraction=model_fraction)
    phrase = generate_phrase(
        request, generation_count=2, style_name=style_name, evolution=evolution
    )

    assert 0 <= phrase.fitness <= 1
    assert all(note.end <= next_note.start for note, next_note in pairwise(phrase.notes))
    for note in phrase.notes:
        assert 0 <= note.start < note.end <= window.length_ticks
        assert min(request.min_pitch, 79) <= note.pitch < 128
        assert note.start % window.meter.bar_ticks % TICKS_PER_CELL == 0
        spans = [span for span in window.harmony if span.start < note.end and span.end > note.start]
        assert all(span.chord for span in spans)


@pytest.mark.parametrize("style_name", ["pop", "jazz", "ballad"])
def test_compound_meter_onsets_are_mostly_on_eighths(style_name):
    request = PhraseRequest(0, build_window(meter=Meter(6, 8)))
    notes = generate_phrase(request, style_name=style_name).notes
    assert all(note.start % TICKS_PER_SIXTEENTH == 0 for note in notes)
    assert fmean(note.start % TICKS_PER_EIGHTH == 0 for note in notes) > 0.6


@pytest.mark.parametrize(
    "changed_settings",
    [
        *({"selection": name} for name in ("sharing", "deterministic", "proportional")),
        *({"evaluator": name, "target_weight": 0} for name in ("net", "tree")),
        {"class_count": 11, "evaluator_weight": 5},
        {"crossover": "intermediate", "mutations": ()},
    ],
    ids=str,
)
def test_each_operator_and_evaluator_raises_mean_fitness(changed_settings):
    evolution = replace(FAST_SETTINGS, sequence_model_fraction=0.0, **changed_settings)
    initial = generate_phrase(generation_count=0, evolution=evolution)
    evolved = generate_phrase(generation_count=12, evolution=evolution)
    assert evolved.mean_fitness > initial.mean_fitness


@pytest.mark.parametrize(("cache_size", "expected_generation"), [(64, 6), (1, 1)])
def test_population_resumes_when_chords_return_unless_evicted(
    monkeypatch, cache_size, expected_generation
):
    monkeypatch.setattr(generator_module, "MAX_STORED_POPULATIONS", cache_size)
    generator = create_generator()
    generator.evolve_phrase(REQUEST, 5)
    other_chords = PhraseRequest(1, build_window("Dm | G | C | C"), start_bar=4)
    assert generator.evolve_phrase(other_chords, 1).generation == 1
    same_chords = PhraseRequest(2, build_window(), start_bar=8)
    assert generator.evolve_phrase(same_chords, 1).generation == expected_generation


def revise_after_first_bar(seed, window, **request_fields):
    """Return a phrase for REQUEST, then the same phrase re-evolved from bar 2 over `window`."""
    generator = create_generator(seed)
    original = generator.evolve_phrase(REQUEST, 8)
    request = PhraseRequest(
        REQUEST.phrase_id,
        window,
        existing_notes=original.notes,
        editable_range=(BAR_TICKS, 4 * BAR_TICKS),
        **request_fields,
    )
    return original, generator.evolve_phrase(request, 8)


def assert_same_first_bar(first, second):
    expected = get_onsets_and_pitches(get_notes_in_bars(first.notes, 0))
    assert get_onsets_and_pitches(get_notes_in_bars(second.notes, 0)) == expected


def test_changed_chords_preserve_fixed_notes_and_correct_the_rest():
    window = build_window("C | Ebm | B | F#")
    original, revised = revise_after_first_bar(1, window)
    assert revised.generation == 16
    assert_same_first_bar(original, revised)
    assert compute_chord_tone_time(get_notes_in_bars(revised.notes, 1, 2, 3), window) > 0.5


def test_keep_rhythm_corrects_only_the_editable_pitches():
    window, fit_gains = build_window("C | F#m | B | Eb"), []
    for seed in range(4):
        original, revised = revise_after_first_bar(seed, window, keep_rhythm=True)
        assert [note.start for note in revised.notes] == [note.start for note in original.notes]
        assert_same_first_bar(original, revised)
        original_fit, revised_fit = (
            compute_chord_tone_time(get_notes_in_bars(phrase.notes, 1, 2, 3), window)
            for phrase in (original, revised)
        )
        fit_gains.append(revised_fit - original_fit)
    assert min(fit_gains) > 0
    assert fmean(fit_gains) > 0.3


def test_regenerating_one_bar_preserves_the_others_exactly():
    existing = tuple(note._replace(length=note.length - 7, velocity=99) for note in MOTIF)
    second_bar = (BAR_TICKS, 2 * BAR_TICKS)
    request = replace(REQUEST, existing_notes=existing, editable_range=second_bar, force_new=True)
    notes = generate_phrase(request).notes
    new_bar = get_notes_in_bars(notes, 1)
    assert [note for note in notes if note not in new_bar] == get_notes_in_bars(existing, 0, 2, 3)
    assert new_bar
    assert compute_overlap(new_bar, get_notes_in_bars(existing, 1)) < 0.5


def test_force_new_restarts_evolution_and_differs_from_the_discarded_phrase():
    generator = create_generator()
    discarded_notes = generator.evolve_phrase(REQUEST, 5).notes
    for _ in range(3):
        request = replace(REQUEST, existing_notes=discarded_notes, force_new=True)
        phrase = generator.evolve_phrase(request, 5)
        assert phrase.generation == 5
        assert compute_overlap(discarded_notes, phrase.notes) < 0.25
        discarded_notes = phrase.notes


@pytest.mark.parametrize("seed", range(4))
def test_variation_keeps_most_but_not_all_motif_notes(seed):
    notes = generate_phrase(replace(REQUEST, motif=MOTIF, motif_similarity=0.9), seed).notes
    assert 0.65 < compute_overlap(MOTIF, notes) < 1


@pytest.mark.parametrize("seed", range(4))
def test_answer_keeps_the_motif_rhythm_and_changes_pitches(seed):
    notes = generate_phrase(replace(REQUEST, motif=MOTIF, motif_similarity=0.5), seed).notes
    assert compute_overlap(MOTIF, notes, lambda note: note.start) > 0.6
    assert compute_overlap(MOTIF, notes) < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_short_motif_is_continued_through_the_window(seed):
    motif = MOTIF[:5]
    notes = generate_phrase(replace(REQUEST, motif=motif, motif_similarity=0.5), seed).notes
    assert len({note.start for note in notes} & {note.start for note in motif}) >= 3
    assert notes[-1].start > 2 * BAR_TICKS


@pytest.mark.parametrize("seed", range(4))
def test_opening_starts_on_the_first_beat_and_closing_holds_the_tonic(seed):
    request = PhraseRequest(0, build_window("C | F | G7 | C"), is_opening=True, is_closing=True)
    first_note, *_, last_note = generate_phrase(request, seed, style_name="jazz").notes
    assert first_note.start == 0
    assert (last_note.start, last_note.pitch % 12) == (3 * BAR_TICKS, 0)
    assert last_note.length > BAR_TICKS / 2


def compute_mean_interval(notes):
    return fmean(abs(note.pitch - next_note.pitch) for note, next_note in pairwise(notes))


@pytest.mark.parametrize(
    ("knob", "measure_notes", "min_difference"),
    [
        ("density", len, 20),
        ("register", lambda notes: fmean(note.pitch for note in notes), 18),
        ("range", lambda notes: np.ptp([note.pitch for note in notes]), 10),
        ("tension", lambda notes: -compute_chord_tone_time(notes, REQUEST.window), 0.35),
        (
            "repetition",
            lambda notes: compute_overlap(notes, shift_notes(notes, 2 * BAR_TICKS)),
            0.1,
        ),
        ("adventure", compute_mean_interval, 1),
    ],
)
def test_knob_changes_a_phrase_that_is_already_open(knob, measure_notes, min_difference):
    def measure_at(position, seed):
        generator = create_generator(seed)
        generator.evolve_phrase(REQUEST, 0)
        request = replace(REQUEST, knobs=Knobs(**{knob: position}))
        return measure_notes(generator.evolve_phrase(request, 6).notes)

    differences = [measure_at(1.0, seed) - measure_at(0.0, seed) for seed in range(6)]
    assert fmean(differences) > min_difference


def test_fast_tempo_limits_density():
    request = replace(REQUEST, knobs=Knobs(density=1.0))
    assert len(generate_phrase(request, style_name="jazz").notes) > 36
    assert len(generate_phrase(replace(request, bpm=300), style_name="jazz").notes) < 36


@pytest.mark.parametrize("evaluator", ["tree", "ratings"])
def test_ratings_that_favor_density_add_notes_until_cleared(evaluator):
    evolution = replace(FAST_SETTINGS, evaluator=evaluator)
    ratings = []
    for level in range(8):
        request = replace(REQUEST, knobs=Knobs(density=level / 7))
        notes = generate_phrase(request, seed=level, generation_count=0).notes
        ratings.append(Rating(REQUEST.window, notes, 9 if level > 3 else 2))

    def compute_mean_note_count(*rating_updates):
        generators = [create_generator(seed, evolution=evolution) for seed in range(3)]
        for generator in generators:
            for rating_update in rating_updates:
                generator.set_ratings(rating_update)
        return fmean(len(generator.evolve_phrase(REQUEST, 3).notes) for generator in generators)

    unrated_count = compute_mean_note_count()
    assert compute_mean_note_count(ratings) > unrated_count + 4
    assert compute_mean_note_count(ratings, []) == unrated_count


def test_repeating_chords_never_give_the_same_phrase_twice():
    generator, history, melodies = create_generator(seed=2), (), set()
    for phrase_id in range(10):
        request = replace(REQUEST, phrase_id=phrase_id, start_bar=4 * phrase_id, history=history)
        notes = generator.evolve_phrase(request, 6).notes
        melodies.add(get_onsets_and_pitches(notes))
        history = shift_notes((*history, *notes), -4 * BAR_TICKS)
    assert len(melodies) == 10


def test_bundled_styles_differ_in_density():
    def compute_mean_note_count(style_name):
        return fmean(
            len(generate_phrase(seed=seed, generation_count=0, style_name=style_name).notes)
            for seed in range(6)
        )

    sparse = compute_mean_note_count("ambient")
    medium = min(map(compute_mean_note_count, ["ballad", "folk"]))
    dense = min(map(compute_mean_note_count, ["pop", "jazz", "blues"]))
    assert sparse < medium < dense


@pytest.mark.parametrize("seed", range(8))
def test_opening_note_is_a_chord_tone_and_long_notes_are_in_the_scale(seed):
    window = build_window("Dm7 | G7 | Cmaj7 | Fmaj7")
    notes = generate_phrase(
        PhraseRequest(0, window, is_opening=True), seed, style_name="jazz"
    ).notes
    assert notes[0].pitch % 12 in window.harmony[0].chord.pitch_classes
    for note, next_note in pairwise(notes):
        if next_note.start - note.start >= TICKS_PER_QUARTER:
            assert note.pitch % 12 in C_MAJOR_PITCH_CLASSES


@pytest.mark.parametrize("seed", range(12))
def test_folk_over_one_chord_repeats_no_pitch_seven_times_in_a_row(seed):
    request = PhraseRequest(0, build_window("C | C | C | C"))
    phrase = generate_phrase(request, seed, 10, style_name="folk", evolution=EvolutionSettings())
    assert max(len(list(run)) for _, run in groupby(note.pitch for note in phrase.notes)) < 7
