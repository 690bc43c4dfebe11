"""The title of a chart is only text, in every output."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.builders import FEW_GENERATIONS

TITLE = '../Dvořák/</work-title> & "<b>" ]]> &amp; %s 夜'


@pytest.mark.parametrize("template", ["{{title: {}}}\n[C]One [G]two", "Title: {}\nC | G"])
def test_title_stays_text_in_musicxml_and_names_no_file(run_cli, template):
    Path("song.txt").write_text(template.format(TITLE), encoding="utf-8")
    Path("output").mkdir()
    previous_paths = set(Path().rglob("*"))
    result = run_cli(
        "render", "song.txt", "-o", "output/a.musicxml", "--takes", 2, *FEW_GENERATIONS
    )
    assert result.exit_code == 0
    paths = {Path(f"output/a-{number}.musicxml") for number in (1, 2)}
    assert set(Path().rglob("*")) - previous_paths == paths
    assert {ElementTree.parse(path).findtext("work/work-title") for path in paths} == {TITLE}
