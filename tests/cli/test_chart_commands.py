from click.testing import CliRunner

from harness.ireal_links import build_ireal_link
from livecomp.cli.chords import chords_command
from livecomp.cli.render import render_command
from livecomp.midi.files import read_midi


def test_render_follows_meter_changes_and_keeps_the_spelling(tmp_path):
    link = build_ireal_link({"One": "C   Z", "Two": "[T44Gb7   |T34B   Z"})
    path = tmp_path / "out.mid"
    arguments = [link, "--song", "two", "--bars", "3", "--generations", "0", "-o", str(path)]
    assert CliRunner().invoke(render_command, arguments).exit_code == 0
    score = read_midi(path)
    assert score.meters == ((0, (4, 4)), (1920, (3, 4)), (3360, (4, 4)))
    assert score.markers == ((0, "Gb7"), (1920, "B"), (3360, "Gb7"))
    assert sorted({note.start for note in score.parts[1].notes}) == [0, 1920, 3360]


def test_chords_states_the_duration_rule_and_shows_the_bars():
    result = CliRunner().invoke(chords_command, ["[Gb]Over the [Db7]hill"])
    assert result.stdout.split() == ["0.00", "Gb", "4.00", "Db7"]
    assert "each chord lasts one bar" in result.stderr
    assert "| Gb | Db7 |" in result.stderr
