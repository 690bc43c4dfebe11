import pytest

from livecomp.theory.pitch import Note
from livecomp.training.melody.intended_rhythm import infer_intended_rhythm, merge_wobbles
from tests.melody.builders import parse_notes

EIGHTHS = [0, 240, 480, 720, 960, 1200, 1440]


@pytest.mark.parametrize(
    ("played_starts", "expected_starts"),
    [
        pytest.param([0, 320, 480, 800, 960, 1320, 1440], EIGHTHS, id="swung"),
        pytest.param([120, 360, 600, 840, 1080, 1320, 1440], EIGHTHS, id="a sixteenth late"),
        pytest.param([-40, 240, 440, 720, 960, 1200, 1440], EIGHTHS, id="early"),
        pytest.param([0, 160, 320, 480], [0, 160, 320, 480], id="triplet"),
        pytest.param([0, 120, 240, 360, 480], [0, 120, 240, 360, 480], id="double time"),
        pytest.param([800, 1760], [720, 1680], id="anticipations"),
        pytest.param([], [], id="empty"),
    ],
)
def test_feel_is_removed_and_real_subdivisions_stay(played_starts, expected_starts):
    notes = infer_intended_rhythm([Note(start, 100, 60) for start in played_starts])
    assert [note.start for note in notes] == expected_starts


def test_legato_swing_stays_legato():
    notes = infer_intended_rhythm([Note(0, 320, 60), Note(320, 160, 62), Note(480, 480, 64)])
    assert notes == parse_notes("C4:.5 D4:.5 E4")


def test_shake_becomes_one_note_and_a_scale_run_stays():
    assert merge_wobbles(parse_notes("E4:.25 F4:.25 " * 4 + "A4")) == parse_notes("E4:2 A4")
    run = parse_notes("C4:.25 D4:.25 E4:.25 F4:.25 G4:.25 A4:.25 B4:.25")
    assert merge_wobbles(run) == run
