"""Converts a kept phrase to a Score of its own. No I/O and no clock."""

from livecomp.capture.score_builder import CHANNEL_BY_TRACK
from livecomp.config.knobs import Knobs
from livecomp.config.melody import ExpressionSettings
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.engine.parts.backing import BACKING_VELOCITY, build_backing_voicing
from livecomp.melody.expression import apply_expression, compute_swing_ticks
from livecomp.theory.chord import format_chord
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score


def build_phrase_score(phrase: KeptPhrase) -> Score:
    """Return the parts Lead and Chords, with the name of the phrase as the title."""
    _, (_, notes, harmony), meter, bpm, swing = phrase
    played_notes = tuple(
        apply_expression(note, before, after, meter, bpm, ExpressionSettings(), Knobs(swing=swing))
        for before, note, after in zip([None, *notes], notes, [*notes[1:], None], strict=False)
    )
    swing_ticks = compute_swing_ticks(meter, bpm, swing)
    lead = Part(
        "Lead", CHANNEL_BY_TRACK["Lead"], played_notes, written_notes=notes, swing_ticks=swing_ticks
    )
    chord_notes = tuple(
        Note(span.start, span.length, pitch, BACKING_VELOCITY)
        for span in harmony
        if span.chord
        for pitch in build_backing_voicing(span.chord)
    )
    parts = lead, Part("Chords", CHANNEL_BY_TRACK["Chords"], chord_notes)
    markers = tuple((span.start, format_chord(span.chord, span.key)) for span in harmony)
    return Score(parts, ((0, bpm),), ((0, meter),), markers, title=phrase.name, key=harmony[0].key)
