from livecomp.offline.score_runner import select_chord_parts
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score


def test_band_bass_supplies_the_roots_of_the_comping():
    parts = tuple(Part(name, 0, (Note(0, 480, 60),)) for name in ("Lead", "Chords", "Bass"))
    assert [part.name for part in select_chord_parts(Score(parts))] == ["Chords", "Bass"]
