"""Parsing and labeling of chorales, and training of the bass mode models."""

import numpy as np
import pytest
from click.testing import CliRunner

from livecomp.errors import UserError
from livecomp.harmony.figures import FIGURES, KEYS, format_roman_numeral
from livecomp.harmony.harmonize import harmonize_bass_line
from livecomp.harmony.memetic.coordinator import Coordinator
from livecomp.harmony.model import HarmonyModel
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.training.harmony.__main__ import main
from livecomp.training.harmony.coordinator import EXPERIMENT_BWV_NUMBERS, train_coordinator
from livecomp.training.harmony.fuzzy_tree import fit_fuzzy_tree
from livecomp.training.harmony.kern import parse_kern, read_chorales
from livecomp.training.harmony.labels import label_chorale
from livecomp.training.harmony.networks import train_harmony_model

KERN = """!!!OTL: An exercise
**kern **fb **kern **kern **kern **kern
*I"Continuo * *I"Voice *I"Voice *I"Voice *I"Voice
*M3/4 * *M3/4 *M3/4 *M3/4 *M3/4
4FF . 4F 4A 4c 4f
=1 =1 =1 =1 =1 =1
4.BB- . 4.BB- 4.B- 4.d [2.f
8AA 6 8AA 8A 8c .
4BB- . 4BB- 4B- 4d .
=2 =2 =2 =2 =2 =2
2C 4 2C 2G 2c 4f]
. 3 . . . 4en
4FF; . 4FF; 4A; 4c; 4f;
== == == == == ==
*- *- *- *- *- *-
""".replace(" ", "\t")
CHORALE = parse_kern("1.1", KERN)
EXPECTED_NUMERALS = ["I", "IV", "I6", "IV", "V", "I"]
F_MAJOR, G_MAJOR = Key(5), Key(7)


def test_parse_kern_handles_pickup_ties_dots_and_fermatas():
    soprano = CHORALE.voices[3]
    assert CHORALE.meters == ((0, Meter(3, 4)),)
    assert CHORALE.bass[:3] == (Note(960, 480, 53), Note(1440, 720, 46), Note(2160, 240, 45))
    assert soprano[1:3] == (Note(1440, 1920, 65), Note(3360, 480, 64))
    assert CHORALE.fermatas == {3840}


def test_read_chorales_normalizes_bwv_number_and_accepts_bom_and_crlf(tmp_path):
    (tmp_path / "BWV_8.06_FB.musicxml.krn").write_text(KERN, "utf-8-sig", newline="\r\n")
    assert read_chorales(tmp_path) == [CHORALE._replace(name="8.6")]


def test_read_chorales_rejects_directory_without_chorales(tmp_path):
    with pytest.raises(UserError, match="no BWV"):
        read_chorales(tmp_path)


def test_read_chorales_error_names_malformed_file(tmp_path):
    (tmp_path / "BWV_9_FB.krn").write_text(KERN.replace("2G", "4G"))
    with pytest.raises(UserError, match=r"BWV_9_FB.*differ in length"):
        read_chorales(tmp_path)


def test_command_rejects_corpus_with_too_few_chorales(tmp_path):
    (tmp_path / "BWV_9_FB.krn").write_text(KERN)
    result = CliRunner().invoke(main, ["harmony", str(tmp_path), "-o", str(tmp_path / "out.npz")])
    assert result.exit_code == 1
    assert "30 or more" in result.output


def test_label_chorale_finds_key():
    labeled = label_chorale(CHORALE)
    assert {KEYS[index] for index in (*labeled.key_indices, labeled.home_key_index)} == {F_MAJOR}


def test_label_chorale_finds_chords_despite_suspension():
    labeled = label_chorale(CHORALE)
    chords = [
        FIGURES[figure_index].build_chord(note.pitch)
        for figure_index, note in zip(labeled.figure_indices, labeled.bass_notes, strict=True)
    ]
    assert [format_roman_numeral(chord, F_MAJOR) for chord in chords] == EXPECTED_NUMERALS


def test_trained_model_reproduces_training_chords_in_another_key():
    trained_model = train_harmony_model([label_chorale(CHORALE)] * 30, ensemble_size=1)
    model = HarmonyModel.from_arrays(trained_model.to_arrays())
    bass = [note._replace(pitch=note.pitch + 2) for note in CHORALE.bass]
    chords = [chord for _, chord in harmonize_bass_line(bass, CHORALE.meters, 72, model).chords]
    assert [chord.numeral for chord in chords] == EXPECTED_NUMERALS
    assert chords[0].key == G_MAJOR


def test_fuzzy_tree_splits_on_informative_attribute_and_interpolates_near_threshold():
    sizes = np.arange(20.0)
    one_hot_targets = np.eye(2)[(sizes >= 10).astype(int)]
    tree = fit_fuzzy_tree(np.column_stack([sizes % 2, sizes]), one_hot_targets)
    assert tree.attributes[0] == 1
    low, middle, high = (tree.predict(np.array([0, size]))[1] for size in (0, 9.5, 19))
    assert low < 0.1
    assert 0.3 < middle < 0.7
    assert high > 0.9


def test_train_coordinator_is_deterministic_and_excludes_experiment_chorales():
    raises_if_used = CHORALE._replace(name=EXPERIMENT_BWV_NUMBERS[1], voices=())
    first, second = (
        train_coordinator(
            [CHORALE, raises_if_used], combination_count=2, evaluation_budget=200
        ).to_arrays()
        for _ in range(2)
    )
    assert all((first[name] == second[name]).all() for name in first)
    assert Coordinator.from_arrays(first).trees["local"].values[0].sum() == pytest.approx(1)
