"""`livecomp train` and `livecomp explain`, from MIDI files to a playable style."""

import re
from random import Random
from statistics import fmean

import pytest
from click.testing import CliRunner

from livecomp.cli.explain import explain_command
from livecomp.cli.train import train_command
from livecomp.config.melody import EvolutionSettings
from livecomp.errors import UserError
from livecomp.melody.features.definitions import FEATURE_INDEX
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import PhraseRequest
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.midi.files import write_midi
from livecomp.storage.models import load_model
from livecomp.storage.presets import load_preset
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import Meter
from tests.melody.builders import build_window, load_style, parse_notes

WALTZ = Meter(3, 4)
TRIADS = ((48, 52, 55), (53, 57, 60), (55, 59, 62), (45, 48, 52))
BAR_RHYTHM = ((0, 720), (720, 240), (960, 480))  # start and length, in ticks


def write_waltz(path, seed):
    """Write 16 bars of random chord tones from pitch 72 to 83, always in BAR_RHYTHM."""
    rng, melody, chords = Random(seed), [], []
    for bar in range(16):
        triad, bar_start = TRIADS[bar % 4], bar * WALTZ.bar_ticks
        chords += [Note(bar_start, WALTZ.bar_ticks, pitch) for pitch in triad]
        melody += [
            Note(bar_start + start, length, 72 + rng.choice(triad) % 12)
            for start, length in BAR_RHYTHM
        ]
    parts = Part("", 0, tuple(chords)), Part("", 1, tuple(melody))
    write_midi(path, Score(parts, meters=((0, WALTZ),)))


def run_command(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).output


def test_train_turns_midi_directory_into_style_that_preset_can_play(tmp_path, home):
    (home / "models").mkdir(parents=True)
    (home / "models" / "mine.npz").write_bytes(b"earlier")
    song_directory, pattern_directory = tmp_path / "songs", tmp_path / "patterns"
    song_directory.mkdir()
    pattern_directory.mkdir()
    for seed in range(5):
        write_waltz(song_directory / f"waltz {seed}.mid", seed)
    (song_directory / "[bold]truncated.mid").write_bytes(b"MThd")
    clave = Score((Part("", 0, parse_notes("C4:1.5 C4:1.5 C4")),))
    write_midi(pattern_directory / "clave.mid", clave)

    options = ["--rounds", 1, "--patterns", pattern_directory, "--net-features", "tonal,density"]
    output = run_command(train_command, song_directory, "-o", "mine", *options)
    for expected_text in (
        "[bold]truncated.mid",
        "20 four-bar phrases in 5 pieces",
        "little to learn",
        "5-fold",
        "--preset mine",
        "earlier model is kept",
    ):
        assert expected_text in output
    assert re.match(r"mine: \d+ boosted trees", run_command(explain_command, "mine"))

    assert [path.read_bytes() for path in home.glob("models/replaced/mine-*.npz")] == [b"earlier"]
    assert load_preset("mine").number is not None
    model_path = load_preset("mine").model_file
    style = load_model(model_path, STYLE_MODEL_KIND, StyleModel.from_arrays)
    assert style.generative_models.rhythm_patterns.shape == (1, 4)
    assert style.mlp.hidden_weights[FEATURE_INDEX["density"]].any()
    assert not style.mlp.hidden_weights[FEATURE_INDEX["range"]].any()
    assert_style_imitates_waltzes(style)


def assert_style_imitates_waltzes(style):
    request = PhraseRequest(0, build_window("D | G | A | D", WALTZ))
    melody = PhraseGenerator(style, EvolutionSettings(), 0).evolve_phrase(request, 10).notes
    assert [note.start % WALTZ.bar_ticks for note in melody] == [0, 720, 960] * 4
    assert 72 < fmean(note.pitch for note in melody) < 84


def test_train_rejects_directory_without_music(tmp_path):
    with pytest.raises(UserError, match="nothing to learn"):
        run_command(train_command, tmp_path, "-o", "mine")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["-o", "mine"], "Not enough training data"),
        (["-o", "CON"], "not a valid file name"),
        (["-o", "song.mid"], "not a model"),
        (["-o", "missing/mine.npz"], "directory that exists"),
        (["-o", "mine", "--net-features", "rythm"], "Did you mean rhythm"),
    ],
)
def test_train_error_names_cause(tmp_path, monkeypatch, options, expected_message):
    monkeypatch.chdir(tmp_path)
    write_waltz(tmp_path / "song.mid", seed=0)
    with pytest.raises(UserError, match=expected_message):
        run_command(train_command, tmp_path, *options)


@pytest.mark.parametrize(("name", "expected_message"), [("jaz", "jazz"), ("chorale", "bass mode")])
def test_explain_rejects_unknown_name_and_bass_preset(name, expected_message):
    with pytest.raises(UserError, match=expected_message):
        run_command(explain_command, name)


def test_explain_lists_features_and_rules():
    output = run_command(explain_command, "jazz")
    for expected_text in ("What matters most", "It likes", "It dislikes", "Winner, fitness"):
        assert expected_text in output


def test_explain_all_lists_one_rule_per_leaf():
    leaf_count = (load_style("jazz").trees[2].split_features < 0).sum()
    output = run_command(explain_command, "jazz", "--all", "--classes", 2)
    assert output.count("  Mark ") == leaf_count
