"""`v1/` holds files that the first release wrote. Every later release must load them completely.

Never regenerate them.
"""

import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from livecomp.capture.recovery import claim_journal, list_journal_files
from livecomp.config.melody import EvolutionSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import ChordWindow, PhraseRequest, Rating
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.storage.models import find_style, load_model
from livecomp.storage.presets import PresetLibrary, load_preset
from livecomp.storage.ratings import RatingLog
from livecomp.storage.settings import load_mappings, load_settings
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import Meter
from tests.melody.builders import build_window


@pytest.fixture(autouse=True)
def install_samples(home):
    shutil.copytree(Path(__file__).parent / "v1", home)


def assert_contains_table(loaded, stored):
    for key, expected in stored.items():
        if isinstance(expected, dict):
            assert_contains_table(loaded[key], expected)
        else:
            assert loaded[key] == expected


def assert_matches_toml_file(document, path):
    """Assert that `document` has every value in `path`. It may also have newer keys."""
    loaded = msgspec.json.decode(msgspec.json.encode(document))
    assert_contains_table(loaded, tomllib.loads(path.read_text("utf-8")))


def test_preset_loads_with_its_stored_number(home):
    (home / "presets" / "A newcomer.toml").touch()  # it would get 16 if no number were stored
    entry = load_preset("late set")
    assert_matches_toml_file(entry.preset, home / "presets" / "Late set.toml")
    assert (entry.name, entry.number, PresetLibrary().errors) == ("Late set", 16, ())


def test_style_model_loads_and_generates_its_waltz_rhythm():
    style = load_model(find_style("waltz"), STYLE_MODEL_KIND, StyleModel.from_arrays)
    window = build_window("D | G | A | D", Meter(3, 4))
    generators = (PhraseGenerator(style, EvolutionSettings(), seed) for seed in range(5))
    phrases = (generator.evolve_phrase(PhraseRequest(0, window), 4) for generator in generators)
    rhythms = [{note.start % 1440 for note in phrase.notes} for phrase in phrases]
    assert rhythms.count({0, 720, 960}) >= 3
    assert (len(style.target_table.piece_indices), sorted(style.trees)) == (20, list(range(2, 12)))


def test_settings_load(home):
    assert_matches_toml_file(load_settings(), home / "settings.toml")
    assert load_settings().device_settings.in_port == "Clé 88"


def test_mappings_load():
    knob, pad = MidiMapping("control", 1, 74, "density"), MidiMapping("note", 10, 36, "rate", 10)
    assert load_mappings() == (knob, pad)


def test_ratings_load_with_reset_and_undo():
    log = RatingLog(load_preset("jazz").model_file)
    span = AnalyzedChordSpan(0, 1440, Chord.from_root(9, "m7", 7), Key(9, True), 0xAB5)
    window = ChordWindow(Meter(3, 4), 1, (span,), Chord.from_root(2))
    notes = Note(0, 480, 69, 80), Note(480, 960, 72, 90)
    assert (log.ratings, log.error) == ((Rating(window, notes, 9),), None)
    assert [log.undo_last(), log.undo_last()] == ["rating", "reset"]
    assert log.ratings == (Rating(window, notes, 1),)


def test_journal_is_recovered():
    lead = Part("Lead", 0, (Note(480, 240, 72, 90),))
    keys = Part("Keys", 2, (Note(0, 1440, 45, 70),), ((20, 64, 127), (1440, 64, 0)))
    markers = (0, "Am7"), (1440, "D")
    with claim_journal(*list_journal_files()) as take:
        assert (take.start_timestamp, take.has_crashed) == ("20270104-200000", True)
        assert take.score == Score((lead, keys), ((0, 90),), ((0, Meter(3, 4)),), markers)
