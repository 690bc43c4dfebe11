"""`v1_release_0_2/` holds the version 1 files, keys and actions that livecomp 0.2.0 added.

That release wrote them, except the band style and the chart, which users write. The journal is
from a run that SIGKILL ended. Never regenerate them.
"""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import livecomp
from livecomp.capture.recovery import claim_journal, list_journal_files
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.storage.kept_phrases import load_kept_phrase
from livecomp.storage.models import find_style, load_model
from livecomp.storage.presets import PresetLibrary, load_preset
from livecomp.storage.settings import load_mappings, load_settings
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from tests.compatibility.test_version_1 import assert_matches_toml_file
from tests.compatibility.test_version_1_complete import convert_to_stored_form

WALTZ = Meter(3, 4)
CHART_SYMBOLS = ["Gm7", "C7", "Fmaj7", "D7"]


@pytest.fixture(autouse=True)
def install_samples(home):
    shutil.copytree(Path(__file__).parent / "v1_release_0_2", home)


@pytest.mark.parametrize(("name", "expected_number"), [("Opener", 16), ("waltz", 17)])
def test_preset_loads_every_key(home, name, expected_number):
    entry = load_preset(name)
    assert_matches_toml_file(entry.preset, home / "presets" / f"{name}.toml")
    assert (entry.number, PresetLibrary().errors) == (expected_number, ())


def test_preset_loads_its_song_and_band_style(home):
    entry = load_preset("Opener")
    assert [bar.symbols[0] for bar in entry.song.chart.bars] == CHART_SYMBOLS
    assert (entry.song.meter, entry.song.key) == (WALTZ, Key.parse("F major"))
    stored_style = tomllib.loads((home / "bands" / "stomp.toml").read_text("utf-8"))
    assert convert_to_stored_form(entry.band_style) == stored_style


def test_style_model_loads_with_its_boosted_trees():
    style = load_model(find_style("waltz"), STYLE_MODEL_KIND, StyleModel.from_arrays)
    with np.load(find_style("waltz")) as stored:
        assert (style.discriminator.node_values == stored["boosted.node_values"]).all()
        expected_logit = stored["boosted.human_logit"] + 0.2
    assert style.discriminator.sufficient_logit == pytest.approx(expected_logit)
    assert style.discriminator.idiom_weight == 0  # its trees alone gave the logit
    assert (len(style.target_table.piece_indices), sorted(style.trees)) == (20, list(range(2, 12)))


def test_style_model_generates_its_waltz_rhythm():
    score = livecomp.render_melody("D | G | A | D", preset="waltz", meter="3/4", seed=0)
    assert {note.start % WALTZ.bar_ticks for note in score.notes["Lead"]} == {0, 720, 960}


def test_settings_load(home):
    assert_matches_toml_file(load_settings(), home / "settings.toml")


def test_mappings_load(home):
    stored = tomllib.loads((home / "mappings.toml").read_text("utf-8"))["mapping"]
    expected = [{"value": None, "mode": None} | mapping for mapping in stored]
    assert convert_to_stored_form(load_mappings()) == expected


def test_kept_phrase_loads():
    phrase = load_kept_phrase("chorus hook")
    assert (phrase.meter, phrase.bar_count, phrase.bpm, phrase.swing) == (WALTZ, 2, 132, 0.25)
    expected_notes = Note(0, 720, 70, 88), Note(720, 240, 69, 72), Note(1440, 960, 67, 80)
    assert phrase.segment.notes == expected_notes
    expected_chords = [Chord.from_root(7, "m7"), Chord.from_root(0, "7", 4)]
    assert [span.chord for span in phrase.segment.harmony] == expected_chords


def test_journal_and_write_ahead_log_are_recovered():
    with claim_journal(*list_journal_files()) as take:
        note_counts = {part.name: len(part.notes) for part in take.score.parts}
        assert note_counts == {"Lead": 22, "Chords": 67, "Bass": 26, "Drums": 127}
        assert [symbol for _, symbol in take.score.markers] == CHART_SYMBOLS * 2
        assert (take.score.bpm, take.score.meter, take.has_crashed) == (200, WALTZ, True)
