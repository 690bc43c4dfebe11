from zipfile import ZipFile

import pytest

from livecomp.errors import UserError
from livecomp.storage.charts import read_chart


def test_text_and_file_give_same_chart(tmp_path):
    path = tmp_path / "my [best] sông"
    path.write_bytes("\ufeffTune\r\nB♭ | C/G\r\n".encode())
    assert read_chart(path).text == read_chart(str(path)).text == read_chart("Bb C/G").text


@pytest.mark.parametrize("path", ["blues.txt", "My Song.mid", "charts/blues", "./C", "C:\\a\\b"])
def test_missing_file_is_reported(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="there is no file of that name"):
        read_chart(path)


@pytest.mark.parametrize("text", ["C/X", "Cmja7/G", "Cmaj7/Gbb", "N.C. Foo", "C " * 3000 + "Foo"])
def test_invalid_chord_in_text_is_reported(text):
    with pytest.raises(UserError, match="not a chord symbol"):
        read_chart(text)


@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        ("C | F".encode("utf-16-le"), "not a chord symbol"),
        (b"{\\rtf1 C | F}", "rich text"),
        (b"Song\nC | Fmja7", "Line 2: 'Fmja7'"),
        (b"", "no chords"),
        (b"%PDF-1.4", "PDF"),
        (b'<?xml version="1.0"?>', "not a MusicXML score"),
        (b"PK\x03\x04 cut off", "no readable MusicXML"),
        pytest.param(b" " * (20 * 2**20 + 1), "20 MB", id="size"),
        (b'<html><a href="irealb://Song">', "iReal Pro link"),
    ],
)
def test_invalid_file_error_has_path_and_cause(tmp_path, content, expected_cause):
    path = tmp_path / "song.txt"
    path.write_bytes(content)
    with pytest.raises(UserError, match=rf"song\.txt.*{expected_cause}"):
        read_chart(str(path))


def test_directory_is_rejected(tmp_path):
    with pytest.raises(UserError, match="Cannot read"):
        read_chart(tmp_path)
    with pytest.raises(UserError, match="there is no file of that name"):
        read_chart(str(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_common_encodings_give_same_chart(tmp_path, encoding):
    path = tmp_path / "song.txt"
    path.write_bytes("L’été passé\r\nB° | Eø\r\n".encode(encoding))
    chart = read_chart(path)
    assert (chart.title, chart.text) == ("L’été passé", "Bdim | Em7b5")


def test_compressed_score_is_found_through_its_container(tmp_path):
    harmony = "<harmony><root><root-step>D</root-step></root><kind>minor</kind></harmony>"
    with ZipFile(tmp_path / "song.mxl", "w") as archive:
        archive.writestr("a.xml", "<other/>")
        archive.writestr(
            "META-INF/container.xml",
            '<container><rootfiles><rootfile full-path="sub/b.xml"/></rootfiles></container>',
        )
        archive.writestr(
            "sub/b.xml",
            f"<score-partwise><part><measure>{harmony}</measure></part></score-partwise>",
        )
    assert read_chart(tmp_path / "song.mxl").text == "Dm"


def test_compressed_score_with_malformed_container_is_read(tmp_path):
    harmony = "<harmony><root><root-step>D</root-step></root><kind>major</kind></harmony>"
    with ZipFile(tmp_path / "song.mxl", "w") as archive:
        archive.writestr("META-INF/container.xml", "<rootfile full-path='It's Late.xml'/>")
        archive.writestr(
            "It's Late.xml",
            f"<score-partwise><part><measure>{harmony}</measure></part></score-partwise>",
        )
    assert read_chart(tmp_path / "song.mxl").text == "D"
